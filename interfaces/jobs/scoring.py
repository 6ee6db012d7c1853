"""Keep batches scoring in the background, one at a time, from one start of the app to the next."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from interfaces.jobs.job import Job
from moderation.batches.batch import Batch, Details
from moderation.batches.scoring import score_pending
from moderation.batches.states import stored_states
from moderation.batches.store import BatchStore
from moderation.errors import TactfulError
from moderation.progress import Progress
from moderation.scoring.moderator import Moderator


@dataclass(frozen=True)
class BatchState:
    phase: Literal["running", "paused", "failed", "done"]
    details: Details
    waiting: int  # Rows that are still to be scored.
    job: Job[None] | None  # While it runs, or if it has failed.


class BatchJobs:
    def __init__(self, moderator: Moderator, batches: BatchStore) -> None:
        self._moderator, self._batches = moderator, batches
        self._jobs: dict[Batch, Job[None]] = {}
        self._changing, self._turn = threading.RLock(), threading.Lock()
        self._closed = False

    def state(self, batch: Batch) -> BatchState:
        # The job before the rows: one that ends in between is then never taken for paused.
        with self._changing:
            self._forget_finished()
            job = self._jobs.get(batch)
        details, waiting = batch.details(), batch.pending()
        if job:
            return BatchState(
                "failed" if job.state == "failed" else "running", details, waiting, job
            )
        return BatchState("paused" if waiting else "done", details, waiting, None)

    def start(self, batch: Batch) -> None:
        with self._changing:
            self._forget_finished()
            self.stop(batch)
            batch.set_paused(False)
            rows = batch.details().rows
            done = rows - batch.pending()

            def work(report: Progress) -> None:
                while not self._turn.acquire(timeout=0.2):
                    report(done)
                try:
                    with stored_states(batch) as states:
                        score_pending(batch, self._moderator, states, report)
                finally:
                    self._turn.release()

            if not self._closed:
                self._jobs[batch] = Job(work, rows, done)

    def resume_all(self) -> None:
        for batch in reversed(self._batches.batches()):
            with suppress(TactfulError):  # The list of batches shows what is wrong with one.
                if batch not in self._jobs and not batch.details().paused and batch.pending():
                    self.start(batch)

    def pause(self, batch: Batch) -> None:
        self.stop(batch)
        batch.set_paused(True)

    def delete(self, batch: Batch) -> None:
        with self._changing:
            self.stop(batch)
            self._batches.delete(batch)

    def stop(self, batch: Batch) -> None:
        with self._changing:
            if job := self._jobs.pop(batch, None):
                job.cancel()
                job.wait()

    def close(self) -> None:
        self._closed = True
        for batch in list(self._jobs):
            self.stop(batch)

    def _forget_finished(self) -> None:
        self._jobs = {batch: job for batch, job in self._jobs.items() if job.state != "finished"}
