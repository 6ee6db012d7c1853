"""Fit the early exits: at each layer, an estimate of the final answer, and when to trust it.

They learn from that answer and not from labels, on rows that fine-tuning has not seen.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from moderation.models.cards import Calibration, Classifier, Exit
from moderation.models.logits import Logits
from moderation.prediction import Mode
from moderation.scoring.decision import decide
from moderation.scoring.exits import early_probs
from training.fitting.calibration import fit_blend
from training.fitting.evaluation import confusion, f1_by_class

_MARGIN_STEP = 0.1


@dataclass(frozen=True)
class ExitPolicy:
    """When a mode lets a post exit. Places count pooled layers from the end: -1 is the last."""

    margin: float  # From the threshold, in multiples of the estimate's usual error.
    first: int  # The first layer that may clear a post.
    first_flag: int  # The first that may flag one. Type and target are read here too.
    last: int = -1  # It answers for whatever is left.
    # The margin widens until the flags reach this macro-F1 against the whole model's. Where harm is
    # rare, the same few changed flags cost more.
    agreement: float = 0.0


EXIT_POLICIES: dict[Mode, ExitPolicy] = {
    "default": ExitPolicy(1.8, first=-6, first_flag=-3, agreement=0.99),
    "fast": ExitPolicy(0.7, first=-6, first_flag=-5, last=-4),
}
# The lowest layers know only the words of the languages that they were tuned on.
UNSEEN_LANGUAGE_POLICIES: dict[Mode, ExitPolicy] = {
    "default": ExitPolicy(2.0, first=-3, first_flag=-3),
    "fast": ExitPolicy(1.2, first=-4, first_flag=-4, last=-2),
}


def fit_exits(
    logits: Logits, whole: Calibration, policies: Mapping[Mode, ExitPolicy]
) -> tuple[Exit, ...]:
    final, estimates = logits.probs(whole), []
    for depth in range(1, logits.depth):
        sources = logits.sources(slice(depth))
        blend = fit_blend(sources, final, [0.0] * (depth + 1), strength=0.3)
        *weights, of_ngrams = blend.weights
        calibration = Calibration(tuple(weights), of_ngrams, blend.offsets, whole.threshold)
        estimates.append((calibration, np.std(_odds(blend.probs(sources)) - _odds(final))))

    def agreement(mode: Mode, policy: ExitPolicy) -> float:
        classifier = Classifier("", (), "", whole, exits=_exits(estimates, {mode: policy}))
        early, _ = early_probs(classifier, logits, mode)
        ours, theirs = (decide(probs, whole.threshold).flags for probs in (early, final))
        return 1.0 if (ours == theirs).all() else f1_by_class(confusion(theirs, ours, 2)).mean()

    settled = {}
    for mode, policy in policies.items():
        while policy.agreement and agreement(mode, policy) < policy.agreement:
            policy = replace(policy, margin=policy.margin + _MARGIN_STEP)
        settled[mode] = policy
    return _exits(estimates, settled)


def _exits(
    estimates: Sequence[tuple[Calibration, float]], policies: Mapping[Mode, ExitPolicy]
) -> tuple[Exit, ...]:
    """From each early layer's estimate and its usual error."""
    exits = []
    for place, (calibration, error) in enumerate(estimates, -len(estimates) - 1):
        bounds, threshold = {}, logit(calibration.threshold)
        for mode, policy in policies.items():
            low, high = expit(threshold + policy.margin * error * np.array([-1, 1]))
            if place == policy.last:
                bounds[mode] = 1.0, 0.0
            elif policy.first <= place < policy.last:
                bounds[mode] = round(low, 4), round(high, 4) if place >= policy.first_flag else 1.0
        if bounds:
            exits.append(Exit(calibration, bounds))
    return tuple(exits)


def category_depths(pooled: int) -> dict[Mode, int]:
    """How many pooled layers each mode with exits reads for a type and a target."""
    return {mode: max(1, pooled + 1 + one.first_flag) for mode, one in EXIT_POLICIES.items()}


def _odds(probs: np.ndarray) -> np.ndarray:
    return logit((1 - probs[:, 0]).clip(1e-4, 1 - 1e-4))
