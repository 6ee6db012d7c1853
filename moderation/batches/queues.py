"""Choose the posts that a reviewer sees next."""

import json
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from moderation.batches.batch import (
    FLAGGED,
    POSTS_AND_DECISIONS,
    Batch,
    as_bytes,
    details_in,
    unpacked,
)
from moderation.batches.decisions import Decision, decision_in
from moderation.tables.guard import unguarded

Order = Literal["worst", "unsure", "audit", "file"]
Status = Literal[
    "unread", "skipped", "decided", "harmful", "harmless", "overruled", "unscored", "any"
]

# What a post needs to be in a queue, and what the queue is sorted by.
_ORDERS = {
    "worst": ("score IS NOT NULL", "score DESC"),
    "unsure": ("margin IS NOT NULL", "margin"),
    "audit": ("+score IS NOT NULL", "posts.id"),
    "file": ("1", "posts.row"),
}
_STATUSES = {
    "unread": "label IS NULL AND skipped IS NOT 1",
    "skipped": "skipped = 1",
    "decided": "label IS NOT NULL",
    "harmful": "harmful = 1",
    "harmless": "label IS NOT NULL AND NOT harmful",
    "overruled": f"label IS NOT NULL AND harmful != {FLAGGED}",
    "unscored": "score IS NULL",
    "any": "1",
}
_LABELS = {"": "1", "flagged": FLAGGED, "clear": f"NOT {FLAGGED}"}
# The category of the posts that only the reviewer's threshold flags. Giving every post a type, in
# case, would cost the early exits that make scoring quick.
UNTYPED = "untyped"


@dataclass(frozen=True)
class View:
    order: Order = "worst"
    status: Status = "unread"
    language: str = ""
    label: str = ""  # "flagged", "clear", or the code of one kind of harm.
    search: str = ""
    category: str = ""  # The code of a type or of a target, or UNTYPED.
    row: int | None = None  # Only the post that this row is the first to hold.


@dataclass(frozen=True)
class Post:
    row: int  # The first that holds it.
    text: str
    copies: int
    status: str | None  # None until it is scored.
    score: float | None
    flagged: bool
    label: str | None
    language: str | None
    model: str | None
    decision: Decision
    type: str | None  # These two only while it counts as flagged.
    target: str | None


def folded(text: str) -> bytes:
    """So that a search ignores case, accents, and how a letter is encoded."""
    if text.isascii():
        return text.lower().encode()
    letters = unicodedata.normalize("NFKD", text.casefold().replace("ı", "i"))
    return as_bytes(letters.translate(_ACCENTS))


_ACCENTS = dict.fromkeys([*range(0x300, 0x370), *range(0x64B, 0x660)])


def next_posts(batch: Batch, view: View, count: int, given: Sequence[int] = ()) -> list[Post]:
    """The head of a queue, without the rows already given. Scores may change between calls."""
    with batch.open() as db:
        details = details_in(db)
        needed, order = _ORDERS[view.order]
        if view.order == "unsure" and details.threshold is not None:
            needed, order = "+score IS NOT NULL", "abs(score - :threshold)"
        conditions = [
            "1" if view.status == "unscored" else needed,
            _STATUSES[view.status],
            _LABELS.get(view.label, f"{FLAGGED} AND harmful_label = :label"),
            "posts.row NOT IN (SELECT value FROM json_each(:given))",
        ]
        if view.language:
            conditions.append("language = :language")
        if view.category:
            typed = "type IS NULL" if view.category == UNTYPED else ":category IN (type, target)"
            conditions += [FLAGGED, typed]
        if view.row:
            conditions.append("posts.row = :row")
        if words := view.search.strip():
            conditions.append("+posts.row IN (SELECT row FROM search WHERE instr(folded, :words))")
        values = {
            "threshold": details.threshold,
            "label": view.label,
            "language": view.language,
            "category": view.category,
            "row": view.row,
            "words": folded(words),
            "given": json.dumps(list(given)),
            "count": count,
        }
        found = db.execute(
            f"SELECT *, {FLAGGED} AS flagged FROM {POSTS_AND_DECISIONS} "
            f"WHERE {' AND '.join(conditions)} ORDER BY {order} LIMIT :count",
            values,
        ).fetchall()

        def text_of(row: int) -> str:
            [cells] = db.execute("SELECT cells FROM rows WHERE id = ?", [row]).fetchone()
            return unguarded(unpacked(cells)[details.text_column])

        return [
            Post(
                one["row"], text_of(one["row"]), one["copies"], one["status"], one["score"],
                bool(one["flagged"]), one["harmful_label" if one["flagged"] else "harmless_label"],
                one["language"], one["model"], decision_in(one),
                *((one["type"], one["target"]) if one["flagged"] else (None, None)),
            )
            for one in found
        ]  # fmt: skip
