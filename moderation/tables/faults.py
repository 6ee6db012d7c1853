"""Notice the lines of a delimited file that are not whole rows, so that none passes unreported."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from moderation.errors import TactfulError
from moderation.phrases import counted
from moderation.tables.columns import is_value
from moderation.tables.layout import filled, find_layout, span
from moderation.tables.table import Note, Row

_GAP = re.compile(" {2,}")
_MOST_MALFORMED = 3  # Each is quoted in a note. More would be too much to leave out.


class Faults:
    def __init__(self, separator: str, sample: Sequence[Row], header: bool | None) -> None:
        self._start = find_layout(sample, header).start if any(map(filled, sample)) else 0
        self._width = span(sample[self._start]) if sample else 0
        self._is_tabbed = separator == "\t"
        self._malformed: list[Note] = []
        self._short = self._first_short = 0

    def sifted(self, reader: Any, skipped_lines: int) -> Iterator[Row]:
        """The rows of a `csv.reader`, without the malformed lines."""
        for number, row in enumerate(reader):
            if number > self._start and len(row) < self._width and filled(row):
                line = skipped_lines + reader.line_num
                if self._has_spaces_for_tabs(row):
                    self._leave_out(line, row[0])
                    continue
                self._short += 1
                self._first_short = self._first_short or line
            yield row

    def notes(self) -> list[Note]:
        short = f"Filled up {counted(self._short, 'short row')} with empty cells, from line"
        return self._malformed + [Note(f"{short} {self._first_short:,}.")] * bool(self._short)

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
