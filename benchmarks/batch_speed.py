"""Time the work on a large batch: python -m benchmarks.batch_speed CORPORA ROWS...

The rows are real posts, numbered so that all are distinct. Scoring them would take hours and is
timed elsewhere, so the batch gets random scores. One post in twenty is decided.
"""

import csv
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import cycle
from pathlib import Path

from benchmarks.support.recording import record
from benchmarks.support.timing import duration, mixed_posts
from moderation.batches import audit, decisions, summary
from moderation.batches.batch import Batch
from moderation.batches.export import as_table
from moderation.batches.queues import View, next_posts
from moderation.batches.store import BatchStore
from moderation.models.store import ModelStore
from moderation.tables.columns import text_column
from moderation.tables.reading import read_table
from moderation.tables.writing import write_table


@contextmanager
def timed_at(rows: int, step: str) -> Iterator[None]:
    began = time.perf_counter()
    yield
    record("batch-speed", {"Step": step}, {f"{rows:,} rows": duration(time.perf_counter() - began)})


def write_posts(path: Path, posts: list[str], rows: int) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "author", "text"])
        for number, post in zip(range(rows), cycle(posts)):
            writer.writerow([10**18 + number, f"user{number % 977}", f"{post} {number}"])


def pretend_scored(batch: Batch) -> None:
    with batch.open(write=True) as db:
        db.execute("UPDATE posts SET score = abs(random() % 10000) / 10000.0")
        db.execute(
            "UPDATE posts SET pending = 0, status = 'ok', flag = score >= 0.8, "
            "harmless_label = 'NOT', harmful_label = 'OFF', model = 'multilingual', "
            "language = iif(row % 1000, 'en', 'da'), margin = abs(score - 0.8), "
            "urgency = score + 2 * (score >= 0.8)"
        )
    worst = next_posts(batch, View(), batch.details().rows // 20)
    decided = decisions.Decision("OFF", True, token="a")
    decisions.save(batch, [decisions.Change(post.row, decided, "") for post in worst])


def main(posts: list[str], rows: int, folder: Path) -> None:
    write_posts(source := folder / "posts.csv", posts, rows)
    timed = partial(timed_at, rows)
    with timed("Read and preview"):
        table = read_table(source)
        column = text_column(table, None)
    with timed("Make the batch"):
        batch = BatchStore(folder / "batches").add(
            "", table, column, "auto", ModelStore(own=folder)
        )
    pretend_scored(batch)
    for name, view in {
        "Next 60 posts, worst first": View(),
        "Next 60 posts, least sure first": View("unsure"),
        "Next 60 posts, random audit": View("audit"),
        "Next 60 posts, in file order": View("file"),
        "Next 60 posts, a rare language": View(language="da"),
        "Next 60 posts, skipped posts (none)": View(status="skipped"),
        "Search, a common word": View(search="user"),
        "Search, no match": View(search="no such words"),
    }.items():
        with timed(name):
            next_posts(batch, view, 60)
    with timed("Save a decision"):
        decisions.save(batch, [decisions.Change(1, decisions.Decision("NOT", token="b"), "")])
    with timed("Count the flagged rows"):
        summary.flagged_rows(batch, 0.5)
    with timed("Estimate the missed posts"):
        audit.missed(batch)
    with timed("Sum up for the charts"):
        summary.summarise(batch)
    for ending in ("csv", "xlsx"):
        with timed(f"Export as {ending.upper()}"):
            write_table(as_table(batch), batch.export_path(ending))


if __name__ == "__main__":
    for size in sys.argv[2:]:
        with tempfile.TemporaryDirectory() as scratch:
            main(list(mixed_posts(Path(sys.argv[1]), 800).text), int(size), Path(scratch))
