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
from moderation.batches.kinds import kinds_in
from moderation.prediction import KINDS, Kind
from moderation.tables.guard import unguarded

Order = Literal["worst", "unsure", "audit", "file"]
Status = Literal[
    "unread", "skipped", "decided", "harmful", "harmless", "overruled", "unscored", "any"
]

# What a post needs to be in a queue, and what the queue is sorted by.
_ORDERS = {
    "worst": ("urgency IS NOT NULL", "urgency DESC"),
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
# The category of the posts that only the reviewer's threshold flags. Describing every post, in
# case, would cost the early exits that make scoring quick.
UNTYPED = "untyped"
_CATEGORIES = {UNTYPED: "kinds IS NULL"} | {kind: f"instr(kinds, '{kind}')" for kind in KINDS}
_BY_CODE = ":category IN (type, target)"


@dataclass(frozen=True)
class View:
    order: Order = "worst"
    status: Status = "unread"
    language: str = ""
    label: str = ""  # "flagged", "clear", or the code of one harmful class.
    search: str = ""
    category: str = ""  # A kind of harm, the code of a type or of a target, or UNTYPED.
    row: int | None = None  # Only the post that this row is the first to hold.


@dataclass(frozen=True)
class Post:
    row: int  # The first that holds it.
    number: int  # That row's, in the user's spreadsheet.
    text: str
    copies: int
    status: str | None  # None until it is scored.
    score: float | None
    flagged: bool
    label: str | None
    language: str | None
    model: str | None
    decision: Decision
    allowed: bool  # It is not flagged, since the batch allows every kind of harm that it has.
    type: str | None = None  # These three only while it counts as flagged, or is allowed.
    target: str | None = None
    kinds: tuple[Kind, ...] | None = None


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
            conditions += [f"({FLAGGED} OR allowed)", _CATEGORIES.get(view.category, _BY_CODE)]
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

        def number_and_text(row: int) -> tuple[int, str]:
            query = "SELECT coalesce(number, id + 1), cells FROM rows WHERE id = ?"
            number, cells = db.execute(query, [row]).fetchone()
            return number, unguarded(unpacked(cells)[details.text_column])

        return [
            Post(
                one["row"], *number_and_text(one["row"]), one["copies"], one["status"],
                one["score"], bool(one["flagged"]),
                one["harmful_label" if one["flagged"] else "harmless_label"],
                one["language"], one["model"], decision_in(one), bool(one["allowed"]),
                *(
                    (one["type"], one["target"], kinds_in(one).get("kinds"))
                    if one["flagged"] or one["allowed"] else ()
                ),
            )
            for one in found
        ]  # fmt: skip
