"""The note at the top of the page while the backbone downloads, or after that has failed."""

import gradio as gr

from interfaces.web.views import render
from interfaces.web.workspace import Workspace
from moderation.encoder import download


def build(workspace: Workspace, page: gr.Blocks) -> None:
    note = gr.HTML(visible=False)
    retry = gr.Button("Try again", variant="primary", visible=False)
    timer = gr.Timer(1, active=False)

    def show() -> tuple[gr.HTML, gr.Button, gr.Timer]:
        job = workspace.start_up
        failed, running = job.state == "failed", job.state == "running"
        if failed:
            html = render("problem", message=job.problem)
        elif running and not workspace.has_backbone:
            html = render("download", job=job, size=download.size_of(workspace.backbone))
        else:
            html = ""
        return (
            gr.HTML(html, visible=bool(html)),
            gr.Button(visible=failed),
            gr.Timer(active=running),
        )

    retried = retry.click(workspace.retry)
    for trigger in (page.load, timer.tick, retried.then):
        trigger(show, outputs=[note, retry, timer], show_progress="hidden")
