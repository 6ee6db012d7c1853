"""A head answers one task, from the pooled states of some of the encoder's layers."""

from dataclasses import dataclass

import torch

from moderation.models.tasks import Task


@dataclass(frozen=True)
class Probe:
    """A head's weights: one linear map for each layer that it reads."""

    weight: torch.Tensor  # [layer, class, width]
    bias: torch.Tensor  # [layer, class]

    def __call__(self, states: torch.Tensor) -> torch.Tensor:
        """[row, layer, width] to [row, layer, class], for as many layers as `states` has."""
        depth = states.shape[1]
        weight = self.weight[:depth].to(states.dtype)
        return torch.einsum("rlw,lcw->rlc", states, weight) + self.bias[:depth]


@dataclass(frozen=True)
class Head:
    task: Task
    layers: tuple[int, ...]  # Counted from 1. They follow each other among the pooled layers.
    probe: Probe

    def __post_init__(self) -> None:
        shape = len(self.layers), len(self.task.labels)
        if not shape == self.probe.bias.shape == self.probe.weight.shape[:2]:
            raise ValueError(f"The weights of {self.task.name} do not fit its layers and labels.")
