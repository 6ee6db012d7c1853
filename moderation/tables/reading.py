"""The one way in for users' files."""

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import chardet

from moderation import limits
from moderation.errors import TactfulError
from moderation.tables.delimited import Lines, read_delimited
from moderation.tables.table import Absent, Note, Row, Spool, Table, Typed
from moderation.tables.workbook import read_workbook

ENDINGS = (".csv", ".tsv", ".txt", ".xlsx", ".jsonl")
_DELIMITED = (".csv", ".tsv", ".tab", ".txt", "")
_JSON_LINES = (".jsonl", ".ndjson")
# Left to choose among all, chardet takes some Windows files of tweets for mainframe text.
_OFFICE_ENCODINGS = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_MAC


@dataclass(frozen=True)
class ReadOptions:
    """Each is worked out from the file when it is None."""

    sheet: str | None = None
    header: bool | None = None
    encoding: str | None = None
    separator: str | None = None  # A key of `delimited.SEPARATORS`.


def read_table(path: Path, options: ReadOptions = ReadOptions()) -> Table:  # noqa: B008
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

    data = path.read_bytes()
    encoding = (
        options.encoding
        or chardet.detect(data, encoding_era=_OFFICE_ENCODINGS, max_bytes=len(data))["encoding"]
        or "utf-8"
    )

    def lines() -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(data), encoding, newline="")

    try:
        if ending in _JSON_LINES:
            table = _read_json_lines(lines)
        else:
            table = read_delimited(lines, ending == ".txt", options.header, options.separator)
    except UnicodeError as error:
        raise TactfulError(
            f"The file is not text in the encoding {encoding}. Save it as CSV UTF-8 or as XLSX, or "
            "name its encoding (--encoding)."
        ) from error
    if not encoding.lower().startswith(("utf", "ascii")):
        note = Note(f"Read the text as {encoding}.", "--encoding")
        return replace(table, notes=(*table.notes, note))
    return table


def _read_json_lines(lines: Lines) -> Table:
    columns: dict[str, None] = {}

    def rows() -> Iterator[Row]:
        for number, line in enumerate(lines(), 1):
            if not line.strip():
                continue
            try:
                record = json.loads(line, strict=False)
            except ValueError, RecursionError:
                record = None
            if isinstance(record, str):
                record = {"text": record}
            if not isinstance(record, dict):
                raise TactfulError(
                    f'Line {number:,} is not one whole JSON object, such as {{"text": "Hello"}}.'
                )
            columns.update(dict.fromkeys(record))
            if len(columns) > limits.COLUMNS:
                raise TactfulError(f"The file has more than {limits.COLUMNS:,} keys, the limit.")
            yield [_json_cell(record[key]) if key in record else Absent() for key in columns]

    spool = Spool(rows())
    if not columns:
        raise TactfulError("The file is empty. It needs a post on each row.")
    return Table(tuple(columns), spool)


def _json_cell(value: object) -> str:
    if isinstance(value, str):
        return value
    return Typed.of(value, "" if value is None else json.dumps(value, ensure_ascii=False))
