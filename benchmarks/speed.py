"""Time scoring through Python and the command line: python -m benchmarks.speed CORPORA

Run it on an idle Linux machine, where the peak memory that it reports is in the right unit.
"""

import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from training import corpora

_MIX = (
    corpora.OLID, corpora.ARABIC, corpora.BENGALI, corpora.DANISH, corpora.GREEK, corpora.SPANISH,
    corpora.HINDI, corpora.TURKISH,
)  # fmt: skip
_EACH = 100
_APP = Path(__file__).parent.parent / "app.py"


def mixed_posts(root: Path) -> list[str]:
    draw, posts = random.Random(0), []
    for corpus in _MIX:
        assert corpus.train is not None
        posts += [
            post.text for post in draw.sample(corpora.read(root, corpus, corpus.train), _EACH)
        ]
    return draw.sample(posts, len(posts))


def time_command(name: str, posts: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in.csv"), Path(folder, "out.csv")
        pd.DataFrame({"text": posts}).to_csv(source, index_label="id")
        command = [sys.executable, str(_APP), "score", str(source), "-o", str(target)]
        began = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        seconds = time.perf_counter() - began
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
    print(f"tactful score, {name}: {seconds:.1f} s, peak memory so far {peak:.2f} GB", flush=True)


def time_python(posts: list[str]) -> None:
    from moderation import Moderator

    moderator = Moderator()
    moderator.predict(["Hello"], "bn")
    moderator.warm_up()
    began = time.perf_counter()
    together = moderator.predict(posts)
    rate = len(posts) / (time.perf_counter() - began)
    print(f"Python, {len(posts)} posts ({moderator.hardware}): {rate:.1f} rows/s")
    seconds, drift = [], 0.0
    for post, in_batch in zip(posts[:40], together, strict=False):
        began = time.perf_counter()
        [alone] = moderator.predict([post])
        seconds.append(time.perf_counter() - began)
        drift = max(drift, abs((alone.score or 0) - (in_batch.score or 0)))
    print(f"Python, one post: median {1000 * statistics.median(seconds):.0f} ms")
    print(f"Largest difference between a score alone and in the batch: {drift:.4f}")


if __name__ == "__main__":
    mixed = mixed_posts(Path(sys.argv[1]))
    time_command("1 post", mixed[:1])
    time_command(f"{len(mixed)} posts", mixed)
    time_command("500,000 rows that repeat 100 posts", mixed[:100] * 5_000)
    time_python(mixed)
