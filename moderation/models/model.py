"""A loaded model, and the arithmetic from pooled states to its logits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from moderation.encoder.forward import ActivationStats, Adapter
from moderation.models.cards import ModelCard
from moderation.models.heads import Head
from moderation.models.logits import Logits
from moderation.models.tasks import GATE, Task, lift_of


@dataclass(frozen=True)
class Model:
    card: ModelCard
    adapter: Adapter
    activation_stats: ActivationStats
    heads: Sequence[Head]
    ngrams: Mapping[str, np.ndarray]  # By the name of their classifier.

    def head(self, task: Task, layers: tuple[int, ...] | None = None) -> Head:
        """By default the deepest of the task's heads."""
        found = {head.layers: head for head in self.heads if head.task == task}
        return found[layers or max(found, key=len)]

    def has(self, task: Task) -> bool:
        return any(head.task == task for head in self.heads)

    def answer(self, head: Head, states: torch.Tensor) -> np.ndarray:
        """[row, class]: a head's logits, summed over its layers."""
        first = self.card.backbone.pooled_layers.index(head.layers[0])
        return head.probe(states[:, first : first + len(head.layers)].double()).sum(1).numpy()

    def gate(self, states: torch.Tensor) -> np.ndarray:
        """Above zero for each row that is a statement about an identity."""
        if not self.has(GATE):
            return np.full(len(states), -np.inf)
        return self.answer(self.head(GATE), states)[:, 0]

    def logits(
        self,
        classifier_name: str,
        states: torch.Tensor,
        texts: Sequence[str],
        gate: np.ndarray | None = None,
    ) -> Logits:
        """Only if the rows' `gate` is given are they lifted."""
        task = self.card.classifiers[classifier_name].task
        logits = Logits.of(self.head(task).probe, self.ngrams.get(classifier_name), states, texts)
        is_whole = logits.depth == len(self.card.backbone.pooled_layers)
        if gate is not None and is_whole and self.has(lift := lift_of(task)):
            logits.by_layer[:, -1, 1] += (
                gate.clip(0, 1) * self.answer(self.head(lift), states)[:, 0]
            )
        return logits
