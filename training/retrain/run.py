"""Retrain one language from a user's labelled posts, and judge the result."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress

import numpy as np

from moderation.errors import TactfulError
from moderation.models.store import ROWS_FILE, Route
from moderation.models.tasks import Task
from moderation.progress import Progress, within
from moderation.scoring.decision import Answers, decide, likeliest_harm
from moderation.scoring.moderator import Moderator
from moderation.scoring.state_cache import RecentStates, StateCache
from moderation.scoring.windows import WorstWindow
from moderation.text import languages
from training.corpora.dataset import FEWEST_OF_A_CLASS, Dataset
from training.corpora.seen_rows import row_key, rows_bytes, seen_in
from training.retrain import candidates
from training.retrain.candidates import Candidate, Examples
from training.retrain.checking import Checked, Checker
from training.retrain.outcome import Outcome
from training.retrain.quick import FOLDS, folds
from training.retrain.retention import comparable_flags
from training.retrain.stacking import as_linear_model
from training.retrain.thorough import Loss
from training.retrain.verdict import gain_over, judge, measure, wins

DEFAULT_START = "english"
OTHER_START = "multilingual"
MOST_COMPARED = 2_000  # Enough for a narrow interval, and other models need read no more.
_CURVE_SHARES = (0.25, 0.5)


@dataclass(frozen=True)
class Plan:
    language: str
    start: str | None = None  # By default the English checkpoint, unless the other does better.
    thorough: bool = False
    seed: int = 0
    replaces: str | None = None  # By default the model in use.


def retrain(
    moderator: Moderator,
    dataset: Dataset,
    plan: Plan,
    on_share: Progress = lambda share: None,
    on_loss: Callable[[Loss], None] = lambda loss: None,
    states: StateCache | None = None,
) -> Outcome:
    """Nothing is stored until the outcome is given to `keep`."""
    return _Retraining(moderator, dataset, plan, on_share, states or RecentStates()).run(on_loss)


def check_language(dataset: Dataset, language: str) -> None:
    """Posts in one language would otherwise become the model of another."""
    if other := languages.clearly_other([post.text for post in dataset.posts], language):
        found, chosen = languages.name_of(other), languages.name_of(language)
        raise TactfulError(
            f"These posts are in {found}, and you chose {chosen}. Choose {found}, or upload "
            f"{chosen} posts."
        )


def compared_rows(dataset: Dataset) -> np.ndarray:
    """The posts that the models to compare with read: all, or a sample that holds every class."""
    order = np.random.default_rng(0).permutation(len(dataset.posts))
    order = order[np.argsort(~dataset.typical[order], kind="stable")]
    by_class = [order[dataset.classes[order] == label] for label in range(len(dataset.labels))]
    return np.unique(
        np.concatenate([order[:MOST_COMPARED], *(rows[:FEWEST_OF_A_CLASS] for rows in by_class)])
    )


class _Retraining:
    def __init__(
        self,
        moderator: Moderator,
        dataset: Dataset,
        plan: Plan,
        on_share: Progress,
        states: StateCache,
    ) -> None:
        self._moderator, self._dataset, self._plan = moderator, dataset, plan
        self._store, self._states = moderator.refresh(), states
        self._start = self._route(plan.start or DEFAULT_START)
        self._current = self._route(plan.replaces or self._store.route(plan.language).card.name)
        self._checker = Checker(
            moderator,
            self._store,
            dataset,
            self._current,
            plan.language,
            plan.seed,
            self._alive,
            states,
        )
        self._keys = [row_key(post.text) for post in dataset.posts]
        self._all, self._sample = np.arange(len(dataset.posts)), compared_rows(dataset)
        self._harmful = dataset.classes > 0
        self._unseen = cache(self._unseen_by)
        self._on_share, self._done = on_share, 0.0

    def run(self, on_loss: Callable[[Loss], None]) -> Outcome:
        dataset, plan = self._dataset, self._plan
        reading = 0.14 if plan.thorough else 0.85  # Of the whole time.
        first = reading * len(self._all) / (len(self._all) + len(self._sample))
        # Read first, so that the starting model's states of these rows are still remembered.
        before = self._answers_now(self._stage(reading - first))
        quick = self._quick(self._start, self._all, self._stage(first))
        if (better := self._better_start(quick)) and not plan.start:
            whole = len(self._sample) == len(self._all)
            quick = better if whole else self._quick(better.candidate.start, self._all, self._alive)
        chosen, held_out = quick, quick.candidate.held_out
        if plan.thorough:
            chosen, held_out = self._choose(quick, self._thorough(quick.candidate, on_loss))

        start = chosen.candidate.start.card.name
        on_record = np.array([post.held_out is not None for post in dataset.posts])
        fresh = self._unseen(start) & (self._unseen(self._current.card.name) | on_record)
        fresh &= np.isfinite(before.scores)
        verdict = judge(
            self._harmful, held_out, before, dataset.typical, fresh, chosen.check.passed
        )
        measured = replace(chosen.card.classifiers[plan.language], measurements=(verdict.new,))
        return Outcome(
            replace(chosen.card, classifiers={plan.language: measured}),
            chosen.files
            | {ROWS_FILE: rows_bytes([*self._keys, *seen_in(self._store.folders[start])])},
            dataset,
            self._current.card.name,
            verdict,
            chosen.check,
            held_out,
            self._learning_curve(quick.candidate),
            OTHER_START if better else None,
            chosen is not quick if plan.thorough else None,
        )

    def _route(self, name: str) -> Route:
        return self._store.route_in(name, self._plan.language)

    def _stage(self, part: float) -> Progress:
        self._done += part
        return within(self._on_share, self._done - part, part)

    def _alive(self, share: float = 0) -> None:
        """Reports no headway, but lets a job be cancelled."""
        self._on_share(self._done)

    def _encode(self, route: Route, texts: list[str], on_share: Progress) -> list[WorstWindow]:
        return self._moderator.encode(texts, [route] * len(texts), on_share, self._states)

    def _texts(self, rows: np.ndarray) -> list[str]:
        return [self._dataset.posts[row].text for row in rows]

    def _unseen_by(self, name: str) -> np.ndarray:
        seen = seen_in(self._store.folders[name])
        return np.array([key not in seen for key in self._keys])

    def _answers_now(self, on_share: Progress) -> Answers:
        classifier = self._current.classifier
        windows = self._encode(self._current, self._texts(self._sample), on_share)
        probs = np.full((len(self._all), len(classifier.labels)), math.nan)
        probs[self._sample] = [window.probs for window in windows]
        flags = decide(probs, classifier.threshold).flags
        for row, post in enumerate(self._dataset.posts):
            if post.held_out:
                probs[row, 0], flags[row] = 1 - post.held_out[0], post.held_out[1]
        return Answers(probs, flags)

    def _quick(self, start: Route, rows: np.ndarray, on_share: Progress) -> Checked:
        """On the upload alone if that forgets nothing, since replay costs it some accuracy."""
        dataset, seed = self._dataset, self._plan.seed
        # On posts that it has learned from, a model would look infallible. Then it gets no say.
        trusted = float(self._unseen(start.card.name).mean() > 0.9)
        base = as_linear_model(
            self._moderator.model(start.card), start, len(dataset.labels), trusted
        )
        examples = Examples(
            self._encode(start, self._texts(rows), on_share),
            dataset.classes[rows].tolist(),
            dataset.typical[rows].tolist(),
        )
        alone = self._checker.checked(candidates.quick(start, base, examples, seed, self._alive))
        if alone.check.passed:
            return alone
        windows, known = self._checker.known_by(start, self._checker.sentences.replay)
        kept = [self._checker.sentences.replay[row] for row in np.flatnonzero(known)]
        # Which of the upload's kinds of harm a sentence is, only a model of the upload can say.
        kinds = likeliest_harm(self._checker.ask(alone.card, alone.files, kept).probs)
        labels = kinds * np.array([one.harmful for one in kept])
        examples = examples.with_replay(list(compress(windows, known)), labels.tolist())
        return self._checker.checked(candidates.quick(start, base, examples, seed, self._alive))

    def _thorough(self, quick: Candidate, on_loss: Callable[[Loss], None]) -> Checked:
        card, task = (
            quick.start.card,
            Task("tuned", tuple(one.code for one in self._dataset.labels)),
        )
        encoder, parent = self._moderator.encoder(card), self._moderator.model(card)
        seed, on_share = self._plan.seed, self._stage(0.84)
        return self._checker.checked(
            candidates.thorough(quick, encoder, parent, task, seed, on_share, on_loss)
        )

    def _choose(self, quick: Checked, thorough: Checked) -> tuple[Checked, Answers]:
        """The winner, and answers in which each row's model was chosen by the other folds."""
        new, old = thorough.candidate.held_out, quick.candidate.held_out
        if quick.check.passed and not thorough.check.passed:
            return quick, old
        labels, typical = self._dataset.classes, self._dataset.typical
        fold_of = folds(quick.candidate.examples.labels, self._plan.seed)[: len(labels)]
        by_fold = [wins(labels, new, old, typical & (fold_of != fold)) for fold in range(FOLDS)]
        tuned = np.array(by_fold)[fold_of]
        return thorough if wins(labels, new, old, typical) else quick, Answers(
            np.where(tuned[:, None], new.probs, old.probs),
            np.where(tuned, new.flags, old.flags),
        )

    def _better_start(self, ours: Checked) -> Checked | None:
        """The fit from the other start, if that is clearly better on the upload or on the check."""
        fair = (self._unseen(OTHER_START) & self._dataset.typical)[self._sample]
        if self._plan.start == OTHER_START or not fair.any():
            return None
        other = self._quick(self._route(OTHER_START), self._sample, self._alive)
        rows = self._sample[fair]
        flags = other.candidate.held_out.flags[fair], ours.candidate.held_out.flags[rows]
        on_upload = gain_over(self._harmful[rows], *flags)
        sentences = self._checker.sentences
        harmful = np.array([one.harmful for one in sentences.check])
        on_check = gain_over(
            harmful, *(comparable_flags(sentences, one.answers) for one in (other, ours))
        )
        is_better = on_upload.low > 0 or not ours.check.passed
        is_better |= on_check.low > 0 and on_upload.high > 0
        return other if is_better and other.check.passed else None

    def _learning_curve(self, quick: Candidate) -> list[tuple[int, float]]:
        by_share = {
            share: quick.of_upload(quick.fit.held_out_with(share)) for share in _CURVE_SHARES
        }
        rows = self._dataset.typical
        return [
            (
                round(share * len(rows) * (FOLDS - 1) / FOLDS),
                measure(self._harmful[rows], found.flags[rows]).macro_f1.value,
            )
            for share, found in (by_share | {1.0: quick.held_out}).items()
        ]
