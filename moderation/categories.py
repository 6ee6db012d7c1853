"""What kind of offence a post is, and whom it is aimed at: OLID's levels B and C."""

from dataclasses import replace

import torch

from moderation.model import Model
from moderation.prediction import CATEGORIES, Mode, Prediction


def taps_needed(model: Model, mode: Mode) -> int:
    every = len(model.card.backbone.taps)
    return max((one.taps.get(mode, every) for one in model.card.categories.values()), default=0)


def categorised(
    found: Prediction, model: Model, state: torch.Tensor, mode: Mode, always: bool
) -> Prediction:
    """`state` must come from `model`'s adapter. Swearing has no target, unless `always`."""

    def answer(name: str) -> str:
        taps = model.card.categories[name].taps.get(mode)
        head = model.heads[f"{name}.{mode}" if taps else name]
        return CATEGORIES[name][int(head(state[None, :taps]).sum(1).argmax())]

    kind = answer("type")
    return replace(found, type=kind, target=answer("target") if always or kind == "TIN" else None)
