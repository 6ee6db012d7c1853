"""A piece of work in a thread of its own, which can be followed and cancelled."""

import logging
import secrets
import threading
import time
from collections.abc import Callable
from typing import Literal

from moderation.errors import TactfulError
from moderation.progress import Progress


class _CancelledError(Exception):
    pass


class Job[Result]:
    """Runs `work` in a thread at once. `work` reports how many of `total` units are done."""

    def __init__(self, work: Callable[[Progress], Result], total: float, done: float = 0) -> None:
        self.id = secrets.token_urlsafe(16)
        self.total, self.done = total, done
        self.state: Literal["running", "finished", "cancelled", "failed"] = "running"
        self.result: Result | None = None
        self.problem = ""
        self._cancelled = threading.Event()
        self._first_report: tuple[float, float] | None = None
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    @property
    def seconds_left(self) -> float | None:
        """From the pace since the first report, which leaves out the loading of models."""
        if self._first_report is None:
            return None
        since, before = self._first_report
        elapsed = time.monotonic() - since
        if self.done <= before or elapsed < 2:
            return None
        return elapsed * max(self.total - self.done, 0) / (self.done - before)

    def cancel(self) -> None:
        self._cancelled.set()

    def wait(self, seconds: float | None = None) -> None:
        self._thread.join(seconds)

    def _report(self, done: float) -> None:
        if self._cancelled.is_set():
            raise _CancelledError
        self._first_report = self._first_report or (time.monotonic(), done)
        self.done = done

    def _run(self, work: Callable[[Progress], Result]) -> None:
        try:
            self.result = work(self._report)
            self.state = "finished"
        except _CancelledError:
            self.state = "cancelled"
        except (TactfulError, OSError) as error:
            self.problem, self.state = str(error), "failed"
        except Exception:
            logging.exception("A background job failed")
            self.problem = "Something went wrong inside Tactful. The terminal shows the details."
            self.state = "failed"
