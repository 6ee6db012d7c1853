"""Measure how large each channel inside the backbone usually is, which 8-bit arithmetic needs."""

from collections.abc import Sequence

import torch

from moderation.encoder.backbone import Backbone
from moderation.encoder.forward import ActivationStats, Encoder, Linear
from moderation.encoder.hardware import Hardware


def measure_activations(backbone: Backbone, texts: Sequence[str]) -> ActivationStats:
    encoder = Encoder(backbone, Hardware("cpu", "float32"), {}, {})
    activation_stats = {}

    def observed(name: str, linear: Linear) -> Linear:
        def observe(x: torch.Tensor) -> torch.Tensor:
            activation_stats[name] = torch.stack([x.mean(0), x.std(0)]).half()
            return linear(x)

        return observe

    for layer in range(backbone.spec.layers):
        linears = encoder.layer(layer).linears
        linears.update({kind: observed(f"{layer}.{kind}", one) for kind, one in linears.items()})
    with torch.no_grad():
        encoder(sorted(backbone.first_windows(texts), key=len))
    return activation_stats
