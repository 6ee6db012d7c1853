"""The one fine-tuning loop: heads, and the weights of whatever encoder gives them their states.

Every pooled layer has heads of its own, trained along with the last, so that a row can later be
answered early.
"""

import hashlib
import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from moderation.encoder.backbone import LINEARS, Backbone
from moderation.encoder.forward import ActivationStats, Adapter, Encoder
from moderation.encoder.hardware import Hardware, fewer_after
from moderation.files import replacing
from moderation.models.heads import Probe
from moderation.models.tasks import Task

RANK = 16
_WARM_UP = 0.1
_SECONDS_BETWEEN_SAVES = 60.0
_WORK_TO_SAVING = 30  # Saving every weight of a model takes long, so it is done less often.

# The pooled states of some examples, by number, under an adapter.
Read = Callable[[Sequence[int], Adapter], torch.Tensor]


@dataclass(frozen=True)
class Example:
    text: str
    task: Task
    label: int | tuple[float, ...]  # A class, or a teacher's probability of each.
    weight: float = 1.0
    also: tuple[Example, ...] = ()  # Other tasks' labels for the same text.

    @property
    def probs(self) -> tuple[float, ...]:
        if isinstance(self.label, tuple):
            return self.label
        return tuple(float(one == self.label) for one in range(len(self.task.labels)))


@dataclass(frozen=True)
class Network:
    adapter: Adapter
    heads: Mapping[Task, Probe]

    def halved(self) -> Network:
        """In the precision that adapters are stored in."""
        return Network({name: one.half() for name, one in self.adapter.items()}, self.heads)

    def digest(self) -> str:
        digest = hashlib.sha256(repr(list(self.heads)).encode())
        of_heads = [tensor for head in self.heads.values() for tensor in (head.weight, head.bias)]
        for tensor in (*(self.adapter[name] for name in sorted(self.adapter)), *of_heads):
            digest.update(tensor.contiguous().numpy().data)
        return digest.hexdigest()


@dataclass(frozen=True)
class Schedule:
    epochs: int = 1
    rate: float = 3e-4
    head_rate: float = 1e-3
    batch_size: int = 16
    seed: int = 0
    # Of the losses just before the last layer's.
    early_weights: tuple[float, ...] = (0.2, 0.2, 0.2)
    distilled: float = 0.0  # The share of the early layers' target that is the last one's answer.
    plain: bool = False  # As papers do it: shuffled batches, raw states and no weight decay.


@dataclass(frozen=True)
class Step:
    number: int
    total: int
    loss: float


def averaged(networks: Sequence[Network]) -> Network:
    """Networks that come from one point and stay near it have a mean that is a model too."""

    def mean(tensors: Sequence[torch.Tensor]) -> torch.Tensor:
        return torch.stack(list(tensors)).float().mean(0).to(tensors[0].dtype)

    def head(task: Task) -> Probe:
        heads = [network.heads[task] for network in networks]
        return Probe(mean([one.weight for one in heads]), mean([one.bias for one in heads]))

    return Network(
        {name: mean([one.adapter[name] for one in networks]) for name in networks[0].adapter},
        {task: head(task) for task in networks[0].heads},
    )


def new_adapter(backbone: Backbone, seed: int) -> Adapter:
    generator = torch.Generator().manual_seed(seed)
    adapter: dict[str, torch.Tensor] = {}
    for layer in range(backbone.spec.layers):
        for kind in LINEARS:
            adapter |= lora_pair(f"{layer}.{kind}", *backbone.shape.of_linear(kind), generator)
    return adapter


def lora_pair(
    name: str, outputs: int, inputs: int, generator: torch.Generator
) -> dict[str, torch.Tensor]:
    uniform = torch.rand(RANK, inputs, generator=generator) * 2 - 1
    return {f"{name}.a": uniform / inputs**0.5, f"{name}.b": torch.zeros(outputs, RANK)}


def new_probe(backbone: Backbone, task: Task) -> Probe:
    shape = len(backbone.spec.pooled_layers), len(task.labels)
    return Probe(torch.zeros(*shape, backbone.shape.width), torch.zeros(shape))


