"""A model's weights as the bytes of its files. Only there does a head go by a name."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load, save

from moderation.encoder.forward import ActivationStats, Adapter
from moderation.models.cards import ModelCard
from moderation.models.heads import Head, Probe
from moderation.models.model import Model
from moderation.models.store import ADAPTER_FILE, HEADS_FILE, check_weights
from moderation.models.tasks import ANY_THREAT, DESCRIPTIONS, Task


def adapter_bytes(adapter: Adapter, activation_stats: ActivationStats) -> bytes:
    return save(_prefixed("lora", adapter) | _prefixed("range", activation_stats))


def heads_bytes(
    card: ModelCard, heads: Sequence[Head], ngram_weights: Mapping[str, np.ndarray]
) -> bytes:
    given = {(head.task, head.layers): head.probe for head in heads}
    probes = {
        name: given[task, layers] for name, task, layers in _places(card) if (task, layers) in given
    }
    return save(
        _prefixed("weight", {name: probe.weight for name, probe in probes.items()})
        | _prefixed("bias", {name: probe.bias for name, probe in probes.items()})
        | _prefixed("ngrams", {name: torch.from_numpy(w) for name, w in ngram_weights.items()})
    )


def load_model(card: ModelCard, folder: Path) -> Model:
    check_weights(card, folder)
    return parse_model(
        card, (folder / ADAPTER_FILE).read_bytes(), (folder / HEADS_FILE).read_bytes()
    )


def parse_model(card: ModelCard, adapter: bytes, heads: bytes) -> Model:
    tensors = load(adapter) | load(heads)

    def under(prefix: str) -> dict[str, torch.Tensor]:
        names = [name for name in tensors if name.startswith(f"{prefix}.")]
        return {name.removeprefix(f"{prefix}."): tensors[name] for name in names}

    weights, biases = under("weight"), under("bias")
    return Model(
        card,
        under("lora"),
        under("range"),
        [
            Head(task, layers, Probe(weights[name], biases[name]))
            for name, task, layers in _places(card)
            if name in weights
        ],
        {name: of_ngrams.numpy() for name, of_ngrams in under("ngrams").items()},
    )


def _places(card: ModelCard) -> Iterator[tuple[str, Task, tuple[int, ...]]]:
    """The stored name, the task and the layers of each head that a model may have."""
    every = card.backbone.pooled_layers
    yield ANY_THREAT.name, ANY_THREAT, every
    for task in dict.fromkeys(classifier.task for classifier in card.classifiers.values()):
        yield task.name, task, every
    for task in DESCRIPTIONS:
        if task.name in card.categories:
            yield task.name, task, every
            for mode, depth in card.categories[task.name].depths.items():
                yield f"{task.name}.{mode}", task, every[:depth]


def _prefixed(prefix: str, tensors: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    # Copies, since safetensors refuses one tensor under two names.
    return {f"{prefix}.{name}": tensor.contiguous().clone() for name, tensor in tensors.items()}
