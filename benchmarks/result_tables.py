"""Renew every table of measurements in the docs: python -m benchmarks.result_tables

A comment names the table below it. The figures come from a benchmark's file in benchmarks/results,
from the papers' files in assets/results, or from the shipped models' cards.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from benchmarks.support.recording import FOLDER
from interfaces.wording import learned_from, learned_from_others
from moderation.models.store import ModelStore
from moderation.models.tasks import GENERAL
from moderation.text.languages import name_of
from training.papers.comparison import against_winners, comparisons

type Rows = Iterable[dict[str, str]]

_ROOT = Path(__file__).parent.parent
DOCS = [_ROOT / "README.md", *sorted(_ROOT.glob("docs/**/*.md"))]
_TABLE = re.compile(r"(<!-- table: ([a-z-]+) -->\n)(?:\n(?:\|.*\n)+(?:\n\*Measured on .*\n)?)?")


def renewed(doc: str) -> str:
    return _TABLE.sub(lambda found: f"{found[1]}\n{_table(found[2])}", doc)


def _table(name: str) -> str:
    if name in _DERIVED:
        return _markdown(_DERIVED[name]())
    found = json.loads((FOLDER / f"{name}.json").read_text(encoding="utf-8"))
    return f"{_markdown(found['rows'])}\n*Measured on {found['machine']}.*\n"


def _markdown(rows: Rows) -> str:
    rows = list(rows)
    titles = list(dict.fromkeys(title for row in rows for title in row))
    lines = titles, ["---"] * len(titles), *([row.get(t, "") for t in titles] for row in rows)
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _shipped() -> ModelStore:
    return ModelStore(_ROOT / "assets" / "models", own=FOLDER)


def _headline() -> Rows:
    store = _shipped()
    yield {
        name_of(code): f"{store.measurements(code)[-1].macro_f1.value:.2f}"
        for code in store.languages
    }


def _languages() -> Rows:
    store = _shipped()
    for code in store.measured_languages():
        measured = store.measurements(code)[-1]
        yield {
            "Language": name_of(code),
            "Learned from": learned_from(store, code),
            "Flagged from": f"{store.route(code).classifier.threshold:.0%}",
            "Harmful posts caught": f"{measured.caught:.0%}",
            "Harmless posts flagged": f"{measured.false_alarms:.0%}",
        }
    yield {"Language": "Any other", "Learned from": learned_from_others(store)}


def _test_scores() -> Rows:
    store = _shipped()
    best = {ours: theirs.macro_f1 for theirs, ours in against_winners(store)}
    for name, card in store.cards.items():
        for code, classifier in sorted(card.classifiers.items(), key=lambda one: one[0] == GENERAL):
            for one in classifier.measurements:
                others = [m for m in classifier.other_modes if m.data == one.data]
                yield {
                    "Language": name_of(one.language or code),
                    "Test": one.data.removesuffix(", test split"),
                    "Model": f"`{name}`",
                    "Rows": f"{one.rows:,}",
                    "Macro-F1": str(one.macro_f1),
                    "Weighted F1": f"{one.weighted_f1.value:.3f}",
                    **{f"`--{m.mode}`": f"{m.macro_f1.value:.3f}" for m in others},
                    "Best published": f"{best[one]:.3f}" if one in best else "",
                }


def _categories() -> Rows:
    for name, category in _shipped().route(GENERAL).card.categories.items():
        for test, f1 in category.macro_f1.items():
            test = test.removesuffix(", test split")
            yield {"Task": name.capitalize(), "Test": test, "Macro-F1": str(f1)}


def _experiments(*names: str) -> Rows:
    for row in (row for name in names for row in comparisons(name) if row.ours.method):
        ours, by_class = row.ours, zip(row.by_class.classes, row.by_class.f1, strict=True)
        yield {
            "Language": name_of(ours.language),
            "Encoder": ours.encoder,
            "Variant": ours.variant,
            "Rows": ours.trained_on,
            "Macro-F1": str(ours.estimate),
            "Weighted": f"{ours.weighted_f1:.3f}",
            "By class": ", ".join(f"{name} {f1:.2f}" for name, f1 in by_class),
            "Published": "; ".join(one.beside(ours) for one in row.theirs),
        }


def _curves() -> Rows:
    curves: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for ours in (row.ours for row in comparisons("progress") if row.ours.method):
        curve = name_of(ours.language), f"{ours.encoder}, {ours.method}", ours.variant
        curves[curve][f"{ours.train_rows:,}"] = f"{ours.macro_f1:.3f}"
    for (language, encoder, variant), f1 in curves.items():
        yield {"Language": language, "Encoder": encoder, "Variant": variant, **f1}


_DERIVED: dict[str, Callable[[], Rows]] = {
    "headline": _headline,
    "languages": _languages,
    "test-scores": _test_scores,
    "categories": _categories,
    "transfer": partial(_experiments, "transfer"),
    "progress": _curves,
    "joint": partial(_experiments, "joint", "ensemble"),
    "distillation": partial(_experiments, "distillation"),
}

if __name__ == "__main__":
    for path in DOCS:
        path.write_text(renewed(path.read_text(encoding="utf-8")), encoding="utf-8")
