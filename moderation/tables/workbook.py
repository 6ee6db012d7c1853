"""Read a sheet of an XLSX workbook as text."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import openpyxl
from openpyxl.utils.escape import unescape

from moderation import limits
from moderation.errors import TactfulError
from moderation.phrases import listed
from moderation.tables.layout import SAMPLE_ROWS, filled, named_header, to_table
from moderation.tables.table import Note, Row, Table

_LAST_EXCEL_ROW = 1_048_576
_PADDED_NUMBER = re.compile("0{2,}")


def read_workbook(path: Path, sheet: str | None, header: bool | None) -> Table:
    try:
        _check_size(path)
        # openpyxl warns about styles and extensions, which do not change a cell's text.
        with warnings.catch_warnings(action="ignore"), _Workbook(path) as book:
            samples = {name: list(islice(book.rows(name), SAMPLE_ROWS)) for name in book.sheets}
            used = [name for name, rows in samples.items() if any(map(filled, rows))]
            if sheet is None:
                sheet = max(used or book.sheets, key=lambda name: _promise(samples[name]))
            elif sheet not in book.sheets:
                raise TactfulError(f"There is no sheet '{sheet}'. The sheets are {listed(used)}.")
            others = [name for name in used if name != sheet]
            note = Note(f"Read the sheet '{sheet}', and not {listed(others)}.", "--sheet")
            table = to_table(book.rows(sheet), header, [note] if others else [])
            return replace(table, sheets=(sheet, *others))
    except (zipfile.BadZipFile, KeyError, ValueError, TypeError, IndexError, ParseError) as error:
        raise TactfulError(
            "The file is not a readable XLSX workbook. It may be damaged or locked with a "
            "password. Open it in a spreadsheet and save it again as XLSX or CSV."
        ) from error


class _Workbook:
    def __init__(self, path: Path) -> None:
        self._file = path.open("rb")  # Given a name, openpyxl would judge the file by its ending.
        self._book = openpyxl.load_workbook(self._file, read_only=True)
        self._results: Any = None
        self.sheets = [sheet.title for sheet in self._book.worksheets]

    def __enter__(self) -> _Workbook:
        return self

    def __exit__(self, *details: object) -> None:
        self._file.close()

    def rows(self, name: str) -> Iterator[Row]:
        """A formula reads as its stored result, or as its own text where no result is stored."""
        results, results_at = None, 0
        for at, cells in enumerate(islice(_cells(self._book, name), _LAST_EXCEL_ROW)):
            if any(cell.data_type == "f" for cell in cells):
                self._results = self._results or openpyxl.load_workbook(
                    self._file, read_only=True, data_only=True
                )
                results = results or _cells(self._results, name)
                stored = next(islice(results, at - results_at, None))
                results_at = at + 1
                cells = [  # noqa: PLW2901
                    result if result.value is not None or result.data_type == "str" else cell
                    for cell, result in zip(cells, stored, strict=True)
                ]
            yield [_text(cell) for cell in cells]


def _cells(book: Any, name: str) -> Iterator[Any]:
    # Some exporters declare too few rows, and the rest would be lost.
    book[name].reset_dimensions()
    return book[name].iter_rows()


def _text(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case str():
            return unescape(value)
        case bool():
            return str(value).upper()
        case int() if _PADDED_NUMBER.fullmatch(cell.number_format):
            return str(value).zfill(len(cell.number_format))
        case float() if value.is_integer() and abs(value) < 1e21:
            return str(int(Decimal(repr(value))))
        case datetime.datetime() if value.time() == datetime.time():
            return value.date().isoformat()
    return str(getattr(value, "text", value))  # An array formula keeps its source in `text`.


def _promise(rows: list[Row]) -> tuple[bool, int]:
    """Ranks a table of posts above a cover or notes sheet. Among equals the first sheet wins."""
    named = named_header(rows) is not None
    return named, min(sum(bool(filled(row)) for row in rows), 3 if named else SAMPLE_ROWS)


def _check_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    # Real workbooks unpack to 5 to 30 times their size.
    if unpacked > min(limits.UNPACKED_BYTES, max(50_000_000, 100 * path.stat().st_size)):
        raise TactfulError(
            f"The workbook unpacks to {unpacked / 1e6:,.0f} MB, far more than its size. "
            "Save the sheet with the posts as CSV."
        )
