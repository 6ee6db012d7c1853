"""Fit the early exits: at each tap, an estimate of the whole model's answer, and when to trust it.

They learn from that answer and not from labels, on rows that fine-tuning has not seen.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.special import expit, logit, softmax
from sklearn.metrics import f1_score

from moderation.cards import Calibration, Exit, Profile
from moderation.exits import answers, calibrated
from moderation.prediction import Mode
from training.calibration import fit_blend

_MARGIN_STEP = 0.1


@dataclass(frozen=True)
class Caution:
    """Places count taps from the end: -1 is the last."""

    margin: float  # From the threshold, in multiples of the estimate's usual error.
    first: int  # The first tap that may clear a post.
    first_flag: int  # The first that may flag one. Type and target are read here too.
    last: int = -1  # It answers for whatever is left.
    # The margin widens until the flags reach this macro-F1 against the whole model's. Where harm is
    # rare, the same few changed flags cost more.
    agreement: float = 0.0


CAUTIONS: dict[Mode, Caution] = {
    "default": Caution(1.8, first=-6, first_flag=-3, agreement=0.99),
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
    final, estimates = softmax(calibrated(taps, words, whole), 1), []
    for count in range(1, taps.shape[1]):
        sources = evidence[:, [*range(count), -1]]
        blend = fit_blend(sources, final, [0.0] * (count + 1), strength=0.3)
        *weights, of_words = blend.weights
        calibration = Calibration(tuple(weights), of_words, blend.offsets, whole.threshold)
        estimates.append((calibration, np.std(_odds(blend.chances(sources)) - _odds(final))))

    def agreement(mode: Mode, caution: Caution) -> float:
        profile = Profile("", (), "", whole, exits=_exits(estimates, {mode: caution}))
        early = answers(profile, taps, words, np.full(len(taps), -np.inf), mode)[0]
        flags = (1 - one[:, 0] >= whole.threshold for one in (final, early))
        return f1_score(*flags, average="macro")

    settled = {}
    for mode, caution in cautions.items():
        while agreement(mode, caution) < caution.agreement:
            caution = replace(caution, margin=caution.margin + _MARGIN_STEP)
        settled[mode] = caution
    return _exits(estimates, settled)


def _exits(
    estimates: Sequence[tuple[Calibration, float]], cautions: Mapping[Mode, Caution]
) -> tuple[Exit, ...]:
    """From each early tap's estimate and its usual error."""
    exits = []
    for place, (calibration, error) in enumerate(estimates, -len(estimates) - 1):
        bounds, threshold = {}, logit(calibration.threshold)
        for mode, caution in cautions.items():
            low, high = expit(threshold + caution.margin * error * np.array([-1, 1]))
            if place == caution.last:
                bounds[mode] = 1.0, 0.0
            elif caution.first <= place < caution.last:
                bounds[mode] = round(low, 4), round(high, 4) if place >= caution.first_flag else 1.0
        if bounds:
            exits.append(Exit(calibration, bounds))
    return tuple(exits)


def category_taps(taps: int) -> dict[Mode, int]:
    """How many taps each mode with exits reads for a type and a target."""
    return {mode: max(1, taps + 1 + one.first_flag) for mode, one in CAUTIONS.items()}


def _odds(chances: np.ndarray) -> np.ndarray:
    return logit((1 - chances[:, 0]).clip(1e-4, 1 - 1e-4))
