"""Time `tactful train` as the upload grows: python -m benchmarks.retrain_speed CORPORA ROWS...

The posts are from the Turkish corpus, the only one that is large enough. `--words` cuts them short.
"""

import argparse
import csv
import os
import tempfile
from pathlib import Path

from benchmarks.support.recording import record
from benchmarks.support.timing import APP, duration, timed
from training.corpora import public, splits
from training.corpora.seen_rows import row_key


def main(root: Path, sizes: list[int], words: int | None, thorough: bool) -> None:
    posts = splits.train_and_dev(root, public.TURKISH)[0]
    cut = [(" ".join(post.text.split()[:words]), post.label) for post in posts]
    rows = list({row_key(text): (text, label) for text, label in cut}.values())
    for size in sizes:
        with tempfile.TemporaryDirectory() as home:
            with (path := Path(home, "in.csv")).open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([("text", "label"), *rows[:size]])
            os.environ["TACTFUL_HOME"] = home
            run = timed(
                APP, "train", path, "--language", "az", "--force", *["--thorough"] * thorough
            )
        key = {"Posts": f"{len(rows[:size]):,}" + (f", cut to {words} words" if words else "")}
        cell = f"{duration(run.seconds)}, {run.peak_gb:.1f} GB"
        record("retrain-speed", key, {"Thorough" if thorough else "Quick": cell})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("rows", type=int, nargs="+")
    parser.add_argument("--words", type=int)
    parser.add_argument("--thorough", action="store_true")
    options = parser.parse_args()
    main(options.corpora, options.rows, options.words, options.thorough)
