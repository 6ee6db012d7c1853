"""A retrained model with all that is known about it, and the step that stores it."""

from dataclasses import dataclass, replace

import numpy as np

from moderation import own_models
from moderation.cards import Measurement, ModelCard
from moderation.store import ModelStore
from training.dataset import Dataset, LabelledPost
from training.quick import HeldOut
from training.verdict import Verdict, measure

_SUSPECTS = 10


@dataclass(frozen=True)
class Outcome:
    card: ModelCard
    files: dict[str, bytes]
    dataset: Dataset
    replaces: str
    verdict: Verdict
    held_out: HeldOut
    learning_curve: list[tuple[int, float]]  # Macro-F1 by the number of posts learned from.
    better_start: str | None
    tuning_won: bool | None  # None if the adapter was not fine-tuned at all.

    @property
    def language(self) -> str:
        return next(iter(self.card.profiles))

    @property
    def threshold(self) -> float:
        return self.card.profiles[self.language].calibration.threshold

    @property
    def confusion(self) -> np.ndarray:
        classes = len(self.dataset.labels)
        called = self.held_out.flags * (1 + self.held_out.chances[:, 1:].argmax(1))
        cells = (classes * self.dataset.classes + called)[self.dataset.typical]
        return np.bincount(cells, minlength=classes**2).reshape(classes, -1)

    @property
    def suspects(self) -> list[tuple[LabelledPost, int]]:
        """The posts whose label the model doubts most, each with the class it would give."""
        chances = self.held_out.chances
        agreement = chances[np.arange(len(chances)), self.dataset.classes]
        rows = [row for row in np.argsort(agreement)[:_SUSPECTS] if agreement[row] < 0.25]
        return [(self.dataset.posts[row], int(chances[row].argmax())) for row in rows]

    def at(self, threshold: float) -> Measurement:
        rows = self.dataset.typical
        return measure(self.dataset.classes[rows] > 0, self.held_out.scores[rows] >= threshold)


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
