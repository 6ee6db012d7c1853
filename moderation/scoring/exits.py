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
    classifier: Classifier, logits: Logits, mode: Mode, gate: np.ndarray | float = -np.inf
) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities from the layers read so far, and whether each row's are final.

    A row whose `gate` is above zero is left to the whole model.
    """
    probs, undecided = np.zeros(logits.of_ngrams.shape), np.ones(len(logits.of_ngrams))
    may_exit = _shade(gate + _SHADING)
    for one in classifier.exits:
        if mode in one.bounds and len(one.calibration.layer_weights) <= logits.depth:
            early = logits.probs(one.calibration)
            share = undecided * may_exit * _certainty(early, *one.bounds[mode])
            probs += share[:, None] * early
            undecided -= share
    if logits.depth == len(classifier.calibration.layer_weights):
        probs += undecided[:, None] * logits.probs(classifier.calibration)
        undecided[:] = 0
    return probs, undecided == 0


def _certainty(probs: np.ndarray, low: float, high: float) -> np.ndarray:
    """1 where the score is at most `low`, or one harmful class has a probability of `high`."""
    score, likeliest = logit(np.clip([1 - probs[:, 0], probs[:, 1:].max(1)], _TINY, 1 - _TINY))
    return _shade(np.minimum(score - logit(low), logit(high) - likeliest))


def _shade(short: np.ndarray | float) -> np.ndarray:
    return np.clip(1 - short / _SHADING, 0, 1)
