"""The language lists."""

import gradio as gr

from interfaces.web.views import render
from interfaces.web.workspace import Workspace
from moderation.text import languages

_SUGGEST = """document.addEventListener("focusin", ({ target }) => {
    if (target.matches("#training-language input")) target.setAttribute("list", "language-names");
});"""


def language_picker(workspace: Workspace, opened: list[object]) -> gr.Dropdown:
    """Measured languages come first. The list is renewed on each event in `opened`."""

    def choices() -> list[tuple[str, str]]:
        served, name_of = workspace.store.measured_languages(), languages.name_of
        others = [code for code in languages.names() if len(code) == 2 and code not in served]
        return [
            ("Auto: detect for each post", languages.AUTO),
            *((name_of(code), code) for code in served),
            *sorted((f"{name_of(code)} (not measured)", code) for code in others),
        ]

    picker = gr.Dropdown(choices(), value=languages.AUTO, label="Language", num_choices_shown=500)
    gr.on(opened, lambda: gr.Dropdown(choices=choices()), outputs=picker, show_progress="hidden")
    return picker


def training_language_picker(workspace: Workspace) -> gr.Textbox:
    """The browser suggests names. Gradio's list would take Enter after "Mar" for Aymara."""
    names = sorted(map(languages.name_of, {*languages.names(), *workspace.store.languages}))
    with gr.Column(min_width=160):
        picker = gr.Textbox(
            label="Language of the posts",
            info="Type its name, even if it is not listed.",
            max_lines=1,
            elem_id="training-language",
        )
        gr.HTML(render("language_names", names=names), js_on_load=_SUGGEST, container=False)
    return picker
