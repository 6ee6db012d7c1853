"""The answer for one post, and the columns that it becomes in a table."""

import re
from collections.abc import Iterable, Mapping, Sequence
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

# What Tactful writes, also after a spreadsheet has saved it. Other columns may hold anything.
_VALUES = {
    "pred_flag": re.compile("true|false", re.IGNORECASE),
    "pred_score": re.compile(r"0(?:[.,]\d{1,4})?|1(?:[.,]0{1,4})?"),
    "pred_language": re.compile(r"[a-z][\w-]*"),
    "pred_status": re.compile("ok|empty|unreadable|waiting"),
    "pred_type": re.compile("TIN|UNT"),
    "pred_target": re.compile("IND|GRP|OTH"),
}
_TELLING = {"pred_status", "pred_type", "pred_target", "pred_model"}
_MODEL = re.compile(r"(?:english|multilingual|[a-z-]+-\d+)\b.*")


def earlier_answers(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> set[int]:
    """The places of the columns that Tactful wrote, told from a user's own by what they hold.

    Other tools write a `pred_score` and a `pred_label` too, so in doubt a column is the user's.
    """
    seen: dict[int, set[str]] = {at: set() for at, name in enumerate(columns) if name in COLUMNS}
    for row in rows if seen else ():
        for at, values in seen.items():
            if at < len(row) and row[at] and len(values) < 20_000:
                values.add(row[at])
    # Of two columns with one name, the later is Tactful's.
    places = {
        columns[at]: at
        for at, values in seen.items()
        if columns[at] not in _VALUES or all(map(_VALUES[columns[at]].fullmatch, values))
    }
    held = {name: seen[at] for name, at in places.items() if seen[at]}
    telling = held.keys() & _TELLING
    if not any(map(_MODEL.fullmatch, held.get("pred_model", ()))):
        telling.discard("pred_model")
    scores = held.get("pred_score", set())
    has_our_decimals = 2 * sum(len(score) == len("0.1234") for score in scores) > len(scores)
    # A few scores may all end in 0, which a spreadsheet drops.
    if scores and not has_our_decimals and (len(scores) > 3 or len(places) < 4):
        del places["pred_score"]
    is_export = (
        bool(review_places(columns) or (telling and len(places) > 1))
        or (has_our_decimals and bool(held.keys() & {"pred_flag", "pred_language"}))
        or (not scores and held.keys() >= {"pred_flag", "pred_label", "pred_language"})
    )
    return set(places.values()) if is_export else set()


def kept_columns(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> dict[int, str]:
    """The user's columns by place, under names that differ from those in COLUMNS."""
    ours = earlier_answers(columns, rows) | set(review_places(columns))
    kept = {at: name for at, name in enumerate(columns) if at not in ours}
    for at, name in kept.items():
        if name in COLUMNS:
            fresh = f"{name}_original"
            while fresh in kept.values():
                fresh += "_"
            kept[at] = fresh
    return kept


def review_places(columns: Sequence[str]) -> list[int]:
    """Where one of our exports has REVIEW_COLUMNS. Alone, `final_label` is the user's own name."""
    places = {name: at for at, name in enumerate(columns)}
    ours = all(name in places for name in REVIEW_COLUMNS)
    return [places[name] for name in REVIEW_COLUMNS] if ours else []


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