class Trainer:
    """An adapter and its heads as they learn, a batch at a time."""

    def __init__(
        self,
        start: Network,
        examples: Sequence[Example],
        lengths: Sequence[int],
        read: Read,
        schedule: Schedule,
        device: str,
    ) -> None:
        def learnable(tensor: torch.Tensor) -> torch.Tensor:
            return tensor.to(device, torch.float32, copy=True).requires_grad_()

        self._examples, self._read, self._schedule = examples, read, schedule
        self._batches = _batches(lengths, schedule)
        self.done, self.total = 0, len(self._batches)
        self._piece = schedule.batch_size  # As many rows as the GPU has memory for.
        # A checkpoint goes by order, and weights that were read from a file come in any.
        self._adapter = {name: learnable(start.adapter[name]) for name in sorted(start.adapter)}
        self._heads = {
            t: Probe(learnable(h.weight), learnable(h.bias)) for t, h in start.heads.items()
        }
        of_heads = [tensor for head in self._heads.values() for tensor in (head.weight, head.bias)]
        self._tensors = [*self._adapter.values(), *of_heads]
        self._optimiser = torch.optim.AdamW(
            [{"params": list(self._adapter.values())}, {"params": of_heads}],
            weight_decay=0.0 if schedule.plain else 0.01,
            fused=True,
        )
        # Pooled states share a part far larger than their differences, on which a head can
        # collapse. So heads learn on centred states.
        sample = random.Random(schedule.seed).sample(range(len(lengths)), min(len(lengths), 48))
        with torch.no_grad():
            self._centre = read(sorted(sample, key=lengths.__getitem__), self._adapter).mean(0)
            if schedule.plain:
                self._centre.zero_()
            for head in self._heads.values():
                head.bias.copy_(head(self._centre[None])[0])

    def step(self) -> Step:
        batch = self._batches[self.done]
        self.done += 1
        rates = self._schedule.rate, self._schedule.head_rate
        for group, rate in zip(self._optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * _share_of_rate(self.done, self.total)
        while True:
            try:
                pieces = [batch[at : at + self._piece] for at in range(0, len(batch), self._piece)]
                loss = sum(self._learn(piece, len(piece) / len(batch)) for piece in pieces)
                break
            except RuntimeError as error:
                self._piece = fewer_after(error, self._piece)
                self._optimiser.zero_grad()
        torch.nn.utils.clip_grad_norm_(self._tensors, 1.0)
        self._optimiser.step()
        self._optimiser.zero_grad()
        return Step(self.done, self.total, loss)

    def _learn(self, rows: list[int], share: float) -> float:
        """Add the gradients of some of a batch. Returns their part in the last layer's loss."""
        states = self._read(rows, self._adapter) - self._centre
        examples = [self._examples[index] for index in rows]
        losses = share * _losses(states, self._heads, examples, self._schedule.distilled)
        weights = (*self._schedule.early_weights, 1.0)[-len(losses) :]
        (losses[-len(weights) :] @ losses.new_tensor(weights)).backward()
        return losses[-1].item()

    @torch.no_grad()
    def network(self) -> Network:
        """A copy of the weights so far."""
        return Network(
            {name: tensor.to("cpu", copy=True) for name, tensor in self._adapter.items()},
            {
                task: Probe(head.weight.to("cpu", copy=True), head(-self._centre[None])[0].cpu())
                for task, head in self._heads.items()
            },
        )

    def steps(self, checkpoint: Path) -> Iterator[Step]:
        """The steps that remain. They are saved as they go, so a new run continues from here."""
        if checkpoint.exists():
            self._load(checkpoint)
        due = time.monotonic() + _SECONDS_BETWEEN_SAVES
        while self.done < self.total:
            step = self.step()
            if (now := time.monotonic()) > due or self.done == self.total:
                self._save(checkpoint)
                due = now + max(_SECONDS_BETWEEN_SAVES, _WORK_TO_SAVING * (time.monotonic() - now))
            yield step

    def _save(self, path: Path) -> None:
        state = {"tensors": self._tensors, "optimiser": self._optimiser.state_dict()}
        with replacing(path) as partial, partial.open("wb") as file:
            torch.save({"done": self.done, "centre": self._centre, **state}, file)

    def _load(self, path: Path) -> None:
        saved = torch.load(path, map_location=self._centre.device, weights_only=True)
        self.done, self._centre = saved["done"], saved["centre"]
        self._optimiser.load_state_dict(saved["optimiser"])
        for tensor, value in zip(self._tensors, saved["tensors"], strict=True):
            tensor.data.copy_(value)


def finetune(
    backbone: Backbone,
    hardware: Hardware,
    activation_stats: ActivationStats,
    start: Network,
    examples: Sequence[Example],
    schedule: Schedule,
    checkpoints: Path,
    on_step: Callable[[Step], None] = lambda step: None,
) -> Network:
    """Run a schedule through every layer. It saves as it goes, and continues if started again."""
    rows = backbone.first_windows([example.text for example in examples])
    encoder = Encoder(backbone, hardware.for_training(), {}, activation_stats, trainable=True)

    def read(numbers: Sequence[int], adapter: Adapter) -> torch.Tensor:
        return encoder([rows[number] for number in numbers], adapter)

    run = Trainer(start, examples, [len(row) for row in rows], read, schedule, hardware.device)
    for step in run.steps(checkpoints / f"{fingerprint(start.digest(), examples, schedule)}.pt"):
        on_step(step)
    return run.network().halved()


def _losses(
    states: torch.Tensor, heads: Mapping[Task, Probe], batch: Sequence[Example], distilled: float
) -> torch.Tensor:
    """The mean loss at each layer, with every row judged by its own heads."""
    by_task: dict[Task, list[tuple[int, Example]]] = defaultdict(list)
    for row, example in enumerate(batch):
        for asked in (example, *example.also):
            by_task[asked.task].append((row, asked))
    total = states.new_zeros(states.shape[1])
    for task, taught in by_task.items():
        log_probs = heads[task](states[[row for row, _ in taught]]).log_softmax(2)
        target = states.new_tensor([[one.probs] for _, one in taught]).repeat(1, len(total), 1)
        target[:, :-1] += distilled * (log_probs[:, -1:].detach().exp() - target[:, :-1])
        weights = states.new_tensor([one.weight for _, one in taught])
        total = total - weights @ (target * log_probs).sum(2)
    return total / len(batch)


def _batches(lengths: Sequence[int], schedule: Schedule) -> list[list[int]]:
    """Batches of similar lengths, since attention runs once for each length in a batch."""
    shuffler = random.Random(schedule.seed)
    size = schedule.batch_size
    pool_size = size if schedule.plain else size * 16
    batches = []
    for _ in range(schedule.epochs):
        order = shuffler.sample(range(len(lengths)), len(lengths))
        epoch = []
        for at in range(0, len(order), pool_size):
            pool = sorted(order[at : at + pool_size], key=lambda index: lengths[index])
            epoch += [pool[first : first + size] for first in range(0, len(pool), size)]
        batches += shuffler.sample(epoch, len(epoch))
    return batches


def _share_of_rate(number: int, total: int) -> float:
    warm = max(1.0, _WARM_UP * total)
    return min(number / warm, (total + 1 - number) / (total + 1 - warm))


def fingerprint(*inputs: object) -> str:
    """Names a piece of work by its inputs, so that what was kept of it never serves another."""
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]
