"""What the app holds for all its tabs: the models, the batches, and the jobs at work on them."""

import secrets
import threading
from functools import partial
from pathlib import Path
from typing import Any

from interfaces.jobs.job import Job
from interfaces.jobs.retraining import TrainingJobs
from interfaces.jobs.scoring import BatchJobs
from moderation.batches.store import BatchStore
from moderation.encoder import download
from moderation.errors import TactfulError
from moderation.models.store import ModelStore
from moderation.models.tasks import GENERAL
from moderation.progress import Progress
from moderation.scoring.moderator import Moderator
from moderation.scoring.state_cache import RecentStates
from training.corpora.dataset import Dataset
from training.retrain.preparation import read_ahead


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.moderator = Moderator()
        self.backbone = self.store.route(GENERAL).card.backbone
        self.training = TrainingJobs()
        self.batch_store = BatchStore()
        self.scoring = BatchJobs(self.moderator, self.batch_store)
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

    def close(self) -> None:
        """Stop the threads: Python crashes if it exits while one is inside torch."""
        self.read_ahead(None)
        self.scoring.close()
        jobs: list[Job[Any]] = [self.start_up, *self.training.all()]
        for job in jobs:
            job.cancel()
        for job in jobs:
            job.wait(15)

    def _load_models(self, report: Progress) -> None:
        self.batch_store.sweep()
        download.fetch(self.backbone, report)
        self.moderator.warm_up()
        self.scoring.resume_all()
