"""The frozen encoder that every model rests on: its download, its tokeniser and its raw weights."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch
from safetensors import safe_open
from tokenizers import Tokenizer

from moderation.encoder.download import fetch
from moderation.encoder.integrity import check_files
from moderation.encoder.spec import BackboneSpec
from moderation.text.disguises import undisguised

# Models are trained on at most this many tokens, so longer posts are read in windows of this size.
WINDOW = 96
OVERLAP = 24
_MAPPED_TOKENS = 128
_RANKS_TO_ODDS = 12  # A token of rank r is about one in 12 r.

_LINEARS = {
    "qkv": ("attention.self.query", "attention.self.key", "attention.self.value"),
    "mix": ("attention.output.dense",),
    "up": ("intermediate.dense",),
    "down": ("output.dense",),
}
_NORMS = {"attended": ("attention.output.LayerNorm",), "output": ("output.LayerNorm",)}
LINEARS = tuple(_LINEARS)

Affine = tuple[torch.Tensor, torch.Tensor]


@dataclass(frozen=True)
class Window:
    tokens: list[int]
    text: str
    places: list[tuple[int, int]]  # In the whole text, of the tokens between the first and last.


@dataclass(frozen=True)
class Shape:
    width: int
    inner_width: int
    heads: int
    epsilon: float

    def of_linear(self, name: str) -> tuple[int, int]:
        """Outputs and inputs."""
        width, inner = self.width, self.inner_width
        return {
            "qkv": (3 * width, width),
            "mix": (width, width),
            "up": (inner, width),
            "down": (width, inner),
        }[name]


class Backbone:
    def __init__(self, spec: BackboneSpec) -> None:
        self.spec = spec
        self._folder: Path = fetch(spec)
        check_files(spec, self._folder)
        config = json.loads((self._folder / "config.json").read_text(encoding="utf-8"))
        self.shape = Shape(
            config["hidden_size"],
            config["intermediate_size"],
            config["num_attention_heads"],
            config["layer_norm_eps"],
        )
        self._start, self._end = config["bos_token_id"], config["eos_token_id"]
        positions = self._read("embeddings.position_embeddings.weight")
        token_type = self._read("embeddings.token_type_embeddings.weight")[0]
        self._positions = positions[config["pad_token_id"] + 1 :] + token_type
        self.embedding_norm = self._affine("embeddings", ["LayerNorm"])

    @property
    def _tokenizer(self) -> Tokenizer:
        return _tokenizer_in(self._folder)

    def undisguised(self, text: str) -> str:
        return undisguised(text, cache(self._surprise))

    def _surprise(self, word: str) -> float:
        # Tokens are numbered from the commonest down, and frequency falls with rank (Zipf's law).
        tokens = self._tokenizer.encode(word, add_special_tokens=False).ids
        return sum(math.log(_RANKS_TO_ODDS * (token + 1)) for token in tokens)

    def windows(self, texts: Sequence[str]) -> list[list[Window]]:
        """For each normalised text, overlapping windows that cover it to its end."""
        size, texts = WINDOW - 2, [self.undisguised(text) for text in texts]
        encodings = self._tokenizer.encode_batch(texts, add_special_tokens=False)
        result = []
        for text, encoding in zip(texts, encodings, strict=True):
            ids, offsets = encoding.ids, encoding.offsets
            last = max(len(ids) - size, 0)
            result.append(
                [
                    Window(
                        [self._start, *ids[at : at + size], self._end],
                        text[offsets[at][0] : offsets[at + size - 1][1]] if last else text,
                        offsets[at : at + size],
                    )
                    for at in (*range(0, last, size - OVERLAP), last)
                ]
            )
        return result

    def first_windows(self, texts: Sequence[str]) -> list[list[int]]:
        """The tokens of each text's first window, which is all that training reads."""
        return [windows[0].tokens for windows in self.windows(texts)]

    def embed(self, rows: Sequence[Sequence[int]]) -> torch.Tensor:
        """The input vectors of all rows, end to end, without padding."""
        ids = torch.tensor([token for row in rows for token in row])
        places = torch.tensor([place for row in rows for place in range(len(row))])
        # Mapped anew for every few tokens, or much of this 1 GB table would come into memory.
        unique, order = ids.unique(return_inverse=True)
        table = "embeddings.word_embeddings.weight"
        vectors = torch.cat([self._read(table)[some] for some in unique.split(_MAPPED_TOKENS)])
        return vectors[order] + self._positions[places]

    def frozen_weights(self, layer: int, name: str) -> Affine:
        """A fresh float32 copy of one linear map or norm; query, key and value come fused."""
        return self._affine(f"encoder.layer.{layer}", (_LINEARS | _NORMS)[name])

    def _affine(self, prefix: str, parts: Sequence[str]) -> Affine:
        weight, bias = (
            torch.cat([self._read(f"{prefix}.{part}.{kind}") for part in parts])
            for kind in ("weight", "bias")
        )
        return weight, bias

    def _read(self, name: str) -> torch.Tensor:
        # Opened per tensor, so that its pages leave this process's memory with it.
        with safe_open(self._folder / "model.safetensors", "pt") as weights:
            return weights.get_tensor(f"roberta.{name}")


@cache
def _tokenizer_in(folder: Path) -> Tokenizer:
    """One for all models: it takes a second to load, and 250 MB."""
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.encode_special_tokens = True  # A typed "</s>" is text, not a control token.
    return tokenizer
