"""Read CSV, TSV and plain text: find the separator, and whether quotes are syntax or text."""

import csv
import re
from dataclasses import dataclass, replace
from itertools import islice

from moderation import limits
from moderation.errors import TactfulError
from moderation.tables.added_columns import earlier_answers
from moderation.tables.columns import is_value, names_text
from moderation.tables.decoding import Lines
from moderation.tables.faults import Faults
from moderation.tables.guard import guarded, remembering, unguarded
from moderation.tables.layout import (
    SAMPLE_ROWS,
    filled,
    find_layout,
    named_header,
    span,
    to_table,
    usual,
)
from moderation.tables.table import Note, Row, Table

_SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma"}
_ONE_COLUMN = "\udfff"  # No decoded file holds a lone surrogate.
SEPARATORS = {name: sign for sign, name in _SEPARATORS.items()} | {"none": _ONE_COLUMN}
_FENCE = re.compile(r"```\w*\s*")
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


@dataclass(frozen=True)
class _Dialect:
    separator: str
    skip: int = 0
    quoted: bool = True
    spaced: bool = False
    rival: str | None = None  # Another separator that would split the rows as evenly.

    def reader(self, lines: Lines, strict: bool) -> csv.Reader:  # type: ignore[name-defined]
        return csv.reader(
            islice(lines(), self.skip, None),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=self.spaced,
            strict=strict,
        )

    def sample(self, lines: Lines) -> list[Row]:
        # Bounded by lines too, or a quote that never closes would swallow the whole file.
        return list(
            islice(self.reader(lambda: islice(lines(), 5 * SAMPLE_ROWS), False), SAMPLE_ROWS)
        )


@dataclass(frozen=True)
class _Reading:
    """What a dialect makes of the whole file."""

    rows: int = 0
    short_rows: int = 0
    problem: str | None = None


def read_delimited(
    lines: Lines, plain_text: bool, header: bool | None, separator: str | None
) -> Table:
    lines = _without_fence(lines)
    csv.field_size_limit(max(csv.field_size_limit(), limits.FILE_BYTES))
    dialect = _find_separator(lines, plain_text)
    if separator:
        dialect = replace(dialect, separator=SEPARATORS[separator], rival=None)
    if dialect.separator == _ONE_COLUMN and plain_text:
        # A text file is a post a line. Its first word is a post too, unless it says "text".
        dialect = replace(dialect, quoted=False)
        first = next((row[0] for row in dialect.sample(lines) if filled(row)), "")
        header = names_text(first) if header is None else header
    else:
        dialect = _find_quoting(lines, dialect, header)
    sample = dialect.sample(lines)
    faults = Faults(dialect.separator, sample, header)
    rows = faults.sifted(dialect.reader(lines, False), dialect.skip)
    if _is_guarded_export(sample):
        table = to_table((row and remembering(row) for row in rows), header)
        table = replace(table, columns=tuple(map(unguarded, table.columns)))
    else:
        table = to_table(rows, header)
    notes = [*table.notes, *faults.notes()]
    if dialect.rival:
        used, rival = _SEPARATORS[dialect.separator], _SEPARATORS[dialect.rival]
        notes.append(Note(f"Split the rows at each {used}, and not each {rival}.", "--separator"))
    return replace(table, notes=tuple(notes))


def _is_guarded_export(rows: list[Row]) -> bool:
    """In any other file, a ' before a formula is the author's own."""
    if not rows or not earlier_answers(rows[0], rows[1:]):
        return False
    return all(guarded(cell) == cell for row in rows for cell in row)


def _without_fence(lines: Lines) -> Lines:
    """A table copied from a chat comes between two lines of ```."""
    if not _FENCE.fullmatch(next(lines(), "")):
        return lines
    return lambda: ("\n" if _FENCE.fullmatch(line) else line for line in lines())


