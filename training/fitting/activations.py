"""Measure the channels inside the backbone, which 8-bit arithmetic and pruning both need."""

from collections import defaultdict
from collections.abc import Sequence

import torch

from moderation.encoder.backbone import Backbone
from moderation.encoder.forward import ActivationStats, Adapter, Encoder, Linear
from moderation.encoder.hardware import Hardware

_UNITS_A_BLOCK = 16  # Matrix kernels are fastest on whole blocks.


def measure_activations(
    backbone: Backbone, texts: Sequence[str], adapter: Adapter | None = None
) -> ActivationStats:
    encoder = Encoder(backbone, Hardware("cpu", "float32"), adapter or {}, {})
    rows = backbone.first_windows(texts)
    sums: dict[str, list[torch.Tensor]] = defaultdict(list)

    def observed(name: str, linear: Linear) -> Linear:
        def observe(x: torch.Tensor) -> torch.Tensor:
            sums[name].append(torch.stack([x.sum(0), x.square().sum(0)]).double())
            return linear(x)

        return observe

    for layer in range(backbone.spec.layers):
        linears = encoder.layer(layer).linears
        linears.update({kind: observed(f"{layer}.{kind}", one) for kind, one in linears.items()})
    list(encoder.batches(rows))
    activation_stats = {}
    for name, of_pieces in sums.items():
        mean, square = torch.stack(of_pieces).sum(0) / sum(map(len, rows))
        activation_stats[name] = torch.stack([mean, (square - mean**2).clamp_min(0).sqrt()]).half()
    return activation_stats


def pruned(
    backbone: Backbone, adapter: Adapter, activation_stats: ActivationStats, share: float
) -> tuple[Adapter, ActivationStats]:
    """Keep the share of each layer's feed-forward units whose output varies most."""
    adapter, activation_stats = dict(adapter), dict(activation_stats)
    kept = _UNITS_A_BLOCK * round(share * backbone.shape.inner_width / _UNITS_A_BLOCK)
    for layer in range(backbone.spec.layers):
        spread = activation_stats[f"{layer}.down"][1].float()
        effect = spread * backbone.frozen_weights(layer, "down")[0].norm(dim=0)
        units = torch.zeros(len(effect), dtype=torch.bool)
        units[effect.topk(kept).indices] = True
        activation_stats[f"{layer}.units"] = units
        adapter[f"{layer}.up.b"] = adapter[f"{layer}.up.b"][units]
        adapter[f"{layer}.down.a"] = adapter[f"{layer}.down.a"][:, units]
    return adapter, activation_stats
