"""Label a file: an upload becomes a batch, which is scored, summed up and downloaded."""

import gradio as gr

from interfaces.web.views import render, scripts, shown_problem
from interfaces.web.widgets import charts
from interfaces.web.widgets.allow_picker import allow_picker
from interfaces.web.widgets.batch_controls import batch_picker, downloads
from interfaces.web.widgets.language_picker import language_picker
from interfaces.web.widgets.upload_form import Upload, required, upload_form
from interfaces.web.workspace import Workspace
from moderation.batches.queues import View, next_posts
from moderation.batches.summary import reviewed, summarise
from moderation.errors import TactfulError
from moderation.prediction import Kind, Mode

_WORST_POSTS = 25


def build(workspace: Workspace, opened: list[object], chosen: gr.BrowserState) -> None:
    form = upload_form("file")
    with form.controls:
        language = language_picker(workspace, opened)
        name = gr.Textbox(label="Name of the batch", placeholder="The file's name", max_lines=1)
        fast = gr.Checkbox(label="Fast", info="Finishes sooner, and is wrong more often")
        allow = allow_picker()
        button = gr.Button("Label the file", variant="primary")
    message = gr.HTML()

    def add(
        upload: Upload | None, column: str, code: str, title: str, is_fast: bool, kinds: list[Kind]
    ) -> tuple[object, ...]:
        with shown_problem() as problem:
            upload, store = required(upload), workspace.ready_moderator().refresh()
            table, title = upload.table, title.strip() or upload.path.stem
            mode: Mode = "fast" if is_fast else "default"
            batch = workspace.batch_store.add(
                title, table, table.find(column), code, store, mode, kinds
            )
            workspace.scoring.start(batch)
            # From here on the batch holds the only copy, so deleting it leaves no text.
            upload.path.unlink(missing_ok=True)
            return batch.id, None, "", ""
        return gr.skip(), gr.skip(), gr.skip(), problem.html

    inputs = [form.upload, form.column, language, name, fast, allow]
    button.click(add, inputs, [chosen, form.file, name, message], show_progress_on=form.file)
    _build_batch(workspace, opened, chosen)


def _build_batch(workspace: Workspace, opened: list[object], chosen: gr.BrowserState) -> None:
    with gr.Row(elem_classes="controls"):
        picker = batch_picker(workspace, opened, chosen)
        review = gr.Button("Review", variant="primary", visible=False)
        delete = gr.Button("Delete", visible=False)
    with gr.Row(visible=False, elem_classes="controls") as question:
        gr.HTML(render("problem", message="Delete this batch, with every decision in it?"), scale=3)
        confirm, keep = gr.Button("Delete for good", variant="stop"), gr.Button("Keep it")
    scoring = gr.HTML(
        render("scoring_panel"), js_on_load=scripts("scoring_panel.js"), elem_id="file-status"
    )
    message = gr.HTML()
    with gr.Column(visible=False, elem_id="file-results") as results:
        counts = gr.HTML()
        downloads(workspace, picker.shown, "file")
        with gr.Row():
            by_kind = gr.Plot(show_label=False, min_width=320)
            histogram = gr.Plot(show_label=False, min_width=320)
            by_language = gr.Plot(show_label=False, min_width=320)
        worst = gr.HTML()
    batch_list = gr.HTML(elem_id="batch-list")

    def draw(state: gr.EventData) -> dict[object, object]:
        shown: dict[object, object] = {
            review: gr.update(visible=bool(state.batch)),
            delete: gr.update(visible=bool(state.batch)),
            results: gr.update(visible=False),
            batch_list: render("batch_list", entries=_entries(workspace)),
            message: "",
        }
        if not state.settled:
            return shown
        with shown_problem() as problem:
            batch = workspace.batch_store.batch(state.batch)
            summary = summarise(batch)
            posts = next_posts(batch, View("worst", "any", label="flagged"), _WORST_POSTS)
            return shown | {
                results: gr.update(visible=True),
                counts: render("counts", details=batch.details(), summary=summary),
                by_kind: gr.Plot(charts.by_kind(summary), visible=bool(summary.by_kind)),
                histogram: charts.score_histogram(summary),
                by_language: charts.by_language(summary),
                worst: render("worst", posts=posts, store=workspace.store),
            }
        return shown | {message: problem.html}

    def remove(batch_id: str) -> tuple[object, object]:
        with shown_problem() as problem:
            workspace.scoring.delete(workspace.batch_store.batch(batch_id))
            return f"not {batch_id}", ""  # Any new value renews the list.
        return gr.skip(), problem.html

    outputs = [review, delete, results, batch_list, message, counts, worst]
    outputs += [by_kind, histogram, by_language]
    scoring.submit(draw, outputs=outputs, show_progress="hidden", trigger_mode="always_last")
    review.click(None, js="() => document.getElementById('tab-Review-button').click()")
    delete.click(lambda: gr.Row(visible=True), outputs=question)
    gr.on(
        [keep.click, confirm.click, picker.shown.change], lambda: gr.Row(visible=False),
        outputs=question,
    )  # fmt: skip
    confirm.click(remove, picker.shown, [chosen, message])


def _entries(workspace: Workspace) -> list[tuple[object, ...] | str]:
    """For each batch its figures, or else what is wrong with it."""
    entries: list[tuple[object, ...] | str] = []
    for batch in workspace.batch_store.batches():
        try:
            entries.append((batch.details(), batch.has_pending(), reviewed(batch)))
        except TactfulError as error:
            entries.append(str(error))
    return entries
