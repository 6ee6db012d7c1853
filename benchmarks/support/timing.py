"""Time whole processes on real posts. Use an idle Linux machine, for the unit of peak memory."""

import os
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from training.corpora import public, splits

APP = Path(__file__).parents[2] / "app.py"
_MIX = {
    "da": public.DANISH, "en": public.ENGLISH_2020, "ar": public.ARABIC, "bn": public.BENGALI,
    "el": public.GREEK, "es": public.SPANISH, "hi": public.HINDI, "tr": public.TURKISH,
}  # fmt: skip


@dataclass(frozen=True)
class Timed:
    seconds: float
    peak_gb: float
    output: str


def timed(*arguments: object, python: object = sys.executable) -> Timed:
    """Run Python with these arguments."""
    began = time.perf_counter()
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        command = [str(python), *map(str, arguments)]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=output, stderr=errors).pid, 0)
        seconds = time.perf_counter() - began
        output.seek(0)
        errors.seek(0)
        if status:
            raise SystemExit(errors.read())
        return Timed(seconds, usage.ru_maxrss * 1024 / 1e9, output.read())


def mixed_posts(root: Path, count: int) -> pd.DataFrame:
    """Test posts in eight languages, in equal shares as far as the splits allow, shuffled."""
    draw, rows = random.Random(0), list[tuple[str, str, bool]]()
    for done, (language, corpus) in enumerate(_MIX.items()):
        posts = splits.test_posts(root, corpus)
        share = min((count - len(rows)) // (len(_MIX) - done), len(posts))
        rows += [(p.text, language, p.label != corpus.harmless) for p in draw.sample(posts, share)]
    return pd.DataFrame(draw.sample(rows, len(rows)), columns=["text", "language", "offensive"])


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{1000 * seconds:.0f} ms"
    return f"{seconds:,.{1 if seconds < 10 else 0}f} s"
