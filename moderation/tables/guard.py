"""Keep a spreadsheet from running a cell of a CSV file as a formula."""

import re

from moderation.tables.table import Row, Typed

_FORMULA = re.compile(r"[\t\r]|\s*[-=+@＝＋－＠]")
_NUMBER = re.compile(r"[-+]\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?")


def guarded(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def unguarded(cell: str) -> str:
    """So that one of our exports gets the same scores again."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def remembering(row: Row) -> Row:
    """A row of a guarded file, in which each marked cell knows what it was before."""
    return [
        Typed.of(bare, cell) if cell[:1] == "'" and (bare := unguarded(cell)) != cell else cell
        for cell in row
    ]


def original(cell: str) -> str:
    """Without the mark, if it was Tactful that put it there."""
    return cell.value if isinstance(cell, Typed) and isinstance(cell.value, str) else cell
