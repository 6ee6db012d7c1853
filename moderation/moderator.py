"""Score posts: normalise, choose each one's model, read it in windows, and decide."""

import hashlib
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import get_args

import numpy as np
import pandas as pd

from moderation import languages, limits, reading
from moderation.backbone import Backbone
from moderation.cards import GENERAL, BackboneSpec, ModelCard
from moderation.categories import categorised, taps_needed
from moderation.encoder import Encoder
from moderation.errors import TactfulError
from moderation.hardware import best_hardware
from moderation.model import Model, load_model
from moderation.prediction import Categorize, Mode, Prediction
from moderation.reading import Depth, Reading
from moderation.state_cache import StateCache
from moderation.store import ModelStore, Route
from moderation.text import is_ruined, normalise

# These bound the memory of a run, however long it is.
_CHUNK_ROWS = 1_024
_CHUNK_CHARACTERS = 400_000
_REMEMBERED_POSTS = 200_000
_WHOLE = Depth()

# Told how many posts are done so far, in fractions too. It may raise to stop the run.
Progress = Callable[[float], None]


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
    ) -> list[Prediction]:
        """One prediction for each text, in order. A lone string counts as one text."""
        if isinstance(texts, pd.DataFrame | bytes | dict) or not isinstance(texts, Iterable):
            raise TactfulError(
                f"Expected a list or a column of texts, and got a {type(texts).__name__}."
            )
        posts = [_as_text(text) for text in ([texts] if isinstance(texts, str) else texts)]
        limits.check_posts(posts)
        return list(self.stream(posts, language, categorize=categorize, mode=mode))

    def stream(
        self,
        posts: Iterable[str],
        language: str = languages.AUTO,
        on_progress: Progress = lambda done: None,
        states: StateCache | None = None,
        categorize: Categorize = "flagged",
        mode: Mode = "default",
    ) -> Iterator[Prediction]:
        """Like `predict`, for more posts than fit in memory."""
        if categorize not in get_args(Categorize):
            raise TactfulError(f"categorize is {categorize!r}. Use 'flagged', 'all' or 'none'.")
        if mode not in get_args(Mode):
            raise TactfulError(f"mode is {mode!r}. Use 'default', 'fast' or 'full'.")
        store = self.refresh()
        language = languages.resolve(language, store.languages)
        seen: OrderedDict[bytes, Prediction] = OrderedDict()
        done, normalised = 0, lru_cache(_CHUNK_ROWS)(normalise)
        for chunk in _chunks(posts):
            texts = [normalised(post) for post in chunk]
            keys = [hashlib.blake2b(text.encode(), digest_size=16).digest() for text in texts]
            new = {key: text for key, text in zip(keys, texts, strict=True) if key not in seen}
            on_share = within(on_progress, done, len(chunk))
            scored = self.score(
                list(new.values()), language, store, on_share, states, categorize, mode
            )
            seen.update(zip(new, scored, strict=True))
            done += len(chunk)
            on_progress(done)
            for key in keys:
                seen.move_to_end(key)
                yield seen[key]
            while len(seen) > _REMEMBERED_POSTS:
                seen.popitem(last=False)

    def warm_up(self) -> None:
        """Load what most posts need, so that the first real one is answered at once."""
        self.predict(["Hello"], mode="full")

    def model(self, card: ModelCard) -> Model:
        return self._model(card.name, card.heads_sha256)

    def read(
        self,
        texts: Sequence[str],
        routes: Sequence[Route],
        on_share: Callable[[float], None],
        states: StateCache | None = None,
        depth: Depth = _WHOLE,
    ) -> list[Reading]:
        """Read normalised texts, each by its own route. The routes must share one encoder."""
        judges = [(self.model(route.card), route.profile_name) for route in routes]
        return reading.read(self.encoder(routes[0].card), texts, judges, depth, on_share, states)

    def score(
        self,
        texts: Sequence[str],
        language: str,
        store: ModelStore,
        on_share: Callable[[float], None],
        states: StateCache | None,
        categorize: Categorize = "flagged",
        mode: Mode = "default",
    ) -> list[Prediction]:
        """Score normalised texts with the models of one snapshot of the store."""
        results = [Prediction("unreadable" if text else "empty") for text in texts]
        language_of = {
            row: languages.detect(text, store.languages) if language == languages.AUTO else language
            for row, text in enumerate(texts)
            if text and not is_ruined(text)
        }
        rows_by_encoder = defaultdict(list)
        for row, code in language_of.items():
            rows_by_encoder[_encoder_key(store.route(code).card)].append(row)

        done, general = 0.0, store.route(GENERAL)
        namer = self.model(general.card)
        taps, always = taps_needed(namer, mode) * (categorize != "none"), categorize == "all"
        for key, rows in rows_by_encoder.items():
            routes = [store.route(language_of[row]) for row in rows]
            # The heads for type and target fit only their own model's states.
            shared, part = key == _encoder_key(general.card), len(rows) / len(language_of)
            depth = Depth(mode, taps, taps * always) if shared else Depth(mode)
            on_part = within(on_share, done, part)
            readings = self.read([texts[row] for row in rows], routes, on_part, states, depth)
            done += part
            wanted = {}
            for row, route, one in zip(rows, routes, readings, strict=True):
                results[row] = _decide(one.chances, route, language_of[row])
                if taps and (always or results[row].flag):
                    wanted[row] = one
            if wanted and not shared:
                worst, alive = [one.text for one in wanted.values()], within(on_share, done, 0)
                again = self.read(
                    worst, [general] * len(worst), alive, states, Depth("fast", 0, taps)
                )
                wanted = dict(zip(wanted, again, strict=True))
            for row, one in wanted.items():
                results[row] = categorised(results[row], namer, one.state, mode, always)
        return results

    def _load(self, name: str) -> Model:
        return load_model(self.store.card(name), self.store.folders[name])

    def encoder(self, card: ModelCard) -> Encoder:
        key = _encoder_key(card)
        with self._loading:
            if key not in self._encoders:
                if len(self._encoders) == self.hardware.merged_encoders:
                    self._encoders.popitem(last=False)
                model, backbone = self.model(card), self._backbone(card.backbone)
                self._encoders[key] = Encoder(backbone, self.hardware, model.adapter, model.ranges)
            self._encoders.move_to_end(key)
            return self._encoders[key]


