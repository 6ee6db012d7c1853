"""Results as plain text, for the command line."""

from collections.abc import Sequence
from pathlib import Path

from interfaces import verdict_wording
from interfaces.wording import KINDS, NOT_COVERED, learned_from
from moderation.models.cards import DataCredit, Measurement, ModelCard
from moderation.models.store import ModelStore
from moderation.models.tasks import CATEGORIES, GENERAL
from moderation.phrases import counted
from moderation.tables.table import Note
from moderation.text.languages import name_of
lazy from moderation.scoring.labelling import Labelled
lazy from training.fitting.evaluation import Evaluation
lazy from training.papers.results import Result
lazy from training.retrain.outcome import Outcome


def note(found: Note) -> str:
    return f"{found.text} If that is wrong, use {found.option}." if found.option else found.text


def summary(found: Labelled, target: Path) -> str:
    lines = [f"Flagged {found.flagged:,} of {counted(found.statuses['ok'], 'post')}."]
    if kinds := [
        f"{name.lower()} {found.kinds[k]:,}" for k, name in KINDS.items() if found.kinds[k]
    ]:
        lines.append(f"By kind: {', '.join(kinds)}.")
    if found.allowed:
        lines.append(f"Allowed: {counted(found.allowed, 'post')}.")
    unscored = [counted(n, f"{why} row") for why, n in found.statuses.items() if why != "ok"]
    lines += [f"Not scored: {rows}." for rows in unscored]
    return "\n".join([*lines, f"Wrote {target}"])


def evaluation(result: Evaluation, measured: Measurement, label_column: str) -> str:
    figures = [
        ["Rows", f"{measured.rows:,}, with labels from {label_column!r}"],
        ["Macro-F1", f"{measured.macro_f1}, with a 95% bootstrap interval"],
        ["Weighted F1", str(measured.weighted_f1)],
        ["Caught", f"{measured.caught:.1%} of offensive posts"],
        ["False alarms", f"{measured.false_alarms:.1%} of harmless posts"],
    ]
    if result.unlabelled or result.unscored:
        left_out = f"{result.unlabelled:,} without a label, {result.unscored:,} empty or unreadable"
        figures.append(["Left out", left_out])
    classes = [["Label", "Precision", "Recall", "F1", *(f"Called {c}" for c in result.classes)]]
    for at, name in enumerate(result.classes):
        rates = (f"{rate[at]:.3f}" for rate in (result.precision, result.recall, result.f1))
        classes.append([name, *rates, *(f"{count:,}" for count in result.confusion[at])])
    return f"{_aligned(figures)}\n\n{_aligned(classes)}"


def verdict(outcome: Outcome) -> str:
    lines = [f"{verdict_wording.headline(outcome)}.", *verdict_wording.verdict_lines(outcome)]
    if rows := ", ".join(str(post.number) for post, _ in outcome.suspects):
        lines.append(f"Labels worth a second look, by row: {rows}.")
    names = [label.name for label in outcome.dataset.labels]
    confusion = [["Your label", *(f"Called {name.lower()}" for name in names)]]
    confusion += [
        [name, *map(str, row)] for name, row in zip(names, outcome.confusion, strict=True)
    ]
    return "\n".join(
        [*lines, "", verdict_wording.verdict_figures(outcome), "", _aligned(confusion), ""]
    )


def experiment(result: Result) -> str:
    return (
        f"{result.experiment}: {result.backbone}, {name_of(result.language)}, {result.variant}, "
        f"{result.train_rows:,} rows ({result.method}): macro-F1 {result.estimate}, "
        f"weighted F1 {result.weighted_f1:.3f}"
    )


def model_list(store: ModelStore) -> str:
    rows = [
        ["Language", "Model", "Labels", "Learned from", "Macro-F1 (95% interval)", "Measured on"]
    ]
    for language in [*store.measured_languages(), GENERAL]:
        route = store.route(language)
        labels = ", ".join(label.code for label in route.classifier.labels)
        figures = [[str(one.macro_f1), one.data] for one in store.measurements(language)]
        learned = "" if language == GENERAL else learned_from(store, language).lower()
        for figure in figures or [["not measured", ""]]:
            rows.append([_language(language), route.card.name, labels, learned, *figure])
    cards = [
        [name, "in use" if store.in_use(name) else "", card.summary]
        for name, card in store.cards.items()
    ]
    hint = f"{NOT_COVERED} 'tactful models NAME' shows a model's card."
    return "\n\n".join([_aligned(rows), _aligned(cards), *store.problems, hint])


def model_card(card: ModelCard) -> str:
    backbone = card.backbone
    rows = [
        ["Parent", card.parent.name if card.parent else "none"],
        ["Backbone", f"{backbone.repository} at {backbone.revision}, {backbone.layers} layers"],
        ["Training", card.training],
        ["Terms", card.terms],
    ]
    rows += [["Data", _credit(data)] for data in card.data]
    for language, classifier in card.classifiers.items():
        labels = ", ".join(f"{label.code} ({label.name.lower()})" for label in classifier.labels)
        rows += [
            ["", ""],
            [_language(language), f"{labels}; flagged from {classifier.threshold:.2f}"],
            ["", classifier.meaning],
        ]
        rows += [
            ["", f"{m.data}: macro-F1 {m.macro_f1}, weighted F1 {m.weighted_f1}, {m.rows:,} rows"]
            for m in classifier.measurements
        ]
        rows += [
            ["", f"{m.data}, --{m.mode}: macro-F1 {m.macro_f1}"] for m in classifier.other_modes
        ]
    for task in (task for task in CATEGORIES if task.name in card.categories):
        category = card.categories[task.name]
        rows += [["", ""], [task.name.capitalize(), ", ".join(task.labels)]]
        rows += [["", f"{test}: macro-F1 {f1}"] for test, f1 in category.macro_f1.items()]
    return f"{card.name}: {card.summary}\n\n{_aligned(rows)}"


def _credit(data: DataCredit) -> str:
    return f"{data.title}, {data.rows:,} rows. {data.credit}. Terms: {data.terms}"


def _language(code: str) -> str:
    return "Any other" if code == GENERAL else f"{name_of(code)} ({code})"


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)
