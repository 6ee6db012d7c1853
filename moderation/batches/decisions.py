"""Save what a person decides. A decision belongs to a post, and so covers every copy of it."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass

from moderation.batches.batch import Batch, now
from moderation.batches.review_state import state_in
from moderation.errors import TactfulError
from moderation.models.store import ModelStore
from moderation.phrases import counted
from moderation.tables.guard import unguarded
from moderation.tables.table import Table

ADOPTED = "adopted"  # The token of a decision that came with the file.
LONGEST_NOTE = 2_000


@dataclass(frozen=True)
class Decision:
    label: str | None = None
    harmful: bool = False
    note: str = ""
    skipped: bool = False
    token: str = ""  # Unique to each change, and made by whoever asks for it.


@dataclass(frozen=True)
class Change:
    row: int
    decision: Decision
    replaces: str  # The token of the decision that the person was looking at.
    audit: bool = False  # Whether it was made in the random audit.


def decision_in(found: sqlite3.Row | None) -> Decision:
    if found is None or found["token"] is None:
        return Decision()
    return Decision(
        found["label"],
        bool(found["harmful"]),
        found["note"],
        bool(found["skipped"]),
        found["token"],
    )


def save(batch: Batch, changes: Sequence[Change]) -> list[Decision]:
    """Each row's decision afterwards. Sending a change twice is safe.

    A change is turned down if someone has left a label or a note that its maker has not seen.
    """
    with batch.open(write=True) as db:
        return [_apply(db, change) for change in changes]


def _apply(db: sqlite3.Connection, change: Change) -> Decision:
    new = change.decision
    if not (row := db.execute("SELECT post FROM rows WHERE id = ?", [change.row]).fetchone()):
        raise TactfulError(f"This batch has no row {change.row:,}.")
    if len(new.note) > LONGEST_NOTE:
        raise TactfulError(f"A note holds up to {LONGEST_NOTE:,} characters.")
    stored = db.execute("SELECT * FROM decisions WHERE post = ?", [row["post"]]).fetchone()
    old = decision_in(stored)
    if old.token == new.token or (old.token != change.replaces and (old.label or old.note)):
        return old
    if change.audit and new.label:
        db.execute("UPDATE batch SET audited = 1 WHERE NOT audited")
    audited = db.execute("SELECT audited FROM batch").fetchone()[0]
    time = stored["time"] if old.label and old.label == new.label else new.label and now()
    _write(db, row["post"], new, time, stored["before_audit"] if old.label else not audited)
    return new


def adopt(db: sqlite3.Connection, table: Table, places: list[int], store: ModelStore) -> list[str]:
    """Take over the decisions in one of our exports, and return notes on that."""
    known = {
        label.code.casefold(): (label.code, number > 0)
        for card in store.cards.values()
        for classifier in card.classifiers.values()
        for number, label in enumerate(classifier.labels)
    }
    adopted = unknown = 0
    for number, row in enumerate(table, 1):
        typed, _, note, time = (unguarded(row[at]) for at in places[:4])
        state = state_in(row, places)
        label, harmful = known.get(typed.strip().casefold(), (None, False))
        adopted += bool(label)
        unknown += bool(typed.strip() and not label)
        if label or note or state.skipped:
            [post] = db.execute("SELECT post FROM rows WHERE id = ?", [number]).fetchone()
            decision = Decision(label, harmful, note[:LONGEST_NOTE], state.skipped, ADOPTED)
            _write(db, post, decision, _storable(time), before_audit=not state.sampled)
    notes = [f"Took over the decisions on {counted(adopted, 'row')}."] if adopted else []
    if unknown:
        notes.append(
            f"In {counted(unknown, 'row')}, review_label is no model's label. Those count as "
            "unread, and keep that cell until you decide them."
        )
    return notes


def _write(
    db: sqlite3.Connection, post: int, new: Decision, time: str | None, before_audit: bool
) -> None:
    db.execute(
        "REPLACE INTO decisions VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (
            post, new.label, bool(new.label) and new.harmful, _storable(new.note),
            new.skipped and not new.label, new.token, time, before_audit,
        ),
    )  # fmt: skip


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()
