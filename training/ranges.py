"""Measure how large each channel inside the backbone usually is, which 8-bit arithmetic needs."""

from collections.abc import Sequence

import torch

from moderation.backbone import Backbone
from moderation.encoder import Encoder, Linear, Ranges
from moderation.hardware import Hardware


def measure_ranges(backbone: Backbone, texts: Sequence[str]) -> Ranges:
    encoder = Encoder(backbone, Hardware("cpu", "float32"), {}, {})
    ranges = {}

    def observed(name: str, linear: Linear) -> Linear:
        def observe(x: torch.Tensor) -> torch.Tensor:
            ranges[name] = torch.stack([x.mean(0), x.std(0)]).half()
            return linear(x)

        return observe

    for layer in range(backbone.spec.layers):
        linears = encoder.layer(layer).linears
        linears.update({kind: observed(f"{layer}.{kind}", one) for kind, one in linears.items()})
    with torch.no_grad():
        encoder(sorted(backbone.openings(texts), key=len))
    return ranges
