"""Retrain in the background, and put the result into use if it is good enough."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from interfaces.jobs.job import Job
from moderation.errors import TactfulError
from moderation.models import own_models
from moderation.models.cards import ModelCard
from moderation.models.store import ModelStore
from moderation.progress import Progress
from moderation.scoring.moderator import Moderator
from moderation.scoring.state_cache import StateCache
from training.corpora.dataset import Dataset
from training.retrain.outcome import Outcome, keep
from training.retrain.run import Plan, retrain
from training.retrain.thorough import Loss

_VERDICTS_KEPT = 4
type OnKept = Callable[[Outcome, ModelCard], None]


@dataclass
class TrainingResult:
    outcome: Outcome
    on_kept: OnKept
    for_batch: bool  # Such a model serves its batch alone, until the user promotes it.
    name: str | None = None  # Of its stored version, if there is one yet.
    threshold: float | None = None  # Of that version, if the user has moved it.

    def keep(self, store: ModelStore, threshold: float | None = None) -> None:
        threshold = None if threshold == self.outcome.threshold else threshold
        store = store.again()
        use = not self.for_batch or (self.name is not None and store.in_use(self.name))
        # Unless this is a second click.
        if not self.name or self.name not in store.own or threshold != self.threshold:
            self.name, self.threshold = keep(store, self.outcome, threshold, use=False), threshold
        if use:
            own_models.use(store, self.name)
        self.on_kept(self.outcome, store.again().card(self.name))


class TrainingJob(Job[TrainingResult]):
    def __init__(
        self,
        moderator: Moderator,
        dataset: Dataset,
        plan: Plan,
        states: AbstractContextManager[StateCache],
        batch_id: str = "",
        on_kept: OnKept = lambda outcome, card: None,
    ) -> None:
        self.losses: list[Loss] = []
        self.batch_id = batch_id  # Of the batch whose decisions it learns from, if any.

        def work(report: Progress) -> TrainingResult:
            with states as cache:
                outcome = retrain(moderator, dataset, plan, report, self.losses.append, cache)
            report(1)  # The last moment at which cancelling leaves the store as it was.
            result = TrainingResult(outcome, on_kept, bool(batch_id))
            if outcome.verdict.accepted:
                result.keep(moderator.store)
            return result

        super().__init__(work, 1)


class TrainingJobs:
    """By id. A verdict holds its posts and its weights, so only the latest few are kept."""

    def __init__(self) -> None:
        self._jobs: dict[str, TrainingJob] = {}
        self._changing = threading.Lock()

    def get(self, job_id: str) -> TrainingJob | None:
        return self._jobs.get(job_id)

    def add(self, job: TrainingJob, replaces: str) -> None:
        """`replaces` is the id of the job that its page showed until now."""
        with self._changing:
            ended = [one for one, old in self._jobs.items() if old.state != "running"]
            kept = [one for one in ended if one != replaces][-_VERDICTS_KEPT:]
            for job_id in set(ended) - set(kept):
                del self._jobs[job_id]
            self._jobs[job.id] = job

    def result(self, job_id: str) -> TrainingResult:
        if not (job := self.get(job_id)) or job.result is None:
            raise TactfulError("This result is no longer kept. Train again to see it.")
        return job.result

    def all(self) -> list[TrainingJob]:
        with self._changing:
            return list(self._jobs.values())
