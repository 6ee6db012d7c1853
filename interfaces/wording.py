"""Figures in a moderator's words, the same on the page and on the command line."""

from __future__ import annotations

from typing import TYPE_CHECKING

from moderation.cards import Measurement
from moderation.languages import name_of
from moderation.tables.table import counted

if TYPE_CHECKING:  # These import torch, which listing the models does not need.
    from training.dataset import Dataset
    from training.outcome import Outcome

_HEADLINES = {
    "better": "Better than the model that was in use",
    "too close": "Too close to tell whether it beats the model that was in use",
    "worse": "Worse than the model in use",
    "no comparison": "Trained, but too few of these posts are new to compare it fairly",
    "not learned": "The model did not learn from these labels",
    "reversed": "The labels look reversed: check which one means offensive",
}


def in_ten(share: float) -> str:
    """0.82 as "about 8 in 10", and 0.04 as "about 1 in 25"."""
    if share < 0.005:
        return "almost no"
    if share < 0.15:
        return f"about 1 in {round(1 / share)}"
    return "nearly all" if share >= 0.95 else f"about {round(share * 10)} in 10"


def percent(share: float) -> str:
    """Never 0% or 100%, which would claim a certainty that no model has."""
    return "<1%" if share < 0.005 else ">99%" if share >= 0.995 else f"{share:.0%}"


def duration(seconds: float) -> str:
    if seconds < 55:
        return f"about {max(5, 5 * round(seconds / 5))} seconds"
    hours, minutes = divmod(round(seconds / 60), 60)
    parts = [counted(n, unit) for n, unit in ((hours, "hour"), (minutes, "minute")) if n]
    return f"about {' '.join(parts)}"


def track_record(measured: Measurement) -> str:
    return (
        f"catches {in_ten(measured.caught)} offensive posts, "
        f"and flags {in_ten(measured.false_alarms)} harmless ones"
    )


def dataset_lines(dataset: Dataset) -> list[str]:
    lines = []
    for number, label in enumerate(dataset.labels):
        typed = ", ".join(repr(one) for one, to in dataset.mapping.items() if to == number)
        lines.append(f"{label.name}: {counted(dataset.count(number), 'post')}, labelled {typed}.")
    return lines + [f"Left out {counted(n, 'row')} {why}." for why, n in dataset.left_out.items()]


def headline(outcome: Outcome) -> str:
    return _HEADLINES[outcome.verdict.finding]


def verdict_lines(outcome: Outcome) -> list[str]:
    verdict = outcome.verdict
    lines = [f"The new model {track_record(verdict.new)}."]
    if verdict.old:
        lines.append(f"The {outcome.replaces} model {track_record(verdict.old)}.")
    else:
        lines.append("These figures may flatter it, as a model it rests on may know these posts.")
    (_, half), (_, whole) = outcome.learning_curve[-2:]
    if verdict.accepted:
        lines.append(
            "More labels would probably help: the second half of these still did."
            if whole - half > 0.01
            else "Half of these labels did about as well, so it would take many more to gain much."
        )
    if outcome.tuning_won is not None:
        lines.append(
            "Fine-tuning beat the quick method on held-out posts, so it is part of this model."
            if outcome.tuning_won
            else "Fine-tuning did not beat the quick method on held-out posts, so it is left out."
        )
    if outcome.better_start:
        lines.append(f"Starting from {outcome.better_start} does clearly better on these posts.")
    return lines


def verdict_figures(outcome: Outcome) -> str:
    verdict = outcome.verdict
    compared = f", against {verdict.old.macro_f1}: a gain of {verdict.gain}" if verdict.old else ""
    return (
        f"Macro-F1 {verdict.new.macro_f1}{compared}. Intervals are 95%, on "
        f"{counted(verdict.new.rows, 'post')}, each judged by a model that had not seen it."
    )


def now_in_use(name: str, language: str) -> str:
    return f"{name} now answers for {name_of(language)}."
