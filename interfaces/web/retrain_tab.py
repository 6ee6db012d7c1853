"""Retrain: upload labelled posts, confirm what the labels mean, train, and read the verdict."""

import shutil
from collections.abc import Callable

import gradio as gr

import assets
from interfaces import wording
from interfaces.training_job import TrainingJob, TrainingResult
from interfaces.web import charts
from interfaces.web.job_panel import JobPanel
from interfaces.web.language_picker import training_language_picker
from interfaces.web.upload_form import Upload, required, upload_form
from interfaces.web.views import render, shown_problem
from interfaces.web.workspace import Workspace
from moderation import languages
from moderation.errors import TactfulError
from training.dataset import Dataset, label_counts, to_dataset
from training.labels import evident_harmful, guess_label_column
from training.outcome import keep
from training.preparation import estimate_seconds
from training.retrain import DEFAULT_START, Plan

_QUICK, _THOROUGH = "Quick", "Thorough"


def build(workspace: Workspace, opened: list[object]) -> None:
    template = shutil.copy(assets.FOLDER / "template.csv", workspace.new_folder())
    with gr.Row(elem_classes="controls"):
        gr.HTML(render("retrain_intro"), scale=4)
        gr.DownloadButton("Download a template", value=template, size="md", scale=0, min_width=200)
    form = upload_form("training")
    with form.controls:
        label_column = gr.Dropdown([], label="Column with the labels", interactive=True)
    with gr.Column(visible=False) as settings:
        offensive = gr.CheckboxGroup([], label="Which labels mean offensive?", interactive=True)
        survey = gr.HTML(elem_id="survey")
        with gr.Row(elem_classes="controls"):
            language = training_language_picker(workspace)
            start = gr.Dropdown(
                [DEFAULT_START],
                value=DEFAULT_START,
                label="Start from",
                info="The model that yours builds on.",
            )
            method = gr.Radio(
                [_QUICK, _THOROUGH],
                value=_QUICK,
                label="Method",
                info="Thorough also fine-tunes the language model.",
            )
            button = gr.Button("Train", variant="primary")

    def offer_columns(upload: Upload | None, text: str) -> tuple[object, object]:
        if upload is None:
            return gr.skip(), gr.Column(visible=False)
        names = upload.table.names
        guess = guess_label_column(upload.table, upload.table.find(text))
        value = None if guess is None else names[guess]
        return gr.Dropdown(choices=names, value=value), gr.Column(visible=True)

    def offer_labels(upload: Upload | None, column: str | None) -> gr.CheckboxGroup:
        with shown_problem():  # `describe` runs next, and shows the same problem.
            table = required(upload).table
            counts = label_counts(table, table.find(column or ""))
            choices = [(f"{label} ({count:,})", label) for label, count in counts.most_common()]
            return gr.CheckboxGroup(
                choices, value=sorted(evident_harmful(counts) or ()), visible=True
            )
        return gr.CheckboxGroup([], value=[], visible=False)

    def describe(upload: Upload | None, text: str, label: str | None, harmful: list[str]) -> str:
        with shown_problem() as problem:
            dataset = _dataset(upload, text, label, harmful)
            quick, thorough = (
                estimate_seconds(workspace.ready_moderator(), dataset, one) for one in (False, True)
            )
            workspace.read_ahead(dataset)
            lines = wording.dataset_lines(dataset)
            return render("survey", lines=lines, quick=quick, thorough=thorough)
        return problem.html

    def train(name: str | None, parent: str, how: str, *choices: object) -> TrainingJob:
        dataset = _dataset(*choices)  # type: ignore[arg-type]
        code = languages.resolve_new(name or "", workspace.store.languages)
        workspace.read_ahead(None)
        plan = Plan(code, parent, thorough=how == _THOROUGH)
        return TrainingJob(workspace.ready_moderator(), dataset, plan, workspace.states)

    choices = [form.upload, form.column, label_column, offensive]
    uploaded = [
        trigger(offer_columns, choices[:2], [label_column, settings]).then
        for trigger in form.after_reading
    ]
    offered = [
        trigger(offer_labels, [form.upload, label_column], offensive).then
        for trigger in (*uploaded, label_column.input)
    ]
    for trigger in (*offered, offensive.input, form.column.input):
        trigger(describe, choices, survey, trigger_mode="always_last")
    gr.on(opened, lambda: gr.Dropdown(choices=list(workspace.store.cards)), outputs=start)
    _build_verdict(workspace, button, train, [language, start, method, *choices])


def _build_verdict(
    workspace: Workspace,
    button: gr.Button,
    train: Callable[..., TrainingJob],
    inputs: list[object],
) -> None:
    panel = JobPanel(workspace, "training")
    with panel.results:
        verdict = gr.HTML(elem_id="training-verdict")
        insist = gr.Button("Put it into use anyway", visible=False)
        with gr.Row():
            with gr.Column(min_width=320):
                trade_off = gr.Plot(show_label=False)
                threshold = gr.Slider(1, 99, step=1, label="Flag a post from a chance of (%)")
                effect = gr.HTML(elem_id="threshold-effect")
                adjust = gr.Button("Use this threshold")
            with gr.Column(min_width=320):
                learning = gr.Plot(show_label=False)
                confusion = gr.HTML()
        suspects = gr.HTML()

    def at(result: TrainingResult, percent: float) -> tuple[object, object]:
        measured = result.outcome.at(percent / 100)
        message = f"At {percent:.0f}% it {wording.track_record(measured)}."
        return charts.trade_off(result.outcome, percent / 100), render("hint", message=message)

    def headline(result: TrainingResult) -> tuple[object, ...]:
        stored = result.name is not None
        return (
            render("training_verdict", result=result),
            gr.Button(visible=not stored),
            gr.Button(visible=stored),
        )

    def show(result: TrainingResult) -> tuple[object, ...]:
        outcome, percent = result.outcome, round(100 * result.outcome.threshold)
        return (
            *headline(result),
            percent,
            *at(result, percent),
            charts.learning_curve(outcome),
            render("confusion", outcome=outcome),
            render("suspects", outcome=outcome),
        )

    def move(job_id: str, percent: float | None) -> tuple[object, object]:
        return at(workspace.result(job_id), percent or 1)

    def store(job_id: str, percent: float | None = None) -> tuple[object, ...]:
        with shown_problem() as problem:
            result = workspace.result(job_id)
            result.name = keep(workspace.store, result.outcome, percent and percent / 100)
            return headline(result)
        return problem.html, gr.skip(), gr.skip()

    def draw(job: TrainingJob) -> object | None:
        return charts.loss_curve(list(job.losses)) if job.losses else None

    heading = [verdict, insist, adjust]
    outputs = [*heading, threshold, trade_off, effect, learning, confusion, suspects]
    panel.connect(button, train, inputs, show, outputs, draw)
    threshold.input(
        move, [panel.job_id, threshold], [trade_off, effect],
        show_progress="hidden", trigger_mode="always_last",
    )  # fmt: skip
    insist.click(store, panel.job_id, heading)
    adjust.click(store, [panel.job_id, threshold], heading, scroll_to_output=True)


def _dataset(upload: Upload | None, text: str, label: str | None, harmful: list[str]) -> Dataset:
    table = required(upload).table
    if not label:
        raise TactfulError("Choose the column with the labels.")
    label_counts(table, table.find(label))
    if not harmful:
        raise TactfulError("Tick each label that means offensive.")
    return to_dataset(table, table.find(text), table.find(label), harmful)
