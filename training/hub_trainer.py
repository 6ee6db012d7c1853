"""Train and ask classifiers on one Hugging Face encoder, keeping each result for a later start."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from moderation.encoder import Adapter, by_length
from moderation.files import replacing
from moderation.hardware import best_hardware
from moderation.heads import Head
from training.finetune import Example, Network, Run, Schedule, fingerprint
lazy from training.hub_encoder import HubEncoder

# Told the stage's name, and how many of its units are done, of how many.
Report = Callable[[str, float, int], None]
HEAD = "classifier"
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
class Lesson:
    """A classifier to be. It is trained only once an answer that is not on disk needs it."""

    title: str
    examples: Sequence[Example]
    classes: int
    start: Lesson | None = None
    schedule: Schedule | None = None  # By default, the method's.


class HubTrainer:
    def __init__(self, backbone: str, method: Method, work: Path, report: Report) -> None:
        self.backbone, self.method, self._work, self._report = backbone, method, work, report
        self._hardware = best_hardware().for_training()

    @cached_property
    def _encoder(self) -> HubEncoder:
        return HubEncoder(self.backbone, self._hardware, self.method.whole)

    def chances(self, lesson: Lesson, texts: Sequence[str]) -> np.ndarray:
        """[text, class]"""
        path = self._work / f"chances-{fingerprint(self._name(lesson), list(texts))}.npy"
        if not path.exists():
            found = self._ask(self.network(lesson), texts, f"Asking {lesson.title}")
            with replacing(path) as partial, partial.open("wb") as file:
                np.save(file, found)
        return np.load(path)

    def _name(self, lesson: Lesson) -> str:
        start = lesson.start and self._name(lesson.start)
        taught = list(lesson.examples), lesson.classes, lesson.schedule
        return fingerprint(self.backbone, self.method, start, taught)

    def network(self, lesson: Lesson) -> Network:
        start = self._work / self._name(lesson)
        kept, checkpoint = start.with_suffix(".safetensors"), start.with_suffix(".pt")
        if not lesson.examples:
            return self._start(lesson)
        if not kept.exists():
            self._work.mkdir(parents=True, exist_ok=True)
            self._train(lesson, checkpoint, best := start.with_suffix(".best"))
            best.replace(kept)
            checkpoint.unlink(missing_ok=True)
        tensors = load_file(kept)
        head = Head(tensors.pop(f"{HEAD}.weight"), tensors.pop(f"{HEAD}.bias"))
        del tensors["losses"]
        return Network(tensors, {HEAD: head})

    def _start(self, lesson: Lesson) -> Network:
        """The earlier lesson's encoder, and its head too unless the classes differ."""
        if lesson.start and lesson.start.classes == lesson.classes:
            return self.network(lesson.start)
        seed = (lesson.schedule or self.method.schedule).seed
        shape, generator = (1, lesson.classes), torch.Generator().manual_seed(seed)
        weight = 0.02 * torch.randn(*shape, self._encoder.width, generator=generator)
        weights = (
            self.network(lesson.start).adapter if lesson.start else self._encoder.new_weights(seed)
        )
        return Network(weights, {HEAD: Head(weight, torch.zeros(shape))})

    def _train(self, lesson: Lesson, checkpoint: Path, best: Path) -> None:
        """Leaves in `best` the last weights, or with validation rows those of the lowest loss."""
        schedule = lesson.schedule or self.method.schedule
        held = round(_VALIDATION_SHARE * len(lesson.examples)) if self.method.whole else 0
        validation = lesson.examples[:held]
        examples = [replace(one, head=HEAD) for one in lesson.examples[held:]]
        rows = self._encoder.tokens([example.text for example in examples])
        start, rows, widened = _narrowed(self._start(lesson), rows, self._encoder.vocabulary)

        def read(numbers: Sequence[int], weights: Adapter) -> torch.Tensor:
            return self._encoder([rows[number] for number in numbers], weights)

        torch.manual_seed(schedule.seed)
        lengths = [len(row) for row in rows]
        run = Run(start, examples, lengths, read, schedule, self._hardware.device)
        every = max(1, run.total // (schedule.epochs * _CHECKS_AN_EPOCH))
        lowest, at = load_file(best)["losses"].tolist() if best.exists() else (np.inf, 0)
        for step in run.steps(checkpoint):
            self._report(f"Training {lesson.title}", step.number, step.total)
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
        chances = self._ask(network, [example.text for example in examples], "Validating")
        truth = [example.chances(chances.shape[1]) for example in examples]
        return float(-(np.array(truth) * np.log(chances.clip(1e-9))).sum(1).mean())

    @torch.no_grad()
    def _ask(self, network: Network, texts: Sequence[str], stage: str) -> np.ndarray:
        rows, head = self._encoder.tokens(texts), network.heads[HEAD]
        weights = {name: one.to(self._hardware.device) for name, one in network.adapter.items()}
        chances, done = np.zeros((len(rows), head.bias.shape[1])), 0
        for batch in by_length(rows, self._hardware.token_budget):
            states = self._encoder([rows[number] for number in batch], weights).cpu()
            chances[batch] = head(states)[:, 0].softmax(1).numpy()
            done += len(batch)
            self._report(stage, done, len(rows))
        return chances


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
    head = network.heads[HEAD]
    tensors = {f"{HEAD}.weight": head.weight, f"{HEAD}.bias": head.bias.contiguous()}
    with replacing(path) as partial:
        save_file({**network.adapter, **tensors, "losses": torch.tensor(loss_and_step)}, partial)
