"""What the app holds for all its tabs: the models, and the jobs that pages look up by id."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from interfaces.file_job import FileResult, start_file_job
from interfaces.jobs import Job
from moderation import download
from moderation.cards import GENERAL
from moderation.errors import TactfulError
from moderation.moderator import Moderator
from moderation.tables.table import Table


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.moderator = Moderator()
        self.store = self.moderator.store
        self.backbone = self.store.route(GENERAL).card.backbone
        self.file_jobs: dict[str, Job[FileResult]] = {}
        self._folder = folder
        self.start_up = Job(self._load_models, self.backbone.download_bytes)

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

    def label(self, table: Table, column: int, language: str, name: str) -> Job[FileResult]:
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        job = start_file_job(self.ready_moderator(), table, column, language, name, folder)
        self.file_jobs[job.id] = job
        return job

    def close(self) -> None:
        """Stop the threads: Python crashes if it exits while one is inside torch."""
        jobs: list[Job[FileResult] | Job[None]] = [self.start_up, *self.file_jobs.values()]
        for job in jobs:
            job.cancel()
        for job in jobs:
            job.wait(15)

    def _load_models(self, report: Callable[[float], None]) -> None:
        download.fetch(self.backbone, report)
        self.moderator.warm_up()
