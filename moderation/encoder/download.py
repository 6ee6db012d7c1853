"""Fetch the backbone from Hugging Face once. This is the only network use in Tactful."""

import logging
import sys
from collections.abc import Callable
from pathlib import Path

from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
from tqdm import tqdm

from moderation.encoder.spec import BackboneSpec
from moderation.errors import TactfulError

_WEIGHTS = "model.safetensors"
_FILES = ("config.json", "tokenizer.json", _WEIGHTS)


def on_disk(spec: BackboneSpec) -> Path | None:
    if Path(spec.repository).is_absolute():
        return Path(spec.repository)
    found = [
        try_to_load_from_cache(spec.repository, name, revision=spec.revision) for name in _FILES
    ]
    paths = [Path(path) for path in found if isinstance(path, str)]
    return paths[0].parent if len(paths) == len(_FILES) else None


def size_of(spec: BackboneSpec) -> str:
    return f"{spec.download_bytes / 1e9:.1f} GB"


def fetch(spec: BackboneSpec, on_bytes: Callable[[int], None] = lambda done: None) -> Path:
    """The backbone's folder. Asks the network only if a file is missing."""
    if folder := on_disk(spec):
        return folder

    furthest = 0  # The hub can run two bars at once: bytes received, and bytes written.

    class Bar(tqdm):
        def update(self, n: float | None = 1) -> None:
            nonlocal furthest
            super().update(n)
            furthest = max(furthest, int(self.n))
            on_bytes(furthest)

    print(
        f"Downloading {spec.repository} ({size_of(spec)}) from Hugging Face. This happens once.",
        file=sys.stderr,
    )
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # It warns at every retry.
    try:
        for name in _FILES:
            path = hf_hub_download(spec.repository, name, revision=spec.revision, tqdm_class=Bar)
    except Exception as error:  # The hub, its HTTP client and the disk share no narrower type.
        raise TactfulError(
            f"The language model could not be downloaded ({type(error).__name__}). Check that this "
            f"computer can reach {constants.ENDPOINT} and has {size_of(spec)} free in "
            f"{constants.HF_HUB_CACHE}, then try again. Behind a proxy, set HTTPS_PROXY."
        ) from error
    return Path(path).parent
