"""A batch's pooled states on disk, which let a retrained head score it again in seconds."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress

import torch

from moderation.batches.batch import Batch
from moderation.scoring.state_cache import RecentStates, StateCache

_MOST_WINDOWS = 100_000  # At up to 14 kB each.


class _StoredStates:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def get(self, key: bytes) -> torch.Tensor | None:
        with suppress(sqlite3.DatabaseError):
            query = "SELECT taps, state FROM states WHERE key = ?"
            for depth, state in self._db.execute(query, [key]).fetchall():
                return torch.frombuffer(bytearray(state), dtype=torch.float16).view(depth, -1)
        return None

    def put(self, states: Mapping[bytes, torch.Tensor]) -> None:
        with suppress(sqlite3.DatabaseError), self._db as db:
            rows = [(key, len(one), one.numpy().tobytes()) for key, one in states.items()]
            # A post that is read again is read deeper.
            db.executemany("UPDATE states SET taps = ?2, state = ?3 WHERE key = ?1", rows)
            if (db.execute("SELECT max(rowid) FROM states").fetchone()[0] or 0) < _MOST_WINDOWS:
                db.executemany("INSERT OR IGNORE INTO states VALUES (?, ?, ?)", rows)


@contextmanager
def stored_states(batch: Batch) -> Iterator[StateCache]:
    """They only save time, so a full disk or a damaged file stops nothing."""
    try:
        db = sqlite3.connect(batch.folder / "states.sqlite", timeout=60)
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS states (key BLOB UNIQUE, taps INTEGER, state BLOB)"
        )
    except sqlite3.DatabaseError:
        yield RecentStates()
        return
    with closing(db):
        yield _StoredStates(db)
