"""How long work reports its headway. A report may raise, which stops the work."""

from collections.abc import Callable

# Told how much is done so far: a number of posts, or a share from 0 to 1.
type Progress = Callable[[float], None]
# Told a stage's name, and how many of its units are done, of how many.
type Report = Callable[[str, float, int], None]


def within(report: Progress, done: float, part: float) -> Progress:
    """A report for one step, which takes the whole from `done` to `done + part`."""
    return lambda share: report(done + part * share)
