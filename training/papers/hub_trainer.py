"""Train and ask classifiers on one Hugging Face encoder, keeping each result for a later start."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from moderation.encoder.forward import Adapter, by_length
from moderation.encoder.hardware import best_hardware
from moderation.files import replacing
from moderation.models.heads import Probe
from moderation.models.tasks import Task
from moderation.progress import Report
from training.fitting.finetune import Example, Network, Schedule, Trainer, fingerprint
lazy from training.papers.hub_encoder import HubEncoder

_CHECKS_AN_EPOCH, _PATIENCE = 4, 10
_VALIDATION_SHARE = 0.2


@dataclass(frozen=True)
class Method:
    name: str
    schedule: Schedule
    whole: bool = False  # Every weight learns, and a fifth of the rows decide when to stop.


ADAPTER = Method("adapter", Schedule(rate=5e-4))
# Ranasinghe and Zampieri, section 4.2.
EXACT = Method("exact", Schedule(3, 1e-5, 1e-5, batch_size=8, plain=True), whole=True)


@dataclass(frozen=True)
class FineTuning:
    """A classifier to be. It is trained only once an answer that is not on disk needs it."""

    title: str
    task: Task
    examples: Sequence[Example]
    start: FineTuning | None = None
    schedule: Schedule | None = None  # By default, the method's.


class HubTrainer:
    def __init__(self, backbone: str, method: Method, work: Path, report: Report) -> None:
        self.backbone, self.method, self._work, self._report = backbone, method, work, report
        self._hardware = best_hardware().for_training()

    @cached_property
    def _encoder(self) -> HubEncoder:
        return HubEncoder(self.backbone, self._hardware, self.method.whole)

    def probs(self, tuning: FineTuning, texts: Sequence[str]) -> np.ndarray:
        """[text, class]"""
        path = self._work / f"probs-{fingerprint(self._name(tuning), list(texts))}.npy"
        if not path.exists():
            found = self._ask(self.network(tuning), texts, f"Asking {tuning.title}")
            with replacing(path) as partial, partial.open("wb") as file:
                np.save(file, found)
        return np.load(path)

    def _name(self, tuning: FineTuning) -> str:
        start = tuning.start and self._name(tuning.start)
        taught = list(tuning.examples), tuning.task, tuning.schedule
        return fingerprint(self.backbone, self.method, start, taught)

    def network(self, tuning: FineTuning) -> Network:
        start = self._work / self._name(tuning)
        kept, checkpoint = start.with_suffix(".safetensors"), start.with_suffix(".pt")
        if not tuning.examples:
            return self._start(tuning)
        if not kept.exists():
            self._work.mkdir(parents=True, exist_ok=True)
            self._train(tuning, checkpoint, best := start.with_suffix(".best"))
            best.replace(kept)
            checkpoint.unlink(missing_ok=True)
        tensors = load_file(kept)
        head = Probe(tensors.pop("head.weight"), tensors.pop("head.bias"))
        del tensors["losses"]
        return Network(tensors, {tuning.task: head})

    def _start(self, tuning: FineTuning) -> Network:
        """The earlier encoder, and its head too unless the number of classes differs."""
        classes = len(tuning.task.labels)
        if tuning.start and len(tuning.start.task.labels) == classes:
            earlier = self.network(tuning.start)
            return Network(earlier.adapter, {tuning.task: earlier.heads[tuning.start.task]})
        seed = (tuning.schedule or self.method.schedule).seed
        shape, generator = (1, classes), torch.Generator().manual_seed(seed)
        weight = 0.02 * torch.randn(*shape, self._encoder.width, generator=generator)
        weights = (
            self.network(tuning.start).adapter if tuning.start else self._encoder.new_weights(seed)
        )
        return Network(weights, {tuning.task: Probe(weight, torch.zeros(shape))})

    def _train(self, tuning: FineTuning, checkpoint: Path, best: Path) -> None:
        """Leaves in `best` the last weights, or with validation rows those of the lowest loss."""
        schedule = tuning.schedule or self.method.schedule
        held = round(_VALIDATION_SHARE * len(tuning.examples)) if self.method.whole else 0
        validation, examples = tuning.examples[:held], tuning.examples[held:]
        rows = self._encoder.tokens([example.text for example in examples])
        start, rows, widened = _narrowed(self._start(tuning), rows, self._encoder.vocabulary)

        def read(numbers: Sequence[int], weights: Adapter) -> torch.Tensor:
            return self._encoder([rows[number] for number in numbers], weights)

        torch.manual_seed(schedule.seed)
        lengths = [len(row) for row in rows]
        run = Trainer(start, examples, lengths, read, schedule, self._hardware.device)
        every = max(1, run.total // (schedule.epochs * _CHECKS_AN_EPOCH))
        lowest, at = load_file(best)["losses"].tolist() if best.exists() else (np.inf, 0)
        for step in run.steps(checkpoint):
            self._report(f"Training {tuning.title}", step.number, step.total)
            if not validation or (step.number % every and step.number < step.total):
                continue
            if (loss := self._loss(network := widened(run.network()), validation)) < lowest:
                lowest, at = loss, step.number
                _save(network, (lowest, at), best)
            elif step.number - at >= _PATIENCE * every:
                break
        if not best.exists():
            _save(widened(run.network()), (lowest, at), best)

    def _loss(self, network: Network, examples: Sequence[Example]) -> float:
        probs = self._ask(network, [example.text for example in examples], "Validating")
        truth = [example.probs for example in examples]
        return float(-(np.array(truth) * np.log(probs.clip(1e-9))).sum(1).mean())

    @torch.no_grad()
    def _ask(self, network: Network, texts: Sequence[str], stage: str) -> np.ndarray:
        rows, [head] = self._encoder.tokens(texts), network.heads.values()
        weights = {name: one.to(self._hardware.device) for name, one in network.adapter.items()}
        probs, done = np.zeros((len(rows), head.bias.shape[1])), 0
        for batch in by_length(rows, self._hardware.token_budget):
            states = self._encoder([rows[number] for number in batch], weights).cpu()
            probs[batch] = head(states)[:, 0].softmax(1).numpy()
            done += len(batch)
            self._report(stage, done, len(rows))
        return probs


def _narrowed(
    start: Network, rows: list[list[int]], name: str
) -> tuple[Network, list[list[int]], Callable[[Network], Network]]:
    """Only the vectors of the tokens in `rows`, the rows renumbered, and how to put the rest back.

    The rest get no gradient and no decay, yet are two thirds of XLM-R for the optimiser to go over.
    """
    if (table := start.adapter.get(name)) is None:
        return start, rows, lambda network: network
    used = sorted({token for row in rows for token in row})
    place = {token: at for at, token in enumerate(used)}

    def widened(network: Network) -> Network:
        whole = table.index_copy(0, torch.tensor(used), network.adapter[name])
        return replace(network, adapter={**network.adapter, name: whole})

    narrow = replace(start, adapter={**start.adapter, name: table[used]})
    return narrow, [[place[token] for token in row] for row in rows], widened


def _save(network: Network, loss_and_step: tuple[float, float], path: Path) -> None:
    [head] = network.heads.values()
    tensors = {"head.weight": head.weight, "head.bias": head.bias.contiguous()}
    with replacing(path) as partial:
        save_file({**network.adapter, **tensors, "losses": torch.tensor(loss_and_step)}, partial)
