"""Quick retraining: weigh the starting model, a new head and n-grams by cross-validation.

The encoder stays as it is, so every fit works on states computed once and takes milliseconds. That
pays for a second, outer cross-validation, whose rows have had no say in weights or threshold.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import torch
lazy from sklearn.model_selection import StratifiedKFold

from moderation.scoring.decision import Answers, decide, harm_scores
from training.fitting.calibration import Blend, best_threshold, fit_blend
from training.fitting.heads import fit_probe
from training.fitting.ngrams import fit_ngrams, ngram_matrix
from training.retrain.stacking import LinearModel

FOLDS = 5
# Where the weights of the starting model, the new head and the n-grams begin, and how firmly
# they are held there: on 50 rows, free weights would follow the noise.
_PRIOR = (0.4, 0.6, 0.6)
_PRIOR_STRENGTH = 5.0
_HEAD_PENALTY = 1 / 0.003


def folds(labels: Sequence[int], seed: int) -> np.ndarray:
    """Each row's fold, with every class spread evenly."""
    result = np.zeros(len(labels), dtype=int)
    splits = StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(labels, labels)
    for fold, (_, rows) in enumerate(splits):
        result[rows] = fold
    return result


class QuickFit:
    def __init__(
        self,
        states: torch.Tensor,
        texts: Sequence[str],
        start_logits: np.ndarray,
        labels: Sequence[int],
        seed: int,
        on_fit: Callable[[], None] = lambda: None,
        typical: np.ndarray | None = None,
        weights: np.ndarray | None = None,
    ) -> None:
        """`typical` marks a random sample among rows picked with a bias, to set thresholds on."""
        self._states, self._words = states, ngram_matrix(texts)
        self._labels, self._on_fit = np.asarray(labels), on_fit
        self._start = start_logits
        self._typical = np.ones(len(labels), dtype=bool) if typical is None else typical
        self._weights = np.ones(len(labels)) if weights is None else weights
        self._order = np.random.default_rng(seed).permutation(len(labels))
        self._fold = folds(labels, seed)
        self._logits_without = cache(self._logits)

    def learned(self) -> LinearModel:
        return self._learn(self._order)

    def blend(self) -> Blend:
        return self._blend_without(())

    def held_out(self) -> Answers:
        """Each row's, by a model that was fitted, weighted and thresholded without it."""
        return self._answers(lambda fold: self._logits_without(frozenset([fold])))

    def held_out_with(self, share: float) -> Answers:
        """As `held_out`, had the head and the n-grams seen only a share of the rows."""
        return self._answers(lambda fold: self._logits(frozenset([fold]), share))

    def _answers(self, logits_for: Callable[[int], np.ndarray]) -> Answers:
        probs, flags = np.zeros(self._start.shape), np.zeros(len(self._labels), dtype=bool)
        for fold in range(FOLDS):
            rows, blend = self._fold == fold, self._blend_without((fold,))
            answers = decide(blend.probs(logits_for(fold)[rows]), blend.threshold)
            probs[rows], flags[rows] = answers.probs, answers.flags
        return Answers(probs, flags)

    def _blend_without(self, outer: tuple[int, ...]) -> Blend:
        inner = [fold for fold in range(FOLDS) if fold not in outer]
        logits = np.concatenate(
            [self._logits_without(frozenset([*outer, f]))[self._fold == f] for f in inner]
        )
        rows = np.concatenate([np.flatnonzero(self._fold == fold) for fold in inner])
        blend = fit_blend(
            logits, self._labels[rows].tolist(), _PRIOR, _PRIOR_STRENGTH, self._weights[rows]
        )
        scores = harm_scores(blend.probs(logits))[self._typical[rows]]
        return replace(blend, threshold=best_threshold(scores))

    def _logits(self, left_out: frozenset[int], share: float = 1.0) -> np.ndarray:
        """[row, source, class] for every row, from a fit that has not seen the folds left out."""
        rows = self._order[~np.isin(self._fold[self._order], list(left_out))]
        by_class = [rows[self._labels[rows] == label] for label in range(self._start.shape[1])]
        learned = self._learn(
            np.concatenate([r[: max(2, round(share * len(r)))] for r in by_class])
        )
        words = np.pad(self._words @ learned.ngrams.astype(np.float32), ((0, 0), (1, 0)))
        return np.stack([self._start, learned.head(self._states).sum(1).numpy(), words], 1)

    def _learn(self, rows: np.ndarray) -> LinearModel:
        self._on_fit()
        labels, weights = self._labels[rows], self._weights[rows]
        head = fit_probe(self._states[rows], labels, _HEAD_PENALTY, weights)
        return LinearModel(head, fit_ngrams(self._words[rows], labels, weights))
