"""Score posts: normalise each, route it to a model, encode it, and decide."""

import threading
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from typing import get_args

import numpy as np
import torch

from moderation.encoder.backbone import Backbone
from moderation.encoder.forward import Encoder
from moderation.encoder.hardware import best_hardware
from moderation.encoder.spec import BackboneSpec
from moderation.errors import TactfulError
from moderation.models.cards import ModelCard
from moderation.models.model import Model
from moderation.models.store import ModelStore, Route
from moderation.models.tasks import GENERAL
from moderation.models.weights import load_model
from moderation.phrases import listed
from moderation.prediction import KINDS, Categorize, Mode, Prediction
from moderation.progress import Progress, within
from moderation.scoring.categories import categorised, depth_needed
from moderation.scoring.decision import DIGITS, decide, harm_scores
from moderation.scoring.inputs import CHUNK_ROWS, as_posts, chunks
from moderation.scoring.repeats import RecentPredictions
from moderation.scoring.state_cache import StateCache
from moderation.scoring.windows import Depth, WorstWindow, worst_windows
from moderation.text import languages
from moderation.text.normalising import is_ruined, normalise

_WHOLE = Depth()


@dataclass(frozen=True)
class Run:
    """What the chunks of one scoring run share."""

    store: ModelStore  # A snapshot, so the run keeps the models that it started with.
    language: str = languages.AUTO
    categorize: Categorize = "flagged"
    mode: Mode = "default"
    states: StateCache | None = None
    allow: Collection[str] = ()  # Kinds of harm that alone do not flag a post.
    earlier: RecentPredictions = field(default_factory=RecentPredictions)
    normalise: Callable[[str], str] = field(
        default_factory=lambda: lru_cache(CHUNK_ROWS)(normalise)
    )

    def __post_init__(self) -> None:
        if self.categorize not in get_args(Categorize):
            raise TactfulError(
                f"categorize is {self.categorize!r}. Use 'flagged', 'all' or 'none'."
            )
        if self.mode not in get_args(Mode):
            raise TactfulError(f"mode is {self.mode!r}. Use 'default', 'fast' or 'full'.")
        for kind in self.allow:
            if kind not in KINDS:
                raise TactfulError(f"There is no kind of harm {kind!r}. Try {listed(KINDS)}.")

    def language_of(self, text: str) -> str:
        if self.language == languages.AUTO:
            return languages.detect(text, self.store.languages)
        return self.language

    @property
    def general(self) -> Route:
        """Its model also names every post's kinds, type and target."""
        return self.store.route(GENERAL)

    @property
    def category_depth(self) -> int:
        is_needed = self.allow or self.categorize != "none"
        return depth_needed(self.general.card, self.mode) if is_needed else 0

    def ruling(self, plain: Prediction, described: Prediction) -> Prediction:
        """The prediction as it was asked for: unflagged if it has only kinds that are allowed."""
        found = plain if self.categorize == "none" else described
        if described.has_only(self.allow):
            return replace(found, flag=False, label=next(iter(found.probabilities or ())))
        return found


