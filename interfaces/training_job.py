"""Retrain in the background, and put the result into use if it is good enough."""

from collections.abc import Callable
from dataclasses import dataclass

from interfaces.jobs import Job
from moderation.moderator import Moderator
from moderation.state_cache import StateCache
from training.dataset import Dataset
from training.outcome import Outcome, keep
from training.retrain import Plan, retrain
from training.thorough import Loss


@dataclass
class TrainingResult:
    outcome: Outcome
    name: str | None  # Of its stored version, if there is one yet.


class TrainingJob(Job[TrainingResult]):
    def __init__(
        self, moderator: Moderator, dataset: Dataset, plan: Plan, states: StateCache
    ) -> None:
        self.losses: list[Loss] = []

        def work(report: Callable[[float], None]) -> TrainingResult:
            outcome = retrain(moderator, dataset, plan, report, self.losses.append, states)
            report(1)  # The last moment at which cancelling leaves the store as it was.
            name = keep(moderator.store, outcome) if outcome.verdict.accepted else None
            return TrainingResult(outcome, name)

        super().__init__(work, 1)
