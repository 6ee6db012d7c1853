"""A retrained model with all that is known about it, and the step that stores it."""

from dataclasses import dataclass, replace

import numpy as np

from moderation.models import own_models
from moderation.models.cards import Measurement, ModelCard
from moderation.models.store import ModelStore
from moderation.scoring.decision import Answers, decide
from training.corpora.dataset import Dataset, LabelledPost
from training.fitting import evaluation
from training.retrain.retention import Check
from training.retrain.verdict import Verdict, measure

_SUSPECTS = 10


@dataclass(frozen=True)
class Outcome:
    card: ModelCard
    files: dict[str, bytes]
    dataset: Dataset
    replaces: str
    verdict: Verdict
    check: Check
    held_out: Answers
    learning_curve: list[tuple[int, float]]  # Macro-F1 by the number of posts learned from.
    better_start: str | None  # It is the parent, unless the user chose another.
    tuning_won: bool | None  # None if the adapter was not fine-tuned at all.

    @property
    def language(self) -> str:
        return next(iter(self.card.classifiers))

    @property
    def threshold(self) -> float:
        return self.card.classifiers[self.language].threshold

    @property
    def confusion(self) -> np.ndarray:
        rows, classes = self.dataset.typical, len(self.dataset.labels)
        return evaluation.confusion(
            self.dataset.classes[rows], self.held_out.classes[rows], classes
        )

    @property
    def suspects(self) -> list[tuple[LabelledPost, int]]:
        """The posts whose label the model doubts most, each with the class it would give."""
        probs = self.held_out.probs
        agreement = probs[np.arange(len(probs)), self.dataset.classes]
        rows = [row for row in np.argsort(agreement)[:_SUSPECTS] if agreement[row] < 0.25]
        return [(self.dataset.posts[row], int(probs[row].argmax())) for row in rows]

    def at(self, threshold: float) -> Measurement:
        rows = self.dataset.typical
        return measure(
            self.dataset.classes[rows] > 0, decide(self.held_out.probs[rows], threshold).flags
        )


def keep(
    store: ModelStore, outcome: Outcome, threshold: float | None = None, use: bool = True
) -> str:
    """Store the model as a new version, and return its name."""
    card = outcome.card
    if threshold is not None:
        classifier = card.classifiers[outcome.language]
        calibration = replace(classifier.calibration, threshold=threshold)
        classifier = replace(
            classifier, calibration=calibration, measurements=(outcome.at(threshold),)
        )
        card = replace(card, classifiers={outcome.language: classifier})
    name = own_models.add(store, card, outcome.files)
    if use:
        own_models.use(store, name)
    return name