def _find_separator(lines: Lines, plain_text: bool) -> _Dialect:
    if declared := _SEPARATOR_LINE.fullmatch(next(lines(), "")):
        return _Dialect(declared[1], skip=1)
    samples = {separator: _Dialect(separator).sample(lines) for separator in _SEPARATORS}
    ranked = sorted(samples, key=lambda separator: -_regularity(samples[separator]))
    for separator in ranked:
        rows = samples[separator]
        if (at := named_header(rows)) is not None and len(rows[at]) > 1:
            spaced = all(cell.startswith(" ") for cell in rows[at][1:])
            # "Nice, comment" among sentences is no header, but "id, text" over even rows is.
            if not spaced or _regularity(rows[at:]) == 1 or _splits(rows[at + 1 :]):
                return _Dialect(separator, spaced=spaced)
    first = next((line for line in lines() if line.strip()), "")
    fitting = [
        separator
        for separator in ranked
        if (separator == "\t" or not plain_text)
        and (separator in first or not names_text(first.strip()))
        and _splits(samples[separator])
    ]
    if not fitting:
        return _Dialect(_ONE_COLUMN)
    rivals = [one for one in fitting[1:] if _regularity(samples[one]) == 1]
    return _Dialect(fitting[0], rival=next(iter(rivals), None))


def _usual_width(rows: list[Row]) -> int:
    return usual(len(row) for row in rows if len(row) > 1) or 1


def _regularity(rows: list[Row]) -> float:
    """The share of rows that are split into the usual number of cells."""
    width = max(_usual_width(rows), 2)
    widths = [len(row) for row in rows if filled(row)]
    return widths.count(width) / max(len(widths), 1)


def _splits(rows: list[Row]) -> bool:
    """Whether most rows are split, and not merely at punctuation, which a space would follow."""
    split = [row for row in rows if len(row) > 1]
    if len(split) <= 0.6 * sum(bool(filled(row)) for row in rows):
        return False
    punctuated = sum(row[1].startswith(" ") and not any(map(is_value, row)) for row in split)
    return punctuated <= 0.7 * len(split)


def _find_quoting(lines: Lines, dialect: _Dialect, header: bool | None) -> _Dialect:
    quoted = _try(lines, dialect, header)
    is_tabbed = dialect.separator == "\t"
    if not quoted.problem and not is_tabbed:
        return dialect
    unquoted = replace(dialect, quoted=False)
    literal = _try(lines, unquoted, header)
    # Tab-separated exports often never quote. Two stray quotes then look like one cell of many
    # lines, though each of those lines is a whole row.
    if not quoted.problem:
        merges_rows = literal.rows > quoted.rows and literal.short_rows <= quoted.short_rows
        return unquoted if merges_rows and not literal.problem else dialect
    if not literal.problem and (is_tabbed or not literal.short_rows):
        return unquoted
    raise TactfulError(quoted.problem)


def _try(lines: Lines, dialect: _Dialect, header: bool | None) -> _Reading:
    sample = dialect.sample(lines)
    if not any(map(filled, sample)):
        return _Reading()
    layout = find_layout(sample, header)
    start = layout.start
    width = len(sample[start]) if layout.has_header else _usual_width(sample)
    reader = dialect.reader(lines, strict=True)
    rows = short_rows = 0
    line = dialect.skip + 1
    try:
        for number, row in enumerate(reader):
            if number >= start and (reach := span(row)):
                if reach > width:
                    name = _SEPARATORS.get(dialect.separator, "separator")
                    return _Reading(
                        problem=f"Line {line:,} has {reach} cells where the table has {width}. "
                        f"Put quotes around text that holds a {name}, or save the file as XLSX. If "
                        f"the {name} does not separate cells here, choose what does (--separator)."
                    )
                rows += 1
                short_rows += len(row) < width
                if rows > limits.ROWS + 1:
                    break
            line = dialect.skip + reader.line_num + 1
    except csv.Error:
        return _Reading(
            problem=f"A quote in the row at line {line:,} is not closed, or has text after it. "
            'Write a quote inside a quoted cell twice (""), or save the file as XLSX.'
        )
    return _Reading(rows, short_rows)
