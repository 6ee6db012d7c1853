"""Write a table in the format that a path's ending names, whole or not at all."""

import csv
import json
import operator
import os
import tempfile
from itertools import chain
from pathlib import Path

import xlsxwriter

from moderation.errors import TactfulError
from moderation.files import replacing
from moderation.prediction import SCORE_COLUMNS
from moderation.tables.guard import guarded, original
from moderation.tables.table import Absent, Table, Typed, distinct

ENDINGS = (".csv", ".tsv", ".xlsx", ".jsonl")
_EXCEL_CELL_CHARACTERS = 32_767


def check_target(table: Table, path: Path) -> None:
    """Raise now what would otherwise stop `write_table` after a long run."""
    ending = path.suffix.lower()
    if ending not in ENDINGS:
        raise TactfulError(f"The output's name must end in one of {', '.join(ENDINGS)}.")
    if not path.parent.is_dir():
        raise TactfulError(f"There is no folder {path.parent} to write {path.name} in.")
    if path.is_dir():
        raise TactfulError(f"{path} is a folder. Give the name of a file to write.")
    if path.exists() and not path.is_file():
        raise TactfulError(f"{path} is not an ordinary file. Give the name of a file to write.")
    folder = Path(os.path.realpath(path)).parent if path.is_symlink() else path.parent
    if not os.access(folder, os.W_OK):
        raise TactfulError(f"You may not write in {folder}. Choose another folder.")
    if path.exists():
        path.open("ab").close()  # Windows refuses while a spreadsheet has the file open.
    longest = max(table.spool.longest_cell, *map(len, table.columns))
    if ending == ".xlsx" and longest > _EXCEL_CELL_CHARACTERS:
        raise TactfulError(
            f"A cell has {longest:,} characters, and Excel holds {_EXCEL_CELL_CHARACTERS:,}. "
            "Save as CSV, which keeps it whole."
        )


def write_table(table: Table, path: Path, exact: bool = False) -> int:
    """Returns how many cells got a ' in front, which `exact` turns off. Only CSV and TSV do."""
    check_target(table, path)
    ending = path.suffix.lower()
    with replacing(path) as partial:
        if ending == ".xlsx":
            _write_workbook(table, partial)
        elif ending == ".jsonl":
            _write_json_lines(table, partial)
        else:
            return _write_delimited(table, partial, "\t" if ending == ".tsv" else ",", exact)
    return 0


def _write_delimited(table: Table, path: Path, separator: str, exact: bool) -> int:
    changed = 0
    # Without the byte order mark, Excel reads UTF-8 as the local code page.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        for row in chain([table.columns], table):
            cells = list(map(original, row))
            written = cells if exact else list(map(guarded, cells))
            changed += sum(map(operator.ne, cells, written, strict=True))
            writer.writerow(written)
    return changed


def _write_json_lines(table: Table, path: Path) -> None:
    keys = distinct(table.columns)
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        for row in table:
            record = {
                key: cell.value if isinstance(cell, Typed) else cell
                for key, cell in zip(keys, row, strict=True)
                if not isinstance(cell, Absent)
            }
            file.write(json.dumps(record, ensure_ascii=False) + "\n")


def _write_workbook(table: Table, path: Path) -> None:
    # XlsxWriter's own scratch files hold the posts too, and it leaves them behind when it fails.
    with tempfile.TemporaryDirectory() as scratch, path.open("wb") as file:
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        book = xlsxwriter.Workbook(file, options)
        sheet = book.add_worksheet("Posts")
        bold = book.add_format({"bold": True})
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(table), len(table.columns) - 1)
        for place, column in enumerate(zip(table.columns, *table.head(50), strict=True)):
            sheet.set_column(place, place, min(max(map(len, column)) + 4, 80))

        def write_text(row: int, place: int, cell: str, *style: object) -> None:
            text = original(cell).encode(errors="backslashreplace").decode()
            if text.startswith("<r>") and text.endswith("</r>"):
                # XlsxWriter would take this for its own markup and copy it in unescaped.
                sheet.write_rich_string(row, place, text[:1], text[1:2], text[2:], *style)
            elif text:
                sheet.write_string(row, place, text, *style)

        for place, name in enumerate(table.columns):
            write_text(0, place, name, bold)
        numeric = [name in SCORE_COLUMNS for name in table.columns]  # So that it sorts by size.
        for row, cells in enumerate(table, 1):
            for place, cell in enumerate(cells):
                if numeric[place] and isinstance(cell, Typed) and cell:
                    sheet.write_number(row, place, cell.value)
                else:
                    write_text(row, place, cell)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from error
