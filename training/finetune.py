"""The one fine-tuning loop: a LoRA adapter and heads on the frozen backbone.

Every tapped layer has heads of its own, trained along with the last, so that a row can later be
answered early.
"""

import hashlib
import random
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch.nn import functional

from moderation.backbone import LINEARS, Backbone
from moderation.encoder import Adapter, Encoder, Ranges
from moderation.files import replacing
from moderation.hardware import Hardware
from moderation.heads import Head

RANK = 16
_EARLY_LOSS_WEIGHT = 0.2
_WARM_UP = 0.1
_SECONDS_BETWEEN_SAVES = 60.0

# The pooled states of some examples, by number, under an adapter.
Read = Callable[[Sequence[int], Adapter], torch.Tensor]


@dataclass(frozen=True)
class Example:
    text: str
    head: str
    label: int


@dataclass(frozen=True)
class Network:
    adapter: Adapter
    heads: Mapping[str, Head]


@dataclass(frozen=True)
class Schedule:
    epochs: int = 1
    rate: float = 3e-4
    head_rate: float = 1e-3
    batch_size: int = 16
    seed: int = 0


@dataclass(frozen=True)
class Step:
    number: int
    total: int
    loss: float


def new_adapter(backbone: Backbone, seed: int) -> Adapter:
    generator = torch.Generator().manual_seed(seed)
    adapter = {}
    for layer in range(backbone.spec.layers):
        for kind in LINEARS:
            outputs, inputs = backbone.shape.of_linear(kind)
            uniform = torch.rand(RANK, inputs, generator=generator) * 2 - 1
            adapter[f"{layer}.{kind}.a"] = uniform / inputs**0.5
            adapter[f"{layer}.{kind}.b"] = torch.zeros(outputs, RANK)
    return adapter


def new_head(backbone: Backbone, classes: int) -> Head:
    taps = len(backbone.spec.taps)
    return Head(torch.zeros(taps, classes, backbone.shape.width), torch.zeros(taps, classes))


class Run:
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
        self._adapter = {name: learnable(tensor) for name, tensor in start.adapter.items()}
        self._heads = {
            n: Head(learnable(h.weight), learnable(h.bias)) for n, h in start.heads.items()
        }
        of_heads = [tensor for head in self._heads.values() for tensor in (head.weight, head.bias)]
        self._tensors = [*self._adapter.values(), *of_heads]
        self._optimiser = torch.optim.AdamW(
            [{"params": list(self._adapter.values())}, {"params": of_heads}], fused=True
        )
        # Pooled states share a part far larger than their differences, on which a head can
        # collapse. So heads learn on centred states.
        sample = random.Random(schedule.seed).sample(range(len(lengths)), min(len(lengths), 48))
        with torch.no_grad():
            self._centre = read(sorted(sample, key=lengths.__getitem__), self._adapter).mean(0)
            for head in self._heads.values():
                head.bias.copy_(head(self._centre[None])[0])

    def step(self) -> Step:
        batch = self._batches[self.done]
        self.done += 1
        rates = self._schedule.rate, self._schedule.head_rate
        for group, rate in zip(self._optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * _share_of_rate(self.done, self.total)
        states = self._read(batch, self._adapter) - self._centre
        losses = _losses(states, self._heads, [self._examples[index] for index in batch])
        (losses[-1] + _EARLY_LOSS_WEIGHT * losses[:-1].sum()).backward()
        torch.nn.utils.clip_grad_norm_(self._tensors, 1.0)
        self._optimiser.step()
        self._optimiser.zero_grad()
        return Step(self.done, self.total, losses[-1].item())

    @torch.no_grad()
    def network(self) -> Network:
        """A copy of the weights so far."""
        return Network(
            {name: tensor.to("cpu", torch.float16) for name, tensor in self._adapter.items()},
            {
                name: Head(head.weight.to("cpu", copy=True), head(-self._centre[None])[0].cpu())
                for name, head in self._heads.items()
            },
        )

    def save(self, path: Path) -> None:
        state = {"tensors": self._tensors, "optimiser": self._optimiser.state_dict()}
        with replacing(path) as partial, partial.open("wb") as file:
            torch.save({"done": self.done, "centre": self._centre, **state}, file)

    def load(self, path: Path) -> None:
        saved = torch.load(path, map_location=self._centre.device, weights_only=True)
        self.done, self._centre = saved["done"], saved["centre"]
        self._optimiser.load_state_dict(saved["optimiser"])
        for tensor, value in zip(self._tensors, saved["tensors"], strict=True):
            tensor.data.copy_(value)


def finetune(
    backbone: Backbone,
    hardware: Hardware,
    ranges: Ranges,
    start: Network,
    examples: Sequence[Example],
    schedule: Schedule,
    checkpoints: Path,
    on_step: Callable[[Step], None] = lambda step: None,
) -> Network:
    """Run a schedule through every layer. It saves as it goes, and continues if started again."""
    rows = backbone.openings([example.text for example in examples])
    encoder = Encoder(backbone, hardware.for_training(), {}, ranges, trainable=True)

    def read(numbers: Sequence[int], adapter: Adapter) -> torch.Tensor:
        return encoder([rows[number] for number in numbers], adapter)

    run = Run(start, examples, [len(row) for row in rows], read, schedule, hardware.device)
    checkpoint = checkpoints / f"{_fingerprint(start, examples, schedule)}.pt"
    if checkpoint.exists():
        run.load(checkpoint)
    saved_at = time.monotonic()
    while run.done < run.total:
        step = run.step()
        if run.done == run.total or time.monotonic() - saved_at > _SECONDS_BETWEEN_SAVES:
            run.save(checkpoint)
            saved_at = time.monotonic()
        on_step(step)
    return run.network()


def _losses(
    states: torch.Tensor, heads: Mapping[str, Head], batch: Sequence[Example]
) -> torch.Tensor:
    """The mean loss at each tap, with every row judged by its own head."""
    total = states.new_zeros(states.shape[1])
    for state, example in zip(states, batch, strict=True):
        logits = heads[example.head](state[None])[0]
        total = total - functional.log_softmax(logits, 1)[:, example.label]
    return total / len(batch)


def _batches(lengths: Sequence[int], schedule: Schedule) -> list[list[int]]:
    """Batches of similar lengths, since attention runs once for each length in a batch."""
    shuffler = random.Random(schedule.seed)
    size, pool_size = schedule.batch_size, schedule.batch_size * 16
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


def _fingerprint(start: Network, examples: Sequence[Example], schedule: Schedule) -> str:
    """Names a run by its inputs, so that a checkpoint never continues a different run."""
    digest = hashlib.sha256(repr((list(start.heads), list(examples), schedule)).encode())
    for name in sorted(start.adapter):
        digest.update(start.adapter[name].numpy().tobytes())
    return digest.hexdigest()[:16]
