"""Compare predictions with people's labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from moderation.errors import TactfulError
from moderation.models.cards import Estimate, Measurement
from moderation.models.store import ModelStore
from moderation.prediction import Mode
from moderation.progress import Progress
from moderation.scoring.moderator import Moderator
from moderation.scoring.state_cache import StateCache
from moderation.text import languages
from training.corpora.labels import evident_harmful, harmful_labels, tidy

_RESAMPLES = 2_000
_FLAG_CLASSES = ("harmless", "offensive")


@dataclass(frozen=True)
class Evaluation:
    classes: tuple[str, ...]  # The first is the harmless one.
    confusion: np.ndarray  # [true class, predicted class]
    unlabelled: int = 0
    unscored: int = 0
    mode: Mode = "default"

    @property
    def precision(self) -> np.ndarray:
        return self.confusion.diagonal() / np.maximum(self.confusion.sum(0), 1)

    @property
    def recall(self) -> np.ndarray:
        return self.confusion.diagonal() / np.maximum(self.confusion.sum(1), 1)

    @property
    def f1(self) -> np.ndarray:
        return f1_by_class(self.confusion)

    def measurement(self, data: str) -> Measurement:
        counts = self.confusion
        rows = int(counts.sum())
        tables = resampled(counts)
        f1, present = f1_by_class(tables), (counts.sum(0) + counts.sum(1)) > 0
        return Measurement(
            data,
            rows,
            macro_f1=estimate(f1[:, present].mean(1)),
            weighted_f1=estimate((f1 * tables.sum(2)).sum(1) / rows),
            caught=round(float(counts[1:, 1:].sum() / counts[1:].sum()), 4),
            false_alarms=round(float(counts[0, 1:].sum() / counts[0].sum()), 4),
            mode=self.mode,
        )


def evaluate(
    moderator: Moderator,
    posts: Iterable[str],
    labels: Sequence[str],
    language: str = languages.AUTO,
    offensive: Sequence[str] = (),
    on_progress: Progress = lambda done: None,
    mode: Mode = "default",
    states: StateCache | None = None,
    harmless: Sequence[str] = (),
    store: ModelStore | None = None,
    allow: Sequence[str] = (),
) -> Evaluation:
    """Judge class by class if the harmful labels are the model's own kinds, else by the flag."""
    labels = [tidy(label) for label in labels]
    store = store or moderator.refresh()
    route = store.route(languages.resolve(language, store.languages))
    own = [label.code for label in route.classifier.labels]
    found = set(labels) - {""}
    kinds = {tidy(code): number for number, code in enumerate(own) if number and len(own) > 2}
    # A model's own kinds of harm need no naming.
    named = [*offensive, *(kinds.keys() & found - set(map(tidy, harmless)))]
    rest = evident_harmful(found - kinds.keys() - set(map(tidy, harmless)))
    harmful = harmful_labels(found, named if offensive or rest is not None else (), harmless)
    by_class = bool(kinds) and harmful <= kinds.keys()
    class_of = {
        label: 0 if label not in harmful else kinds[label] if by_class else 1 for label in found
    }
    truths = [class_of[label] for label in labels if label]
    _check_both_kinds(truths, "No post")

    classes = tuple(own) if by_class else _FLAG_CLASSES
    counts = np.zeros((len(classes), len(classes)), dtype=int)
    # Unlabelled rows go through as empty ones, which cost nothing and keep progress true.
    wanted = (post if label else "" for post, label in zip(posts, labels, strict=True))
    answers = moderator.stream(wanted, language, on_progress, states, "none", mode, store, allow)
    for label, answer in zip(labels, answers, strict=True):
        if answer.label is not None:
            counts[
                class_of[label], own.index(answer.label) if by_class else int(bool(answer.flag))
            ] += 1
    _check_both_kinds(np.flatnonzero(counts.sum(1)).tolist(), "No row with readable text")
    return Evaluation(
        classes, counts, len(labels) - len(truths), len(truths) - int(counts.sum()), mode
    )


def _check_both_kinds(truths: Sequence[int], none: str) -> None:
    if 0 not in truths or not any(truths):
        missing = "harmless" if 0 not in truths else "offensive"
        raise TactfulError(f"{none} is labelled {missing}. Measuring needs posts of both kinds.")


def confusion(truth: np.ndarray, called: np.ndarray, classes: int) -> np.ndarray:
    """Counts by true class, and then by predicted class."""
    return np.bincount(classes * truth + called, minlength=classes**2).reshape(classes, classes)


def resampled(counts: np.ndarray) -> np.ndarray:
    """The table of counts, followed by its bootstrap resamples."""
    # Resampling rows with replacement is the same as one multinomial draw over the cells.
    rows = counts.sum()
    draws = np.random.default_rng(0).multinomial(rows, counts.ravel() / rows, _RESAMPLES)
    return np.concatenate([counts[None], draws.reshape(-1, *counts.shape)])


def f1_by_class(counts: np.ndarray) -> np.ndarray:
    hits = counts.diagonal(axis1=-2, axis2=-1)
    return 2 * hits / np.maximum(counts.sum(-1) + counts.sum(-2), 1)


def estimate(values: np.ndarray) -> Estimate:
    """From the observed figure, followed by the resampled ones."""
    low, high = np.percentile(values[1:], [2.5, 97.5])
    return Estimate(*(round(float(value), 4) for value in (values[0], low, high)))
