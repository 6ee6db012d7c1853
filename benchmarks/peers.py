"""Tactful beside the usual tools, in turn, on the same posts: python -m benchmarks.peers CORPORA"""

import argparse
import sys
import tempfile
from pathlib import Path

import pandas as pd
from platformdirs import user_cache_path
from sklearn.metrics import f1_score

from benchmarks.support.recording import record
from benchmarks.support.timing import APP, Timed, mixed_posts, timed

# The large model takes over half a second a row, and padding makes every row cost the same.
_DEEPOFFENSE_ROWS = 48
_PEERS = {
    "pipeline": "XLM-R base, transformers.pipeline",
    "deepoffense": "XLM-R large, as DeepOffense runs it",
    "onnx": "XLM-R base, ONNX Runtime int8",
}


def main(root: Path, rows: int, onnx_python: Path, folder: Path) -> None:
    posts, source, sample = mixed_posts(root, rows), folder / "posts.csv", folder / "sample.csv"
    posts.to_csv(source, index=False)
    posts[:_DEEPOFFENSE_ROWS].to_csv(sample, index=False)
    kept = user_cache_path("tactful", appauthor=False, ensure_exists=True)
    if not (kept / "int8.onnx").exists():
        timed("-m", "benchmarks.support.peer_tools", "export", sample, kept, python=onnx_python)
    timed(APP, "score", sample, "-o", folder / "out.csv")  # Any download happens here.

    rates = []
    for name, title in _PEERS.items():
        sampled = name == "deepoffense"
        arguments = "-m", "benchmarks.support.peer_tools", name, sample if sampled else source, kept
        run = timed(*arguments, python=onnx_python if name == "onnx" else sys.executable)
        further = float(run.output) * (len(posts) / _DEEPOFFENSE_ROWS - 1) if sampled else 0
        rates.append(len(posts) / (run.seconds + further))
        _record(title, rates[-1], run)
    for options in (["--full"], [], ["--fast"]):
        run = timed(APP, "score", source, "-o", folder / "out.csv", *options)
        by_language = pd.read_csv(folder / "out.csv").dropna(subset="pred_flag").groupby("language")
        f1 = [
            f1_score(one.offensive, one.pred_flag.astype(bool), average="macro")
            for _, one in by_language
        ]
        rate, title = len(posts) / run.seconds, " ".join(["tactful score", *options])
        ratios = {
            f"× {short}": f"{rate / theirs:.1f}"
            for short, theirs in zip(("pipeline", "DeepOffense", "ONNX"), rates, strict=True)
        }
        _record(f"`{title}`", rate, run, **{"Macro-F1": f"{sum(f1) / len(f1):.3f}"}, **ratios)


def _record(tool: str, rate: float, run: Timed, **more: str) -> None:
    cells = {"Rows/s": f"{rate:.1f}", "Peak memory": f"{run.peak_gb:.1f} GB"}
    record("peers", {"Tool": tool}, cells | more)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--rows", type=int, default=3_000)
    parser.add_argument("--onnx-python", type=Path, required=True, help="one with onnxruntime")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(options.corpora, options.rows, options.onnx_python, Path(scratch))
