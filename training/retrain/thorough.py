"""Thorough retraining: fine-tune the adapter, once for each fold, and average the results.

Only the layers above the last early exit learn. The rest are read once, which makes a step three
times cheaper and so pays for a held-out answer on every row. The folds advance together, so that
early stopping rests on all the rows and not on a fifth of them.
"""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import torch

from moderation.encoder.forward import Adapter, Encoder, Rows, by_length
from moderation.models.heads import Probe
from moderation.models.model import Model
from moderation.models.tasks import Task
from moderation.progress import Progress, within
from training.fitting.calibration import fit_blend
from training.fitting.finetune import Example, Network, Schedule, Trainer, averaged
from training.retrain.quick import FOLDS, folds

ROUNDS = 4  # The held-out loss is checked after each.
_RATE, _HEAD_RATE, _BATCH = 3e-4, 1e-3, 8
_READING_SHARE = 0.08


@dataclass(frozen=True)
class Loss:
    epoch: float
    value: float
    held_out: bool


@dataclass(frozen=True)
class Tuned:
    adapter: Adapter
    head: Probe  # It reads the last layer alone.
    logits: torch.Tensor  # [row, class], each from the fold that did not learn from that row.
    epochs: float


def epochs_for(rows: int) -> int:
    """A large file needs no repeating."""
    return min(4, max(1, round(4_000 / rows)))


def tune(
    encoder: Encoder,
    parent: Model,
    task: Task,
    head: Probe,
    texts: Sequence[str],
    labels: Sequence[int],
    seed: int,
    on_share: Progress,
    on_loss: Callable[[Loss], None],
) -> Tuned:
    """`encoder` is the parent's, and `head` is where the head on the last layer starts."""
    upper = _UpperLayers(encoder, parent, task, texts, within(on_share, 0, _READING_SHARE))
    schedule = Schedule(epochs_for(len(texts)), _RATE, _HEAD_RATE, _BATCH, seed)
    start, fold_of = Network(upper.adapter, {task: head}), folds(labels, seed)
    runs = [
        upper.trainer(start, np.flatnonzero(fold_of != fold), labels, schedule)
        for fold in range(FOLDS)
    ]
    steps, done = max(run.total for run in runs), 0
    networks, logits, losses = [], [], []
    for number in range(1, ROUNDS + 1):
        while done < steps * number / ROUNDS:
            loss = np.mean([run.step().loss for run in runs if run.done < run.total])
            done += 1
            on_loss(Loss(schedule.epochs * done / steps, float(loss), held_out=False))
            on_share(share := _READING_SHARE + (1 - _READING_SHARE) * done / steps)
        networks.append([run.network().halved() for run in runs])
        logits.append(torch.zeros(len(labels), head.bias.shape[1]))
        for fold, network in enumerate(networks[-1]):
            for rows, found in upper.logits(network, np.flatnonzero(fold_of == fold)):
                logits[-1][rows] = found
                on_share(share)
        losses.append(_calibrated_losses(logits[-1], labels))
        on_loss(Loss(schedule.epochs * done / steps, float(losses[-1].mean()), held_out=True))
        if number > 1 and losses[-1].mean() >= losses[-2].mean():
            break

    by_round = np.array(losses)
    best = int(by_round.mean(1).argmin())
    # A row has no say in the choice of the round that answers for it.
    chosen = np.array([by_round[:, fold_of != fold].mean(1).argmin() for fold in range(FOLDS)])
    average = averaged(networks[best])
    return Tuned(
        {**parent.adapter, **average.adapter},
        average.heads[task],
        torch.stack(logits)[chosen[fold_of].tolist(), range(len(labels))],
        schedule.epochs * (best + 1) / ROUNDS,
    )


class _UpperLayers:
    """The layers that learn, over the states that the others give for every token."""

    def __init__(
        self,
        below: Encoder,
        parent: Model,
        task: Task,
        texts: Sequence[str],
        on_share: Progress,
    ) -> None:
        backbone, self._hardware = below.backbone, below.hardware.for_training()
        frozen = backbone.spec.pooled_layers[-2]
        self.adapter = {n: t for n, t in parent.adapter.items() if int(n.split(".")[0]) >= frozen}
        self._task, self._texts, self._rows = task, texts, backbone.first_windows(texts)
        self._starts = [0, *accumulate(map(len, self._rows))]
        with tempfile.TemporaryFile() as file:  # At 2 kB a token, a large upload outgrows memory.
            self._states = np.memmap(
                file, np.float16, "w+", shape=(self._starts[-1], backbone.shape.width)
            )
        read = 0
        for batch in by_length(self._rows, self._hardware.token_budget):
            with torch.inference_mode():
                states = below.token_states(self._tokens(batch), frozen)
            self._states[self._places(batch)] = states.cpu().numpy()
            read += len(states)
            on_share(read / len(self._states))
        self._encoder = Encoder(
            backbone,
            self._hardware,
            {},
            parent.activation_stats,
            trainable=True,
            first_layer=frozen,
        )

    def trainer(
        self, start: Network, rows: np.ndarray, labels: Sequence[int], schedule: Schedule
    ) -> Trainer:
        return Trainer(
            start,
            [Example(self._texts[row], self._task, labels[row]) for row in rows],
            [len(self._rows[row]) for row in rows],
            lambda numbers, adapter: self._read(rows[list(numbers)].tolist(), adapter),
            schedule,
            self._hardware.device,
        )

    def logits(
        self, network: Network, rows: np.ndarray
    ) -> Iterator[tuple[list[int], torch.Tensor]]:
        adapter = {name: one.to(self._hardware.device) for name, one in network.adapter.items()}
        for batch in by_length(self._tokens(rows.tolist()), self._hardware.token_budget):
            with torch.no_grad():
                states = self._read(rows[batch].tolist(), adapter).cpu()
            yield rows[batch].tolist(), network.heads[self._task](states)[:, 0]

    def _read(self, rows: list[int], adapter: Adapter) -> torch.Tensor:
        x = torch.from_numpy(self._states[self._places(rows)])
        return self._encoder.resume(
            x.to(self._hardware.device, torch.float32), self._tokens(rows), adapter
        )

    def _tokens(self, rows: list[int]) -> Rows:
        return [self._rows[row] for row in rows]

    def _places(self, rows: list[int]) -> np.ndarray:
        return np.concatenate([np.arange(self._starts[row], self._starts[row + 1]) for row in rows])


def _calibrated_losses(logits: torch.Tensor, labels: Sequence[int]) -> np.ndarray:
    """Raw losses would rise with mere overconfidence, which the blend takes out later."""
    sources = logits[:, None].numpy()
    probs = fit_blend(sources, labels, (0.5,), 1.0).probs(sources)
    return -np.log(probs[np.arange(len(labels)), labels].clip(1e-6))
