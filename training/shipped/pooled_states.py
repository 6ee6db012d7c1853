"""The pooled states that a finished adapter gives, on which its heads are then calibrated."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from moderation.encoder.forward import Encoder
from moderation.files import replacing
from moderation.progress import Report
from training.corpora.public import Post
from training.corpora.written import Written
from training.fitting.finetune import Example, fingerprint


class PooledStates:
    """Each text is encoded once, and kept in `folder` for a run that is started again."""

    def __init__(self, encoder: Encoder, adapter_name: str, folder: Path, report: Report) -> None:
        self._encoder, self._adapter_name = encoder, adapter_name
        self._folder, self._report = folder, report
        self._known: dict[str, torch.Tensor] = {}

    def __call__(self, posts: Sequence[Post | Written | Example], title: str) -> torch.Tensor:
        """[post, layer, width]"""
        texts = [post.text for post in posts]
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            self._known.update(zip(new, self._encoded(new, title), strict=True))
        return torch.stack([self._known[text] for text in texts])

    def _encoded(self, texts: list[str], title: str) -> torch.Tensor:
        path = self._folder / f"states-{fingerprint(self._adapter_name, texts)}.safetensors"
        if not path.exists():
            states: dict[int, torch.Tensor] = {}
            rows = self._encoder.backbone.first_windows(texts)
            for batch, of_batch in self._encoder.batches(rows):
                states.update(zip(batch, of_batch, strict=True))
                self._report(f"Calibrating on {title}", len(states), len(texts))
            with replacing(path) as partial:
                save_file({"states": torch.stack([states[at] for at in sorted(states)])}, partial)
        return load_file(path)["states"]
