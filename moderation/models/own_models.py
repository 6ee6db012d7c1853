"""Change a user's own models: add a version, put one into use, roll back.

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


def _write_history(store: ModelStore, language: str, names: list[str]) -> None:
    path = store.history_file(language)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        partial.write_text("".join(f"{name}\n" for name in names), encoding="utf-8")
