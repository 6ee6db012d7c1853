"""XLM-R's forward pass, written once for scoring and training.

Rows lie end to end with no padding, and attention runs on each group of equally long rows. No work
is wasted, and no row can see the length of its neighbours. Rows sorted by length are fastest.
"""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, compress, groupby, pairwise

import torch
from torch.nn import functional

from moderation.encoder.backbone import LINEARS, Affine, Backbone
from moderation.encoder.hardware import Hardware, fewer_after, return_freed_memory
from moderation.encoder.int8 import Int8Linear

# LoRA matrices, named "<layer>.<linear>.a" and ".b", which change a weight by LORA_SCALE * b @ a.
Adapter = Mapping[str, torch.Tensor]
LORA_SCALE = 2.0
# The mean and spread of each linear map's input channels, named "<layer>.<linear>". In a pruned
# model, "<layer>.units" also marks the feed-forward units that are computed. The others count as
# always having their mean, and the adapter has no place for them.
ActivationStats = Mapping[str, torch.Tensor]
Linear = Callable[[torch.Tensor], torch.Tensor]
Rows = Sequence[Sequence[int]]
# Given row numbers and their states so far, as [row, layer, width]: which need no further layers.
ShouldExit = Callable[[list[int], torch.Tensor], Sequence[bool]]
# A batch starts as several pieces, so that the few rows left in the upper layers still fill one.
_PIECES = 3


@dataclass(frozen=True)
class Layer:
    linears: dict[str, Linear]
    norms: dict[str, Affine]


