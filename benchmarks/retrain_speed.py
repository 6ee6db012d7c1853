"""Time `tactful train` as the upload grows: python -m benchmarks.retrain_speed CORPORA ROWS...

The posts are from the Turkish corpus, the only one that is large enough. `--words` cuts them short.
Run it on an idle Linux machine, where the peak memory that it reports is in the right unit.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from training import corpora
from training.seen_rows import row_key

_APP = Path(__file__).parent.parent / "app.py"


def main(root: Path, sizes: list[int], words: int | None, thorough: bool) -> None:
    posts = corpora.train_and_dev(root, corpora.TURKISH)[0]
    cut = [(" ".join(post.text.split()[:words]), post.label) for post in posts]
    rows = list({row_key(text): (text, label) for text, label in cut}.values())
    for size in sizes:
        with tempfile.TemporaryDirectory() as home:
            with (path := Path(home, "in.csv")).open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([("text", "label"), *rows[:size]])
            command = [sys.executable, str(_APP), "train", str(path), "--language", "az", "--force"]
            began = time.perf_counter()
            process = subprocess.Popen(
                command + ["--thorough"] * thorough,
                env=os.environ | {"TACTFUL_HOME": home},
                stdout=subprocess.DEVNULL,
            )
            _, status, usage = os.wait4(process.pid, 0)
        print(
            f"{len(rows[:size]):,} rows: {time.perf_counter() - began:.0f} s, peak memory "
            f"{usage.ru_maxrss * 1024 / 1e9:.2f} GB{', failed' if status else ''}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("rows", type=int, nargs="+")
    parser.add_argument("--words", type=int)
    parser.add_argument("--thorough", action="store_true")
    options = parser.parse_args()
    main(options.corpora, options.rows, options.words, options.thorough)
