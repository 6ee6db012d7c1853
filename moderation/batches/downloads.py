"""The files that wait in a batch's folder to be downloaded."""

from contextlib import suppress
from pathlib import Path

from moderation.batches.batch import Batch
from moderation.batches.export import as_table
from moderation.batches.summary import revision
from moderation.tables.writing import write_table


def current_export(batch: Batch, ending: str) -> Path:
    """A file of the batch as it is now. One that was written earlier serves until it changes."""
    path = batch.export_path(f"{revision(batch)}.{ending}")
    return path if path.exists() else write_export(batch, ending)[0]


def write_export(batch: Batch, ending: str) -> tuple[Path, int]:
    """The file, and how many of its cells are guarded against running as formulas."""
    for outdated in batch.folder.glob(batch.export_path(f"*.{ending}").name):
        with suppress(OSError):  # Windows keeps a file that is being downloaded.
            outdated.unlink()
    path = batch.export_path(f"{revision(batch)}.{ending}")
    return path, write_table(as_table(batch), path)
