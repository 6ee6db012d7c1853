"""The one step from class probabilities to a score, a flag and a label.

Probabilities are [row, class], and the first class is the harmless one.
"""

from dataclasses import dataclass

import numpy as np

DIGITS = 4


@dataclass(frozen=True)
class Answers:
    probs: np.ndarray
    flags: np.ndarray

    @property
    def scores(self) -> np.ndarray:
        return harm_scores(self.probs)

    @property
    def classes(self) -> np.ndarray:
        """The harmless class, unless a row is flagged."""
        return np.where(self.flags, likeliest_harm(self.probs), 0)


def decide(probs: np.ndarray, threshold: float) -> Answers:
    return Answers(probs, is_flagged(harm_scores(probs), threshold))


def harm_scores(probs: np.ndarray) -> np.ndarray:
    """Rounded as users see them, so that no shown score contradicts its flag."""
    return (1 - probs[:, 0]).round(DIGITS)


def is_flagged(scores: np.ndarray, threshold: float | np.ndarray) -> np.ndarray:
    """A column of thresholds gives a row of flags for each."""
    return scores >= threshold


def likeliest_harm(probs: np.ndarray) -> np.ndarray:
    return 1 + probs[:, 1:].argmax(1)
