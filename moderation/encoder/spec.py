"""Which backbone a model rests on. Cards hold this, so it must not need torch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class BackboneSpec:
    repository: str  # On Hugging Face, or a local folder.
    revision: str
    layers: int
    pooled_layers: tuple[int, ...]  # Counted from 1. Heads read the mean token state of each.
    download_bytes: int = 0
