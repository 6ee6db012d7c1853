"""Tell the columns that Tactful added to an earlier export from the user's own."""

import re
from collections.abc import Iterable, Sequence

from moderation.prediction import COLUMNS, KINDS, REVIEW_COLUMNS, SCORE_COLUMNS

# What Tactful writes, also after a spreadsheet has saved it. Other columns may hold anything.
_VALUES = {
    "pred_flag": re.compile("true|false", re.IGNORECASE),
    **dict.fromkeys(SCORE_COLUMNS, re.compile(r"0(?:[.,]\d{1,4})?|1(?:[.,]0{1,4})?")),
    "pred_language": re.compile(r"[a-z][\w-]*"),
    "pred_status": re.compile("ok|empty|unreadable|waiting"),
    "pred_type": re.compile("TIN|UNT"),
    "pred_target": re.compile("IND|GRP|OTH"),
    "pred_kinds": re.compile(rf"(?:(?:{'|'.join(KINDS)})\+?)+"),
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
    if "pred_kinds" not in places:  # Tactful writes these together, and other tools some alone.
        places = {name: at for name, at in places.items() if name not in SCORE_COLUMNS[1:]}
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
    ours = all(name in places for name in REVIEW_COLUMNS[:-1])  # The last is safe to delete.
    return [places[name] for name in REVIEW_COLUMNS if name in places] if ours else []
