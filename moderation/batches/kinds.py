"""The kinds of harm in a batch: which are allowed, and which posts are the most urgent."""

import json
import sqlite3
from collections.abc import Collection
from typing import Any

from moderation.batches.batch import Batch
from moderation.prediction import KINDS, Kind, Prediction

KIND_COLUMNS = ", ".join((*KINDS, "kinds"))
_GRAVITY: dict[Kind, int] = {"threat": 4, "hate": 3, "sexual": 3, "insult": 2, "swearing": 1}


def urgency(found: Prediction, allow: Collection[str]) -> float | None:
    """Flagged posts rank by their gravest kind that is not allowed, and then by their score."""
    if found.score is None or not found.flag:
        return found.score
    if found.has_only(allow):
        return max((s for kind, s in found.kind_scores.items() if kind not in allow), default=0.0)
    gravities = (_GRAVITY[kind] for kind in found.kinds or () if kind not in allow)
    return found.score + max(gravities, default=_GRAVITY["insult"])


def stored_kinds(found: Prediction, allow: Collection[str]) -> dict[str, object]:
    """By the column of `posts`."""
    return {
        **{kind: getattr(found, kind) for kind in KINDS},
        "kinds": "+".join(found.kinds or ()) or None,
        "allowed": found.has_only(allow),
        "urgency": urgency(found, allow),
    }


def kinds_in(row: sqlite3.Row) -> dict[str, Any]:
    """The fields of a Prediction, from a row with KIND_COLUMNS."""
    if not row["kinds"]:
        return {}
    return {kind: row[kind] for kind in KINDS} | {"kinds": tuple(row["kinds"].split("+"))}


def set_allowed(batch: Batch, allow: Collection[Kind]) -> None:
    """It takes effect at once, since every flagged post has its kinds stored."""
    with batch.open(write=True) as db:
        db.execute("UPDATE batch SET allow = ?", [json.dumps([k for k in KINDS if k in allow])])
        rows = db.execute(f"SELECT id, score, {KIND_COLUMNS} FROM posts WHERE kinds NOT NULL")
        posts = {row["id"]: Prediction("ok", True, row["score"], **kinds_in(row)) for row in rows}
        db.executemany(
            "UPDATE posts SET allowed = :allowed, urgency = :urgency WHERE id = :id",
            (stored_kinds(found, allow) | {"id": post} for post, found in posts.items()),
        )
