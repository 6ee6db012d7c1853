"""Fit a head's weights on pooled states, with the encoder left as it is."""

import numpy as np
import torch
lazy from sklearn.linear_model import LogisticRegression

from moderation.models.heads import Probe

_LAYERS = 3


def fit_probe(
    states: torch.Tensor, labels: np.ndarray, penalty: float, weights: np.ndarray | None = None
) -> Probe:
    """One logistic regression over the last three pooled layers. `penalty` is its L2 strength.

    The mean state gets logits of zero. The classes' offsets are for held-out rows to set.
    """
    x = states[:, -_LAYERS:].flatten(1)
    mean, spread = x.mean(0), x.std(0) + 1e-4
    fitted = LogisticRegression(alpha=penalty, class_weight="balanced", max_iter=200)
    x = (x - mean) / spread
    if len(x) < x.shape[1] / 4:
        # The best weights lie in the span of the rows, where a fit is many times quicker.
        basis, triangle = torch.linalg.qr(x.T)
        fitted.fit(triangle.T.numpy(), labels, weights)
        coefficients = torch.from_numpy(fitted.coef_).float() @ basis.T
    else:
        coefficients = torch.from_numpy(fitted.fit(x.numpy(), labels, weights).coef_).float()
    if len(coefficients) == 1:
        coefficients = torch.cat([torch.zeros_like(coefficients), coefficients])
    coefficients = coefficients / spread
    _, depth, width = states.shape
    weight, bias = (
        torch.zeros(depth, len(coefficients), width),
        torch.zeros(depth, len(coefficients)),
    )
    weight[-_LAYERS:] = coefficients.unflatten(1, (-1, width)).transpose(0, 1)
    bias[-1] = -coefficients @ mean
    return Probe(weight, bias)
