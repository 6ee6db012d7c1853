"""A private temporary folder for one run, which the next start removes if this one is killed."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_LOCK = "lock"  # The system lets go of it when the process dies.
_IN_USE = "made-by-tactful"  # Written once the lock is held. No folder without it is removed.


@contextmanager
def private_folder() -> Iterator[Path]:
    """Libraries' temporary files go there too, since some hold users' text."""
    _remove_abandoned()
    usual = tempfile.tempdir
    with tempfile.TemporaryDirectory(prefix="tactful-", ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        with FileLock(folder / _LOCK):
            (folder / _IN_USE).touch()
            tempfile.tempdir = str(folder)
            try:
                yield folder
            finally:
                tempfile.tempdir = usual


def _remove_abandoned() -> None:
    for mark in Path(tempfile.gettempdir()).glob(f"tactful-*/{_IN_USE}"):
        with suppress(OSError):  # As a lock's timeout is, if its run goes on.
            with FileLock(mark.with_name(_LOCK), blocking=False):
                pass
            shutil.rmtree(mark.parent)
