"""The answer for one post, and the columns that it becomes in a table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

COLUMNS = (
    "pred_flag", "pred_score", "pred_label", "pred_language", "pred_model", "pred_status",
    "pred_type", "pred_target",
)  # fmt: skip
REVIEW_COLUMNS = ("review_label", "final_label", "review_note", "review_time")
Categorize = Literal["flagged", "all", "none"]  # Which posts get a type and a target.
# How sure the lower layers must be to answer alone. In `full` they never do.
Mode = Literal["fast", "default", "full"]


@dataclass(frozen=True, slots=True)
class Prediction:
    """Unless `status` is "ok", every other field is None: an unread post is not a harmless one."""

    status: Literal["ok", "empty", "unreadable", "waiting"]  # Only a batch has waiting rows.
    flag: bool | None = None
    score: float | None = None  # The chance of any harmful class.
    label: str | None = None
    language: str | None = None
    model: str | None = None
    type: str | None = None
    target: str | None = None
    probabilities: Mapping[str, float] | None = field(default=None, hash=False)
