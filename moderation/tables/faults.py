"""Notice the lines of a delimited file that are not whole rows, so that none passes unreported."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from moderation.errors import TactfulError
from moderation.phrases import counted
from moderation.tables.columns import is_value
from moderation.tables.layout import filled, find_layout, span
from moderation.tables.table import LEFT_OUT, Note, Row

_GAP = re.compile(" {2,}")
_CODE = re.compile(r"(?=.*\d)[\w.#-]{1,40}", re.ASCII)
_LINE_BREAK = re.compile(r"\r\n?|\n")
_MOST_MALFORMED = 3  # Each is quoted in a note. More would be too much to leave out.


def _is_key(cell: str) -> bool:
    """A number, a date, or a code such as `C45.688`."""
    return is_value(cell) or bool(_CODE.fullmatch(cell))


@dataclass
class _Spans:
    """Stretches of lines: how many there are, and the first few."""

    count: int = 0
    first: list[str] = field(default_factory=list)

    def add(self, start: int, end: int) -> None:
        self.count += 1
        if self.count <= 3:
            self.first.append(f"{start:,} to {end:,}")

    def __str__(self) -> str:
        more = f" and {counted(self.count - 3, 'more place')}" * (self.count > 3)
        return ", ".join(self.first) + more


class Faults:
    def __init__(self, separator: str, sample: Sequence[Row], header: bool | None) -> None:
        self._start = find_layout(sample, header).start if any(map(filled, sample)) else 0
        self._width = span(sample[self._start]) if sample else 0
        self._separator = separator
        self._is_tabbed = separator == "\t"
        body = [row for row in sample[self._start + 1 :] if len(row) >= self._width and filled(row)]
        columns = ([row[at] for row in body if row[at]] for at in range(self._width))
        # The columns of ids and dates, by which a line shows that it is a row.
        self._values = {
            at: cells for at, cells in enumerate(columns) if cells and all(map(_is_key, cells))
        }
        self._parted, self._joined = _Spans(), _Spans()
        self._malformed: list[Note] = []
        self._short = self._first_short = 0

    def sifted(self, reader: Any, skipped_lines: int) -> Iterator[Row]:
        """The rows of a `csv.reader`, without the malformed lines."""
        end = skipped_lines
        for number, row in enumerate(reader):
            start, end = end + 1, skipped_lines + reader.line_num
            if start < end and number >= self._start and (rows := self._rows_in(row, start, end)):
                for line, one in enumerate(rows, start):
                    if len(one) >= self._width or self._keeps_short(one, line):
                        yield one
            elif len(row) >= self._width or number <= self._start or self._keeps_short(row, end):
                yield row
            else:
                yield LEFT_OUT

    def notes(self) -> list[Note]:
        short = f"Filled up {counted(self._short, 'short row')} with empty cells, from line"
        notes = self._malformed + [Note(f"{short} {self._first_short:,}.")] * bool(self._short)
        if self._parted.count:
            kept = "as rows of their own, and the quotes around them as text"
            notes.append(Note(f"Read lines {self._parted} {kept}."))
        if self._joined.count:
            each = " each" * (self._joined.count > 1)
            notes.append(
                Note(
                    f"Read lines {self._joined} as one post{each}, because quotes enclose them. "
                    "If they are separate posts, remove the opening quote."
                )
            )
        return notes

    def _keeps_short(self, row: Row, line: int) -> bool:
        if row and filled(row):
            if self._has_spaces_for_tabs(row):
                self._leave_out(line, row[0])
                return False
            self._short += 1
            self._first_short = self._first_short or line
        return True

    def _rows_in(self, row: Row, start: int, end: int) -> list[Row]:
        """The rows that two stray quotes made into one, if that is plain. A doubt is noted."""
        if self._width == 1:
            self._joined.add(start, end)
            return []
        at = next((at for at, cell in enumerate(row) if "\n" in cell or "\r" in cell), 0)
        if self._separator not in row[at]:
            return []
        rows = [line.split(self._separator) for line in _LINE_BREAK.split(f'"{row[at]}"')]
        rows[0][:0] = row[:at]
        rows[-1] += row[at + 1 :]
        first, *rest = (one for one in rows if filled(one))
        alike = sum(map(self._is_like_a_row, rest))
        # Without ids to go by, a post's last line and the cells after it can pass for a row.
        if not alike or 2 * alike < len(rest) or not (self._values or self._is_like_a_row(first)):
            return []
        widths = [len(one) for one in (first, *rest)]
        fits = max(widths) == self._width and 2 * widths.count(self._width) > len(widths)
        is_evident = alike == len(rest) if self._values else alike > 1 or self._is_tabbed
        # Only a program that quotes on purpose doubles a quote inside a cell.
        if fits and is_evident and '"' not in row[at] and not self._repeats_an_id(rest):
            self._parted.add(start, end)
            return rows
        self._joined.add(start, end)
        return []

    def _is_like_a_row(self, row: Row) -> bool:
        if not self._values:
            is_prose = not self._is_tabbed and any(cell.startswith(" ") for cell in row[1:])
            return len(row) == self._width and not is_prose
        shown = [(row[at], cells) for at, cells in self._values.items() if row[at:] and row[at]]
        return (
            len(row) > 1
            and bool(shown)
            and all(
                _is_key(cell) and any(abs(len(cell) - len(one)) < 4 for one in cells)
                for cell, cells in shown
            )
        )

    def _repeats_an_id(self, rows: Sequence[Row]) -> bool:
        ids = self._values.get(0, [])
        return len(set(ids)) == len(ids) and any(row[0] in ids for row in rows)

    def _has_spaces_for_tabs(self, row: Row) -> bool:
        parts = _GAP.split(row[0].strip())
        return (
            self._is_tabbed and len(row) == 1 and len(parts) == self._width and is_value(parts[0])
        )

    def _leave_out(self, line: int, text: str) -> None:
        if len(self._malformed) == _MOST_MALFORMED:
            raise TactfulError(
                f"Line {line:,} and others have spaces where the table has tabs. Put the tabs back."
            )
        self._malformed.append(
            Note(f"Left out line {line:,}, which has spaces for tabs: {text[:200]!r}.")
        )
