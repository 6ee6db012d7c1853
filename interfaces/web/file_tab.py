"""Label a file: an upload becomes a batch, which is scored, summed up and downloaded."""

import secrets
from collections.abc import Callable

import gradio as gr

from interfaces.web import charts
from interfaces.web.batch_controls import batch_picker, downloads
from interfaces.web.language_picker import language_picker
from interfaces.web.upload_form import Upload, required, upload_form
from interfaces.web.views import render, shown_problem
from interfaces.web.workspace import Workspace
from moderation.batches.batch import Batch
from moderation.batches.queues import View, next_posts
from moderation.batches.summary import reviewed, summarise
from moderation.errors import TactfulError
from moderation.prediction import Mode

_WORST_POSTS = 25


def build(workspace: Workspace, opened: list[object], chosen: gr.BrowserState) -> None:
    form = upload_form("file")
    with form.controls:
        language = language_picker(workspace, opened)
        name = gr.Textbox(label="Name of the batch", placeholder="The file's name", max_lines=1)
        fast = gr.Checkbox(label="Fast", info="Finishes sooner, and is wrong more often")
        button = gr.Button("Label the file", variant="primary")
    message = gr.HTML()

    def add(
        upload: Upload | None, column: str, code: str, title: str, is_fast: bool
    ) -> tuple[object, ...]:
        with shown_problem() as problem:
            upload, store = required(upload), workspace.ready_moderator().refresh()
            table, title = upload.table, title.strip() or upload.path.stem
            mode: Mode = "fast" if is_fast else "default"
            batch = workspace.shelf.add(title, table, table.find(column), code, store, mode)
            workspace.scoring.start(batch)
            # From here on the batch holds the only copy, so deleting it leaves no text.
            upload.path.unlink(missing_ok=True)
            return batch.id, None, "", ""
        return gr.skip(), gr.skip(), gr.skip(), problem.html

    inputs = [form.upload, form.column, language, name, fast]
    button.click(add, inputs, [chosen, form.file, name, message], show_progress_on=form.file)
    _build_batch(workspace, opened, chosen)


def _build_batch(workspace: Workspace, opened: list[object], chosen: gr.BrowserState) -> None:
    with gr.Row(elem_classes="controls"):
        picker = batch_picker(workspace, opened, chosen)
        review = gr.Button("Review", variant="primary", visible=False)
        pause, resume = gr.Button("Pause", visible=False), gr.Button("Resume", visible=False)
        delete = gr.Button("Delete", visible=False)
    with gr.Row(visible=False, elem_classes="controls") as question:
        gr.HTML(render("problem", message="Delete this batch, with every decision in it?"), scale=3)
        confirm, keep = gr.Button("Delete for good", variant="stop"), gr.Button("Keep it")
    status, timer = gr.HTML(elem_id="file-status"), gr.Timer(0.7, active=False)
    with gr.Column(visible=False, elem_id="file-results") as results:
        counts = gr.HTML()
        downloads(workspace, picker.shown, "file")
        with gr.Row():
            histogram = gr.Plot(show_label=False, min_width=320)
            by_language = gr.Plot(show_label=False, min_width=320)
        worst = gr.HTML()
    shelf = gr.HTML(elem_id="shelf")

    def follow(batch_id: str) -> dict[object, object]:
        shown: dict[object, object] = {
            one: gr.update(visible=False) for one in (review, pause, resume, results)
        }
        shown |= {delete: gr.update(visible=bool(batch_id)), timer: gr.Timer(active=False)}
        shown |= {status: "", shelf: render("shelf", entries=_entries(workspace))}
        if not batch_id:
            return shown
        with shown_problem() as problem:
            batch = workspace.shelf.batch(batch_id)
            job, details = workspace.scoring.of(batch), batch.details()
            running, waiting = bool(job and job.state == "running"), batch.pending()
            shown[status] = render("scoring", job=job, details=details, waiting=waiting)
            shown[review] = gr.update(visible=True)
            if running:
                return shown | {pause: gr.update(visible=True), timer: gr.Timer(active=True)}
            summary = summarise(batch)
            posts = next_posts(batch, View("worst", "any", label="flagged"), _WORST_POSTS)
            return shown | {
                resume: gr.update(visible=bool(waiting)),
                results: gr.update(visible=True),
                counts: render("counts", details=details, summary=summary),
                histogram: charts.score_histogram(summary),
                by_language: charts.by_language(summary),
                worst: render("worst", posts=posts, store=workspace.store),
            }
        return shown | {status: problem.html}

    def changing(change: Callable[[Batch], None]) -> Callable[[str], tuple[object, object]]:
        def handle(batch_id: str) -> tuple[object, object]:
            with shown_problem() as problem:
                change(workspace.shelf.batch(batch_id))
                return secrets.token_hex(4), gr.skip()
            return gr.skip(), problem.html

        return handle

    def remove(batch_id: str) -> tuple[object, object]:
        with shown_problem() as problem:
            workspace.scoring.delete(workspace.shelf.batch(batch_id))
            return f"not {batch_id}", ""  # Any new value renews the list.
        return gr.skip(), problem.html

    outputs = [review, pause, resume, delete, status, timer, results, counts, worst, shelf]
    outputs += [histogram, by_language]
    # One event draws the batch, and never twice at once. Otherwise a slow reply from before a click
    # could land after the click's own, and stop the timer on what is no longer true.
    stale = gr.Textbox(visible=False)
    gr.on(
        [stale.change, timer.tick], follow, picker.shown, outputs,
        show_progress="hidden", trigger_mode="always_last",
    )  # fmt: skip
    picker.after(None, outputs=stale, js="() => String(Math.random())")
    for button, change in ((pause, workspace.scoring.pause), (resume, workspace.scoring.start)):
        button.click(changing(change), picker.shown, [stale, status], show_progress="hidden")
    review.click(None, js="() => document.getElementById('tab-Review-button').click()")
    delete.click(lambda: gr.Row(visible=True), outputs=question)
    gr.on(
        [keep.click, confirm.click, picker.shown.change], lambda: gr.Row(visible=False),
        outputs=question,
    )  # fmt: skip
    confirm.click(remove, picker.shown, [chosen, status])


def _entries(workspace: Workspace) -> list[tuple[object, ...] | str]:
    """For each batch its figures, or else what is wrong with it."""
    entries: list[tuple[object, ...] | str] = []
    for batch in workspace.shelf.batches():
        try:
            entries.append((batch.details(), batch.has_pending(), reviewed(batch)))
        except TactfulError as error:
            entries.append(str(error))
    return entries
