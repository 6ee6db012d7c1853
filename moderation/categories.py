"""What kind of offence a post is, and whom it is aimed at: OLID's levels B and C."""

from dataclasses import replace

import torch

from moderation.model import Model
from moderation.prediction import CATEGORIES, Prediction


def categorised(found: Prediction, model: Model, state: torch.Tensor, always: bool) -> Prediction:
    """`state` must come from `model`'s adapter. Swearing has no target, unless `always`."""
    kind, target = (
        codes[int(model.heads[name](state[None]).sum(1).argmax())]
        for name, codes in CATEGORIES.items()
    )
    return replace(found, type=kind, target=target if always or kind == "TIN" else None)
