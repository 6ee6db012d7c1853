"""What each command does. Results go to standard output; notes and progress to standard error."""

import json
import sys
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from tqdm import tqdm

from interfaces import verdict_wording, wording
from interfaces.cli import reports
from interfaces.cli.progress_bars import ProgressBars
from moderation.errors import TactfulError
from moderation.models import own_models
from moderation.models.store import ModelStore, home
from moderation.phrases import counted
from moderation.tables.columns import posts, text_column
from moderation.tables.reading import ReadOptions, read_table
from moderation.tables.table import Table
from moderation.tables.writing import check_target, write_table
from moderation.text import languages
lazy from moderation.encoder.backbone import Backbone
lazy from moderation.models.sharing import export_model, import_model
lazy from moderation.scoring.labelling import label_table
lazy from moderation.scoring.moderator import Moderator
lazy from training.corpora.dataset import to_dataset
lazy from training.corpora.labels import label_column
lazy from training.corpora.splits import check_corpora
lazy from training.fitting import evaluation
lazy from training.papers import experiments, results
lazy from training.papers.hub_trainer import ADAPTER, EXACT
lazy from training.papers.study import Study
lazy from training.retrain.outcome import keep
lazy from training.retrain.preparation import estimate_seconds
lazy from training.retrain.run import Plan, check_language, retrain
lazy from training.retrain.thorough import Loss
lazy from training.shipped.build import Reproduction
lazy from training.shipped.measuring import measure
lazy from training.shipped.recipes import RECIPES, XLM_R_LARGE

_REVERSED_BY = 0.2
_REVERSED = (
    "The labels look reversed: more harmless posts are flagged than offensive ones. Unless these "
    "are hard cases, name the label that means offensive with --offensive."
)


def score(options: Namespace) -> None:
    source, target = options.input, options.output
    if source.exists() and target.exists() and target.samefile(source):
        raise TactfulError("The output would replace the input. Give -o another name.")
    store = ModelStore()
    language = languages.resolve(options.language, store.languages)
    table, column = _read(options)
    check_target(table, target)
    _announce(store, table, column, language)

    with ProgressBars() as bars:
        labelled = label_table(
            Moderator(store),
            table,
            column,
            language,
            lambda done: bars.show("Scoring", done, len(table)),
            options.categorize,
            options.mode,
            options.allow,
        )
    if guarded := write_table(labelled.table, target, options.exact):
        print(
            f"Put a ' in front of {counted(guarded, 'cell')} that a spreadsheet would run as a "
            "formula. To keep every cell as it was, use --exact or write an .xlsx file.",
            file=sys.stderr,
        )
    print(reports.summary(labelled, target))


def evaluate(options: Namespace) -> None:
    store = ModelStore()
    language = languages.resolve(options.language, store.languages)
    table, column = _read(options)
    labels_at = label_column(table, column, options.label_column)

    with ProgressBars() as bars:
        result = evaluation.evaluate(
            Moderator(store),
            posts(table, column),
            [row[labels_at] for row in table],
            language,
            options.offensive,
            lambda done: bars.show("Scoring", done, len(table)),
            options.mode,
            harmless=options.harmless,
            allow=options.allow,
            store=store.for_file(posts(table, column), len(table)),
        )
    _announce(store, table, column, language)
    measurement = result.measurement(options.input.name)
    if measurement.caught + _REVERSED_BY < measurement.false_alarms:
        print(_REVERSED, file=sys.stderr)
    if options.json:
        details = asdict(result) | {"confusion": result.confusion.tolist()}
        print(json.dumps(asdict(measurement) | details, indent=2))
    else:
        print(reports.evaluation(result, measurement, table.names[labels_at]))


