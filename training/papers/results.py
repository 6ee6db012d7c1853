"""The tables of results: ours, one file for each experiment, and the published ones."""

import csv
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from functools import cache
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

import assets
from moderation.files import replacing
from moderation.models.cards import Estimate

FOLDER = assets.FOLDER / "results"


@dataclass(frozen=True)
class Result:
    """One cell of an experiment. Until it is run, it has only the first five fields."""

    experiment: str
    backbone: str
    language: str
    variant: str
    train_rows: int | None = None
    macro_f1: float | None = None
    status: str = "not run"
    method: str | None = None
    low: float | None = None  # Of macro-F1's 95% bootstrap interval.
    high: float | None = None
    weighted_f1: float | None = None
    test: str | None = None
    classes: str | None = None  # With spaces between.
    confusion: str | None = None  # JSON, by true class and then by predicted class.

    @property
    def cell(self) -> tuple[object, ...]:
        size = self.train_rows if self.experiment == "progress" else None
        return self.backbone, self.language, self.variant, size

    @property
    def encoder(self) -> str:
        return _short(self.backbone)

    @property
    def trained_on(self) -> str:
        """The rows and the method, as far as they are known."""
        rows = None if self.train_rows is None else f"{self.train_rows:,}"
        return ", ".join(filter(None, (rows, self.method)))

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.macro_f1 or 0, self.low or 0, self.high or 0)

    @property
    def counts(self) -> np.ndarray:
        return np.array(json.loads(self.confusion or "[]"))


@dataclass(frozen=True)
class Published:
    experiment: str
    backbone: str
    language: str
    variant: str
    macro_f1: float
    source: str
    train_rows: int | None = None
    mean_of_classes: float | None = None  # Of the paper's own per-class F1 figures.

    def beside(self, ours: Result) -> str:
        """Its encoder is named if that is not ours."""
        mean = f" [{self.mean_of_classes:.2f}]" if self.mean_of_classes else ""
        encoder = f", {_short(self.backbone)}" if self.backbone != ours.backbone else ""
        return f"{self.macro_f1}{mean}{encoder}"


def read_results(experiment: str, folder: Path = FOLDER) -> list[Result]:
    path = folder / f"{experiment}.csv"
    return TypeAdapter(list[Result]).validate_python(assets.rows_of(path)) if path.exists() else []


@cache
def published() -> list[Published]:
    return TypeAdapter(list[Published]).validate_python(
        assets.rows_of(assets.FOLDER / "published.csv")
    )


def record(experiment: str, found: Iterable[Result], folder: Path) -> None:
    """A result replaces that of the same cell and method. "Not run" never replaces one."""
    every = [*read_results(experiment, folder), *found]
    run = {one.cell for one in every if one.method}
    kept = {(one.cell, one.method): one for one in every if one.method or one.cell not in run}
    order = sorted(kept.values(), key=lambda r: (r.cell[:3], r.train_rows or 0, r.method or ""))
    folder.mkdir(parents=True, exist_ok=True)
    with (
        replacing(folder / f"{experiment}.csv") as partial,
        partial.open("w", encoding="utf-8", newline="") as file,
    ):
        writer = csv.DictWriter(file, [one.name for one in fields(Result)], lineterminator="\n")
        writer.writeheader()
        writer.writerows(map(asdict, order))


def _short(backbone: str) -> str:
    return backbone.rpartition("/")[2]