class Moderator:
    """Loads models when it first needs them. One instance can serve several threads."""

    def __init__(self, store: ModelStore | None = None) -> None:
        self.store = store or ModelStore()
        self.hardware = best_hardware()
        self._loading = threading.Lock()
        self._backbone = cache(Backbone)
        self._model = lru_cache(8)(lambda name, version: self._load(name))
        self._encoders: OrderedDict[tuple[str, BackboneSpec], Encoder] = OrderedDict()

    def refresh(self) -> ModelStore:
        """See the models that were trained or rolled back since, by any process."""
        self.store = self.store.again()
        return self.store

    def predict(
        self,
        texts: Iterable[object],
        language: str = languages.AUTO,
        categorize: Categorize = "flagged",
        mode: Mode = "default",
        allow: Iterable[str] = (),
    ) -> list[Prediction]:
        """One prediction for each text, in order. A lone string counts as one text, or one kind."""
        posts = list(as_posts(texts))  # A bad one is refused before any is scored.
        return list(self.stream(posts, language, categorize=categorize, mode=mode, allow=allow))

    def stream(
        self,
        posts: Iterable[object],
        language: str = languages.AUTO,
        on_progress: Progress = lambda done: None,
        states: StateCache | None = None,
        categorize: Categorize = "flagged",
        mode: Mode = "default",
        store: ModelStore | None = None,
        allow: Iterable[str] = (),
    ) -> Iterator[Prediction]:
        """Like `predict`, for more posts than fit in memory. `store` replaces the models in use."""
        store, done = store or self.refresh(), 0
        language = languages.resolve(language, store.languages)
        allowed = (allow,) if isinstance(allow, str) else tuple(allow or ())
        run = Run(store, language, categorize, mode, states, allowed)
        for chunk in chunks(as_posts(posts)):
            found = self.score(chunk, run, within(on_progress, done, len(chunk)))
            done += len(chunk)
            on_progress(done)
            yield from found

    def score(self, posts: Sequence[str], run: Run, on_share: Progress) -> list[Prediction]:
        # Normalise.
        texts = [run.normalise(post) for post in posts]
        distinct = dict.fromkeys(texts)
        found = run.earlier.of(distinct) | {"": Prediction("empty")}
        found |= {text: Prediction("unreadable") for text in distinct if is_ruined(text)}
        # Route.
        language_of = {text: run.language_of(text) for text in distinct if text not in found}
        routes = {text: run.store.route(language) for text, language in language_of.items()}
        # Encode.
        windows = self._encode_by_model(routes, run, on_share)
        # Decide.
        new = {text: _prediction(windows[text], routes[text], language_of[text]) for text in routes}
        described = self._categorise(new, windows, routes, run, within(on_share, 1, 0))
        new |= {text: run.ruling(new[text], one) for text, one in described.items()}
        run.earlier.add(new)
        found |= new
        return [found[text] for text in texts]

    def encode(
        self,
        texts: Sequence[str],
        routes: Sequence[Route],
        on_share: Progress,
        states: StateCache | None = None,
        depth: Depth = _WHOLE,
    ) -> list[WorstWindow]:
        """Normalised texts, each by its own route. The routes must share one encoder."""
        classifiers = [(self.model(route.card), route.classifier_name) for route in routes]
        encoder = self.encoder(routes[0].card)
        return worst_windows(encoder, texts, classifiers, depth, on_share, states)

    def warm_up(self) -> None:
        """Load what most posts need, so that the first real one is answered at once."""
        self.predict(["Hello"], mode="full")

    def model(self, card: ModelCard) -> Model:
        return self._model(card.name, card.heads_sha256)

    def encoder(self, card: ModelCard) -> Encoder:
        key = _encoder_key(card)
        with self._loading:
            if key not in self._encoders:
                if len(self._encoders) == self.hardware.merged_encoders:
                    self._encoders.popitem(last=False)
                model, backbone = self.model(card), self._backbone(card.backbone)
                self._encoders[key] = Encoder(
                    backbone, self.hardware, model.adapter, model.activation_stats
                )
            self._encoders.move_to_end(key)
            return self._encoders[key]

    def _load(self, name: str) -> Model:
        return load_model(self.store.card(name), self.store.folders[name])

    def _encode_by_model(
        self, routes: dict[str, Route], run: Run, on_share: Progress
    ) -> dict[str, WorstWindow]:
        by_encoder, windows = defaultdict(list), dict[str, WorstWindow]()
        for text, route in routes.items():
            by_encoder[_encoder_key(route.card)].append(text)
        for key, texts in by_encoder.items():
            # The same pass goes deep enough to describe a post, if its states can serve for that.
            least = run.category_depth if key == _encoder_key(run.general.card) else 0
            depth = Depth(run.mode, least, least if run.categorize == "all" else 0)
            on_part = within(on_share, len(windows) / len(routes), len(texts) / len(routes))
            found = self.encode(texts, [routes[t] for t in texts], on_part, run.states, depth)
            windows.update(zip(texts, found, strict=True))
        return windows

    def _categorise(
        self,
        found: dict[str, Prediction],
        windows: dict[str, WorstWindow],
        routes: dict[str, Route],
        run: Run,
        on_share: Progress,
    ) -> dict[str, Prediction]:
        """The predictions that get kinds, a type and a target, with those."""
        general, always, least = run.general, run.categorize == "all", run.category_depth
        wanted = {
            text: (windows[text], *windows[text].others)
            for text, one in found.items()
            if least and (always or one.flag)
        }
        # The heads for these fit only their own model's states.
        key = _encoder_key(general.card)
        foreign = {text for text in wanted if _encoder_key(routes[text].card) != key}
        parts = sorted({window.text for text in foreign for window in wanted[text]})
        depth = Depth(run.mode, always=least)
        again = (
            self.encode(parts, [general] * len(parts), on_share, run.states, depth) if parts else []
        )
        states = {part: window.state for part, window in zip(parts, again, strict=True)}

        def read(text: str, one: WorstWindow) -> tuple[float, torch.Tensor]:
            score = harm_scores(one.probs[None]).item()
            return score, states[one.text] if text in foreign else one.state

        return {
            text: categorised(
                found[text], self.model(general.card), [read(text, one) for one in of_text], always
            )
            for text, of_text in wanted.items()
        }


def _encoder_key(card: ModelCard) -> tuple[str, BackboneSpec]:
    return card.adapter_sha256, card.backbone


def _prediction(window: WorstWindow, route: Route, language: str) -> Prediction:
    if not np.isfinite(window.probs).all():
        raise TactfulError("The model's arithmetic overflowed. Set TACTFUL_PRECISION=float32.")
    codes = route.classifier.task.labels
    answer = decide(window.probs[None], route.classifier.threshold)
    return Prediction(
        "ok",
        answer.flags.item(),
        answer.scores.item(),
        codes[answer.classes.item()],
        language,
        route.card.name,
        probabilities=dict(zip(codes, window.probs.round(DIGITS).tolist(), strict=True)),
    )
