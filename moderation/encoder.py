"""XLM-R's forward pass, written once for scoring and training.

Rows lie end to end with no padding, and attention runs on each group of equally long rows. No work
is wasted, and no row can see the length of its neighbours.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby

import torch
from torch.nn import functional

from moderation.backbone import LINEARS, Affine, Backbone
from moderation.hardware import Hardware
from moderation.int8 import Int8Linear

# LoRA matrices, named "<layer>.<linear>.a" and ".b", which change a weight by LORA_SCALE * b @ a.
Adapter = Mapping[str, torch.Tensor]
LORA_SCALE = 2.0
# The mean and spread of each linear map's input channels, named "<layer>.<linear>".
Ranges = Mapping[str, torch.Tensor]
Linear = Callable[[torch.Tensor], torch.Tensor]
Rows = Sequence[Sequence[int]]


class Encoder:
    def __init__(
        self,
        backbone: Backbone,
        hardware: Hardware,
        adapter: Adapter,
        ranges: Ranges,
        trainable: bool = False,
        first_layer: int = 0,
    ) -> None:
        """`adapter` is merged into the weights. One that is learning is given at each call."""
        self.backbone, self.hardware, self._first_layer = backbone, hardware, first_layer
        self.linears: dict[str, Linear] = {}
        self._norms = {"embedding": self._on_device(backbone.embedding_norm)}
        for layer in range(first_layer, backbone.spec.layers):
            for norm in ("attended", "output"):
                self._norms[f"{layer}.{norm}"] = self._on_device(
                    backbone.layer_weights(layer, norm)
                )
            for kind in LINEARS:
                name = f"{layer}.{kind}"
                weight, bias = backbone.layer_weights(layer, kind)
                if adapter:
                    a, b = (adapter[f"{name}.{part}"].float() for part in "ab")
                    weight.addmm_(b, a, alpha=LORA_SCALE)
                if hardware.precision == "int8":
                    self.linears[name] = Int8Linear(weight, bias, ranges[name], trainable)
                else:
                    self.linears[name] = _float_linear(weight, bias, hardware)

    def __call__(self, rows: Rows, live: Adapter | None = None) -> torch.Tensor:
        """Mean-pooled states at each tapped layer, as [row, tap, width]. Fastest on sorted rows."""
        return self.resume(self._embed(rows), rows, live)

    def resume(self, x: torch.Tensor, rows: Rows, live: Adapter | None = None) -> torch.Tensor:
        """As a call, from `x`: the states of every token below this encoder's first layer."""
        groups = _groups(rows)
        pooled = [
            torch.cat([group.mean(1) for group in _split(tapped, groups)])
            for tapped in self._taps(x, groups, live)
        ]
        return torch.stack(pooled, 1)

    def unpooled(self, rows: Rows) -> torch.Tensor:
        """The states that a call takes the means of, as [token, tap, width]."""
        return torch.stack(list(self._taps(self._embed(rows), _groups(rows), None)), 1)

    def token_states(self, rows: Rows, layers: int) -> torch.Tensor:
        """Every token's state after some layers, for another encoder to resume from."""
        x = self._embed(rows)
        for layer in range(layers):
            x = self._layer(layer, x, _groups(rows), None)
        return x

    def batches(self, rows: Rows) -> Iterator[tuple[list[int], torch.Tensor]]:
        """Read any number of rows, shortest first. Yields row numbers with their states."""
        for batch in by_length(rows, self.hardware.token_budget):
            with torch.inference_mode():
                states = self([rows[number] for number in batch]).cpu()
            yield batch, states

    def _embed(self, rows: Rows) -> torch.Tensor:
        return self._norm("embedding", self.backbone.embed(rows).to(self.hardware.device))

    def _taps(
        self, x: torch.Tensor, groups: list[tuple[int, int]], live: Adapter | None
    ) -> Iterator[torch.Tensor]:
        for layer in range(self._first_layer, self.backbone.spec.layers):
            x = self._layer(layer, x, groups, live)
            if layer + 1 in self.backbone.spec.taps:
                yield x

    def _layer(
        self, layer: int, x: torch.Tensor, groups: list[tuple[int, int]], live: Adapter | None
    ) -> torch.Tensor:
        attended = self._attend(self._linear(f"{layer}.qkv", x, live), groups)
        x = self._norm(f"{layer}.attended", x + self._linear(f"{layer}.mix", attended, live))
        inner = functional.gelu(self._linear(f"{layer}.up", x, live))
        return self._norm(f"{layer}.output", x + self._linear(f"{layer}.down", inner, live))

    def _attend(self, qkv: torch.Tensor, groups: list[tuple[int, int]]) -> torch.Tensor:
        shape = self.backbone.shape
        outputs = []
        for group in _split(qkv, groups):
            q, k, v = group.unflatten(2, (3, shape.heads, -1)).permute(2, 0, 3, 1, 4)
            output = functional.scaled_dot_product_attention(q, k, v)
            outputs.append(output.transpose(1, 2).reshape(-1, shape.width))
        return torch.cat(outputs)

    def _linear(self, name: str, x: torch.Tensor, live: Adapter | None) -> torch.Tensor:
        y = self.linears[name](x)
        if not live:
            return y
        a, b = (live[f"{name}.{part}"].to(y.dtype) for part in "ab")
        return y.addmm_(LORA_SCALE * (x.to(y.dtype) @ a.T), b.T)

    def _norm(self, name: str, x: torch.Tensor) -> torch.Tensor:
        # The residual stream stays in float32 whatever the precision of the products.
        shape = self.backbone.shape
        return functional.layer_norm(x, (shape.width,), *self._norms[name], eps=shape.epsilon)

    def _on_device(self, affine: Affine) -> Affine:
        return affine[0].to(self.hardware.device), affine[1].to(self.hardware.device)


def _float_linear(weight: torch.Tensor, bias: torch.Tensor, hardware: Hardware) -> Linear:
    weight, bias = (tensor.to(hardware.device, hardware.dtype) for tensor in (weight, bias))
    return lambda x: functional.linear(x.to(weight.dtype), weight, bias)


def _groups(rows: Rows) -> list[tuple[int, int]]:
    """How many rows of what length follow each other."""
    return [(len(list(same)), length) for length, same in groupby(map(len, rows))]


def _split(x: torch.Tensor, groups: list[tuple[int, int]]) -> list[torch.Tensor]:
    parts = x.split([count * length for count, length in groups])
    return [part.unflatten(0, group) for part, group in zip(parts, groups, strict=True)]


def by_length(rows: Rows, token_budget: int) -> Iterator[list[int]]:
    batch: list[int] = []
    tokens = 0
    for number in sorted(range(len(rows)), key=lambda number: len(rows[number])):
        if batch and tokens + len(rows[number]) > token_budget:
            yield batch
            batch, tokens = [], 0
        batch.append(number)
        tokens += len(rows[number])
    if batch:
        yield batch
