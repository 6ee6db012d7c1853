"""One batch: a folder with a SQLite file in it."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from moderation.batches.migrations import SCHEMA_VERSION, migrate, version_of
from moderation.errors import TactfulError
from moderation.prediction import Kind, Mode
from moderation.tables.table import Absent, Row, Typed

FILE = "batch.sqlite"
# Whether a post counts as flagged, given :threshold. That is NULL unless the reviewer has set one.
FLAGGED = "(coalesce(score >= :threshold, flag) AND NOT allowed)"
POSTS_AND_DECISIONS = "posts LEFT JOIN decisions ON decisions.post = posts.id"


@dataclass(frozen=True)
class Details:
    name: str
    created: str
    language: str
    columns: list[str]
    text_column: int
    rows: int
    posts: int
    notes: list[str]
    models: dict[str, str]
    threshold: float | None
    paused: bool
    audited: bool
    mode: Mode
    allow: list[Kind]

    @property
    def created_here(self) -> str:
        """In this computer's time zone."""
        return f"{datetime.fromisoformat(self.created).astimezone():%Y-%m-%d %H:%M}"


@dataclass(frozen=True)
class Batch:
    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    @contextmanager
    def open(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        """One transaction. If it writes, it is on disk when the block ends, or not made at all."""
        path = self.folder / FILE
        if not path.exists():
            raise TactfulError("This batch has been deleted.")
        with (
            explained(),
            closing(
                sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", timeout=60, uri=True)
            ) as db,
        ):
            db.row_factory = sqlite3.Row
            if (version := version_of(db)) > SCHEMA_VERSION:
                raise TactfulError("This batch was made by a newer Tactful. Upgrade to open it.")
            db.execute("PRAGMA synchronous = FULL")
            db.execute("PRAGMA temp_store = MEMORY")  # No text may be left outside the folder.
            db.execute("PRAGMA mmap_size = 2000000000")  # A filtered queue reads all over the file.
            if version < SCHEMA_VERSION:
                migrate(db)
            with db:
                db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield db

    def details(self) -> Details:
        with self.open() as db:
            return details_in(db)

    def pending(self) -> int:
        """How many rows wait to be scored."""
        with self.open() as db:
            return int(db.execute("SELECT total(copies) FROM posts WHERE pending").fetchone()[0])

    def has_pending(self) -> bool:
        with self.open() as db:
            return bool(db.execute("SELECT 1 FROM posts WHERE pending LIMIT 1").fetchone())

    def export_path(self, ending: str) -> Path:
        """Downloads wait here, so that they are deleted with the batch."""
        return self.folder / f"export.{ending}"

    def set_paused(self, paused: bool) -> None:
        with self.open(write=True) as db:
            db.execute("UPDATE batch SET paused = ?", [paused])

    def set_threshold(self, threshold: float | None) -> None:
        with self.open(write=True) as db:
            db.execute("UPDATE batch SET threshold = ?", [threshold])


def details_in(db: sqlite3.Connection) -> Details:
    found = dict(db.execute("SELECT * FROM batch").fetchone())
    return Details(
        **found | {key: json.loads(found[key]) for key in ("columns", "notes", "models", "allow")}
    )


@contextmanager
def explained() -> Iterator[None]:
    """Turn SQLite's complaints about the disk into a message for users."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY")):
            raise TactfulError("The disk is full or cannot be written. Free some space.") from error
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise TactfulError("This batch's file is damaged.") from error
        if name.startswith("SQLITE_BUSY"):
            raise TactfulError("Another program is holding this batch. Close it.") from error
        raise


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def as_bytes(text: str) -> bytes:
    """A JSON file can hold half an emoji, which SQLite would refuse as text."""
    return text.encode(errors="surrogatepass")


def packed(row: Row) -> bytes:
    cells = [
        [cell, cell.value]
        if isinstance(cell, Typed)
        else None
        if isinstance(cell, Absent)
        else cell
        for cell in row
    ]
    return as_bytes(json.dumps(cells, ensure_ascii=False))


def unpacked(data: bytes) -> Row:
    return [
        cell if isinstance(cell, str) else Typed.of(cell[1], cell[0]) if cell else Absent()
        for cell in json.loads(data)
    ]
