"""Choose cells of the papers' tables, run them, and record each as soon as it is done."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path

from moderation.errors import TactfulError
from training.papers import galileo, transfer
lazy from training.papers.results import Result, record
lazy from training.papers.study import BERT, XLM_R, Cell, Study

type Recipe = Callable[[Study, Sequence[str]], Iterator[Cell]]
# The command line lists these in its help, which is why the recipes import lazily.
RECIPES: Mapping[str, Recipe] = {
    "transfer": transfer.transfer,
    "progress": transfer.progress,
    "joint": galileo.joint,
    "distillation": galileo.distillation,
    "ensemble": galileo.ensemble,
}


def choose(
    study: Study,
    recipes: Mapping[str, Recipe],
    backbones: Sequence[str] = (),
    languages: Collection[str] = (),
    variants: Collection[str] = (),
    every_cell: bool = False,
) -> list[tuple[Cell, bool]]:
    """Every cell, and whether to run it. Naming a backbone or a language reaches all its cells."""
    found = []
    for name, recipe in recipes.items():
        usual = (XLM_R, BERT) if name in ("transfer", "progress") else (XLM_R,)
        for cell in recipe(study, backbones or usual):
            wanted = not languages or cell.blank.language in languages
            wanted &= not variants or cell.blank.variant in variants
            found.append(
                (cell, wanted and bool(cell.by_default or every_cell or backbones or languages))
            )
    if recipes and not any(wanted for _, wanted in found):
        raise TactfulError(f"No cell of {', '.join(recipes)} has that language and variant.")
    return found


def run(cells: Sequence[tuple[Cell, bool]], folder: Path) -> Iterator[Result]:
    for name in dict.fromkeys(cell.blank.experiment for cell, _ in cells):
        record(name, (cell.blank for cell, _ in cells if cell.blank.experiment == name), folder)
    for cell, wanted in cells:
        if wanted:
            record(cell.blank.experiment, [result := cell.run(cell.blank)], folder)
            yield result
