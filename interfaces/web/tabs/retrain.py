"""Retrain: upload labelled posts, confirm what the labels mean, train, and read the verdict."""

import shutil
from contextlib import nullcontext

import gradio as gr

import assets
from interfaces import verdict_wording
from interfaces.jobs.retraining import TrainingJob
from interfaces.web.views import render, shown_problem
from interfaces.web.widgets.language_picker import training_language_picker
from interfaces.web.widgets.upload_form import Upload, required, upload_form
from interfaces.web.widgets.verdict_panel import verdict_panel
from interfaces.web.workspace import Workspace
from moderation.errors import TactfulError
from moderation.text import languages
from training.corpora.dataset import Dataset, label_counts, to_dataset
from training.corpora.labels import evident_harmful, guess_label_column
from training.retrain.preparation import estimate_seconds
from training.retrain.run import Plan, check_language

_QUICK, _THOROUGH = "Quick", "Thorough"
_AUTOMATIC = ("Automatic", "")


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
                [_AUTOMATIC],
                value="",
                label="Start from",
                info="Automatic is english, unless multilingual is clearly better.",
            )
            method = gr.Radio(
                [_QUICK, _THOROUGH],
                value=_QUICK,
                label="Method",
                info="Thorough fine-tunes as well.",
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
            lines = verdict_wording.dataset_lines(dataset)
            return render("survey", lines=lines, quick=quick, thorough=thorough)
        return problem.html

    def train(name: str | None, parent: str, how: str, *choices: object) -> TrainingJob:
        dataset = _dataset(*choices)  # type: ignore[arg-type]
        code = languages.resolve_new(name or "", workspace.store.languages)
        check_language(dataset, code)
        workspace.read_ahead(None)
        plan = Plan(code, parent or None, thorough=how == _THOROUGH)
        return TrainingJob(
            workspace.ready_moderator(), dataset, plan, nullcontext(workspace.states)
        )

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
    gr.on(opened, lambda: gr.Dropdown(choices=[_AUTOMATIC, *workspace.store.cards]), outputs=start)
    inputs, no_batch = [language, start, method, *choices], gr.Textbox("", visible=False)
    panel = verdict_panel(workspace, "training", button, train, inputs, opened, no_batch)

    def without_old_verdict(job_id: str) -> str:
        job = workspace.training.get(job_id)
        return job_id if job and job.state == "running" else ""

    form.file.upload(without_old_verdict, panel.job_id, panel.job_id)


def _dataset(upload: Upload | None, text: str, label: str | None, harmful: list[str]) -> Dataset:
    upload = required(upload)
    table = upload.table
    if not label:
        raise TactfulError("Choose the column with the labels.")
    harmless = [one for one in label_counts(table, table.find(label)) if one not in harmful]
    if not harmful:
        raise TactfulError("Tick each label that means offensive.")
    return to_dataset(
        table, table.find(text), table.find(label), harmful, harmless, upload.path.name
    )
