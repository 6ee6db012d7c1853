"""Judge a retrained model against the one in use, on rows that neither has learned from."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy

from moderation.models.cards import Estimate, Measurement
from moderation.scoring.decision import Answers
from training.fitting.evaluation import Evaluation, confusion, estimate, f1_by_class, resampled

Finding = Literal[
    "better", "too close", "worse", "no comparison", "not learned", "reversed", "forgets"
]

_FEWEST_TO_COMPARE = 20
# Within the noise, a model that trails by more than this is still more likely a loss than a gain.
_TOLERATED_LOSS = 0.02
_HELD_OUT = "Held-out rows of its training file"


@dataclass(frozen=True)
class Verdict:
    finding: Finding
    new: Measurement
    old: Measurement | None  # On the same rows as `new`.
    gain: Estimate | None  # In macro-F1.

    @property
    def accepted(self) -> bool:
        if self.finding == "too close" and self.gain:
            return self.gain.value > -_TOLERATED_LOSS
        return self.finding == "better"


def judge(
    harmful: np.ndarray,
    new: Answers,
    old: Answers,
    typical: np.ndarray,
    fresh: np.ndarray,
    retains: bool = True,
) -> Verdict:
    """Figures come from `typical` rows, and a comparison from those that are also `fresh`.

    Neither the old model nor the starting one has learned from those. Old scores may be NaN.
    `retains` says whether the new model still knows everyday talk and plain abuse.
    """
    fresh, read = fresh & typical, np.isfinite(old.scores)
    comparable = fresh.sum() >= _FEWEST_TO_COMPARE and 0 < harmful[fresh].sum() < fresh.sum()
    rows = fresh if comparable else typical
    gain = gain_over(harmful[rows], new.flags[rows], old.flags[rows]) if comparable else None
    finding: Finding
    # Among posts that it finds all harmless, the order of the scores says nothing about labels.
    contrary = old.flags[read & ~harmful].mean() > old.flags[read & harmful].mean()
    if contrary and _ranks(harmful[read], -old.scores[read], 0.001):
        finding = "reversed"
    elif not _ranks(harmful, new.scores, 0.01) or new.flags.all() or not new.flags.any():
        finding = "not learned"
    elif not retains:
        finding = "forgets"
    elif gain is None:
        finding = "no comparison"
    else:
        finding = "better" if gain.low > 0 else "worse" if gain.high < 0 else "too close"
    before = measure(harmful[rows], old.flags[rows]) if comparable else None
    return Verdict(finding, measure(harmful[rows], new.flags[rows]), before, gain)


def measure(harmful: np.ndarray, flags: np.ndarray) -> Measurement:
    return Evaluation(("harmless", "offensive"), confusion(harmful, flags, 2)).measurement(
        _HELD_OUT
    )


def gain_over(harmful: np.ndarray, new: np.ndarray, old: np.ndarray) -> Estimate:
    """The difference in macro-F1, with both sets of flags resampled on the same rows."""
    tables = resampled(np.bincount(4 * harmful + 2 * new + old, minlength=8).reshape(2, 2, 2))
    return estimate((f1_by_class(tables.sum(3)) - f1_by_class(tables.sum(2))).mean(1))


def wins(labels: np.ndarray, new: Answers, old: Answers, rows: np.ndarray) -> bool:
    """Whether, on these rows, the new probabilities are truer and the new flags no worse."""
    new_truth, old_truth = (
        np.log(one.probs[rows, labels[rows]].clip(1e-6)).mean() for one in (new, old)
    )
    gain = gain_over(labels[rows] > 0, new.flags[rows], old.flags[rows])
    return bool(new_truth > old_truth and gain.value >= 0)


def _ranks(harmful: np.ndarray, scores: np.ndarray, significance: float) -> bool:
    """Whether harmful posts score higher than chance could explain."""
    test = scipy.stats.mannwhitneyu(scores[harmful], scores[~harmful], alternative="greater")
    return bool(test.pvalue < significance)
