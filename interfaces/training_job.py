"""Retrain in the background, and put the result into use if it is good enough."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from interfaces.jobs import Job
from moderation.cards import ModelCard
from moderation.moderator import Moderator
from moderation.state_cache import StateCache
from moderation.store import ModelStore
from training.dataset import Dataset
from training.outcome import Outcome, keep
from training.retrain import Plan, retrain
from training.thorough import Loss

OnKept = Callable[[Outcome, ModelCard], None]


@dataclass
class TrainingResult:
    outcome: Outcome
    on_kept: OnKept
    name: str | None = None  # Of its stored version, if there is one yet.

    def keep(self, store: ModelStore, threshold: float | None = None) -> None:
        self.name = keep(store, self.outcome, threshold)
        self.on_kept(self.outcome, store.again().card(self.name))


class TrainingJob(Job[TrainingResult]):
    def __init__(
        self,
        moderator: Moderator,
        dataset: Dataset,
        plan: Plan,
        states: AbstractContextManager[StateCache],
        on_kept: OnKept = lambda outcome, card: None,
    ) -> None:
        self.losses: list[Loss] = []

        def work(report: Callable[[float], None]) -> TrainingResult:
            with states as cache:
                outcome = retrain(moderator, dataset, plan, report, self.losses.append, cache)
            report(1)  # The last moment at which cancelling leaves the store as it was.
            result = TrainingResult(outcome, on_kept)
            if outcome.verdict.accepted:
                result.keep(moderator.store)
            return result

        super().__init__(work, 1)
