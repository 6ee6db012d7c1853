"""A model's weights, their files, and the arithmetic from pooled states to class chances."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load, save

from moderation import ngrams
from moderation.cards import GATE, LIFT, ModelCard
from moderation.encoder import Adapter, Ranges
from moderation.exits import calibrated
from moderation.heads import Head
from moderation.store import ADAPTER_FILE, HEADS_FILE, check_weights


@dataclass(frozen=True)
class Model:
    card: ModelCard
    adapter: Adapter
    ranges: Ranges
    heads: Mapping[str, Head]
    ngrams: Mapping[str, np.ndarray]  # By profile.

    def logits(
        self, profile_name: str, states: torch.Tensor, texts: Sequence[str], lifted: bool = True
    ) -> torch.Tensor:
        """[row, class], from every tap."""
        taps = self.tap_logits(profile_name, states, lifted)
        words, profile = self.word_logits(profile_name, texts), self.card.profiles[profile_name]
        return torch.from_numpy(calibrated(taps, words, profile.calibration))

    def tap_logits(
        self, profile_name: str, states: torch.Tensor, lifted: bool = True
    ) -> np.ndarray:
        # In double precision, where the size of the batch leaves no trace in a score.
        head, states = self.card.profiles[profile_name].head, states.double()
        logits, lift = self.heads[head](states).numpy(), self.heads.get(f"{head}.{LIFT}")
        if lifted and lift and states.shape[1] == len(self.card.backbone.taps):
            logits[:, -1, 1] += self.doubt(states).clip(0, 1) * lift(states[:, -1:]).numpy().ravel()
        return logits

    def doubt(self, states: torch.Tensor) -> np.ndarray:
        if GATE not in self.heads:
            return np.full(len(states), -np.inf)
        return self.heads[GATE](states[:, :1].double()).numpy()[:, 0, 0]

    def word_logits(self, profile_name: str, texts: Sequence[str]) -> np.ndarray:
        if profile_name in self.ngrams:
            return ngrams.logits(self.ngrams[profile_name], texts)
        return np.zeros((len(texts), len(self.card.profiles[profile_name].labels)))


def evidence(
    head: Head, ngram_weights: np.ndarray | None, states: torch.Tensor, texts: Sequence[str]
) -> torch.Tensor:
    """The logits of each tap and then of the n-grams, as [row, source, class]."""
    taps = head(states)
    if ngram_weights is None:
        words = torch.zeros_like(taps[:, 0])
    else:
        words = torch.from_numpy(ngrams.logits(ngram_weights, texts))
    return torch.cat([taps, words[:, None]], 1)


def adapter_bytes(adapter: Adapter, ranges: Ranges) -> bytes:
    return save(_prefixed("lora", adapter) | _prefixed("range", ranges))


def heads_bytes(heads: Mapping[str, Head], ngram_weights: Mapping[str, np.ndarray]) -> bytes:
    return save(
        _prefixed("weight", {name: head.weight for name, head in heads.items()})
        | _prefixed("bias", {name: head.bias for name, head in heads.items()})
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

    biases = under("bias")
    return Model(
        card,
        under("lora"),
        under("range"),
        {name: Head(weight, biases[name]) for name, weight in under("weight").items()},
        {name: weights.numpy() for name, weights in under("ngrams").items()},
    )


def _prefixed(prefix: str, tensors: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    return {f"{prefix}.{name}": tensor.contiguous() for name, tensor in tensors.items()}
