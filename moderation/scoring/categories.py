"""Describe a post's harm: its kinds, and OLID's levels B and C, its type and its target."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch

from moderation.models.cards import ModelCard
from moderation.models.model import Model
from moderation.models.tasks import KIND_TASKS, TARGET, TYPE, Task
from moderation.prediction import KINDS, Kind, Mode, Prediction
from moderation.scoring.decision import DIGITS

# A flagged post has a kind if that has this chance, given that the post is harmful at all.
NAMED_FROM = 0.4


def depth_needed(card: ModelCard, mode: Mode) -> int:
    """The fewest pooled layers that a post's description is read from."""
    every = len(card.backbone.pooled_layers)
    return max((one.depths.get(mode, every) for one in card.categories.values()), default=0)


def categorised(
    found: Prediction, model: Model, windows: Sequence[tuple[float, torch.Tensor]], always: bool
) -> Prediction:
    """From the score and the state of a post's worst window, and then of its other flagged ones.

    The states must come from `model`'s adapter. Swearing has no target, unless `always`.
    """

    def label(task: Task) -> str:
        return task.labels[model.probs(task, windows[0][1]).argmax()]

    type_ = label(TYPE)
    found = replace(found, type=type_, target=label(TARGET) if always or type_ == "TIN" else None)
    if not all(map(model.has, KIND_TASKS.values())):
        return found
    scores: dict[Any, Any] = dict.fromkeys(KINDS, 0.0)
    named: set[Kind] = set()
    for score, state in windows:
        chances = {kind: float(model.probs(task, state)[1]) for kind, task in KIND_TASKS.items()}
        scores = {kind: max(scores[kind], round(score * chances[kind], DIGITS)) for kind in KINDS}
        named |= _applying(chances)
    kinds = tuple(kind for kind in KINDS if found.flag and kind in named)
    return replace(found, kinds=kinds, **scores)


def _applying(chances: dict[Kind, float]) -> set[Kind]:
    """At least one. In doubt it is not swearing, which many allow and which is easy to see."""
    others = [kind for kind in chances if kind != "swearing"]
    sure = {kind for kind, chance in chances.items() if chance >= NAMED_FROM}
    return sure or {max(others, key=chances.__getitem__)}
