"""Find the table in a grid of cells: its titles, its header, and empty rows and columns."""

import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

from moderation import limits
from moderation.errors import TactfulError
from moderation.phrases import counted, listed
from moderation.tables.columns import is_sentence, is_value, names_text, words_of
from moderation.tables.table import LEFT_OUT, Note, Row, Spool, Table

SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 30
_COLUMN_WORDS = frozenset(
    """id no nr author user username name who date time timestamp created label category type status
    url link source language remark remarks description note notes title subject rating score
    navn bruger dato forfatter autor usuario nombre fecha yazar kullanıcı tarih datum auteur
    """.split()  # noqa: SIM905
)
_SPOKEN = re.compile(r"[!?.]\s*$|\b(?:i|me|my|we|you|your|u|is|are)\b|@", re.IGNORECASE)
_STAMP = re.compile(r"\d{4}|\b(?:e(?:x|ks)port|report|generated|download)", re.IGNORECASE)
_DIGIT = re.compile(r"\d")


@dataclass(frozen=True)
class Layout:
    start: int
    has_header: bool


def filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def span(row: Row) -> int:
    """How far the row reaches, up to its last cell that is not blank."""
    reach = len(row)
    while reach and not row[reach - 1].strip():
        reach -= 1
    return reach


def named_header(rows: Sequence[Row]) -> int | None:
    """The row that calls a column "text" or the like and can head the rows below it."""
    too_narrow = None
    if (under := _header_under_titles(rows)) is not None and any(map(names_text, rows[under])):
        return under
    for at, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        named = [place for place, cell in enumerate(row) if names_text(cell)]
        above, below = rows[:at], rows[at + 1 :]
        # Below the top, "comment" may be a value of some `type` column, or somebody's whole post.
        is_data = any(map(is_value, row)) or all(_recurs(row, place, below) for place in named)
        if not named or (above and (is_data or not _is_set_apart(row, above))):
            continue
        if span(row) >= usual(map(span, below)):
            return at
        # Either a title, or a header over rows that are at fault, which the reader will report.
        if too_narrow is None and filled(row) > 1 and not is_data and filled(below[0]):
            too_narrow = at
    return too_narrow


def find_layout(rows: Sequence[Row], header: bool | None) -> Layout:
    first = next((at for at, row in enumerate(rows) if filled(row)), 0)
    if header is False:
        return Layout(first, False)
    if (at := named_header(rows)) is not None:
        return Layout(at, True)
    if (at := _header_under_titles(rows)) is not None:
        return Layout(at, True)
    cells = usual([filled(row) for row in rows[first + 1 :]])
    if cells <= 1 and filled(rows[first]) == 1:
        return Layout(first, header or _heads_column(rows[first], rows[first + 1 :]))
    reach = usual([span(row) for row in rows[first + 1 :]])
    at = next(
        (
            at
            for at, row in enumerate(rows[:_MOST_TITLE_ROWS])
            if span(row) >= reach and 2 * filled(row) >= cells
        ),
        first,
    )
    row, below = rows[at], rows[at + 1 :]
    is_data = any(
        is_value(cell) or _is_statement(cell) or _recurs(row, place, below)
        for place, cell in enumerate(row)
    )
    return Layout(at, True) if header or not is_data else Layout(first, False)


def to_table(grid: Iterable[Row], header: bool | None, notes: Sequence[Note] = ()) -> Table:
    grid = iter(grid)
    sample = list(islice(grid, SAMPLE_ROWS))
    if not any(map(filled, sample)):
        raise TactfulError("The file is empty. It needs a post on each row.")
    layout = find_layout(sample, header)
    names = sample[layout.start] if layout.has_header else []
    body = _Body(keep_blanks=max(map(filled, sample[layout.start :])) == 1, width=span(names))
    above = layout.start + layout.has_header
    spool = Spool(body.rows(enumerate(chain(sample[above:], grid), above + 1)))
    if not spool.count:
        raise TactfulError("The file has column names but no rows. It needs a post on each row.")
    if body.width > limits.COLUMNS:
        raise TactfulError(f"The file has more than {limits.COLUMNS:,} columns, the limit.")

    notes = list(notes)
    if titles := [" ".join(row).strip() for row in sample[: layout.start] if filled(row)]:
        rows = counted(len(titles), "title row")
        left_out = f"Left out {rows} above the column names: {listed(titles, 3)}."
        notes.append(Note(left_out, "--no-header"))
    if body.blanks:
        notes.append(Note(f"Left out {counted(body.blanks, 'empty row')}."))
    if not layout.has_header:
        notes.append(Note("Found no column names, so the first row is read as a post.", "--header"))
        names = ["text"] if body.width == 1 else [f"column {n + 1}" for n in range(body.width)]
    elif not any(map(names_text, names)):
        read = f"Read {listed(names, 4)} as column names, and not as a post."
        notes.append(Note(read, "--no-header"))
    columns = (*names[: body.width], *[""] * (body.width - len(names)))
    return Table(columns, spool, tuple(notes), numbers=body.numbers)