def within(report: Callable[[float], None], done: float, part: float) -> Callable[[float], None]:
    """A report for one step, which takes the whole from `done` to `done + part`."""
    return lambda share: report(done + part * share)


def _encoder_key(card: ModelCard) -> tuple[str, BackboneSpec]:
    return card.adapter_sha256, card.backbone


def _decide(chances: np.ndarray, route: Route, language: str) -> Prediction:
    if not np.isfinite(chances).all():
        raise TactfulError("The model's arithmetic overflowed. Set TACTFUL_PRECISION=float32.")
    labels = route.profile.labels
    score = round(1 - chances[0].item(), 4)
    flag = score >= route.profile.calibration.threshold
    label = labels[1 + int(chances[1:].argmax()) if flag else 0]
    by_label = {one.code: round(p, 4) for one, p in zip(labels, chances.tolist(), strict=True)}
    return Prediction(
        "ok", flag, score, label.code, language, route.card.name, probabilities=by_label
    )


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, Iterable):
        raise TactfulError(f"Expected each text to be a string, and got a {type(value).__name__}.")
    return "" if pd.isna(value) else str(value)


def _chunks(posts: Iterable[str]) -> Iterator[list[str]]:
    chunk: list[str] = []
    characters = 0
    for post in posts:
        chunk.append(post)
        characters += len(post)
        if len(chunk) == _CHUNK_ROWS or characters > _CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk
