"""Keep a spreadsheet from running a cell of a CSV file as a formula."""

import re

_FORMULA = re.compile(r"[\t\r]|\s*[-=+@＝＋－＠]")
_NUMBER = re.compile(r"[-+]\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?")


def guarded(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def unguarded(cell: str) -> str:
    """So that one of our exports gets the same scores again."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell
