"""A head turns pooled states into class logits, with one linear map for each tapped layer."""

from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Head:
    weight: torch.Tensor  # [tap, class, width]
    bias: torch.Tensor  # [tap, class]

    def __call__(self, states: torch.Tensor) -> torch.Tensor:
        """[row, tap, width] to [row, tap, class], for as many taps as have been read."""
        taps = states.shape[1]
        weight = self.weight[:taps].to(states.dtype)
        return torch.einsum("rtw,tcw->rtc", states, weight) + self.bias[:taps]
