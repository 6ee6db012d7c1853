"""A head turns pooled states into class logits, with one linear map for each tapped layer."""

from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Head:
    weight: torch.Tensor  # [tap, class, width]
    bias: torch.Tensor  # [tap, class]

    def __call__(self, states: torch.Tensor) -> torch.Tensor:
        """[row, tap, width] to [row, tap, class]."""
        return torch.einsum("rtw,tcw->rtc", states, self.weight) + self.bias
