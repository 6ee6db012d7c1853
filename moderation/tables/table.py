"""A table of text cells. Its rows wait in a temporary file, so its size costs no memory."""

import pickle
import tempfile
import threading
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from moderation import limits
from moderation.errors import TactfulError
from moderation.phrases import listed

Row = list[str]


class Typed(str):
    """A cell that stands for `value`: a JSON value that is no string, or text before its guard."""

    value: object

    @classmethod
    def of(cls, value: object, text: str) -> Typed:
        cell = cls(text)
        cell.value = value
        return cell


class Absent(str):
    """The empty cell of a key that a JSON line does not have."""


LEFT_OUT: Row = []  # Stands for a line that is no row, so that later rows keep their numbers.
ABSENT = Absent()  # Shared, so that a gap takes next to no time or space.


class Spool:
    """Rows that can be read again and again. The file has no name and vanishes with the process."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._offsets = []
        self.count = self.longest_cell = 0
        rows = iter(rows)
        while page := list(islice(rows, 200)):
            self.count += len(page)
            if self.count > limits.ROWS:
                raise TactfulError(
                    f"The file has more than {limits.ROWS:,} rows, the limit. Split it in parts."
                )
            longest = max(max(map(len, row), default=0) for row in page)
            self.longest_cell = max(self.longest_cell, longest)
            self._offsets.append(self._file.tell())
            pickle.dump(page, self._file)

    def __iter__(self) -> Iterator[Row]:
        for offset in self._offsets:
            with self._lock:
                self._file.seek(offset)
                page = pickle.load(self._file)
            yield from page


@dataclass(frozen=True)
class Note:
    """Something that the reader left out or guessed, for the user to see."""

    text: str
    option: str = ""  # The command-line option that overrules a guess.


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]  # As in the file: they may be blank or repeated.
    spool: Spool
    notes: tuple[Note, ...] = ()
    sheets: tuple[str, ...] = ()  # A workbook's sheets that hold anything, the one read first.
    # Each row's number in a spreadsheet, which counts the header, titles and empty rows too.
    numbers: Sequence[int] = range(1, limits.ROWS + 1)

    def __len__(self) -> int:
        return self.spool.count

    def __iter__(self) -> Iterator[Row]:
        width = len(self.columns)
        return (row[:width] + [ABSENT] * (width - len(row)) for row in self.spool)

    def head(self, rows: int) -> list[Row]:
        return list(islice(self, rows))

    @property
    def names(self) -> list[str]:
        """A distinct name for each column, to choose it by."""
        return distinct(
            [name.strip() or f"column {place}" for place, name in enumerate(self.columns, 1)]
        )

    def find(self, name: str) -> int:
        names = self.names
        for form in (str.strip, lambda text: text.strip().casefold()):
            forms = [form(one) for one in names]
            if form(name) in forms:
                return forms.index(form(name))
        raise TactfulError(f"There is no column '{name}'. The columns are {listed(names)}.")


def distinct(names: Sequence[str]) -> list[str]:
    taken, uses = set(names), Counter[str]()
    result = []
    for name in names:
        uses[name] += 1
        fresh = name
        while uses[name] > 1 and fresh in taken:
            fresh = f"{name} ({uses[name]})" if fresh == name else f"{fresh}+"
        taken.add(fresh)
        result.append(fresh)
    return result
