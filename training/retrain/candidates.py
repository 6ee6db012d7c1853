"""The models that a retraining chooses among: Quick and Thorough fits on some starting model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch

from moderation.encoder.forward import Encoder
from moderation.models import ngrams
from moderation.models.heads import Probe
from moderation.models.logits import Logits
from moderation.models.model import Model
from moderation.models.store import Route
from moderation.models.tasks import Task
from moderation.progress import Progress
from moderation.scoring.decision import Answers
from moderation.scoring.windows import WorstWindow
from training.retrain.quick import QuickFit
from training.retrain.stacking import LinearModel
from training.retrain.thorough import Loss, Tuned, tune

# Replayed sentences are easy and the upload is hard, so at equal weights it would overrule them.
_REPLAY_WEIGHT = 3.0


@dataclass(frozen=True)
class Examples:
    """Encoded posts with their classes. The upload's come first, and replayed sentences last."""

    windows: list[WorstWindow]
    labels: list[int]
    typical: list[bool]
    replayed: int = 0

    def with_replay(self, windows: Sequence[WorstWindow], labels: Sequence[int]) -> Self:
        # Not typical, so they have no say in the threshold.
        typical = self.typical + [False] * len(windows)
        return type(self)([*self.windows, *windows], [*self.labels, *labels], typical, len(windows))

    @property
    def states(self) -> torch.Tensor:
        return torch.stack([window.state for window in self.windows])

    @property
    def texts(self) -> list[str]:
        return [window.text for window in self.windows]


@dataclass(frozen=True)
class Candidate:
    start: Route
    examples: Examples
    base: LinearModel
    fit: QuickFit
    tuned: Tuned | None = None

    @cached_property
    def held_out(self) -> Answers:
        return self.of_upload(self.fit.held_out())

    def of_upload(self, answers: Answers) -> Answers:
        rows = slice(len(answers.flags) - self.examples.replayed)
        return Answers(answers.probs[rows], answers.flags[rows])


def quick(
    start: Route, base: LinearModel, examples: Examples, seed: int, on_fit: Callable[[], None]
) -> Candidate:
    states = examples.states
    logits = Logits.of(base.head, base.ngrams, states, examples.texts).sources().sum(1)
    return Candidate(start, examples, base, _fit(examples, states, logits, seed, on_fit))


def thorough(
    fitted: Candidate,
    encoder: Encoder,
    parent: Model,
    task: Task,
    seed: int,
    on_share: Progress,
    on_loss: Callable[[Loss], None],
) -> Candidate:
    """As the Quick fit that it is given, with the fine-tuned model in place of the starting one."""
    examples, start = fitted.examples, fitted.base.head
    last = Probe(start.weight[-1:], start.bias[-1:])
    texts = examples.texts
    tuned = tune(encoder, parent, task, last, texts, examples.labels, seed, on_share, on_loss)
    head = Probe(torch.zeros_like(start.weight), torch.zeros_like(start.bias))
    head.weight[-1:], head.bias[-1:] = tuned.head.weight, tuned.head.bias
    logits = tuned.logits.numpy() + ngrams.logits(fitted.base.ngrams, texts)
    states = examples.states
    states[:, -1] = 0  # The new head reads only the layers that fine-tuning left alone.
    fit = _fit(examples, states, logits, seed, lambda: on_share(1))
    return Candidate(fitted.start, examples, LinearModel(head, fitted.base.ngrams), fit, tuned)


def _fit(
    examples: Examples,
    states: torch.Tensor,
    logits: np.ndarray,
    seed: int,
    on_fit: Callable[[], None],
) -> QuickFit:
    typical = np.array(examples.typical)
    weights = np.ones(len(typical))
    weights[len(typical) - examples.replayed :] = _REPLAY_WEIGHT
    return QuickFit(states, examples.texts, logits, examples.labels, seed, on_fit, typical, weights)
