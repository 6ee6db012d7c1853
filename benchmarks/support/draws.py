"""The seeded draws of training rows that the retraining benchmarks share."""

import csv
import random
from pathlib import Path

DRAWS = 5


def rows_of(path: Path) -> list[list[str]]:
    """Texts with their labels, from a file of `id,text,label`."""
    with path.open(encoding="utf-8", newline="") as file:
        return [[row["text"], row["label"]] for row in csv.DictReader(file)]


def draw(folder: Path, size: int, seed: int) -> list[list[str]]:
    rows = rows_of(folder / "train.csv")
    return random.Random(seed).sample(rows, len(rows))[:size]
