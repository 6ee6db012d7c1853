"""Make, list, open and delete batches. Each step is one rename, so a kill leaves none half done."""

import hashlib
import json
import re
import secrets
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import batched
from pathlib import Path

from moderation import prediction
from moderation.batches.batch import FILE, Batch, as_bytes, explained, now, packed
from moderation.batches.decisions import adopt
from moderation.batches.migrations import SCHEMA_VERSION
from moderation.batches.queues import folded
from moderation.batches.review_state import ReviewState, state_in
from moderation.errors import TactfulError
from moderation.models.store import ModelStore, home
from moderation.tables.added_columns import review_places
from moderation.tables.columns import posts
from moderation.tables.table import Row, Table

_ID = re.compile(r"\d+-[0-9a-f]{16}")
_ABANDONED_SECONDS = 3_600
_LONGEST_NAME = 100


class BatchStore:
    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder or home() / "batches"

    def batches(self) -> list[Batch]:
        """Newest first."""
        folders = [path for path in self._folder.glob("*") if _ID.fullmatch(path.name)]
        return [Batch(folder) for folder in sorted(folders, reverse=True)]

    def batch(self, batch_id: str | None) -> Batch:
        if not batch_id or not _ID.fullmatch(batch_id) or not (self._folder / batch_id).is_dir():
            raise TactfulError("This batch has been deleted.")
        return Batch(self._folder / batch_id)

    def add(
        self,
        name: str,
        table: Table,
        text_column: int,
        language: str,
        store: ModelStore,
        mode: prediction.Mode = "default",
        allow: Sequence[prediction.Kind] = (),
    ) -> Batch:
        """It is scored by the models that `store` has in use now, however long that takes."""
        store = store.for_file(posts(table, text_column), len(table))
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        name = (
            " ".join(name.encode(errors="replace").decode().split())[:_LONGEST_NAME] or "Untitled"
        )
        with explained(), tempfile.TemporaryDirectory(prefix=".new-", dir=self._folder) as scratch:
            draft = Path(scratch, "batch")
            draft.mkdir()
            with closing(sqlite3.connect(draft / FILE)) as db:
                db.executescript(Path(__file__).with_name("schema.sql").read_text(encoding="utf-8"))
                with db:
                    places = review_places(table.columns)
                    count = _fill(db, table, text_column, places)
                    notes = [note.text for note in table.notes]
                    if places:
                        notes += adopt(db, table, places, store)
                    states = (state_in(row, places) for row in (table if places else ()))
                    state = next((one for one in states if str(one)), ReviewState())
                    db.execute(
                        "INSERT INTO batch VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, ?, ?, ?)",
                        (
                            name, now(), language, json.dumps(table.columns), text_column,
                            len(table), count, json.dumps(notes), json.dumps(store.serving()),
                            state.threshold, state.place is not None, mode,
                            json.dumps(allow or state.allow),
                        ),
                    )  # fmt: skip
                db.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
                db.execute("PRAGMA journal_mode = WAL")  # Reading then never waits for scoring.
            return Batch(draft.rename(self._folder / f"{time.time_ns()}-{secrets.token_hex(8)}"))

    def delete(self, batch: Batch) -> None:
        shutil.rmtree(batch.folder.rename(self._folder / f".deleted-{batch.id}"))

    def sweep(self) -> None:
        """Remove the text that a process left behind when it was killed."""
        for folder in self._folder.glob(".*-*"):
            changed = max(path.stat().st_mtime for path in (folder, *folder.rglob("*")))
            if folder.name.startswith(".deleted") or time.time() - changed > _ABANDONED_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)


def _fill(db: sqlite3.Connection, table: Table, text_column: int, reviewed: list[int]) -> int:
    """Returns the number of distinct posts. Those of an export keep their places in the audit."""
    salt = secrets.token_bytes(16)
    found: dict[int, list[int]] = {}  # By post: its first row, and its copies.
    placed: dict[int, int] = {}  # By a text's hash: the post that it is instead.

    def post_of(row: Row, text: str) -> int:
        digest = hashlib.blake2b(as_bytes(text), digest_size=8, salt=salt).digest()
        hashed, place = int.from_bytes(digest, signed=True), state_in(row, reviewed).place
        if place is not None and place not in found and hashed not in found:
            placed.setdefault(hashed, place)
        return placed.get(hashed, hashed)

    def rows() -> Iterator[tuple[tuple[int, int, bytes, int], tuple[int, bytes] | None]]:
        for at, (row, text) in enumerate(zip(table, posts(table, text_column), strict=True), 1):
            post = post_of(row, text)
            counts = found.setdefault(post, [at, 0])
            counts[1] += 1
            searched = (at, folded(text)) if counts[1] == 1 else None
            yield (at, post, packed(row), table.numbers[at - 1]), searched

    for page in batched(rows(), 1_000, strict=False):
        db.executemany("INSERT INTO rows VALUES (?, ?, ?, ?)", (row for row, _ in page))
        db.executemany("INSERT INTO search VALUES (?, ?)", (text for _, text in page if text))
    db.execute("PRAGMA cache_size = -64000")
    db.executemany(
        "INSERT INTO posts (id, row, copies) VALUES (?, ?, ?)",
        ((post, *found[post]) for post in sorted(found)),
    )
    return len(found)
