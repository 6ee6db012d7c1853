"""Where models live, and which of them answers for a language.

A ModelStore is a snapshot, so a run keeps the versions that it started with. `own_models` makes the
changes, and `again` sees them.
"""

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path

from platformdirs import user_data_path
from pydantic import TypeAdapter, ValidationError

import assets
from moderation.errors import TactfulError
from moderation.files import replacing
from moderation.models.cards import FORMAT, Classifier, Measurement, ModelCard
from moderation.models.ngrams import NGRAM_VERSION
from moderation.models.tasks import GENERAL
from moderation.phrases import listed
from moderation.prediction import Prediction
from moderation.text.languages import SAMPLED_POSTS, UNDETECTED, main_language, name_of
from moderation.text.normalising import NORMALISER_VERSION, normalise

CARD_FILE = "card.json"
ADAPTER_FILE = "adapter.safetensors"
HEADS_FILE = "heads.safetensors"
ROWS_FILE = "rows.bin"  # Hashes of the posts a model has learned from. Never exported.

_CARD = TypeAdapter(ModelCard)
# The first of these that knows a language serves it. `english` only starts other models.
_SERVING = ("multilingual", "bn")


def home() -> Path:
    """The folder for a user's own models and work."""
    return Path(os.environ.get("TACTFUL_HOME") or user_data_path("tactful", appauthor=False))


@dataclass(frozen=True)
class Route:
    """The model, and the one of its classifiers, that answers for a post."""

    card: ModelCard
    classifier_name: str

    @property
    def classifier(self) -> Classifier:
        return self.card.classifiers[self.classifier_name]


