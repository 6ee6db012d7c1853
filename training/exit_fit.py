"""Fit the early exits: at each tap, an estimate of the whole model's answer, and when to trust it.

They learn from that answer and not from labels, on rows that fine-tuning has not seen.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import expit, logit, softmax

from moderation.cards import Calibration, Exit
from moderation.exits import calibrated
from moderation.prediction import Mode
from training.calibration import fit_blend


@dataclass(frozen=True)
class Caution:
    """Places count taps from the end: -1 is the last."""

    margin: float  # From the threshold, in multiples of the estimate's usual error.
    first: int  # The first tap that may clear a post.
    first_flag: int  # The first that may flag one. Type and target are read here too.
    last: int = -1  # It answers for whatever is left.


CAUTIONS: dict[Mode, Caution] = {
    "default": Caution(1.8, first=-6, first_flag=-3),
    "fast": Caution(0.7, first=-6, first_flag=-5, last=-4),
}
# The lowest layers know only the words of the languages that they were tuned on.
CAUTIONS_UNSEEN: dict[Mode, Caution] = {
    "default": Caution(2.0, first=-3, first_flag=-3),
    "fast": Caution(1.2, first=-4, first_flag=-4, last=-2),
}


def fit_exits(
    evidence: torch.Tensor, whole: Calibration, cautions: Mapping[Mode, Caution]
) -> tuple[Exit, ...]:
    """`evidence` is from `moderation.model.evidence`."""
    taps, words = evidence[:, :-1].numpy(), evidence[:, -1].numpy()
    final, exits = softmax(calibrated(taps, words, whole), 1), []
    for count in range(1, taps.shape[1]):
        sources = evidence[:, [*range(count), -1]]
        blend = fit_blend(sources, final, [0.0] * (count + 1), strength=0.3)
        error = np.std(_odds(blend.chances(sources)) - _odds(final))
        place, bounds = count - 1 - taps.shape[1], {}
        for mode, caution in cautions.items():
            low, high = expit(logit(whole.threshold) + caution.margin * error * np.array([-1, 1]))
            if place == caution.last:
                bounds[mode] = 1.0, 0.0
            elif caution.first <= place < caution.last:
                bounds[mode] = round(low, 4), round(high, 4) if place >= caution.first_flag else 1.0
        if bounds:
            *weights, of_words = blend.weights
            exits.append(
                Exit(Calibration(tuple(weights), of_words, blend.offsets, whole.threshold), bounds)
            )
    return tuple(exits)


def category_taps(taps: int) -> dict[Mode, int]:
    """How many taps each mode with exits reads for a type and a target."""
    return {mode: max(1, taps + 1 + one.first_flag) for mode, one in CAUTIONS.items()}


def _odds(chances: np.ndarray) -> np.ndarray:
    return logit((1 - chances[:, 0]).clip(1e-4, 1 - 1e-4))