@dataclass
class _Body:
    """Passes rows on, and notes their width, their numbers and the empty ones left out."""

    keep_blanks: bool  # In a single column, an empty row is an empty post that holds its place.
    width: int
    blanks: int = 0
    numbers: array[int] = field(default_factory=lambda: array("L"))

    def rows(self, grid: Iterable[tuple[int, Row]]) -> Iterator[Row]:
        waiting: list[Row] = []
        empty: Row = []
        gap = 0
        for number, row in grid:
            if row is LEFT_OUT:
                continue
            if not (reach := span(row)):
                gap += 1
                if self.keep_blanks and gap <= limits.ROWS:
                    waiting.append(row if any(row) else empty)
                continue
            if gap:
                self.numbers.extend(range(number - len(waiting), number))
                yield from waiting
                self.blanks += 0 if self.keep_blanks else gap
                waiting, gap = [], 0
            self.width = max(self.width, reach)
            self.numbers.append(number)
            yield row


def _header_under_titles(rows: Sequence[Row]) -> int | None:
    """A header that its shape does not give away, because the titles above are as wide as it."""
    used = [at for at, row in enumerate(rows) if filled(row)]
    width = usual(span(rows[at]) for at in used)
    for count, at in enumerate(used[1:6], 1):
        row, above = rows[at], [rows[one] for one in used[:count]]
        below = [rows[one] for one in used[count + 1 :]]
        if not below or filled(row) < max(width, span(row)) or not all(map(_is_name, row[:width])):
            continue
        if any(_recurs(row, place, [*above, *below]) for place in range(width)):
            continue
        if (_is_lone_header if width == 1 else _is_wide_header)(row, above, below):
            return at
    return None


def _is_lone_header(row: Row, above: Sequence[Row], below: Sequence[Row]) -> bool:
    """In one column, "comment" may be a post: below a header, or below somebody's words."""
    titles = [" ".join(one).strip() for one in above]
    is_headed = any(names_text(one) and (one.islower() or one.lower() == "text") for one in titles)
    is_spoken = any(_SPOKEN.search(title) or title.islower() for title in titles)
    is_plain = row[0].strip().lower() == "text" and len(above) == 1
    return filled(row) == 1 and names_text(row[0]) and not is_headed and (is_plain or not is_spoken)


def _is_wide_header(row: Row, above: Sequence[Row], below: Sequence[Row]) -> bool:
    """It takes two signs, as a short first post must not be mistaken for a name."""
    is_named = any(map(names_text, row))
    for title in above:
        has_names = any(_names_column(one) or (names_text(one) and not is_named) for one in title)
        is_header = has_names and filled(title) >= filled(row) and not any(map(is_value, title))
        if is_header or any(map(_is_statement, title[1:])):
            return False
    known = sum(_names_column(cell) or names_text(cell) for cell in row)
    columns = [[one[at] for one in below if one[at:] and one[at]] for at in range(span(row))]
    over_numbers = any(len(cells) > 1 and all(map(_DIGIT.search, cells)) for cells in columns)
    over_posts = any(2 * sum(map(is_sentence, cells)) > len(cells) for cells in columns)
    is_titled = any(" " in cell.strip() for cell in above[0]) and bool(known)
    is_stamped = any(map(_STAMP.search, above[0]))
    return known + over_numbers + (over_posts and (is_titled or is_stamped)) >= 2


def _is_name(cell: str) -> bool:
    return len(cell) < 30 and not (_DIGIT.search(cell) or _SPOKEN.search(cell) or is_sentence(cell))


def _names_column(cell: str) -> bool:
    words = words_of(cell)
    return 0 < len(words) < 3 and words[-1] in _COLUMN_WORDS


def _is_set_apart(row: Row, above: Sequence[Row]) -> bool:
    """Whether the rows above can be titles, export details or a row of group names."""
    if not filled(above[-1]) or all(filled(one) < filled(row) for one in above):
        return True
    return len(above) == 1 and filled(row) > 1 and not any(map(is_value, above[0]))


def usual(sizes: Iterable[int]) -> int:
    counts = Counter(size for size in sizes if size)
    return max(counts, key=lambda size: (counts[size], -size), default=0)


def _is_statement(cell: str) -> bool:
    """A survey's question is long too, but names its column."""
    return len(cell.split()) > 5 and not cell.rstrip().endswith(("?", ":", "؟", ")"))


def _recurs(row: Row, place: int, below: Sequence[Row]) -> bool:
    return bool(row[place].strip()) and any(one[place : place + 1] == [row[place]] for one in below)


def _heads_column(row: Row, below: Sequence[Row]) -> bool:
    """Whether one bare word stands above a column of sentences, or of numbers."""
    cells = ["".join(one) for one in below if filled(one)]
    word = "".join(row).strip()
    is_bare = word.replace("_", "").isidentifier() and len(word) < 30
    return is_bare and len(cells) > 1 and all(len(c.split()) > 1 or is_value(c) for c in cells)