class ModelStore:
    def __init__(
        self,
        shipped: Path | None = None,
        own: Path | None = None,
        serving: Sequence[str] = _SERVING,
    ) -> None:
        self._shipped = shipped or Path(
            os.environ.get("TACTFUL_MODELS") or assets.FOLDER / "models"
        )
        self.own_folder, self._serving = own or home(), serving
        self.folders = {
            p.parent.name: p.parent for p in sorted(self._shipped.glob(f"*/{CARD_FILE}"))
        }
        self.cards = {name: read_card(folder) for name, folder in self.folders.items()}
        self._routes = {
            language: Route(self.cards[name], language)
            for name in reversed(serving)
            if name in self.cards
            for language in self.cards[name].classifiers
        }
        if GENERAL not in self._routes:
            raise TactfulError(
                f"{self._shipped} holds no multilingual model. Unset TACTFUL_MODELS, or install "
                "Tactful again."
            )
        self.own: list[str] = []
        self.problems: list[str] = []  # Own models that cannot be used, and why.
        self._add_own()
        self.languages = sorted(self._routes.keys() - {GENERAL}, key=name_of)

    def again(self) -> ModelStore:
        return ModelStore(self._shipped, self.own_folder, self._serving)

    def serving(self) -> dict[str, str]:
        """The name of each language's model."""
        return {language: route.card.name for language, route in self._routes.items()}

    def pinned(self, serving: Mapping[str, str]) -> ModelStore:
        """As this store, with the routes of an earlier `serving` whose models still exist."""
        store = copy(self)
        store._routes = {
            language: self.route_in(name, language) if name in self.cards else self.route(language)
            for language, name in serving.items()
        }
        store.languages = sorted(serving.keys() - {GENERAL, UNDETECTED}, key=name_of)
        return store

    def for_file(self, posts: Iterable[str], count: int) -> ModelStore:
        """As this store, for a file of `count` posts under Auto.

        If the user has a model for its main language, that also gets the posts too short to detect.
        """
        if not any(map(self.in_use, self.own)):
            return self
        sample = islice(posts, 0, None, 1 + count // SAMPLED_POSTS)
        language = main_language([normalise(post) for post in sample], self.languages)
        if not language or (name := self.route(language).card.name) not in self.own:
            return self
        return self.pinned(self.serving() | {UNDETECTED: name})

    def route(self, language: str) -> Route:
        return self._routes.get(language) or self._routes[GENERAL]

    def measurements(self, language: str) -> list[Measurement]:
        """Of the classifier that answers for a language, in that language. The main one is last."""
        route = self.route(language)
        is_own = route.classifier_name != GENERAL
        return [one for one in route.classifier.measurements if is_own or one.language == language]

    def measured_languages(self) -> list[str]:
        general = {one.language for one in self.route(GENERAL).classifier.measurements}
        return sorted({*self.languages, *general}, key=name_of)

    def route_in(self, name: str, language: str) -> Route:
        """The classifier of one model that suits a language best."""
        card = self.card(name)
        return Route(
            card, next(p for p in (language, GENERAL, *card.classifiers) if p in card.classifiers)
        )

    def route_of(self, prediction: Prediction) -> Route:
        return self.route_in(prediction.model or "", prediction.language or "")

    def card(self, name: str) -> ModelCard:
        if name not in self.cards:
            raise TactfulError(f"There is no model '{name}'. Try {listed(list(self.cards))}.")
        return self.cards[name]

    def has_own_kinds(self, route: Route) -> bool:
        """Whether a user's labels say what kind of harm a post is, which ours could contradict."""
        return route.card.name in self.own and len(route.classifier.labels) > 2

    def in_use(self, name: str) -> bool:
        return any(route.card.name == name for route in self._routes.values())

    def history_file(self, language: str) -> Path:
        return self.own_folder / "in-use" / f"{language}.txt"

    def history(self, language: str) -> list[str]:
        """The own models that have been put into use for a language. The last one serves it."""
        path = self.history_file(language)
        names = path.read_text(encoding="utf-8", errors="replace").split() if path.exists() else []
        return [
            name for name in names if name in self.own and language in self.cards[name].classifiers
        ]

    def _add_own(self) -> None:
        folders = [path for path in self.own_folder.glob("models/[!.]*") if path.is_dir()]
        for folder in sorted(folders, key=lambda path: (len(path.name), path.name)):
            if folder.name in self.cards:
                continue
            try:
                card = read_card(folder)
                check_weights(card, folder)
            except TactfulError as error:
                self.problems.append(f"The model {folder.name} is left out. {error}")
                continue
            self.folders[folder.name] = folder
            self.cards[folder.name] = replace(card, name=folder.name)
            self.own.append(folder.name)
        for language in {
            language for name in self.own for language in self.cards[name].classifiers
        }:
            if history := self.history(language):
                self._routes[language] = Route(self.cards[history[-1]], language)


def with_hashes(card: ModelCard, files: Mapping[str, bytes]) -> ModelCard:
    """The card, as it describes these weight files."""
    adapter, heads = (hashlib.sha256(files[one]).hexdigest() for one in (ADAPTER_FILE, HEADS_FILE))
    return replace(card, adapter_sha256=adapter, heads_sha256=heads)


def write_model(card: ModelCard, files: Mapping[str, bytes], folder: Path) -> None:
    """The card comes last, since it is what makes a folder a model."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        with replacing(folder / name) as partial:
            partial.write_bytes(data)
    write_card(card, folder)


def write_card(card: ModelCard, folder: Path) -> None:
    with replacing(folder / CARD_FILE) as partial:
        partial.write_bytes(_CARD.dump_json(card, indent=2) + b"\n")


def parse_card(data: bytes, source: object) -> ModelCard:
    try:
        card = _CARD.validate_json(data)
    except ValidationError as error:
        raise TactfulError(f"{source} is missing or damaged.") from error
    if card.format > FORMAT:
        raise TactfulError(f"{source} was made by a newer Tactful. Upgrade to use it.")
    # Its weights would be read against other text or other buckets, and give wrong scores.
    if (card.normaliser_version, card.ngram_version) != (NORMALISER_VERSION, NGRAM_VERSION):
        raise TactfulError(
            f"{source} was made by a Tactful that prepares text in another way. Upgrade, or train "
            "the model again."
        )
    return card


def check_weights(card: ModelCard, folder: Path) -> None:
    for name, expected in ((ADAPTER_FILE, card.adapter_sha256), (HEADS_FILE, card.heads_sha256)):
        path = folder / name
        if (
            not path.is_file()
            or _sha256(path, path.stat().st_mtime_ns, path.stat().st_size) != expected
        ):
            raise TactfulError(f"{path} is missing or damaged. Install or import the model again.")


@lru_cache(1_024)
def _sha256(path: Path, *version: int) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def read_card(folder: Path) -> ModelCard:
    path = folder / CARD_FILE
    return parse_card(path.read_bytes() if path.is_file() else b"", path)
