"""What a classifier's sources say of some posts, and the probabilities that follow."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.special import softmax

from moderation.models import ngrams
from moderation.models.cards import Calibration
from moderation.models.heads import Probe


@dataclass(frozen=True)
class Logits:
    by_layer: np.ndarray  # [row, layer, class], for the pooled layers that have been read.
    of_ngrams: np.ndarray  # [row, class]

    @classmethod
    def of(
        cls,
        probe: Probe,
        ngram_weights: np.ndarray | None,
        states: torch.Tensor,
        texts: Sequence[str],
    ) -> Self:
        # In double precision, where the size of the batch leaves no trace in a score.
        by_layer = probe(states.double()).numpy()
        if ngram_weights is None:
            return cls(by_layer, np.zeros_like(by_layer[:, 0]))
        return cls(by_layer, ngrams.logits(ngram_weights, texts))

    @property
    def depth(self) -> int:
        return self.by_layer.shape[1]

    def sources(self, layers: slice = slice(None)) -> np.ndarray:
        """[row, source, class]: some of the layers, and then the n-grams."""
        return np.concatenate([self.by_layer[:, layers], self.of_ngrams[:, None]], 1)

    def calibrated(self, calibration: Calibration) -> np.ndarray:
        weights = np.array(calibration.layer_weights)
        of_layers = weights @ self.by_layer[:, : len(weights)]
        return of_layers + calibration.ngram_weight * self.of_ngrams + calibration.offsets

    def probs(self, calibration: Calibration) -> np.ndarray:
        return softmax(self.calibrated(calibration), 1)
