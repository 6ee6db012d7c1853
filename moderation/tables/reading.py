"""The one way in for users' files."""

import json
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from moderation import limits
from moderation.errors import TactfulError
from moderation.phrases import listed
from moderation.tables.added_columns import kept_columns
from moderation.tables.decoding import Lines, decode
from moderation.tables.delimited import read_delimited
from moderation.tables.table import ABSENT, Note, Row, Spool, Table, Typed
from moderation.tables.workbook import read_workbook

ENDINGS = (".csv", ".tsv", ".txt", ".xlsx", ".jsonl")
_DELIMITED = (".csv", ".tsv", ".tab", ".txt", "")
_JSON_LINES = (".jsonl", ".ndjson")
_JSON = json.JSONDecoder(strict=False)


@dataclass(frozen=True)
class ReadOptions:
    """Each is worked out from the file when it is None."""

    sheet: str | None = None
    header: bool | None = None
    encoding: str | None = None
    separator: str | None = None  # A key of `delimited.SEPARATORS`.


def read_table(path: Path, options: ReadOptions = ReadOptions()) -> Table:  # noqa: B008
    table = _read(path, options)
    kept = kept_columns(table.columns, islice(table, 1_000))
    if renamed := [at for at, name in kept.items() if name != table.columns[at]]:
        old, new = (listed([names[at] for at in renamed]) for names in (table.columns, kept))
        note = Note(f"Tactful adds {old} too, so the results keep the file's own as {new}.")
        return replace(table, notes=(*table.notes, note))
    return table


def _read(path: Path, options: ReadOptions) -> Table:
    if not path.is_file():
        raise TactfulError(f"There is no file {path}.")
    if (size := path.stat().st_size) > limits.FILE_BYTES:
        raise TactfulError(
            f"The file has {size / 1e6:,.0f} MB, and the limit is "
            f"{limits.FILE_BYTES / 1e6:.0f} MB. Split it in parts."
        )
    if not size:
        raise TactfulError("The file is empty. It needs a post on each row.")
    ending = path.suffix.lower()
    if ending in (".xlsx", ".xlsm"):
        return read_workbook(path, options.sheet, options.header)
    if ending not in _DELIMITED + _JSON_LINES:
        raise TactfulError(
            f"Tactful cannot read {ending} files. Save it as CSV, TSV, TXT, XLSX or JSON Lines."
        )

    lines, notes = decode(path.read_bytes(), options.encoding)
    if ending in _JSON_LINES:
        table = _read_json_lines(lines)
    else:
        table = read_delimited(lines, ending == ".txt", options.header, options.separator)
    return replace(table, notes=(*table.notes, *notes))


def _read_json_lines(lines: Lines) -> Table:
    places: dict[str, int] = {}
    numbers = array("L")

    def rows() -> Iterator[Row]:
        cells = gaps = 0
        for number, line in enumerate(lines(), 1):
            if not line.strip():
                continue
            record = _json_record(line, number)
            row: Row = [ABSENT] * len(places)
            for key, value in record.items():
                cell = value if isinstance(value, str) else _json_cell(value)
                if key in places:
                    row[places[key]] = cell
                else:
                    places[key] = len(row)
                    row.append(cell)
            if len(row) > limits.COLUMNS:
                raise TactfulError(f"The file has more than {limits.COLUMNS:,} keys, the limit.")
            cells, gaps = cells + len(record), gaps + len(row) - len(record)
            if gaps > limits.JSON_GAPS and gaps > 100 * cells:
                raise TactfulError(
                    f"By line {number:,} the file has {len(row):,} different keys, and each line "
                    "only a few of them. Give the lines the same keys."
                )
            numbers.append(number)
            yield row

    spool = Spool(rows())
    if not places:
        raise TactfulError("The file is empty. It needs a post on each row.")
    return Table(tuple(places), spool, numbers=numbers)


def _json_record(line: str, number: int) -> dict[str, object]:
    try:
        record = _JSON.decode(line)
        too_deep = len(line) > 2 * limits.JSON_DEPTH and _depth(record) > limits.JSON_DEPTH
    except RecursionError:
        too_deep = True
    except ValueError:
        record, too_deep = None, False
    if too_deep:
        raise TactfulError(
            f"Line {number:,} is nested too deeply. The limit is {limits.JSON_DEPTH:,} levels."
        )
    if isinstance(record, str):
        return {"text": record}
    if not isinstance(record, dict):
        raise TactfulError(
            f'Line {number:,} is not one whole JSON object, such as {{"text": "Hello"}}.'
        )
    return record


def _depth(value: object) -> int:
    depth, level = 0, [value]
    while nests := [one for one in level if isinstance(one, dict | list)]:
        level = [item for one in nests for item in (one.values() if isinstance(one, dict) else one)]
        depth += 1
    return depth


def _json_cell(value: object) -> str:
    return Typed.of(value, "" if value is None else json.dumps(value, ensure_ascii=False))
