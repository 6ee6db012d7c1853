"""Show the progress of a command on standard error."""

import sys
from typing import Self

from tqdm import tqdm


class ProgressBars:
    """One progress bar at a time, which appears with its stage's first report."""

    def __init__(self) -> None:
        self._bar: tqdm | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def show(self, stage: str, done: float, total: int) -> None:
        if self._bar is None or self._bar.desc != stage:
            self.__exit__()
            seconds = 0.2 if sys.stderr.isatty() else 30  # A log file wants few lines.
            self._bar = tqdm(
                desc=stage, total=total, initial=int(done), mininterval=seconds, smoothing=0,
                bar_format="{l_bar}{bar}| {n_fmt}/{total_fmt}, {remaining} left", maxinterval=60,
            )  # fmt: skip
        self._bar.update(int(done) - self._bar.n)
