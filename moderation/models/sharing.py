"""Export a model as one file, and import one. The file is a zip of a card and its weights."""

import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError

from moderation.errors import TactfulError
from moderation.files import replacing
from moderation.models import own_models
from moderation.models.cards import ModelCard
from moderation.models.model import Model
from moderation.models.ngrams import BUCKETS
from moderation.models.store import (
    ADAPTER_FILE,
    CARD_FILE,
    HEADS_FILE,
    ModelStore,
    parse_card,
    with_hashes,
)
from moderation.models.tasks import GENERAL
from moderation.models.weights import load_model, parse_model
from moderation.text import languages

ENDING = ".tactful"
_MEMBERS = (CARD_FILE, ADAPTER_FILE, HEADS_FILE)
_MOST_MEMBER_BYTES = 100_000_000


def export_model(store: ModelStore, name: str, path: Path) -> None:
    store.card(name)
    if name not in store.own:
        raise TactfulError(f"{name} comes with every Tactful. Only your own models are exported.")
    if path.suffix.lower() != ENDING or not path.parent.is_dir():
        raise TactfulError(f"Give a file name that ends in {ENDING}, in a folder that exists.")
    with replacing(path) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
        for member in _MEMBERS:
            archive.write(store.folders[name] / member, member)


def import_model(store: ModelStore, path: Path) -> str:
    """Add the file's model under a name of ours, and put it into use."""
    files = _unpack(path)
    card = parse_card(files.pop(CARD_FILE), f"The card in {path.name}")
    if with_hashes(card, files) != card:
        raise TactfulError(f"{path.name} is damaged: its weights do not match its card.")
    ours = store.route(GENERAL).card
    # Checked before anything loads: a card could otherwise name any repository or folder.
    if replace(card.backbone, pooled_layers=ours.backbone.pooled_layers) != ours.backbone:
        raise TactfulError(f"{path.name} was made for another backbone.")
    if not _works(card, files, load_model(ours, store.folders[ours.name])):
        raise TactfulError(f"{path.name} is damaged: its parts do not fit together.")
    name = own_models.add(store, card, files)
    own_models.use(store, name)
    return name


def _unpack(path: Path) -> dict[str, bytes]:
    if not path.is_file():
        raise TactfulError(f"There is no file {path}.")
    try:
        with zipfile.ZipFile(path) as archive:
            if any(archive.getinfo(name).file_size > _MOST_MEMBER_BYTES for name in _MEMBERS):
                raise TactfulError(f"{path.name} is far larger than any Tactful model.")
            return {name: archive.read(name) for name in _MEMBERS}
    # Bytes that are missing from the start or the middle make it seek to places that are not there.
    except (
        zipfile.BadZipFile,
        zlib.error,
        LookupError,
        EOFError,
        RuntimeError,
        OSError,
        ValueError,
    ) as error:
        raise TactfulError(
            f"{path.name} is not a whole model file exported by Tactful. Copy or export it again."
        ) from error


def _works(card: ModelCard, files: dict[str, bytes], ours: Model) -> bool:
    """Whether the model has one language and our shapes, and gives a probability for each label."""
    try:
        model = parse_model(card, files[ADAPTER_FILE], files[HEADS_FILE])
        [(language, classifier)] = card.classifiers.items()
        width = ours.heads[0].probe.weight.shape[2]
        states = torch.ones(1, len(card.backbone.pooled_layers), width)
        probs = model.logits(language, states, ["text"]).probs(classifier.calibration)
        theirs, expected = _shapes(model), _shapes(ours)
    except SafetensorError, KeyError, ValueError, RuntimeError, IndexError:
        return False
    tensors = *model.adapter.values(), *model.activation_stats.values()
    pooled, layers = card.backbone.pooled_layers, card.backbone.layers
    return (
        languages.is_code(language)
        and not (card.categories or classifier.exits)
        and len(pooled) == len(classifier.calibration.layer_weights) > 1
        and list(pooled) == sorted({*pooled, layers} & {*range(1, layers + 1)})
        and theirs == expected
        and all(tensor.isfinite().all() for tensor in tensors)
        and bool(np.isfinite(probs).all())
        and all(len(weights) == BUCKETS for weights in model.ngrams.values())
        and probs.shape[1] == len(classifier.labels) > 1
        and 0 < classifier.threshold < 1
    )


def _shapes(model: Model) -> dict[str, tuple[int, ...]]:
    """Of the adapter and the statistics, as they would be with no unit pruned."""
    shapes = {k: tuple(v.shape) for k, v in {**model.adapter, **model.activation_stats}.items()}
    for layer in range(model.card.backbone.layers):
        if (units := model.activation_stats.get(f"{layer}.units")) is not None:
            if units.dtype != torch.bool or not units.any():
                raise ValueError("Its units are not marked.")
            up, down, (width,) = f"{layer}.up.b", f"{layer}.down.a", shapes.pop(f"{layer}.units")
            dropped = width - int(units.sum())
            shapes[up] = shapes[up][0] + dropped, *shapes[up][1:]
            shapes[down] = shapes[down][0], shapes[down][1] + dropped, *shapes[down][2:]
            if width != shapes[up][0]:
                raise ValueError("Its units do not fit its adapter.")
    return shapes
