"""Models: which model answers for each language, how well, and on whose data."""

import gradio as gr

from interfaces.web.views import render
from interfaces.web.workspace import Workspace


def build(workspace: Workspace) -> None:
    gr.HTML(render("models", store=workspace.store))
