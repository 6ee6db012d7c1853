"""Set our results beside the published ones."""

from dataclasses import dataclass

from moderation.models.cards import Measurement
from moderation.models.store import ModelStore
from training.fitting.evaluation import Evaluation
from training.papers.results import Published, Result, published, read_results


@dataclass(frozen=True)
class Comparison:
    ours: Result
    theirs: list[Published]

    @property
    def by_class(self) -> Evaluation:
        return Evaluation(tuple((self.ours.classes or "").split()), self.ours.counts)


def comparisons(experiment: str) -> list[Comparison]:
    papers = [one for one in published() if one.experiment == experiment]
    return [Comparison(one, _nearest(one, papers)) for one in read_results(experiment)]


def against_winners(store: ModelStore) -> list[tuple[Published, Measurement]]:
    """For each test with a winner, what the shipped model scored on it."""
    measured = {
        one.data: one
        for name in ("bn", "multilingual")
        for classifier in store.cards[name].classifiers.values()
        for one in classifier.measurements
    }
    tests = [(one, f"{one.variant}, test split") for one in published()]
    return [(one, measured[test]) for one, test in tests if test in measured]


def _nearest(ours: Result, papers: list[Published]) -> list[Published]:
    """The same encoder's figures, or else those of the others that are not multilingual BERT."""
    same_cell = [
        one
        for one in papers
        if (one.language, one.variant) == (ours.language, ours.variant)
        and one.train_rows in (None, ours.train_rows)
    ]
    others = [one for one in same_cell if not one.backbone.startswith("google-bert/")]
    return [one for one in same_cell if one.backbone == ours.backbone] or others
