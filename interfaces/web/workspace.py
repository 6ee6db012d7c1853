"""What the app holds for all its tabs: the models, the batches, and the jobs at work on them."""

import secrets
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from interfaces.batch_jobs import BatchJobs
from interfaces.jobs import Job
from moderation import download
from moderation.batches.shelf import Shelf
from moderation.cards import GENERAL
from moderation.errors import TactfulError
from moderation.moderator import Moderator
from moderation.state_cache import RecentStates
from moderation.store import ModelStore
from training.dataset import Dataset
from training.preparation import read_ahead


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.moderator = Moderator()
        self.backbone = self.store.route(GENERAL).card.backbone
        self.jobs: dict[str, Job[Any]] = {}
        self.shelf = Shelf()
        self.scoring = BatchJobs(self.moderator, self.shelf)
        self.states = RecentStates()
        self._reading_ahead: Job[None] | None = None
        self._lock = threading.Lock()
        self._folder, self._secret = folder, secrets.token_hex(8)
        self.start_up = Job(self._load_models, self.backbone.download_bytes)

    @property
    def store(self) -> ModelStore:
        return self.moderator.refresh()

    @property
    def has_backbone(self) -> bool:
        return download.on_disk(self.backbone) is not None

    def retry(self) -> None:
        if self.start_up.state == "failed":
            self.start_up = Job(self._load_models, self.backbone.download_bytes)

    def ready_moderator(self) -> Moderator:
        if not self.has_backbone:
            raise TactfulError(
                "The language model has not been downloaded yet. See the note above."
            )
        return self.moderator

    def read_ahead(self, dataset: Dataset | None) -> None:
        """Start on an upload's posts before Train is pressed. Any earlier reading stops."""
        with self._lock:
            if self._reading_ahead:
                self._reading_ahead.cancel()
                self._reading_ahead.wait()
            if dataset:
                self._reading_ahead = Job(
                    partial(read_ahead, self.moderator, dataset, self.states), 1
                )

    def new_folder(self, name: str | None = None) -> Path:
        """A private folder that the page can offer downloads from. A named one is made once."""
        folder = self._folder / f"{self._secret}-{name or secrets.token_hex(8)}"
        folder.mkdir(exist_ok=True)
        return folder

    def result(self, job_id: str) -> Any:
        if job_id not in self.jobs or self.jobs[job_id].result is None:
            raise TactfulError("This result is gone, as Tactful has been restarted.")
        return self.jobs[job_id].result

    def close(self) -> None:
        """Stop the threads: Python crashes if it exits while one is inside torch."""
        self.read_ahead(None)
        self.scoring.close()
        jobs = [self.start_up, *self.jobs.values()]
        for job in jobs:
            job.cancel()
        for job in jobs:
            job.wait(15)

    def _load_models(self, report: Callable[[float], None]) -> None:
        self.shelf.sweep()
        download.fetch(self.backbone, report)
        self.moderator.warm_up()
        self.scoring.resume_all()