class Encoder:
    def __init__(
        self,
        backbone: Backbone,
        hardware: Hardware,
        adapter: Adapter,
        activation_stats: ActivationStats,
        trainable: bool = False,
        first_layer: int = 0,
    ) -> None:
        """`adapter` is merged into the weights. One that is learning is given at each call."""
        self.backbone, self.hardware, self._first_layer = backbone, hardware, first_layer
        self._adapter, self._activation_stats, self._trainable = (
            adapter,
            activation_stats,
            trainable,
        )
        self._embedding_norm = self._on_device(backbone.embedding_norm)
        self._layers: dict[int, Layer] = {}
        self._loading, self._token_budget = threading.Lock(), hardware.token_budget

    def layer(self, number: int) -> Layer:
        """Loaded when a row first gets this far, so an early answer waits for few layers."""
        if number not in self._layers:
            with self._loading, torch.inference_mode(False), torch.no_grad():
                if number not in self._layers:
                    weights = self.backbone.frozen_weights
                    self._layers[number] = Layer(
                        {kind: self._merged(number, kind) for kind in LINEARS},
                        {n: self._on_device(weights(number, n)) for n in ("attended", "output")},
                    )
                    if number % 4 == 0:  # Each time would slow the start.
                        return_freed_memory()
        return self._layers[number]

    def __call__(self, rows: Rows, live: Adapter | None = None) -> torch.Tensor:
        """The mean token state of each pooled layer, as [row, layer, width]."""
        return self.resume(self._embed(rows), rows, live)

    def resume(self, x: torch.Tensor, rows: Rows, live: Adapter | None = None) -> torch.Tensor:
        """As a call, from `x`: the states of every token below this encoder's first layer."""
        groups = _groups(rows)
        return torch.stack(
            [_means(states, groups) for states in self._pooled_layer_states(x, groups, live)], 1
        )

    def unpooled(self, rows: Rows) -> torch.Tensor:
        """The states that a call takes the means of, as [token, layer, width]."""
        return torch.stack(
            list(self._pooled_layer_states(self._embed(rows), _groups(rows), None)), 1
        )

    def token_states(self, rows: Rows, layers: int) -> torch.Tensor:
        """Every token's state after some layers, for another encoder to resume from."""
        x = self._embed(rows)
        for layer in range(layers):
            x = self._layer(layer, x, _groups(rows), None)
        return x

    def batches(
        self, rows: Rows, should_exit: ShouldExit = lambda numbers, states: [False] * len(numbers)
    ) -> Iterator[tuple[list[int], list[torch.Tensor]]]:
        """Read any number of rows, shortest first. Yields row numbers with their states."""
        waiting = deque(by_length(rows, _PIECES * self._token_budget))
        while waiting:
            batch = waiting.popleft()
            try:
                with torch.inference_mode():
                    states = self._forward_until_exit(rows, batch, should_exit)
            except RuntimeError as error:
                tokens = fewer_after(error, len(batch)) * len(rows[batch[-1]])
                self._token_budget = max(1, min(tokens // _PIECES, self._token_budget // 2))
                left = chain(batch, *waiting)
                waiting = deque(by_length(rows, _PIECES * self._token_budget, left))
            else:
                yield batch, [states[number] for number in batch]

    def _forward_until_exit(
        self, rows: Rows, batch: list[int], should_exit: ShouldExit
    ) -> dict[int, torch.Tensor]:
        """Rows leave the batch at the first pooled layer where they should exit."""
        tokens = [rows[number] for number in batch]
        x, found = self._embed(tokens), dict[int, torch.Tensor]()
        states = torch.empty(len(batch), 0, self.backbone.shape.width)
        for first, last in pairwise((0, *self.backbone.spec.pooled_layers)):
            x = self._in_pieces(x, tokens, range(first, last))
            states = torch.cat([states, _means(x, _groups(tokens)).cpu()[:, None]], 1)
            found.update(zip(batch, states, strict=True))
            staying = [not done for done in should_exit(batch, states)]
            if not any(staying):
                break
            kept = torch.tensor(staying).repeat_interleave(torch.tensor(list(map(len, tokens))))
            x, states = x[kept.nonzero()[:, 0].to(x.device)], states[staying]
            batch, tokens = list(compress(batch, staying)), list(compress(tokens, staying))
        return found

    def _in_pieces(self, x: torch.Tensor, rows: Rows, layers: range) -> torch.Tensor:
        """Through some layers, in even pieces of about the size that the hardware likes best."""
        even = len(x) // math.ceil(len(x) / self._token_budget) + len(rows[-1])
        pieces = [[rows[number] for number in piece] for piece in by_length(rows, even)]
        outputs = []
        for piece, states in zip(pieces, x.split([sum(map(len, p)) for p in pieces]), strict=True):
            for layer in layers:
                states = self._layer(layer, states, _groups(piece), None)
            outputs.append(states)
        return torch.cat(outputs)

    def _merged(self, layer: int, kind: str) -> Linear:
        name, (weight, bias) = f"{layer}.{kind}", self.backbone.frozen_weights(layer, kind)
        inputs = self._activation_stats.get(name)
        if (units := self._activation_stats.get(f"{layer}.units")) is not None and kind == "up":
            weight, bias = weight[units], bias[units]
        elif units is not None and inputs is not None and kind == "down":
            bias += weight @ (inputs[0].float() * ~units)
            weight, inputs = weight[:, units], inputs[:, units]
        if self._adapter:
            a, b = (self._adapter[f"{name}.{part}"].float() for part in "ab")
            weight.addmm_(b, a, alpha=LORA_SCALE)
        if self.hardware.precision == "int8":
            assert inputs is not None, "int8 needs activation statistics"
            return Int8Linear(weight, bias, inputs, self._trainable)
        return _float_linear(weight, bias, self.hardware)

    def _embed(self, rows: Rows) -> torch.Tensor:
        x = self.backbone.embed(rows).to(self.hardware.device)
        return self._norm(self._embedding_norm, x)

    def _pooled_layer_states(
        self, x: torch.Tensor, groups: list[tuple[int, int]], live: Adapter | None
    ) -> Iterator[torch.Tensor]:
        for layer in range(self._first_layer, self.backbone.spec.layers):
            x = self._layer(layer, x, groups, live)
            if layer + 1 in self.backbone.spec.pooled_layers:
                yield x

    def _layer(
        self, layer: int, x: torch.Tensor, groups: list[tuple[int, int]], live: Adapter | None
    ) -> torch.Tensor:
        weights = self.layer(layer)

        def linear(kind: str, x: torch.Tensor) -> torch.Tensor:
            y = weights.linears[kind](x)
            if not live:
                return y
            return add_lora(y, x, live[f"{layer}.{kind}.a"], live[f"{layer}.{kind}.b"])

        attended = self._attend(linear("qkv", x), groups)
        x = self._norm(weights.norms["attended"], x + linear("mix", attended))
        inner = torch.ops.aten.gelu_(linear("up", x))
        return self._norm(weights.norms["output"], x + linear("down", inner))

    def _attend(self, qkv: torch.Tensor, groups: list[tuple[int, int]]) -> torch.Tensor:
        shape = self.backbone.shape
        outputs = []
        for group in _split(qkv, groups):
            q, k, v = group.unflatten(2, (3, shape.heads, -1)).permute(2, 0, 3, 1, 4)
            output = functional.scaled_dot_product_attention(q, k, v)
            outputs.append(output.transpose(1, 2).reshape(-1, shape.width))
        return torch.cat(outputs)

    def _norm(self, affine: Affine, x: torch.Tensor) -> torch.Tensor:
        # The residual stream stays in float32 whatever the precision of the products.
        shape = self.backbone.shape
        return functional.layer_norm(x, (shape.width,), *affine, eps=shape.epsilon)

    def _on_device(self, affine: Affine) -> Affine:
        return affine[0].to(self.hardware.device), affine[1].to(self.hardware.device)


def add_lora(y: torch.Tensor, x: torch.Tensor, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """Add to `y`, a frozen map's output for `x`, what the LoRA pair changes in it."""
    return y.addmm_(LORA_SCALE * (x.to(y.dtype) @ a.to(y.dtype).T), b.to(y.dtype).T)


def _float_linear(weight: torch.Tensor, bias: torch.Tensor, hardware: Hardware) -> Linear:
    weight, bias = (tensor.to(hardware.device, hardware.dtype) for tensor in (weight, bias))
    return lambda x: functional.linear(x.to(weight.dtype), weight, bias)


def _groups(rows: Rows) -> list[tuple[int, int]]:
    """How many rows of what length follow each other."""
    return [(len(list(same)), length) for length, same in groupby(map(len, rows))]


def _split(x: torch.Tensor, groups: list[tuple[int, int]]) -> list[torch.Tensor]:
    parts = x.split([count * length for count, length in groups])
    return [part.unflatten(0, group) for part, group in zip(parts, groups, strict=True)]


def _means(x: torch.Tensor, groups: list[tuple[int, int]]) -> torch.Tensor:
    return torch.cat([group.mean(1) for group in _split(x, groups)])


def by_length(rows: Rows, token_budget: int, only: Iterable[int] = ()) -> Iterator[list[int]]:
    batch: list[int] = []
    tokens = 0
    for number in sorted(only or range(len(rows)), key=lambda number: len(rows[number])):
        if batch and tokens + len(rows[number]) > token_budget:
            yield batch
            batch, tokens = [], 0
        batch.append(number)
        tokens += len(rows[number])
    if batch:
        yield batch
