"""Bring a batch from an earlier release up to today's schema."""

import sqlite3

from moderation.prediction import KINDS

# From each version to the next.
_STEPS = {
    1: ["ALTER TABLE batch ADD COLUMN mode TEXT NOT NULL DEFAULT 'full'"],
    2: [
        "ALTER TABLE batch ADD COLUMN allow TEXT NOT NULL DEFAULT '[]'",
        "ALTER TABLE rows ADD COLUMN number INTEGER",
        *(f"ALTER TABLE posts ADD COLUMN {kind} REAL" for kind in KINDS),
        "ALTER TABLE posts ADD COLUMN kinds TEXT",
        "ALTER TABLE posts ADD COLUMN allowed INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE posts ADD COLUMN urgency REAL",
        "UPDATE posts SET urgency = score + 2 * flag",  # As `kinds.urgency` has it without kinds.
        "CREATE INDEX posts_by_urgency ON posts (urgency) WHERE urgency IS NOT NULL",
    ],
}
SCHEMA_VERSION = max(_STEPS) + 1


def version_of(db: sqlite3.Connection) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]


def migrate(db: sqlite3.Connection) -> None:
    with db:
        db.execute("BEGIN IMMEDIATE")
        # Asked again, since another process may have been first.
        while (version := version_of(db)) in _STEPS:
            for statement in _STEPS[version]:
                db.execute(statement)
            db.execute(f"PRAGMA user_version = {version + 1}")
