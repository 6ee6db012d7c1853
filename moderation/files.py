"""Write a file so that it appears whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a neighbour of `path` to write, which takes its place if the block succeeds.

    As when a file is written in place, a link is followed and the permissions stay.
    """
    path = Path(os.path.realpath(path))
    partial = path.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        if path.exists():
            partial.touch(0o600)  # The old file may be private, so the draft is too.
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        with suppress(OSError, AttributeError):  # Windows has no groups, and some disks no modes.
            os.chown(partial, -1, path.stat().st_gid)
        with suppress(OSError):
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
