"""Calibrate logits into probabilities, and choose a threshold, on rows that training never saw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy
from scipy.special import log_softmax, softmax
lazy from sklearn.metrics import roc_auc_score

from moderation.errors import TactfulError
from moderation.models.cards import Calibration
from moderation.models.logits import Logits
from moderation.scoring.decision import harm_scores, is_flagged

_COLLAPSED_AUC = 0.56


@dataclass(frozen=True)
class Blend:
    weights: tuple[float, ...]  # Of each source of logits.
    offsets: tuple[float, ...]  # Of each class.
    threshold: float

    def probs(self, sources: np.ndarray) -> np.ndarray:
        return softmax(np.array(self.weights) @ sources + self.offsets, 1)


def fit_blend(
    logits: np.ndarray,
    labels: Sequence[int] | np.ndarray,
    prior: Sequence[float],
    strength: float,
    row_weights: np.ndarray | float = 1.0,
) -> Blend:
    """Weigh [row, source, class] logits. Weights are never negative, and are drawn to `prior`.

    A label is a class, or the probability of each.
    """
    x = logits.astype(float)
    _, sources, classes = x.shape
    truth = np.eye(classes)[list(labels)] if np.ndim(labels) == 1 else np.asarray(labels)
    counts = np.reshape(row_weights, (-1, 1))

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        log_probs = log_softmax(values[:sources] @ x + values[sources:], 1)
        error, drift = counts * (np.exp(log_probs) - truth), values[:sources] - prior
        gradient = np.einsum("rsc,rc->s", x, error) + strength * drift, error.sum(0)
        return strength * drift @ drift / 2 - (counts * truth * log_probs).sum(), np.concatenate(
            gradient
        )

    bounds = [(0, None)] * sources + [(0, 0)] + [(None, None)] * (classes - 1)
    fitted = scipy.optimize.minimize(loss, [*prior, *[0.0] * classes], jac=True, bounds=bounds)
    best = fitted.x.round(4).tolist()
    blend = Blend(tuple(best[:sources]), tuple(best[sources:]), 0.5)
    return replace(blend, threshold=best_threshold(harm_scores(blend.probs(logits))))


def calibrate(logits: Logits, labels: Sequence[int]) -> Calibration:
    """Weigh the last layer against the n-grams."""
    sources = logits.sources(slice(-1, None))
    blend = fit_blend(sources, labels, prior=(0.5, 0.0), strength=1.0)
    scores = harm_scores(blend.probs(sources))
    if (auc := roc_auc_score(np.array(labels) > 0, scores)) < _COLLAPSED_AUC:
        raise TactfulError(f"Training collapsed: the model ranks posts at chance (AUC {auc:.2f}).")
    last, ngrams = blend.weights
    early = [0.0] * (logits.depth - 1)
    return Calibration((*early, last), ngrams, blend.offsets, blend.threshold)


def best_threshold(scores: np.ndarray) -> float:
    """The threshold with the best macro-F1, if calibrated scores are the true probabilities.

    Expected counts give a smooth curve. Actual ones, on some hundred rows, peak almost anywhere.
    """
    thresholds = np.arange(5, 96) / 100
    flagged = is_flagged(scores, thresholds[:, None])
    harmful = 2 * (flagged @ scores) / (flagged.sum(1) + scores.sum())
    harmless = 2 * (~flagged @ (1 - scores)) / ((~flagged).sum(1) + (1 - scores).sum())
    best = thresholds[harmful + harmless == np.max(harmful + harmless)]
    return float(best[len(best) // 2])  # Between two clusters of scores, the middle is safest.
