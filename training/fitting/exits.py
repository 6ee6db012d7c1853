"""Fit the early exits: at each layer, an estimate of the final answer, and when to trust it.

They learn from that answer and not from labels, on rows that fine-tuning has not seen. Meaning
arrives late in the encoder, so bounds that suit tweets would clear calm threats. Hard cases and
threats therefore each have a say in them.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from moderation.models.cards import Calibration, Exit
from moderation.models.logits import Logits
from moderation.prediction import Mode
from moderation.scoring.decision import decide
from training.fitting.calibration import fit_blend


@dataclass(frozen=True)
class ExitPolicy:
    """When a mode lets a post exit. Places count pooled layers from the end: -1 is the last."""

    margin: float  # From the threshold, in multiples of the estimate's usual error on real posts.
    first: int  # The first layer that may clear a post.
    first_flag: int  # The first that may flag one. Its kinds are read no earlier.
    hard_lost: float  # The most that one layer may get wrong, of the hard cases of either answer.
    threats_passed: float  # The share of threats that the threat head alone may let through.


# By default only the last layer flags: denials and counter-speech look like hate until then.
EXIT_POLICIES: dict[Mode, ExitPolicy] = {
    "default": ExitPolicy(1.5, first=-7, first_flag=-1, hard_lost=0.003, threats_passed=0.01),
    "fast": ExitPolicy(0.4, first=-7, first_flag=-4, hard_lost=0.25, threats_passed=0.1),
}
# The lowest layers know only the words of the languages that they were tuned on.
UNSEEN_LANGUAGE_POLICIES: dict[Mode, ExitPolicy] = {
    "default": ExitPolicy(2.0, first=-4, first_flag=-1, hard_lost=0.003, threats_passed=0.01),
    "fast": ExitPolicy(0.8, first=-5, first_flag=-4, hard_lost=0.2, threats_passed=0.1),
}


@dataclass(frozen=True)
class HardCases:
    logits: Logits
    is_own: np.ndarray  # Which are in the classifier's language, where its n-grams have a say.
    threat_odds: np.ndarray  # [row, layer], of the threats among them or beside them.


def fit_exits(
    logits: Logits, hard: HardCases, whole: Calibration, policies: Mapping[Mode, ExitPolicy]
) -> tuple[Exit, ...]:
    """`logits` are those of real posts."""
    final, exits = logits.probs(whole), []
    is_flagged = decide(hard.logits.probs(whole), whole.threshold).flags
    for depth in range(1, logits.depth):
        blend = fit_blend(logits.sources(slice(depth)), final, [0.0] * (depth + 1), strength=0.3)
        *weights, of_ngrams = blend.weights
        calibration = Calibration(tuple(weights), of_ngrams, blend.offsets, whole.threshold)
        error = np.std(_odds(logits.probs(calibration)) - _odds(final))
        of_hard, place = _odds(hard.logits.probs(calibration)), depth - 1 - logits.depth
        bounds, threat_bounds = {}, {}
        for mode, policy in policies.items():
            if place < policy.first:
                continue
            low, high = logit(whole.threshold) + policy.margin * error * np.array([-1, 1])
            for rows in (np.ones_like(hard.is_own), hard.is_own):
                low = min(low, _quantile(of_hard[rows & is_flagged], policy.hard_lost, low))
                high = max(high, _quantile(of_hard[rows & ~is_flagged], 1 - policy.hard_lost, high))
            high = high if place >= policy.first_flag else np.inf
            bounds[mode] = round(float(expit(low)), 4), round(float(expit(high)), 4)
            threat_odds = np.quantile(hard.threat_odds[:, depth - 1], policy.threats_passed)
            threat_bounds[mode] = round(float(threat_odds), 4)
        if bounds:
            exits.append(Exit(calibration, bounds, threat_bounds))
    return tuple(exits)


def category_depths(pooled: int) -> dict[Mode, int]:
    """The fewest pooled layers that each mode with exits reads to describe a post."""
    return {mode: max(1, pooled + 1 + one.first_flag) for mode, one in EXIT_POLICIES.items()}


def _quantile(values: np.ndarray, share: float, otherwise: float) -> float:
    return float(np.quantile(values, share)) if len(values) else otherwise


def _odds(probs: np.ndarray) -> np.ndarray:
    return logit((1 - probs[:, 0]).clip(1e-4, 1 - 1e-4))
