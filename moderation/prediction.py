"""The answer for one post, and the columns that it becomes in a table."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal, get_args

Kind = Literal["threat", "hate", "insult", "sexual", "swearing"]
KINDS: tuple[Kind, ...] = get_args(Kind)
_KIND_COLUMNS = tuple(f"pred_{kind}" for kind in KINDS)
COLUMNS = (
    "pred_flag", "pred_score", "pred_label", "pred_language", "pred_model", "pred_status",
    "pred_type", "pred_target", *_KIND_COLUMNS, "pred_kinds",
)  # fmt: skip
SCORE_COLUMNS = ("pred_score", *_KIND_COLUMNS)
REVIEW_COLUMNS = ("review_label", "final_label", "review_note", "review_time", "review_state")
Categorize = Literal["flagged", "all", "none"]  # Which posts get kinds, a type and a target.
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
    # The chance of each kind of harm. None of them is above `score`.
    threat: float | None = None
    hate: float | None = None
    insult: float | None = None
    sexual: float | None = None
    swearing: float | None = None
    kinds: tuple[Kind, ...] | None = None  # Those that apply, gravest first.

    @property
    def kind_scores(self) -> dict[Kind, float]:
        """Empty if the post was not categorised."""
        return {} if self.kinds is None else {kind: getattr(self, kind) for kind in KINDS}

    def has_only(self, allowed: Collection[str]) -> bool:
        return bool(self.kinds) and all(kind in allowed for kind in self.kinds or ())
