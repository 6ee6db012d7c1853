"""A loaded model, and the arithmetic from pooled states to its logits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from moderation.encoder.forward import ActivationStats, Adapter
from moderation.models.cards import ModelCard
from moderation.models.heads import Head
from moderation.models.logits import Logits
from moderation.models.tasks import ANY_THREAT, Task


@dataclass(frozen=True)
class Model:
    card: ModelCard
    adapter: Adapter
    activation_stats: ActivationStats
    heads: Sequence[Head]
    ngrams: Mapping[str, np.ndarray]  # By the name of their classifier.

    def head(self, task: Task, depth: int | None = None) -> Head:
        """The deepest of the task's heads, or of those that read at most so many pooled layers."""
        found = [head for head in self.heads if head.task == task]
        fitting = (head for head in found if depth is None or len(head.layers) <= depth)
        return max(fitting, key=lambda head: len(head.layers))

    def has(self, task: Task) -> bool:
        return any(head.task == task for head in self.heads)

    def probs(self, task: Task, state: torch.Tensor) -> np.ndarray:
        """Of each class, from as many layers of one row's [layer, width] as a head can read."""
        head = self.head(task, len(state))
        return head.probe(state[None, : len(head.layers)].double()).sum(1)[0].softmax(0).numpy()

    def threat_odds(self, states: torch.Tensor) -> np.ndarray:
        """[row, layer]: each pooled layer's log-odds that a row is a threat."""
        if not self.has(ANY_THREAT):
            return np.full(states.shape[:2], -np.inf)
        return self.head(ANY_THREAT).probe(states.double()).diff()[..., 0].numpy()

    def logits(self, classifier_name: str, states: torch.Tensor, texts: Sequence[str]) -> Logits:
        task = self.card.classifiers[classifier_name].task
        return Logits.of(self.head(task).probe, self.ngrams.get(classifier_name), states, texts)
