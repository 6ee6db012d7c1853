"""What kind of offence a post is, and whom it is aimed at: OLID's levels B and C."""

from dataclasses import replace

import torch

from moderation.models.cards import ModelCard
from moderation.models.model import Model
from moderation.models.tasks import CATEGORIES, TARGET, TYPE, Task
from moderation.prediction import Mode, Prediction


def depth_needed(card: ModelCard, mode: Mode) -> int:
    """How many pooled layers a post's type and target are read from."""
    tasks = [task for task in CATEGORIES if task.name in card.categories]
    return max((len(card.category_layers(task, mode)) for task in tasks), default=0)


def categorised(
    found: Prediction, model: Model, state: torch.Tensor, mode: Mode, always: bool
) -> Prediction:
    """`state` must come from `model`'s adapter. Swearing has no target, unless `always`."""

    def label(task: Task) -> str:
        head = model.head(task, model.card.category_layers(task, mode))
        return task.labels[model.answer(head, state[None]).argmax()]

    kind = label(TYPE)
    return replace(found, type=kind, target=label(TARGET) if always or kind == "TIN" else None)
