"""Find the table of posts in a workbook: its sheet, and a header of merged cells."""

import warnings
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from moderation import limits
from moderation.errors import TactfulError
from moderation.phrases import listed
from moderation.tables.columns import is_sentence, is_value, names_text, prose, words_of
from moderation.tables.layout import SAMPLE_ROWS, filled, find_layout, span, to_table
from moderation.tables.table import Note, Row, Table
from moderation.tables.xlsx import Merge, Workbook

_FRONT_MATTER = frozenset(
    "cover contents readme about info instructions notes summary legend template example".split()  # noqa: SIM905
)
# What zipfile, the XML parsers and openpyxl raise on a file that is not whole.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    ValueError,
    TypeError,
    SyntaxError,
)


class _Promise(NamedTuple):
    """How much a sheet looks like the table of posts, weightiest sign first."""

    has_posts: bool = False
    is_visible: bool = False
    is_no_front_matter: bool = False
    form: int = 0  # One point for naming a text column, and one for heading several columns.
    posts: int = 0
    rows: int = 0


class SheetError(TactfulError):
    """One sheet cannot be read, but another of `sheets` may be. The first is the one at fault."""

    def __init__(self, message: str, sheets: tuple[str, ...]) -> None:
        super().__init__(message)
        self.sheets = sheets


def read_workbook(path: Path, sheet: str | None, header: bool | None) -> Table:
    try:
        _check_size(path)
        # openpyxl warns about styles and extensions, which do not change a cell's text.
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            return _read(Workbook(file), sheet, header)
    except (*_DAMAGE, OSError) as error:
        if isinstance(error, OSError) and error.errno:  # The disk's fault, and not the file's.
            raise
        raise TactfulError(
            "The file is not a readable XLSX workbook. It may be damaged or locked with a "
            "password. Open it in a spreadsheet and save it again as XLSX or CSV."
        ) from error


def _read(book: Workbook, sheet: str | None, header: bool | None) -> Table:
    samples = {name: list(islice(book.rows(name), SAMPLE_ROWS)) for name in book.sheets}
    used = {name: rows for name, rows in samples.items() if any(map(filled, rows))}
    if sheet is None:
        sheet = _likeliest(used, book.hidden) if used else book.sheets[0]
    elif sheet not in book.sheets:
        raise TactfulError(f"There is no sheet '{sheet}'. The sheets are {listed(list(used))}.")
    others = [name for name in used if name != sheet]
    read = f"Read the {'hidden ' * (sheet in book.hidden)}sheet '{sheet}'"
    hidden = [name for name in others if name in book.hidden]
    said = f"{read}, and not {listed(others)}." + f" Hidden: {listed(hidden)}." * bool(hidden)
    rows = book.rows(sheet)
    if header is not False and sheet in used:
        rows = _with_one_header(book, sheet, rows)
    try:
        table = to_table(rows, header, [Note(said, "--sheet")] if others else [])
    except TactfulError as error:
        if not others:
            raise
        raise SheetError(f"{error} {said} Choose another (--sheet).", (sheet, *others)) from error
    return replace(table, sheets=(sheet, *others))


def _likeliest(samples: dict[str, list[Row]], hidden: set[str]) -> str:
    """Among equals the first wins."""
    return max(samples, key=lambda name: _promise(name, samples[name], name not in hidden))


def _promise(name: str, rows: list[Row], is_visible: bool) -> _Promise:
    layout = find_layout(rows, None)
    names = rows[layout.start] if layout.has_header else []
    body = [row for row in rows[layout.start + layout.has_header :] if filled(row)]
    named = [at for at, cell in enumerate(names) if names_text(cell)]
    written = [cell for row in body for at, cell in enumerate(row) if at in named or not named]
    posts = sum(
        any(is_sentence(cell) or (at in named and prose([cell])) for at, cell in enumerate(row))
        for row in body
    )
    form = bool(named) + (filled(names) > 1 and bool(posts))
    words = set(words_of(name))
    is_front_matter = bool(words) and words <= _FRONT_MATTER
    # Two plain tables of posts are equals, whatever their lengths.
    size = (min(posts, 2), 0) if form == 2 else (posts, len(body))
    return _Promise(bool(posts or prose(written)), is_visible, not is_front_matter, form, *size)


def _with_one_header(book: Workbook, sheet: str, rows: Iterator[Row]) -> Iterator[Row]:
    """A header of several rows becomes one, with the lowest name in each column."""
    sample = list(islice(rows, SAMPLE_ROWS))
    layout = find_layout(sample, None)
    near = sample[max(layout.start - 1, 0) : layout.start + 2]
    width = max(map(span, sample))
    if layout.has_header and any(filled(row) < width for row in near):
        sample = [row + [""] * (width - len(row)) for row in sample]
        top, bottom = _header_rows(sample, layout.start, book.merges(sheet, len(sample)))
        columns = zip(*sample[top : bottom + 1], strict=False)
        names = [_lowest_name(cells) for cells in columns]
        sample[top : bottom + 1] = [*([] for _ in range(top, bottom)), names]
    return chain(sample, rows)


def _lowest_name(cells: tuple[str, ...]) -> str:
    return next((cell for cell in reversed(cells) if cell.strip()), cells[-1])


def _header_rows(rows: list[Row], at: int, merges: set[Merge]) -> tuple[int, int]:
    crossing = [merge for merge in merges if merge.top <= at <= merge.bottom]
    top = min((merge.top for merge in crossing), default=at)
    bottom = max((merge.bottom for merge in crossing), default=at)
    # A remark beside the table may be merged down past rows of posts, which are under no group.
    wide = [merge for merge in merges if merge.left < merge.right and top <= merge.top < bottom]
    single = [
        place
        for place, name in enumerate(rows[at])
        if name.strip() and not any(merge.left <= place <= merge.right for merge in wide)
    ]
    if any(row[place].strip() for row in rows[at + 1 : bottom + 1] for place in single):
        bottom = at
    if top < bottom:
        return top, bottom
    # With nothing merged downwards, a group's name stands over its members' and beside the rest.
    for upper in (at, at - 1):
        groups = [merge for merge in merges if merge.top == upper]
        grouped = {place for merge in groups for place in range(merge.left, merge.right + 1)}
        if grouped and upper + 1 < len(rows):
            lower = rows[upper + 1]
            members = {place for place, cell in enumerate(lower) if cell.strip()}
            is_data = any(is_value(cell) or is_sentence(cell) for cell in lower)
            if members == grouped and filled(rows[upper]) > 1 and not is_data:
                return upper, upper + 1
    return at, at


def _check_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    # Real workbooks unpack to 5 to 30 times their size.
    if unpacked > min(limits.UNPACKED_BYTES, max(50_000_000, 100 * path.stat().st_size)):
        raise TactfulError(
            f"The workbook unpacks to {unpacked / 1e6:,.0f} MB, far more than its size. "
            "Save the sheet with the posts as CSV."
        )
