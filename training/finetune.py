"""The one fine-tuning loop: a LoRA adapter and heads on the frozen backbone.

Every tapped layer has heads of its own, trained along with the last, so that a row can later be
answered early. A run saves itself as it goes and continues from there if started again.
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
    rows = backbone.openings([example.text for example in examples])
    batches = _batches([len(row) for row in rows], schedule)
    if hardware.precision == "float16":  # Its gradients would underflow without loss scaling.
        hardware = Hardware(hardware.device, "float32")

    def learnable(tensor: torch.Tensor) -> torch.Tensor:
        return tensor.to(hardware.device, torch.float32, copy=True).requires_grad_()

    adapter = {name: learnable(tensor) for name, tensor in start.adapter.items()}
    heads = {name: Head(learnable(h.weight), learnable(h.bias)) for name, h in start.heads.items()}
    head_tensors = [tensor for head in heads.values() for tensor in (head.weight, head.bias)]
    tensors = [*adapter.values(), *head_tensors]
    optimiser = torch.optim.AdamW(
        [{"params": list(adapter.values())}, {"params": head_tensors}], fused=True
    )
    encoder = Encoder(backbone, hardware, adapter, ranges, trainable=True)

    checkpoint = checkpoints / f"{_fingerprint(start, examples, schedule)}.pt"
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=hardware.device, weights_only=True)
        done, centre = saved["done"], saved["centre"]
        optimiser.load_state_dict(saved["optimiser"])
        for tensor, value in zip(tensors, saved["tensors"], strict=True):
            tensor.data.copy_(value)
    else:
        # Pooled states share a part far larger than their differences, on which a head can
        # collapse. So heads learn on centred states.
        sample = random.Random(schedule.seed).sample(rows, min(len(rows), 48))
        with torch.no_grad():
            done, centre = 0, encoder(sorted(sample, key=len)).mean(0)
            for head in heads.values():
                head.bias.copy_(head(centre[None])[0])

    saved_at = time.monotonic()
    for number, batch in enumerate(batches[done:], done + 1):
        share = _share_of_rate(number, len(batches))
        for group, rate in zip(
            optimiser.param_groups, (schedule.rate, schedule.head_rate), strict=True
        ):
            group["lr"] = rate * share
        states = encoder([rows[index] for index in batch]) - centre
        losses = _losses(states, heads, [examples[index] for index in batch])
        (losses[-1] + _EARLY_LOSS_WEIGHT * losses[:-1].sum()).backward()
        torch.nn.utils.clip_grad_norm_(tensors, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        if number == len(batches) or time.monotonic() - saved_at > _SECONDS_BETWEEN_SAVES:
            state = {"tensors": tensors, "optimiser": optimiser.state_dict()}
            with replacing(checkpoint) as partial, partial.open("wb") as file:
                torch.save({"done": number, "centre": centre, **state}, file)
            saved_at = time.monotonic()
        on_step(Step(number, len(batches), losses[-1].item()))

    with torch.no_grad():
        return Network(
            {name: tensor.to("cpu", torch.float16) for name, tensor in adapter.items()},
            {
                name: Head(head.weight.detach().cpu(), head(-centre[None])[0].cpu())
                for name, head in heads.items()
            },
        )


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
