"""Change a user's own models: add a version, put one into use, roll back, describe, delete.

Each change is one rename, so a process killed at any point leaves a store that works.
"""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from moderation.errors import TactfulError
from moderation.files import replacing
from moderation.models.cards import ModelCard
from moderation.models.store import ModelStore, write_card, write_model
from moderation.text.languages import name_of

_LONGEST_TITLE = 200


def add(store: ModelStore, card: ModelCard, files: Mapping[str, bytes]) -> str:
    """Keep a new version, and return its name: its language's code and the next number."""
    [language] = card.classifiers
    models = store.own_folder / "models"
    models.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=models) as scratch:
        draft = Path(scratch, "model")
        write_model(card, files, draft)
        version = 1
        while True:
            name = f"{language}-{version}"
            if _tombstone(store, name).exists():
                version += 1
                continue
            write_card(replace(card, name=name), draft)
            try:
                draft.rename(models / name)
                return name
            except OSError:
                if not (models / name).exists():
                    raise
                version += 1


def use(store: ModelStore, name: str) -> None:
    store = store.again()
    card = store.card(name)
    if name not in store.own:
        raise TactfulError(f"{name} is a shipped model. To return to it, roll a language back.")
    [language] = card.classifiers
    if not store.in_use(name):
        _write_history(store, language, [*store.history(language), name])


def roll_back(store: ModelStore, language: str) -> str:
    """Return the language to the model that served it before, and return that model's name."""
    store = store.again()
    if not (history := store.history(language)):
        raise TactfulError(f"{name_of(language)} already uses its shipped model.")
    _write_history(store, language, history[:-1])
    return store.again().route(language).card.name


def take_out_of_use(store: ModelStore, name: str) -> None:
    """Roll back from this version. If it is not in use, as on a second click, nothing changes."""
    store = store.again()
    if name in store.own and store.in_use(name):
        roll_back(store, *store.card(name).classifiers)


def describe(store: ModelStore, name: str, title: str) -> None:
    """The name stays, since batches and exports refer to it."""
    card, title = _own_card(store, name), " ".join(title.encode(errors="replace").decode().split())
    if not 0 < len(title) <= _LONGEST_TITLE:
        raise TactfulError(f"Give the model a title of up to {_LONGEST_TITLE} characters.")
    write_card(replace(card, summary=title), store.folders[name])


def delete(store: ModelStore, name: str) -> None:
    _own_card(store := store.again(), name)
    if store.in_use(name):
        raise TactfulError(f"{name} is in use. Roll its language back first.")
    grave = store.folders[name].rename(_tombstone(store, name))
    for path in grave.iterdir():
        path.unlink()


def _tombstone(store: ModelStore, name: str) -> Path:
    """An empty folder that keeps the name from going to another model, which a batch would take."""
    return store.own_folder / "models" / f".deleted-{name}"


def _own_card(store: ModelStore, name: str) -> ModelCard:
    card = store.card(name)
    if name not in store.own:
        raise TactfulError(f"{name} is a shipped model. Choose one of your own.")
    return card


def _write_history(store: ModelStore, language: str, names: list[str]) -> None:
    path = store.history_file(language)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        partial.write_text("".join(f"{name}\n" for name in names), encoding="utf-8")
