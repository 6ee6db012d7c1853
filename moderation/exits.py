"""Answer from the lower layers when they leave no doubt, so that the upper ones need not run.

An answer depends on a window's own states and on nothing else. Near an exit's bound it shades into
the next exit's answer, so the last digits in which a GPU's batches differ cannot make a score jump.
"""

import numpy as np
from scipy.special import logit, softmax

from moderation.cards import Calibration, Profile
from moderation.prediction import Mode

_SHADING = 0.3  # In log-odds.
_TINY = 1e-12


def answers(
    profile: Profile, taps: np.ndarray, words: np.ndarray, doubt: np.ndarray, mode: Mode
) -> tuple[np.ndarray, np.ndarray]:
    """Chances as [row, class], and whether each row's are final.

    `taps` has the logits of the taps read so far, as [row, tap, class], and `words` the n-grams'.
    A row whose `doubt` is above zero is left to the whole model.
    """
    chances, undecided = np.zeros(words.shape), np.ones(len(words))
    trust = _shade(doubt + _SHADING)
    for one in profile.exits:
        if mode in one.bounds and len(one.calibration.tap_weights) <= taps.shape[1]:
            early = softmax(calibrated(taps, words, one.calibration), 1)
            share = undecided * trust * _certainty(early, *one.bounds[mode])
            chances += share[:, None] * early
            undecided -= share
    if taps.shape[1] == len(profile.calibration.tap_weights):
        chances += undecided[:, None] * softmax(calibrated(taps, words, profile.calibration), 1)
        undecided[:] = 0
    return chances, undecided == 0


def calibrated(taps: np.ndarray, words: np.ndarray, calibration: Calibration) -> np.ndarray:
    weights = np.array(calibration.tap_weights)
    of_taps = weights @ taps[:, : len(weights)]
    return of_taps + calibration.ngram_weight * words + calibration.offsets


def _certainty(chances: np.ndarray, low: float, high: float) -> np.ndarray:
    """1 where the score is at most `low`, or one harmful class has a chance of `high`."""
    score, likeliest = logit(np.clip([1 - chances[:, 0], chances[:, 1:].max(1)], _TINY, 1 - _TINY))
    return _shade(np.minimum(score - logit(low), logit(high) - likeliest))


def _shade(short: np.ndarray) -> np.ndarray:
    return np.clip(1 - short / _SHADING, 0, 1)
