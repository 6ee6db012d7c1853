"""Ranasinghe and Zampieri: transfer from English, and how it fares on few rows.

Between two-class tasks the whole classifier carries over (inter-language transfer). Bengali has
three classes, so only the encoder does (inter-task transfer).
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

lazy from training.papers.results import Result
lazy from training.papers.study import XLM_R, Cell, Study

_VARIANTS = ("transfer", "scratch")
_SIZES = range(0, 1_001, 100)


def transfer(study: Study, backbones: Sequence[str]) -> Iterator[Cell]:
    codes = [code for code in study.languages if code != "en"]
    for backbone, code, variant in product(backbones, codes, _VARIANTS):
        blank = Result("transfer", backbone, code, variant)
        yield Cell(blank, partial(_run, study, study.rows), code in ("da", "hi", "bn"))


def progress(study: Study, backbones: Sequence[str]) -> Iterator[Cell]:
    codes = [code for code in ("da", "bn", "el", "es", "hi") if code in study.languages]
    for backbone, code, variant, rows in product(backbones, codes, _VARIANTS, _SIZES):
        blank = Result("progress", backbone, code, variant, rows)
        by_default = backbone == XLM_R and rows in (0, 100, 200, 500, 1_000)
        yield Cell(blank, partial(_run, study, rows), by_default)


def _run(study: Study, rows: int | None, blank: Result) -> Result:
    tuning = study.alone(blank.language, rows, blank.variant == "transfer")
    return study.tested(blank, [tuning], study.languages[blank.language])
