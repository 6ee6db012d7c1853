"""Turn logits into honest chances, and choose a threshold, on rows that training has not seen."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy.optimize import minimize
from sklearn.metrics import roc_auc_score
from torch.nn import functional

from moderation.cards import Calibration
from moderation.errors import TactfulError
from moderation.model import calibrated

_COLLAPSED_AUC = 0.56


def calibrate(evidence: torch.Tensor, labels: Sequence[int]) -> Calibration:
    """Weigh the last tap against the n-grams. `evidence` is from `moderation.model.evidence`."""
    taps, classes = evidence.shape[1] - 1, evidence.shape[2]
    last, words = evidence[:, -2:].double().unbind(1)
    target = torch.tensor(labels)

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        v = torch.tensor(values, requires_grad=True)
        total = functional.cross_entropy(
            v[0] * last + v[1] * words + v[2:], target, reduction="sum"
        )
        total = total + 0.5 * v[:2].square().sum()  # Keeps the weights finite on separable rows.
        total.backward()
        assert v.grad is not None
        return total.item(), v.grad.numpy()

    bounds = [(0, None)] * 2 + [(0, 0)] + [(None, None)] * (classes - 1)
    start = np.array([1.0, 0.0] + [0.0] * classes)
    best = minimize(loss, start, jac=True, bounds=bounds).x.round(4).tolist()
    calibration = Calibration((*[0.0] * (taps - 1), best[0]), best[1], tuple(best[2:]), 0.5)
    scores = 1 - calibrated(evidence, calibration)[:, 0].numpy()
    if (auc := roc_auc_score(target > 0, scores)) < _COLLAPSED_AUC:
        raise TactfulError(
            f"Training collapsed: the model ranks posts no better than chance ({auc:.2f})."
        )
    return replace(calibration, threshold=best_threshold(scores))


def best_threshold(scores: np.ndarray) -> float:
    """The threshold with the best macro-F1, if calibrated scores are the true chances.

    Expected counts give a smooth curve. Actual ones, on some hundred rows, peak almost anywhere.
    """
    thresholds = np.arange(5, 96) / 100
    flagged = scores >= thresholds[:, None]
    harmful = 2 * (flagged @ scores) / (flagged.sum(1) + scores.sum())
    harmless = 2 * (~flagged @ (1 - scores)) / ((~flagged).sum(1) + (1 - scores).sum())
    return float(thresholds[np.argmax(harmful + harmless)])
