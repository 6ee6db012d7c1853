"""Where models live, and which of them answers for a language."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_data_path
from pydantic import TypeAdapter, ValidationError

import assets
from moderation.cards import FORMAT, GENERAL, ModelCard, Profile
from moderation.errors import TactfulError
from moderation.files import replacing

_CARD_FILE = "card.json"
_CARD = TypeAdapter(ModelCard)
# The first of these with a profile for a language serves it. `english` only starts other models.
_SERVING = ("multilingual", "bn")


def home() -> Path:
    """The folder for a user's own models and work."""
    return Path(os.environ.get("TACTFUL_HOME") or user_data_path("tactful", appauthor=False))


@dataclass(frozen=True)
class Route:
    card: ModelCard
    profile_name: str

    @property
    def profile(self) -> Profile:
        return self.card.profiles[self.profile_name]


class ModelStore:
    def __init__(self, folder: Path | None = None, serving: Sequence[str] = _SERVING) -> None:
        self.folder = folder or Path(os.environ.get("TACTFUL_MODELS") or assets.FOLDER / "models")
        self.cards = {
            path.parent.name: _read_card(path)
            for path in sorted(self.folder.glob(f"*/{_CARD_FILE}"))
        }
        self._routes = {
            language: Route(self.cards[name], language)
            for name in reversed(serving)
            if name in self.cards
            for language in self.cards[name].profiles
        }
        if GENERAL not in self._routes:
            raise TactfulError(
                f"{self.folder} holds no multilingual model. Unset TACTFUL_MODELS, or install "
                "Tactful again."
            )
        self.languages = sorted(self._routes.keys() - {GENERAL})

    def route(self, language: str) -> Route:
        return self._routes.get(language) or self._routes[GENERAL]

    def served_by(self, card: ModelCard) -> list[str]:
        return [language for language in self.languages if self.route(language).card is card]


def write_card(card: ModelCard, folder: Path) -> None:
    with replacing(folder / _CARD_FILE) as partial:
        partial.write_bytes(_CARD.dump_json(card, indent=2) + b"\n")


def _read_card(path: Path) -> ModelCard:
    try:
        card = _CARD.validate_json(path.read_bytes())
    except ValidationError as error:
        raise TactfulError(f"{path} is damaged. Install Tactful again to restore it.") from error
    if card.format > FORMAT:
        raise TactfulError(f"{path} was made by a newer Tactful. Upgrade to use it.")
    return card
