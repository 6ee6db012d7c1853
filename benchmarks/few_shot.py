"""Retrain on five draws of a corpus and score its test split.

python benchmarks/few_shot.py CORPORA/mold_mr mr --rows 50 100 200
"""

import argparse
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from unittest.mock import patch

import torch

from moderation import Moderator
from moderation.encoder import Encoder, Rows
from moderation.store import ModelStore
from moderation.tables.reading import read_table
from moderation.tables.table import Spool, Table
from training.dataset import to_dataset
from training.evaluation import evaluate
from training.retrain import DEFAULT_START, keep, retrain

_DRAWS = 5
_batches = Encoder.batches
_states: dict[Encoder, dict[tuple[int, ...], torch.Tensor]] = {}


def remembered_batches(encoder: Encoder, rows: Rows) -> Iterator[tuple[list[int], torch.Tensor]]:
    """Quick retraining leaves the encoder as it is, so the draws can share its states."""
    known = _states.setdefault(encoder, {})
    new = list({tuple(row) for row in rows} - known.keys())
    for batch, states in _batches(encoder, new):
        known.update(zip((new[at] for at in batch), states, strict=True))
    yield list(range(len(rows))), torch.stack([known[tuple(row)] for row in rows])


def main(folder: Path, language: str, sizes: list[int], start: str) -> None:
    train, test = read_table(folder / "train.csv"), list(read_table(folder / "test.csv"))
    moderator = Moderator()
    for size in sizes:
        scores, estimates = [], []
        for seed in range(_DRAWS):
            rows = random.Random(seed).sample(list(train), len(train))[:size]
            dataset = to_dataset(Table(train.columns, Spool(rows)), 1, 2, ())
            with tempfile.TemporaryDirectory() as home:
                moderator.store = ModelStore(own=Path(home))
                outcome = retrain(moderator, dataset, language, start, seed)
                keep(moderator.store, outcome)
                result = evaluate(moderator, [r[1] for r in test], [r[2] for r in test], language)
            scores.append(result.measurement("").macro_f1.value)
            estimates.append(outcome.verdict.new.macro_f1.value)
        print(
            f"{size} rows from {start}: test macro-F1 {mean(scores):.3f} "
            f"({min(scores):.3f} to {max(scores):.3f}), verdicts said {mean(estimates):.3f}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("language")
    parser.add_argument("--rows", type=int, nargs="+", default=[50, 100, 200, 500, 1_000])
    parser.add_argument("--start", default=DEFAULT_START)
    options = parser.parse_args()
    with patch.object(Encoder, "batches", remembered_batches):
        main(options.folder, options.language, options.rows, options.start)
