"""Turn logits into honest chances, and choose a threshold, on rows that training has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy
import torch
from scipy.special import log_softmax, softmax
lazy from sklearn.metrics import roc_auc_score

from moderation.cards import Calibration
from moderation.errors import TactfulError

_COLLAPSED_AUC = 0.56


@dataclass(frozen=True)
class Blend:
    weights: tuple[float, ...]  # Of each source of evidence.
    offsets: tuple[float, ...]  # Of each class.
    threshold: float

    def chances(self, evidence: torch.Tensor) -> np.ndarray:
        return softmax(np.array(self.weights) @ evidence.numpy() + self.offsets, 1)


def fit_blend(
    evidence: torch.Tensor,
    labels: Sequence[int] | np.ndarray,
    prior: Sequence[float],
    strength: float,
) -> Blend:
    """Weigh [row, source, class] logits. Weights are never negative, and are drawn to `prior`.

    A label is a class, or the chance of each.
    """
    x = evidence.double().numpy()
    _, sources, classes = x.shape
    truth = np.eye(classes)[list(labels)] if np.ndim(labels) == 1 else np.asarray(labels)

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        log_chances = log_softmax(values[:sources] @ x + values[sources:], 1)
        error, drift = np.exp(log_chances) - truth, values[:sources] - prior
        gradient = np.einsum("rsc,rc->s", x, error) + strength * drift, error.sum(0)
        return strength * drift @ drift / 2 - (truth * log_chances).sum(), np.concatenate(gradient)

    bounds = [(0, None)] * sources + [(0, 0)] + [(None, None)] * (classes - 1)
    fitted = scipy.optimize.minimize(loss, [*prior, *[0.0] * classes], jac=True, bounds=bounds)
    best = fitted.x.round(4).tolist()
    blend = Blend(tuple(best[:sources]), tuple(best[sources:]), 0.5)
    return replace(blend, threshold=best_threshold(1 - blend.chances(evidence)[:, 0]))


def calibrate(evidence: torch.Tensor, labels: Sequence[int]) -> Calibration:
    """Weigh the last tap against the n-grams. `evidence` is from `moderation.model.evidence`."""
    blend = fit_blend(evidence[:, -2:], labels, prior=(0.5, 0.0), strength=1.0)
    scores = 1 - blend.chances(evidence[:, -2:])[:, 0]
    if (auc := roc_auc_score(np.array(labels) > 0, scores)) < _COLLAPSED_AUC:
        raise TactfulError(f"Training collapsed: the model ranks posts at chance (AUC {auc:.2f}).")
    last, ngrams = blend.weights
    early = [0.0] * (evidence.shape[1] - 2)
    return Calibration((*early, last), ngrams, blend.offsets, blend.threshold)


def best_threshold(scores: np.ndarray) -> float:
    """The threshold with the best macro-F1, if calibrated scores are the true chances.

    Expected counts give a smooth curve. Actual ones, on some hundred rows, peak almost anywhere.
    """
    thresholds = np.arange(5, 96) / 100
    flagged = scores >= thresholds[:, None]
    harmful = 2 * (flagged @ scores) / (flagged.sum(1) + scores.sum())
    harmless = 2 * (~flagged @ (1 - scores)) / ((~flagged).sum(1) + (1 - scores).sum())
    best = thresholds[harmful + harmless == np.max(harmful + harmless)]
    return float(best[len(best) // 2])  # Between two clusters of scores, the middle is safest.
