"""Early exits: answer from the lower layers when they are sure, and spare the upper ones.

An answer depends on a window's own states and on nothing else. Near an exit's bound it shades into
the next exit's answer, so the last digits in which a GPU's batches differ cannot make a score jump.
"""

import numpy as np
from scipy.special import logit

from moderation.models.cards import Classifier
from moderation.models.logits import Logits
from moderation.prediction import Mode

_SHADING = 0.3  # In log-odds.
_TINY = 1e-12


def early_probs(
    classifier: Classifier, logits: Logits, threat_odds: np.ndarray, mode: Mode
) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities from the layers read so far, and how many of those each row needed.

    That is 0 for a row whose answer is not final yet. `threat_odds` is [row, layer].
    """
    probs, undecided = np.zeros(logits.of_ngrams.shape), np.ones(len(logits.of_ngrams))
    needed = np.zeros(len(probs), dtype=int)
    for one in classifier.exits:
        if mode in one.bounds and (depth := len(one.calibration.layer_weights)) <= logits.depth:
            early = logits.probs(one.calibration)
            too_threatening = threat_odds[:, depth - 1] - one.threat_bounds.get(mode, np.inf)
            share = undecided * _certainty(early, *one.bounds[mode], too_threatening)
            probs += share[:, None] * early
            undecided -= share
            needed[(needed == 0) & (undecided == 0)] = depth
    if logits.depth == len(classifier.calibration.layer_weights):
        probs += undecided[:, None] * logits.probs(classifier.calibration)
        needed[needed == 0] = logits.depth
    return probs, needed


def _certainty(
    probs: np.ndarray, low: float, high: float, too_threatening: np.ndarray
) -> np.ndarray:
    """1 where a row is surely harmless and no threat, or one harmful class reaches `high`."""
    score, likeliest = logit(np.clip([1 - probs[:, 0], probs[:, 1:].max(1)], _TINY, 1 - _TINY))
    to_clear = np.maximum(score - logit(low), too_threatening)
    return _shade(np.minimum(to_clear, logit(high) - likeliest))


def _shade(short: np.ndarray) -> np.ndarray:
    return np.clip(1 - short / _SHADING, 0, 1)
