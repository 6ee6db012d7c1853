"""Retrain one language from a user's labelled posts, judge the result, and keep it."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import torch

from moderation import own_models
from moderation.cards import Calibration, DataCredit, Measurement, ModelCard, Parent, Profile
from moderation.heads import Head
from moderation.languages import name_of
from moderation.model import Model, evidence, heads_bytes
from moderation.moderator import Moderator, Reading, within
from moderation.ngrams import BUCKETS
from moderation.store import ADAPTER_FILE, HEADS_FILE, ROWS_FILE, ModelStore, Route
from training.calibration import Blend
from training.dataset import Dataset, LabelledPost
from training.quick import FOLDS, HeldOut, Learned, QuickFit
from training.seen_rows import row_key, rows_bytes, seen_by
from training.verdict import Verdict, gain_over, judge, measure

DEFAULT_START = "english"
_CURVE_SHARES = (0.25, 0.5)
_SUSPECTS = 10
_READING_SHARE = 0.9  # Of the whole time.


@dataclass(frozen=True)
class Outcome:
    """A model that is not stored yet, and all that is known about it."""

    card: ModelCard
    files: dict[str, bytes]
    dataset: Dataset
    replaces: str
    verdict: Verdict
    held_out: HeldOut
    learning_curve: list[tuple[int, float]]  # Macro-F1 by the number of posts learned from.
    better_start: str | None

    @property
    def language(self) -> str:
        return next(iter(self.card.profiles))

    @property
    def threshold(self) -> float:
        return self.card.profiles[self.language].calibration.threshold

    @property
    def labels(self) -> np.ndarray:
        return np.array([post.label for post in self.dataset.posts])

    @property
    def confusion(self) -> np.ndarray:
        classes = len(self.dataset.labels)
        called = self.held_out.flags * (1 + self.held_out.chances[:, 1:].argmax(1))
        return np.bincount(classes * self.labels + called, minlength=classes**2).reshape(
            classes, -1
        )

    @property
    def suspects(self) -> list[tuple[LabelledPost, int]]:
        """The posts whose label the model doubts most, each with the class it would give."""
        chances = self.held_out.chances
        agreement = chances[np.arange(len(chances)), self.labels]
        rows = [row for row in np.argsort(agreement)[:_SUSPECTS] if agreement[row] < 0.25]
        return [(self.dataset.posts[row], int(chances[row].argmax())) for row in rows]

    def at(self, threshold: float) -> Measurement:
        return measure(self.labels > 0, self.held_out.scores >= threshold)


def retrain(
    moderator: Moderator,
    dataset: Dataset,
    language: str,
    start: str = DEFAULT_START,
    seed: int = 0,
    on_share: Callable[[float], None] = lambda share: None,
) -> Outcome:
    store = moderator.refresh()
    parent, current = store.route_in(start, language), store.route(language)
    texts, labels = [p.text for p in dataset.posts], [p.label for p in dataset.posts]
    harmful, keys = np.array(labels) > 0, [row_key(text) for text in texts]

    def read(route: Route, done: float, part: float) -> list[Reading]:
        report = within(on_share, done * _READING_SHARE, part * _READING_SHARE)
        return moderator.read(texts, [route] * len(texts), report)

    def unseen_by(route: Route) -> np.ndarray:
        seen = seen_by(store, route.card.name)
        return np.array([key not in seen for key in keys])

    def fit_from(route: Route, readings: list[Reading]) -> tuple[QuickFit, Learned]:
        opinion = _opinion(
            moderator.model(route.card), route, trusted=unseen_by(route).mean() > 0.9
        )
        states, windows = torch.stack([r.state for r in readings]), [r.text for r in readings]
        logits = evidence(opinion.head, opinion.ngrams, states, windows)[..., 1].sum(1)
        return QuickFit(
            states, windows, logits, labels, seed, lambda: on_share(_READING_SHARE)
        ), opinion

    of_parent = read(parent, 0, 1 if parent == current else 0.5)
    of_current = of_parent if parent == current else read(current, 0.5, 0.5)
    fit, opinion = fit_from(parent, of_parent)
    held_out = fit.held_out()
    chances = torch.stack([reading.chances for reading in of_current]).numpy()
    before = HeldOut(chances, 1 - chances[:, 0] >= current.profile.calibration.threshold)
    fresh = unseen_by(parent) & unseen_by(current)
    verdict = judge(harmful, held_out, before, fresh)

    better_start = None
    if verdict.gain and current.card.name == "multilingual" != start:
        other = fit_from(current, of_current)[0].held_out()
        if gain_over(harmful[fresh], other.flags[fresh], held_out.flags[fresh]).low > 0:
            better_start = current.card.name

    by_share = {share: fit.held_out_with(share) for share in _CURVE_SHARES} | {1.0: held_out}
    curve = [
        (
            round(share * len(texts) * (FOLDS - 1) / FOLDS),
            measure(harmful, found.flags).macro_f1.value,
        )
        for share, found in by_share.items()
    ]
    blend = fit.blend()
    merged = _merge(opinion, fit.learned(), blend)
    files = {
        ADAPTER_FILE: (store.folders[start] / ADAPTER_FILE).read_bytes(),
        HEADS_FILE: heads_bytes({language: merged.head}, {language: merged.ngrams}),
        ROWS_FILE: rows_bytes([*keys, *seen_by(store, start)]),
    }
    taps = len(parent.card.backbone.taps)
    profile = Profile(
        language,
        dataset.labels,
        "Offensive means what the people who labelled this model's training posts meant by it.",
        Calibration((1.0,) * taps, 1.0, blend.offsets, blend.threshold),
        (verdict.new,),
    )
    card = replace(
        parent.card,
        summary=f"{name_of(language)}, retrained on {len(texts):,} posts on {date.today()}.",
        parent=Parent(start, parent.card.adapter_sha256),
        heads_sha256=hashlib.sha256(files[HEADS_FILE]).hexdigest(),
        training=f"A new head and n-grams on the parent's adapter, seed {seed}.",
        data=(DataCredit("A user's labelled posts", "Its maker's own", "the maker's", len(texts)),),
        profiles={language: profile},
    )
    return Outcome(card, files, dataset, current.card.name, verdict, held_out, curve, better_start)


def keep(store: ModelStore, outcome: Outcome, threshold: float | None = None) -> str:
    """Store the model as a new version, put it into use, and return its name."""
    card = outcome.card
    if threshold is not None:
        profile = card.profiles[outcome.language]
        calibration = replace(profile.calibration, threshold=threshold)
        profile = replace(profile, calibration=calibration, measurements=(outcome.at(threshold),))
        card = replace(card, profiles={outcome.language: profile})
    name = own_models.add(store, card, outcome.files)
    own_models.use(store, name)
    return name


def estimate_seconds(moderator: Moderator, dataset: Dataset) -> float:
    """From this machine's pace on a few of the posts. Each is read by two models."""
    sample = [post.text[:400] for post in dataset.posts[:: len(dataset.posts) // 6]]
    moderator.warm_up()
    began = time.monotonic()
    moderator.predict(sample, "en")
    pace = (time.monotonic() - began) / sum(map(len, sample))
    return 5 + 2 * pace * sum(len(post.text) for post in dataset.posts)


def _opinion(model: Model, route: Route, trusted: bool) -> Learned:
    """How harmful a model finds a post, as a two-class head and n-grams that can be added to ours.

    On posts that it has learned from it would look infallible, so then it gets no say.
    """
    calibration, head = route.profile.calibration, model.heads[route.profile.head]
    classes = len(route.profile.labels)
    contrast = torch.zeros(2, classes)
    contrast[1] = trusted * torch.tensor([-1.0, *[1 / (classes - 1)] * (classes - 1)])
    taps = torch.tensor(calibration.tap_weights)[:, None]
    bias = taps * head.bias @ contrast.T
    bias[-1] += contrast @ torch.tensor(calibration.offsets)
    ngrams = model.ngrams.get(route.profile_name, np.zeros((BUCKETS, 1))).astype(np.float32)
    return Learned(
        Head(contrast @ (taps[..., None] * head.weight), bias),
        trusted * calibration.ngram_weight * ngrams.mean(1, keepdims=True),
    )


def _merge(opinion: Learned, learned: Learned, blend: Blend) -> Learned:
    """All three sources are linear, so their blend is one head and one set of n-gram weights."""
    of_start, of_head, of_ngrams = blend.weights
    spread = [0, *[1] * (len(blend.offsets) - 1)]  # The opinion counts for every harmful class.
    head = Head(
        of_start * opinion.head.weight[:, spread] + of_head * learned.head.weight,
        of_start * opinion.head.bias[:, spread] + of_head * learned.head.bias,
    )
    return Learned(
        head, (of_start * opinion.ngrams + of_ngrams * learned.ngrams).astype(np.float16)
    )