def train(options: Namespace) -> None:
    store = ModelStore()
    language = languages.resolve_new(options.language, store.languages)
    if options.start:
        store.card(options.start)
    table, column = _read(options)
    labels_at = label_column(table, column, options.label_column)
    dataset = to_dataset(
        table, column, labels_at, options.offensive, options.harmless, options.input.name
    )
    if not options.force:
        check_language(dataset, language)
    _announce(store, table, column, languages.AUTO)
    print(*verdict_wording.dataset_lines(dataset), sep="\n", file=sys.stderr)

    def show_loss(loss: Loss) -> None:
        if loss.held_out:
            tqdm.write(f"Epoch {loss.epoch:.2g}: held-out loss {loss.value:.3f}", sys.stderr)

    moderator, stage = Moderator(store), f"Training {languages.name_of(language)}"
    seconds = estimate_seconds(moderator, dataset, options.thorough)
    print(f"Training will take {wording.duration(seconds)}.", file=sys.stderr)
    plan = Plan(language, options.start, options.thorough, options.seed)
    with ProgressBars() as bars:
        outcome = retrain(
            moderator, dataset, plan, lambda share: bars.show(stage, 100 * share, 100), show_loss
        )
        bars.show(stage, 100, 100)
    print(reports.verdict(outcome))
    if not (outcome.verdict.accepted or options.force):
        raise TactfulError("The model was not put into use. To insist, add --force.")
    print(wording.now_in_use(keep(moderator.store, outcome), language))


def models(options: Namespace) -> None:
    store = ModelStore()
    if options.name:
        print(reports.model_card(store.card(options.name)))
    elif options.use:
        own_models.use(store, options.use)
        print(wording.now_in_use(options.use, *store.card(options.use).classifiers))
    elif options.roll_back:
        language = languages.resolve(options.roll_back, store.languages)
        print(wording.now_in_use(own_models.roll_back(store, language), language))
    elif options.rename:
        own_models.describe(store, *options.rename)
        print(f"{options.rename[0]}: {store.again().card(options.rename[0]).summary}")
    elif options.delete:
        own_models.delete(store, options.delete)
        print(f"Deleted {options.delete}")
    elif options.export:
        export_model(store, options.export[0], Path(options.export[1]))
        print(f"Wrote {options.export[1]}")
    elif options.import_:
        name = import_model(store, options.import_)
        print(wording.now_in_use(name, *store.again().card(name).classifiers))
    else:
        print(reports.model_list(store))


def reproduce(options: Namespace) -> None:
    parts = options.only or ["models", *experiments.RECIPES]
    checkpoints = options.checkpoints or home() / "checkpoints"
    with ProgressBars() as bars:
        method = EXACT if options.exact else ADAPTER
        cells = experiments.choose(
            Study(options.corpora, checkpoints, method, options.rows, bars.show),
            {name: recipe for name, recipe in experiments.RECIPES.items() if name in parts},
            options.backbone,
            [languages.resolve(code) for code in options.language],
            options.variant,
            options.every_cell,
        )
        if "models" in parts:
            _rebuild_models(options.corpora, options.output, checkpoints, bars)
        folder = options.results or results.FOLDER
        for result in experiments.run(cells, folder):
            tqdm.write(reports.experiment(result))
    if cells:
        print(f"The results are in {folder}.")


def _rebuild_models(
    corpora: Path, output: Path | None, checkpoints: Path, bars: ProgressBars
) -> None:
    check_corpora(corpora)
    output = output or home() / "reproduced"
    output.mkdir(parents=True, exist_ok=True)
    Reproduction(corpora, output, checkpoints, Backbone(XLM_R_LARGE), bars.show).build(RECIPES)
    measure(corpora, output, RECIPES, bars.show)
    print(reports.model_list(ModelStore(output, own=checkpoints)))
    print(f"\nThe models are in {output}. To use them, set TACTFUL_MODELS to that folder.")


def _read(options: Namespace) -> tuple[Table, int]:
    chosen = ReadOptions(options.sheet, options.header, options.encoding, options.separator)
    table = read_table(options.input, chosen)
    column = text_column(table, options.text_column)
    posts(table, column)  # Refuses a post past the limit before any model loads.
    return table, column


def _announce(store: ModelStore, table: Table, column: int, language: str) -> None:
    lines = [f"Read {counted(len(table), 'row')}, with the posts in {table.names[column]!r}."]
    if language != languages.AUTO and language not in store.languages:
        name = languages.name_of(language)
        measured = [f"In tests it {wording.track_record(m)}." for m in store.measurements(language)]
        record = measured[-1] if measured else "It is not measured in this language."
        lines.append(f"The general model answers for {name}. {record}")
    print(*lines, *map(reports.note, table.notes), *store.problems, sep="\n", file=sys.stderr)
