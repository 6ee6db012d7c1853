"""Label a file: upload, follow the job, then read and download its results."""

import gradio as gr

from interfaces.file_job import FileResult, start_file_job
from interfaces.jobs import Job
from interfaces.web import charts
from interfaces.web.job_panel import JobPanel
from interfaces.web.language_picker import language_picker
from interfaces.web.upload_form import Upload, required, upload_form
from interfaces.web.views import render
from interfaces.web.workspace import Workspace


def build(workspace: Workspace, opened: list[object]) -> None:
    form = upload_form("file")
    with form.controls:
        language = language_picker(workspace, opened)
        button = gr.Button("Label the file", variant="primary")
    panel = JobPanel(workspace, "file")
    with panel.results:
        counts = gr.HTML()
        with gr.Row():
            xlsx = gr.DownloadButton("Download for Excel (XLSX)", variant="primary")
            csv = gr.DownloadButton("Download as CSV")
        with gr.Row():
            histogram = gr.Plot(show_label=False, min_width=320)
            by_language = gr.Plot(show_label=False, min_width=320)
        worst = gr.HTML()

    def start(upload: Upload | None, column: str, code: str) -> Job[FileResult]:
        upload, moderator = required(upload), workspace.ready_moderator()
        table, folder = upload.table, workspace.new_folder()
        return start_file_job(moderator, table, table.find(column), code, upload.name, folder)

    def show(result: FileResult) -> tuple[object, ...]:
        return (
            render("counts", result=result),
            gr.DownloadButton(value=result.xlsx, visible=result.xlsx is not None),
            gr.DownloadButton(value=result.csv),
            charts.score_histogram(result.summary),
            charts.by_language(result.summary),
            render("worst", findings=result.summary.worst, store=workspace.store),
        )

    outputs = [counts, xlsx, csv, histogram, by_language, worst]
    panel.connect(button, start, [form.upload, form.column, language], show, outputs)
