"""The cells of an XLSX workbook, as the text that a spreadsheet shows. All use of openpyxl is here.

`openpyxl.load_workbook` fails on flaws in charts and styles, damages escaped text, and gives either
formulas or results. So only its parts that read sheets and strings are used.
"""

import datetime
import re
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from typing import IO, Any, NamedTuple
from xml.etree.ElementTree import Element

import xlfmt
from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils.cell import range_boundaries
from openpyxl.utils.datetime import MAC_EPOCH, from_excel, to_excel
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser
from openpyxl.xml.constants import ARC_STYLE, SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import fromstring, iterparse

from moderation.tables.table import Row

_LAST_ROW = 1_048_576
_MERGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)["']\s*/?>""")
_WORDS = re.compile(r"[^(]*[^\W\d] +[^\W\d][^(]*")
_LITERAL = re.compile(r'"[^"]*"|\\.|\[[^\]]*\]|am/pm|general')
# Built-in date formats of East Asian and Thai Excel, which a file names by number alone.
_FORMATS = BUILTIN_FORMATS | dict.fromkeys(
    (*range(27, 32), 36, *range(50, 59), 71, 72, 81), "yyyy-mm-dd"
)


class Merge(NamedTuple):
    """Counted from 0, with both ends included."""

    left: int
    top: int
    right: int
    bottom: int


class Workbook:
    def __init__(self, file: IO[bytes]) -> None:
        reader = ExcelReader(file, read_only=True, keep_links=False)
        reader.read_manifest()
        reader.read_workbook()
        self._archive, self._epoch = reader.archive, reader.wb.epoch
        found = [one for one in reader.parser.find_sheets() if one[1].Type.endswith("/worksheet")]
        self._parts = {sheet.name: link.target for sheet, link in found}
        self.sheets = list(self._parts)
        self.hidden = {sheet.name for sheet, _ in found if sheet.state not in ("visible", None)}
        strings = reader.package.find(SHARED_STRINGS)
        self._strings = list(self._read_strings(strings.PartName[1:])) if strings else []
        self._formats = self._read_formats() if ARC_STYLE in reader.valid_files else {}

    def rows(self, sheet: str) -> Iterator[Row]:
        with self._archive.open(self._parts[sheet]) as source:
            last = 0
            for number, cells in _Parser(source, self._strings, data_only=True).parse():
                yield from ([] for _ in range(last + 1, min(number, _LAST_ROW)))
                last = max(last, number)
                row = [""] * max((cell["column"] for cell in cells), default=0)
                for cell in cells:
                    row[cell["column"] - 1] = self._text(cell["value"], cell["style_id"])
                yield row

    def merges(self, sheet: str, rows: int) -> set[Merge]:
        """Those in the top rows. They are listed after all cells, which a search skips quickly."""
        found, text = set(), b""
        with self._archive.open(self._parts[sheet]) as source:
            while chunk := source.read(1 << 18):
                text = text[-100:] + chunk
                for cells in _MERGE.findall(text):
                    merge = Merge(*(edge - 1 for edge in range_boundaries(cells.decode())))
                    if merge.bottom < rows:
                        found.add(merge)
        return found

    def _read_strings(self, part: str) -> Iterator[str]:
        tag = f"{{{SHEET_MAIN_NS}}}si"
        with self._archive.open(part) as source:
            for _, node in iterparse(source):
                if node.tag == tag:
                    yield Text.from_tree(node).content
                    node.clear()

    def _read_formats(self) -> dict[int, str]:
        styles = fromstring(self._archive.read(ARC_STYLE))
        codes = {str(number): code for number, code in _FORMATS.items()} | {
            one.get("numFmtId"): one.get("formatCode", "")
            for one in styles.iterfind("{*}numFmts/{*}numFmt")
        }
        used = (codes.get(one.get("numFmtId"), "") for one in styles.iterfind("{*}cellXfs/{*}xf"))
        return {at: code for at, code in enumerate(used) if code.lower() not in ("general", "@")}

    def _text(self, value: Any, style: int) -> str:
        match value:
            case None:
                return ""
            case str():
                return unescape(value)
            case bool():
                return str(value).upper()
        if code := self._formats.get(style):
            number = value if isinstance(value, int | float) else to_excel(value, self._epoch)
            if shown := _shown(number, code, self._epoch):
                return shown
        if isinstance(value, float) and value.is_integer() and abs(value) < 1e21:
            return str(int(Decimal(repr(value))))
        return str(value)


class _Parser(WorkSheetParser):
    def parse_cell(self, element: Element) -> dict[str, Any]:
        """A formula reads as its stored result, or as its own text where that would lose it."""
        cell = super().parse_cell(element)
        if (formula := element.find(FORMULA_TAG)) is None:
            return cell
        # Excel takes a post that starts with - or = for a formula, and stores an error for it.
        is_post = cell["value"] == "#NAME?" or (
            cell["data_type"] == "e" and _WORDS.fullmatch(formula.text or "")
        )
        is_lost = is_post or (cell["value"] is None and cell["data_type"] != "str")
        if is_lost or formula.text:  # The parser keeps a shared formula for the cells that copy it.
            source = self.parse_formula(element)
            if is_lost:
                cell["value"] = getattr(source, "text", source)  # An array formula has `text`.
        return cell


@lru_cache(maxsize=1024)
def _shown(number: float, code: str, epoch: datetime.datetime) -> str:
    """Empty where the format would hide the number, or cannot show it."""
    try:
        if (length := _iso_length(code)) and number >= 1:
            moment = from_excel(number, epoch).isoformat(" ", "milliseconds")
            return moment[:10] if moment.endswith("00:00:00.000") else moment[:length]
        shown = xlfmt.format_value(number, code, date1904=epoch == MAC_EPOCH)
    except ValueError, ArithmeticError:
        return ""
    return str(shown).strip() if shown.strip("# ") else ""


@lru_cache(maxsize=1024)
def _iso_length(code: str) -> int:
    """How much of an ISO date a format shows. Whole dates are ISO, as 04/03 varies by country."""
    signs = _LITERAL.sub("", code.lower())
    if not all(sign in signs for sign in "ymd"):
        return 0
    return 23 if "s.0" in signs else 19 if "s" in signs else 16 if "h" in signs else 10
