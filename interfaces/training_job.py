"""Retrain in the background, and put the result into use if it is good enough."""

from collections.abc import Callable
from dataclasses import dataclass

from interfaces.jobs import Job
from moderation.moderator import Moderator
from training.dataset import Dataset
from training.retrain import Outcome, keep, retrain


@dataclass
class TrainingResult:
    outcome: Outcome
    name: str | None  # Of its stored version, if there is one yet.


def start_training_job(
    moderator: Moderator, dataset: Dataset, language: str, start: str
) -> Job[TrainingResult]:
    def work(report: Callable[[float], None]) -> TrainingResult:
        outcome = retrain(moderator, dataset, language, start, on_share=report)
        report(1)  # The last moment at which cancelling leaves the store as it was.
        name = keep(moderator.store, outcome) if outcome.verdict.accepted else None
        return TrainingResult(outcome, name)

    return Job(work, 1)
