"""Renew the tables of docs/results.md from assets/results: python -m benchmarks.result_tables"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from moderation.text.languages import name_of
from training.papers.comparison import Comparison, comparisons
from training.papers.results import Published

DOC = Path(__file__).parent.parent / "docs" / "results.md"
# A comment names the experiments that the table below it shows.
_TABLE = re.compile(r"(<!-- table: ([a-z ]+) -->\n\n)(?:\|.*\n)*")


def renewed(doc: str) -> str:
    return _TABLE.sub(lambda found: found[1] + _table(found[2].split()), doc)


def _table(experiments: list[str]) -> str:
    done = [row for name in experiments for row in comparisons(name) if row.ours.method]
    if experiments == ["progress"]:
        return _curves(done)
    titles = "Language", "Encoder", "Variant", "Rows", "Macro-F1", "Weighted", "By class"
    return _markdown([*titles, "Published"], map(_cells, done))


def _cells(row: Comparison) -> list[str]:
    ours, classes = row.ours, row.by_class
    return [
        name_of(ours.language),
        _short(ours.backbone),
        ours.variant,
        f"{ours.train_rows:,}, {ours.method}",
        f"{ours.macro_f1:.3f} ({ours.low:.2f} to {ours.high:.2f})",
        f"{ours.weighted_f1:.3f}",
        ", ".join(f"{name} {f1:.2f}" for name, f1 in zip(classes.classes, classes.f1, strict=True)),
        "; ".join(_figure(one, ours.backbone) for one in row.theirs),
    ]


def _figure(theirs: Published, backbone: str) -> str:
    mean = f" [{theirs.mean_of_classes:.2f}]" if theirs.mean_of_classes else ""
    encoder = f", {_short(theirs.backbone)}" if theirs.backbone != backbone else ""
    return f"{theirs.macro_f1}{mean}{encoder}"


def _curves(done: Sequence[Comparison]) -> str:
    curves: dict[tuple[str, ...], dict[int | None, str]] = defaultdict(dict)
    for ours in (row.ours for row in done):
        curve = name_of(ours.language), f"{_short(ours.backbone)}, {ours.method}", ours.variant
        curves[curve][ours.train_rows] = f"{ours.macro_f1:.3f}"
    sizes = sorted({row.ours.train_rows or 0 for row in done})
    return _markdown(
        ["Language", "Encoder", "Variant", *(f"{size:,}" for size in sizes)],
        ([*curve, *(f1.get(size, "not run") for size in sizes)] for curve, f1 in curves.items()),
    )


def _short(backbone: str) -> str:
    return backbone.rpartition("/")[2]


def _markdown(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (titles, ["---"] * len(titles), *rows))


if __name__ == "__main__":
    DOC.write_text(renewed(DOC.read_text(encoding="utf-8")), encoding="utf-8")
