"""Fit a head on pooled states, with the encoder left as it is."""

import numpy as np
import torch
lazy from sklearn.linear_model import LogisticRegression

from moderation.heads import Head

_TAPS = 3


def fit_head(
    states: torch.Tensor, labels: np.ndarray, penalty: float, weights: np.ndarray | None = None
) -> Head:
    """One logistic regression over the last three taps. `penalty` is its L2 strength.

    The mean state gets logits of zero. The classes' offsets are for held-out rows to set.
    """
    x = states[:, -_TAPS:].flatten(1)
    mean, spread = x.mean(0), x.std(0) + 1e-4
    fitted = LogisticRegression(alpha=penalty, class_weight="balanced", max_iter=200)
    fitted.fit(((x - mean) / spread).numpy(), labels, weights)
    coefficients = torch.from_numpy(fitted.coef_).float()
    if len(coefficients) == 1:
        coefficients = torch.cat([torch.zeros_like(coefficients), coefficients])
    coefficients = coefficients / spread
    _, taps, width = states.shape
    weight, bias = torch.zeros(taps, len(coefficients), width), torch.zeros(taps, len(coefficients))
    weight[-_TAPS:] = coefficients.unflatten(1, (-1, width)).transpose(0, 1)
    bias[-1] = -coefficients @ mean
    return Head(weight, bias)
