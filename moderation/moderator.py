"""Score posts: normalise, choose each one's model, read it in windows, and decide."""

import hashlib
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache

import pandas as pd
import torch

from moderation import languages, limits
from moderation.backbone import Backbone
from moderation.encoder import Encoder
from moderation.errors import TactfulError
from moderation.hardware import best_hardware
from moderation.model import Model, load_model
from moderation.prediction import Prediction
from moderation.store import ModelStore, Route
from moderation.text import is_ruined, normalise

# These bound the memory of a run, however long it is.
_CHUNK_ROWS = 1_024
_CHUNK_CHARACTERS = 400_000
_REMEMBERED_POSTS = 200_000
_MERGED_ENCODERS = 2

# Told how many posts are done so far, in fractions too. It may raise to stop the run.
Progress = Callable[[float], None]


class Moderator:
    """Loads models when it first needs them. One instance can serve several threads."""

    def __init__(self, store: ModelStore | None = None) -> None:
        self.store = store or ModelStore()
        self.hardware = best_hardware()
        self._loading = threading.Lock()
        self._backbone = cache(Backbone)
        self._loaded = lru_cache(_MERGED_ENCODERS)(self._load)

    def predict(self, texts: Iterable[object], language: str = languages.AUTO) -> list[Prediction]:
        """One prediction for each text, in order. A lone string counts as one text."""
        if isinstance(texts, pd.DataFrame | bytes | dict) or not isinstance(texts, Iterable):
            raise TactfulError(
                f"Expected a list or a column of texts, and got a {type(texts).__name__}."
            )
        posts = [_as_text(text) for text in ([texts] if isinstance(texts, str) else texts)]
        limits.check_posts(posts)
        return list(self.stream(posts, language))

    def stream(
        self,
        posts: Iterable[str],
        language: str = languages.AUTO,
        on_progress: Progress = lambda done: None,
    ) -> Iterator[Prediction]:
        """Like `predict`, for more posts than fit in memory."""
        language = languages.resolve(language)
        seen: OrderedDict[bytes, Prediction] = OrderedDict()
        done = 0
        for chunk in _chunks(posts):
            texts = [normalise(post) for post in chunk]
            keys = [hashlib.blake2b(text.encode(), digest_size=16).digest() for text in texts]
            new = {key: text for key, text in zip(keys, texts, strict=True) if key not in seen}

            def on_share(share: float, before: int = done, rows: int = len(chunk)) -> None:
                on_progress(before + share * rows)

            seen.update(zip(new, self._score(list(new.values()), language, on_share), strict=True))
            done += len(chunk)
            on_progress(done)
            for key in keys:
                seen.move_to_end(key)
                yield seen[key]
            while len(seen) > _REMEMBERED_POSTS:
                seen.popitem(last=False)

    def warm_up(self) -> None:
        """Load what most posts need, so that the first real one is answered at once."""
        self.predict(["Hello"])

    def _score(
        self, texts: Sequence[str], language: str, on_share: Callable[[float], None]
    ) -> list[Prediction]:
        results = [Prediction("unreadable" if text else "empty") for text in texts]
        language_of = {
            row: languages.detect(text, self.store.languages)
            if language == languages.AUTO
            else language
            for row, text in enumerate(texts)
            if text and not is_ruined(text)
        }
        rows_by_model = defaultdict(list)
        for row, code in language_of.items():
            rows_by_model[self.store.route(code).card.name].append(row)

        finished = 0
        for name, rows in rows_by_model.items():
            routes = [self.store.route(language_of[row]) for row in rows]
            worst: dict[int, torch.Tensor] = {}
            for share, readings in self._read(name, [texts[row] for row in rows], routes):
                for index, chances in readings:
                    if index not in worst or chances[0] < worst[index][0]:
                        worst[index] = chances
                on_share((finished + share * len(rows)) / len(language_of))
            finished += len(rows)
            for index, row in enumerate(rows):
                results[row] = _decide(worst[index], routes[index], language_of[row])
        return results

    def _read(
        self, name: str, texts: Sequence[str], routes: Sequence[Route]
    ) -> Iterator[tuple[float, list[tuple[int, torch.Tensor]]]]:
        """For each batch, the share of work done, and each window's text number and chances."""
        with self._loading:
            model, encoder = self._loaded(name)
        windows = [
            (index, window)
            for index, of_text in enumerate(encoder.backbone.windows(texts))
            for window in of_text
        ]
        rows = [window.tokens for _, window in windows]
        read, total = 0, sum(map(len, rows))
        for batch, states in encoder.batches(rows):
            readings = []
            for number, state in zip(batch, states, strict=True):
                index, window = windows[number]
                chances = model.chances(routes[index].profile_name, state[None], [window.text])
                readings.append((index, chances[0]))
                read += len(window.tokens)
            yield read / total, readings

    def _load(self, name: str) -> tuple[Model, Encoder]:
        model = load_model(self.store.cards[name], self.store.folder / name)
        backbone = self._backbone(model.card.backbone)
        return model, Encoder(backbone, self.hardware, model.adapter, model.ranges)


def _decide(chances: torch.Tensor, route: Route, language: str) -> Prediction:
    if not chances.isfinite().all():
        raise TactfulError("The model's arithmetic overflowed. Set TACTFUL_PRECISION=float32.")
    labels = route.profile.labels
    score = round(1 - chances[0].item(), 4)
    flag = score >= route.profile.calibration.threshold
    label = labels[1 + int(chances[1:].argmax()) if flag else 0]
    by_label = {one.code: round(p, 4) for one, p in zip(labels, chances.tolist(), strict=True)}
    return Prediction("ok", flag, score, label.code, language, route.card.name, by_label)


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
