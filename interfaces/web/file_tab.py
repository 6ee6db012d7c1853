"""Label a file: upload, follow the job, then read and download its results."""

import gradio as gr

from interfaces.web import charts
from interfaces.web.language_picker import language_picker
from interfaces.web.upload_form import Upload, upload_form
from interfaces.web.views import render, shown_problem
from interfaces.web.workspace import Workspace
from moderation.errors import TactfulError


def build(workspace: Workspace) -> None:
    # The browser keeps only the job's id, so that a reloaded page finds the job again.
    job_id = gr.BrowserState("", storage_key="tactful-job", secret="tactful")
    form = upload_form()
    with form.controls:
        language = language_picker(workspace.store)
        start = gr.Button("Label the file", variant="primary")
    status = gr.HTML(elem_id="status")
    cancel = gr.Button("Cancel", visible=False)
    timer = gr.Timer(0.5, active=False)
    with gr.Column(visible=False, elem_id="results") as results:
        counts = gr.HTML()
        with gr.Row():
            xlsx = gr.DownloadButton("Download for Excel (XLSX)", variant="primary")
            csv = gr.DownloadButton("Download as CSV")
        with gr.Row():
            histogram = gr.Plot(show_label=False, min_width=320)
            by_language = gr.Plot(show_label=False, min_width=320)
        worst = gr.HTML()

    def begin(upload: Upload | None, column: str, code: str, current: str) -> tuple[str, str]:
        with shown_problem() as problem:
            if upload is None:
                raise TactfulError("Upload a file first.")
            if (job := workspace.file_jobs.get(current)) and job.state == "running":
                return current, gr.skip()
            return workspace.label(
                upload.table, upload.table.find(column), code, upload.name
            ).id, ""
        return "", problem.html

    def stop(current: str) -> None:
        if job := workspace.file_jobs.get(current):
            job.cancel()

    def follow(current: str) -> tuple[object, ...]:
        job = workspace.file_jobs.get(current)
        running, result = bool(job and job.state == "running"), job and job.result
        state = (
            render("job", job=job) if job else gr.skip(),
            gr.Button(interactive=not running),
            gr.Button(visible=running),
            gr.Timer(active=running),
            gr.Column(visible=bool(result)),
        )
        if not result:
            return *state, *[gr.skip()] * 6
        return (
            *state,
            render("counts", result=result),
            gr.DownloadButton(value=result.xlsx, visible=result.xlsx is not None),
            gr.DownloadButton(value=result.csv),
            charts.score_histogram(result.summary),
            charts.by_language(result.summary),
            render("worst", findings=result.summary.worst, store=workspace.store),
        )

    start.click(
        begin,
        [form.upload, form.column, language, job_id],
        [job_id, status],
        show_progress="hidden",
    )
    cancel.click(stop, job_id)
    outputs = [
        status,
        start,
        cancel,
        timer,
        results,
        counts,
        xlsx,
        csv,
        histogram,
        by_language,
        worst,
    ]
    for trigger in (job_id.change, timer.tick):
        trigger(follow, job_id, outputs, show_progress="hidden")
