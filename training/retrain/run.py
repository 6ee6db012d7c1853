"""Retrain one language from a user's labelled posts, and judge the result."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from functools import cache

import numpy as np
import torch

from moderation.models import ngrams
from moderation.models.cards import Calibration, Classifier, DataCredit, ModelCard, Parent
from moderation.models.heads import Head, Probe
from moderation.models.logits import Logits
from moderation.models.store import ADAPTER_FILE, HEADS_FILE, ROWS_FILE, Route, with_hashes
from moderation.models.tasks import Task
from moderation.models.weights import adapter_bytes, heads_bytes
from moderation.progress import Progress, within
from moderation.scoring.decision import Answers, decide
from moderation.scoring.moderator import Moderator
from moderation.scoring.state_cache import RecentStates, StateCache
from moderation.scoring.windows import WorstWindow
from moderation.text.languages import name_of
from training.corpora.dataset import FEWEST_OF_A_CLASS, Dataset
from training.corpora.seen_rows import row_key, rows_bytes, seen_by
from training.retrain.outcome import Outcome
from training.retrain.quick import FOLDS, QuickFit, folds
from training.retrain.stacking import LinearModel, as_linear_model, merge
from training.retrain.thorough import Loss, Tuned, tune
from training.retrain.verdict import Verdict, gain_over, judge, measure, wins

DEFAULT_START = "english"
OTHER_START = "multilingual"
MOST_COMPARED = 2_000  # Enough for a narrow interval, and other models need read no more.
_CURVE_SHARES = (0.25, 0.5)


@dataclass(frozen=True)
class Plan:
    language: str
    start: str = DEFAULT_START
    thorough: bool = False
    seed: int = 0


@dataclass(frozen=True)
class _Candidate:
    fit: QuickFit
    base: LinearModel
    held_out: Answers
    tuned: Tuned | None = None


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
        self._parent = self._store.route_in(plan.start, plan.language)
        self._current = self._store.route(plan.language)
        self._keys = [row_key(post.text) for post in dataset.posts]
        self._all, self._sample = np.arange(len(dataset.posts)), compared_rows(dataset)
        self._harmful = dataset.classes > 0
        self._unseen = cache(self._unseen_by)
        self._on_share, self._done = on_share, 0.0

    def run(self, on_loss: Callable[[Loss], None]) -> Outcome:
        dataset, plan = self._dataset, self._plan
        reading = 0.14 if plan.thorough else 0.9  # Of the whole time.
        first = reading * len(self._all) / (len(self._all) + len(self._sample))
        # Read first, so that the starting model's states of these rows are still remembered.
        before = self._answers_now(self._stage(reading - first))
        windows = self._encode(self._parent, self._all, self._stage(first))
        chosen = quick = self._quick(self._parent, self._all, windows)
        on_record = np.array([post.held_out is not None for post in dataset.posts])
        fresh = self._unseen(plan.start) & (self._unseen(self._current.card.name) | on_record)
        fresh &= np.isfinite(before.scores)
        held_out = quick.held_out
        if plan.thorough:
            thorough = self._thorough(quick, windows, self._stage(0.84), on_loss)
            chosen, held_out = self._choose(quick, thorough)

        verdict = judge(self._harmful, held_out, before, dataset.typical, fresh)
        card = self._card(chosen, verdict)
        files = self._files(chosen, card)
        return Outcome(
            with_hashes(card, files),
            files,
            dataset,
            self._current.card.name,
            verdict,
            held_out,
            self._learning_curve(quick),
            self._better_start(held_out),
            chosen is not quick if plan.thorough else None,
        )

    def _stage(self, part: float) -> Progress:
        self._done += part
        return within(self._on_share, self._done - part, part)

    def _alive(self, share: float = 0) -> None:
        """Reports no headway, but lets a job be cancelled."""
        self._on_share(self._done)

    def _encode(self, route: Route, rows: np.ndarray, on_share: Progress) -> list[WorstWindow]:
        texts = [self._dataset.posts[row].text for row in rows]
        return self._moderator.encode(texts, [route] * len(texts), on_share, self._states)

    def _unseen_by(self, name: str) -> np.ndarray:
        seen = seen_by(self._store, name)
        return np.array([key not in seen for key in self._keys])

    def _answers_now(self, on_share: Progress) -> Answers:
        classifier = self._current.classifier
        windows = self._encode(self._current, self._sample, on_share)
        probs = np.full((len(self._all), len(classifier.labels)), math.nan)
        probs[self._sample] = [window.probs for window in windows]
        flags = decide(probs, classifier.threshold).flags
        for row, post in enumerate(self._dataset.posts):
            if post.held_out:
                probs[row, 0], flags[row] = 1 - post.held_out[0], post.held_out[1]
        return Answers(probs, flags)

    def _quick(self, route: Route, rows: np.ndarray, windows: list[WorstWindow]) -> _Candidate:
        # On posts that it has learned from, a model would look infallible. Then it gets no say.
        trusted = float(self._unseen(route.card.name).mean() > 0.9)
        model = self._moderator.model(route.card)
        base = as_linear_model(model, route, len(self._dataset.labels), trusted)
        states, texts = torch.stack([w.state for w in windows]), [w.text for w in windows]
        logits = Logits.of(base.head, base.ngrams, states, texts).sources().sum(1)
        fit = self._fit(states, texts, logits, rows)
        return _Candidate(fit, base, fit.held_out())

    def _thorough(
        self,
        quick: _Candidate,
        windows: list[WorstWindow],
        on_share: Progress,
        on_loss: Callable[[Loss], None],
    ) -> _Candidate:
        """As Quick, with the fine-tuned model in place of the starting one."""
        card, start, texts = self._parent.card, quick.base.head, [w.text for w in windows]
        tuned = tune(
            self._moderator.encoder(card),
            self._moderator.model(card),
            Task("tuned", tuple(label.code for label in self._dataset.labels)),
            Probe(start.weight[-1:], start.bias[-1:]),
            texts,
            self._dataset.classes.tolist(),
            self._plan.seed,
            on_share,
            on_loss,
        )
        head = Probe(torch.zeros_like(start.weight), torch.zeros_like(start.bias))
        head.weight[-1:], head.bias[-1:] = tuned.head.weight, tuned.head.bias
        logits = tuned.logits.numpy() + ngrams.logits(quick.base.ngrams, texts)
        states = torch.stack([window.state for window in windows])
        states[:, -1] = 0  # The new head reads only the layers that fine-tuning left alone.
        fit = self._fit(states, texts, logits, self._all)
        return _Candidate(fit, LinearModel(head, quick.base.ngrams), fit.held_out(), tuned)

    def _fit(
        self, states: torch.Tensor, texts: list[str], logits: np.ndarray, rows: np.ndarray
    ) -> QuickFit:
        labels, typical = self._dataset.classes[rows].tolist(), self._dataset.typical[rows]
        return QuickFit(states, texts, logits, labels, self._plan.seed, self._alive, typical)

    def _choose(self, quick: _Candidate, thorough: _Candidate) -> tuple[_Candidate, Answers]:
        """The winner, and answers in which each row's model was chosen by the other folds."""
        labels, typical = self._dataset.classes, self._dataset.typical
        fold_of = folds(labels.tolist(), self._plan.seed)
        new, old = thorough.held_out, quick.held_out
        by_fold = [wins(labels, new, old, typical & (fold_of != fold)) for fold in range(FOLDS)]
        tuned = np.array(by_fold)[fold_of]
        return thorough if wins(labels, new, old, typical) else quick, Answers(
            np.where(tuned[:, None], new.probs, old.probs),
            np.where(tuned, new.flags, old.flags),
        )

    def _better_start(self, held_out: Answers) -> str | None:
        route, sample = self._store.route_in(OTHER_START, self._plan.language), self._sample
        fair = (self._unseen(OTHER_START) & self._dataset.typical)[sample]
        if self._plan.start == OTHER_START or not fair.any():
            return None
        other = self._quick(route, sample, self._encode(route, sample, self._alive)).held_out
        rows = sample[fair]
        gain = gain_over(self._harmful[rows], other.flags[fair], held_out.flags[rows])
        return OTHER_START if gain.low > 0 else None

    def _learning_curve(self, quick: _Candidate) -> list[tuple[int, float]]:
        by_share = {share: quick.fit.held_out_with(share) for share in _CURVE_SHARES}
        rows = self._dataset.typical
        return [
            (
                round(share * len(rows) * (FOLDS - 1) / FOLDS),
                measure(self._harmful[rows], found.flags[rows]).macro_f1.value,
            )
            for share, found in (by_share | {1.0: quick.held_out}).items()
        ]

    def _files(self, chosen: _Candidate, card: ModelCard) -> dict[str, bytes]:
        language, start = self._plan.language, self._plan.start
        merged = merge(chosen.base, chosen.fit.learned(), chosen.fit.blend())
        if chosen.tuned:
            activation_stats = self._moderator.model(self._parent.card).activation_stats
            adapter = adapter_bytes(chosen.tuned.adapter, activation_stats)
        else:
            adapter = (self._store.folders[start] / ADAPTER_FILE).read_bytes()
        head = Head(card.classifiers[language].task, card.backbone.pooled_layers, merged.head)
        return {
            ADAPTER_FILE: adapter,
            HEADS_FILE: heads_bytes(card, [head], {language: merged.ngrams}),
            ROWS_FILE: rows_bytes([*self._keys, *seen_by(self._store, start)]),
        }

    def _card(self, chosen: _Candidate, verdict: Verdict) -> ModelCard:
        parent, plan, posts = self._parent.card, self._plan, len(self._all)
        blend, tuned = chosen.fit.blend(), chosen.tuned
        classifier = Classifier(
            plan.language,
            self._dataset.labels,
            "Offensive means what the people who labelled this model's training posts meant by it.",
            Calibration(
                (1.0,) * len(parent.backbone.pooled_layers), 1.0, blend.offsets, blend.threshold
            ),
            (verdict.new,),
        )
        how = f", whose upper layers were fine-tuned (epochs: {tuned.epochs:g})" if tuned else ""
        return replace(
            parent,
            summary=f"{name_of(plan.language)}, retrained on {posts:,} posts on {date.today()}.",
            parent=Parent(plan.start, parent.adapter_sha256),
            training=f"A new head and n-grams on the parent's adapter{how}. Seed {plan.seed}.",
            data=(DataCredit("A user's labelled posts", "Its maker's own", "the maker's", posts),),
            classifiers={plan.language: classifier},
            categories={},
        )
