"""Keep batches scoring in the background, one at a time, from one start of the app to the next."""

import threading
from collections.abc import Callable
from contextlib import suppress

from interfaces.jobs import Job
from moderation.batches.batch import Batch
from moderation.batches.scoring import score_pending
from moderation.batches.shelf import Shelf
from moderation.batches.states import stored_states
from moderation.errors import TactfulError
from moderation.moderator import Moderator


class BatchJobs:
    def __init__(self, moderator: Moderator, shelf: Shelf) -> None:
        self._moderator, self._shelf = moderator, shelf
        self._jobs: dict[Batch, Job[None]] = {}
        self._changing, self._turn = threading.RLock(), threading.Lock()
        self._closed = False

    def of(self, batch: Batch) -> Job[None] | None:
        return self._jobs.get(batch)

    def start(self, batch: Batch) -> None:
        with self._changing:
            self.stop(batch)
            batch.set_paused(False)
            rows = batch.details().rows
            done = rows - batch.pending()

            def work(report: Callable[[float], None]) -> None:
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
        for batch in reversed(self._shelf.batches()):
            with suppress(TactfulError):  # The list of batches shows what is wrong with one.
                if batch not in self._jobs and not batch.details().paused and batch.pending():
                    self.start(batch)

    def pause(self, batch: Batch) -> None:
        self.stop(batch)
        batch.set_paused(True)

    def delete(self, batch: Batch) -> None:
        with self._changing:
            self.stop(batch)
            self._shelf.delete(batch)

    def stop(self, batch: Batch) -> None:
        with self._changing:
            if job := self._jobs.pop(batch, None):
                job.cancel()
                job.wait()

    def close(self) -> None:
        self._closed = True
        for batch in list(self._jobs):
            self.stop(batch)
