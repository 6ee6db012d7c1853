"""Export a model as one file, and import one. The file is a zip of a card and its weights."""

import hashlib
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import torch
from safetensors import SafetensorError

from moderation import languages, own_models
from moderation.cards import GENERAL, ModelCard
from moderation.errors import TactfulError
from moderation.files import replacing
from moderation.model import Model, load_model, parse_model
from moderation.ngrams import BUCKETS, NGRAM_VERSION
from moderation.store import ADAPTER_FILE, CARD_FILE, HEADS_FILE, ModelStore, parse_card
from moderation.text import NORMALISER_VERSION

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
    hashes = [hashlib.sha256(files[name]).hexdigest() for name in (ADAPTER_FILE, HEADS_FILE)]
    if hashes != [card.adapter_sha256, card.heads_sha256]:
        raise TactfulError(f"{path.name} is damaged: its weights do not match its card.")
    ours = store.route(GENERAL).card
    # Checked before anything loads: a card could otherwise name any repository or folder.
    backbone = replace(card.backbone, taps=ours.backbone.taps)  # Each model has taps of its own.
    made_for = backbone, card.normaliser_version, card.ngram_version
    if made_for != (ours.backbone, NORMALISER_VERSION, NGRAM_VERSION):
        raise TactfulError(f"{path.name} was made for another backbone or version of Tactful.")
    if not _works(card, files, load_model(ours, store.folders[ours.name])):
        raise TactfulError(f"{path.name} is damaged: its parts do not fit together.")
    name = own_models.add(store, card, files)
    own_models.use(store, name)
    return name


def _unpack(path: Path) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(path) as archive:
            if any(archive.getinfo(name).file_size > _MOST_MEMBER_BYTES for name in _MEMBERS):
                raise TactfulError(f"{path.name} is far larger than any Tactful model.")
            return {name: archive.read(name) for name in _MEMBERS}
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError) as error:
        raise TactfulError(f"{path.name} is not a whole model file exported by Tactful.") from error


def _works(card: ModelCard, files: dict[str, bytes], ours: Model) -> bool:
    """Whether the model has one language and our shapes, and gives a chance for each label."""
    try:
        model = parse_model(card, files[ADAPTER_FILE], files[HEADS_FILE])
        [(language, profile)] = card.profiles.items()
        states = torch.ones(1, len(card.backbone.taps), ours.heads[GENERAL].weight.shape[2])
        chances = model.logits(language, states, ["text"]).softmax(1)
    except SafetensorError, KeyError, ValueError, RuntimeError, IndexError:
        return False
    theirs = {**model.adapter, **model.ranges}
    taps, layers = card.backbone.taps, card.backbone.layers
    return (
        languages.is_code(language)
        and not (card.categories or profile.exits)
        and len(taps) == len(profile.calibration.tap_weights) == len(model.heads[profile.head].bias)
        and len(taps) > 1
        and list(taps) == sorted({*taps, layers} & {*range(1, layers + 1)})
        and {k: v.shape for k, v in theirs.items()}
        == {k: v.shape for k, v in {**ours.adapter, **ours.ranges}.items()}
        and all(tensor.isfinite().all() for tensor in (*theirs.values(), chances))
        and all(len(weights) == BUCKETS for weights in model.ngrams.values())
        and chances.shape[1] == len(profile.labels) > 1
        and 0 < profile.calibration.threshold < 1
    )
