"""Quick retraining: weigh the starting model, a new head and n-grams by cross-validation.

The encoder stays as it is, so every fit works on states computed once and takes milliseconds. That
pays for a second, outer cross-validation, whose rows have had no say in weights or threshold.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import torch
lazy from sklearn.model_selection import StratifiedKFold

from moderation.heads import Head
from training.calibration import Blend, best_threshold, fit_blend
from training.head_fit import fit_head
from training.ngram_fit import fit_ngrams, ngram_matrix

FOLDS = 5
# Where the weights of the starting model, the new head and the n-grams begin, and how firmly
# they are held there: on 50 rows, free weights would follow the noise.
_PRIOR = (0.4, 0.6, 0.6)
_PRIOR_STRENGTH = 5.0
_HEAD_PENALTY = 1 / 0.003


@dataclass(frozen=True)
class Learned:
    head: Head
    ngrams: np.ndarray


@dataclass(frozen=True)
class HeldOut:
    """For each row, the answer of a model that was fitted, weighted and thresholded without it."""

    chances: np.ndarray
    flags: np.ndarray

    @property
    def scores(self) -> np.ndarray:
        return 1 - self.chances[:, 0]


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
        start_logits: torch.Tensor,
        labels: Sequence[int],
        seed: int,
        on_fit: Callable[[], None] = lambda: None,
        typical: np.ndarray | None = None,
    ) -> None:
        """`typical` marks a random sample among rows picked with a bias, to set thresholds on."""
        self._states, self._words = states, ngram_matrix(texts)
        self._labels, self._on_fit = np.asarray(labels), on_fit
        self._start = start_logits
        self._typical = np.ones(len(labels), dtype=bool) if typical is None else typical
        self._order = np.random.default_rng(seed).permutation(len(labels))
        self._fold = folds(labels, seed)
        self._evidence_without = cache(self._evidence)

    def learned(self) -> Learned:
        return self._learn(self._order)

    def blend(self) -> Blend:
        return self._blend_without(())

    def held_out(self) -> HeldOut:
        return self._answers(lambda fold: self._evidence_without(frozenset([fold])))

    def held_out_with(self, share: float) -> HeldOut:
        """As `held_out`, had the head and the n-grams seen only a share of the rows."""
        return self._answers(lambda fold: self._evidence(frozenset([fold]), share))

    def _answers(self, evidence_for: Callable[[int], torch.Tensor]) -> HeldOut:
        chances, flags = np.zeros(self._start.shape), np.zeros(len(self._labels), dtype=bool)
        for fold in range(FOLDS):
            rows, blend = self._fold == fold, self._blend_without((fold,))
            chances[rows] = blend.chances(evidence_for(fold)[rows])
            flags[rows] = 1 - chances[rows, 0] >= blend.threshold
        return HeldOut(chances, flags)

    def _blend_without(self, outer: tuple[int, ...]) -> Blend:
        inner = [fold for fold in range(FOLDS) if fold not in outer]
        evidence = torch.cat(
            [self._evidence_without(frozenset([*outer, f]))[self._fold == f] for f in inner]
        )
        rows = np.concatenate([np.flatnonzero(self._fold == fold) for fold in inner])
        blend = fit_blend(evidence, self._labels[rows].tolist(), _PRIOR, _PRIOR_STRENGTH)
        scores = 1 - blend.chances(evidence)[self._typical[rows], 0]
        return replace(blend, threshold=best_threshold(scores))

    def _evidence(self, left_out: frozenset[int], share: float = 1.0) -> torch.Tensor:
        """[row, source, class] for every row, from a fit that has not seen the folds left out."""
        rows = self._order[~np.isin(self._fold[self._order], list(left_out))]
        by_class = [rows[self._labels[rows] == label] for label in range(self._start.shape[1])]
        learned = self._learn(
            np.concatenate([r[: max(2, round(share * len(r)))] for r in by_class])
        )
        words = np.pad(self._words @ learned.ngrams.astype(np.float32), ((0, 0), (1, 0)))
        sources = self._start, learned.head(self._states).sum(1), torch.from_numpy(words).float()
        return torch.stack(sources, 1)

    def _learn(self, rows: np.ndarray) -> Learned:
        self._on_fit()
        labels = self._labels[rows]
        head = fit_head(self._states[rows], labels, _HEAD_PENALTY)
        return Learned(head, fit_ngrams(self._words[rows], labels))
