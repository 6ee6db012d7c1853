"""Models: which model answers for each language, and a user's own versions."""

from collections.abc import Callable
from pathlib import Path

import gradio as gr

from interfaces import wording
from interfaces.web.views import render, shown_problem
from interfaces.web.workspace import Workspace
from moderation.models import own_models, sharing


def build(workspace: Workspace, opened: list[object]) -> None:
    overview = gr.HTML()
    with gr.Column(visible=False) as controls:
        # Both buttons stay in place, or a double click would press the one that took the other's.
        with gr.Row(elem_classes="controls"):
            version = gr.Dropdown([], label="Your model", interactive=True, scale=2)
            roll_back = gr.Button("Roll back", variant="primary")
            use = gr.Button("Put into use", variant="primary")
            export = gr.DownloadButton("Export")
        with gr.Row(elem_classes="controls"):
            title = gr.Textbox(label="Its title", max_lines=1, interactive=True, scale=3)
            rename, delete = gr.Button("Rename"), gr.Button("Delete")
        with gr.Row(visible=False, elem_classes="controls") as question:
            gr.HTML(render("problem", message="Delete this model? It cannot be undone."), scale=3)
            confirm, keep = gr.Button("Delete for good", variant="stop"), gr.Button("Keep it")
    imported = gr.UploadButton("Import a model file", size="md", elem_id="import")
    message = gr.HTML(elem_id="models-message")
    cards = gr.HTML()

    def show(name: str | None) -> tuple[object, ...]:
        store = workspace.store
        if name not in store.own:
            name = max(store.own, key=store.in_use, default=None)
        in_use, path = bool(name and store.in_use(name)), None
        if name:
            # A new title makes a new file.
            folder = workspace.new_folder(f"export-{name}-{hash(store.card(name).summary)}")
            if not (path := folder / f"{name}{sharing.ENDING}").exists():
                sharing.export_model(store, name, path)
        return (
            render("models", store=store),
            gr.Column(visible=bool(name)),
            gr.Dropdown(choices=store.own, value=name),
            gr.Button(interactive=in_use),
            gr.Button(interactive=not in_use),
            gr.Button(interactive=not in_use),
            gr.Row(visible=False),
            store.card(name).summary if name else "",
            gr.DownloadButton(value=path),
            render("cards", store=store),
        )

    def changing(change: Callable[..., tuple[str, str]]) -> Callable[..., tuple[object, ...]]:
        """`change` returns the model to go on showing, and what to say."""

        def handle(*values: str) -> tuple[object, ...]:
            with shown_problem() as problem:
                name, said = change(*values)
                return *show(name), render("done", message=said)
            return *show(values[0]), problem.html

        return handle

    def who_answers(name: str) -> tuple[str, str]:
        store = workspace.store
        [language] = store.card(name).classifiers
        return name, wording.now_in_use(store.route(language).card.name, language)

    def put_into_use(name: str) -> tuple[str, str]:
        own_models.use(workspace.store, name)
        return who_answers(name)

    def take_out_of_use(name: str) -> tuple[str, str]:
        own_models.take_out_of_use(workspace.store, name)
        return who_answers(name)

    def add(path: str) -> tuple[str, str]:
        return who_answers(sharing.import_model(workspace.store, Path(path)))

    def retitle(name: str, words: str) -> tuple[str, str]:
        own_models.describe(workspace.store, name, words)
        return name, f"{name} has its new title."

    def remove(name: str) -> tuple[str, str]:
        own_models.delete(workspace.store, name)
        return name, f"{name} is deleted."

    outputs = [overview, controls, version, roll_back, use, delete, question, title, export, cards]
    gr.on(opened, lambda: (*show(None), ""), outputs=[*outputs, message], show_progress="hidden")
    version.input(show, version, outputs, show_progress="hidden")
    delete.click(lambda: gr.Row(visible=True), outputs=question)
    keep.click(lambda: gr.Row(visible=False), outputs=question)
    for triggers, change, inputs in (
        ([use.click], put_into_use, [version]),
        ([roll_back.click], take_out_of_use, [version]),
        ([imported.upload], add, [imported]),
        ([rename.click, title.submit], retitle, [version, title]),
        ([confirm.click], remove, [version]),
    ):
        gr.on(triggers, changing(change), inputs, [*outputs, message], show_progress="hidden")
