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
    with gr.Row(visible=False, elem_classes="controls") as controls:
        version = gr.Dropdown([], label="Your model", interactive=True, scale=2)
        roll_back = gr.Button("Roll back", variant="primary")
        use = gr.Button("Put into use", variant="primary")
        export = gr.DownloadButton("Export")
    imported = gr.UploadButton("Import a model file", size="md", elem_id="import")
    message = gr.HTML(elem_id="models-message")
    cards = gr.HTML()

    def show(name: str | None) -> tuple[object, ...]:
        store = workspace.store
        if name not in store.own:
            name = max(store.own, key=store.in_use, default=None)
        in_use, path = bool(name and store.in_use(name)), None
        if name:
            path = workspace.new_folder(f"export-{name}") / f"{name}{sharing.ENDING}"
            if not path.exists():
                sharing.export_model(store, name, path)
        return (
            render("models", store=store),
            gr.Row(visible=bool(name)),
            gr.Dropdown(choices=store.own, value=name),
            gr.Button(visible=in_use),
            gr.Button(visible=not in_use),
            gr.DownloadButton(value=path),
            render("cards", store=store),
        )

    def changing(change: Callable[[str], str]) -> Callable[[str], tuple[object, ...]]:
        """A handler that makes a change, given a name or a path, and says what now answers."""

        def handle(value: str) -> tuple[object, ...]:
            with shown_problem() as problem:
                name = change(value)
                store = workspace.store
                [language] = store.card(name).classifiers
                serving = store.route(language).card.name
                said = render("done", message=wording.now_in_use(serving, language))
                return *show(serving if serving in store.own else name), said
            return *show(None), problem.html

        return handle

    def put_into_use(name: str) -> str:
        own_models.use(workspace.store, name)
        return name

    def take_out_of_use(name: str) -> str:
        own_models.roll_back(workspace.store, *workspace.store.card(name).classifiers)
        return name

    def add(path: str) -> str:
        return sharing.import_model(workspace.store, Path(path))

    outputs = [overview, controls, version, roll_back, use, export, cards]
    gr.on(opened, lambda: (*show(None), ""), outputs=[*outputs, message], show_progress="hidden")
    version.input(show, version, outputs, show_progress="hidden")
    for trigger, change, source in (
        (use.click, put_into_use, version),
        (roll_back.click, take_out_of_use, version),
        (imported.upload, add, imported),
    ):
        trigger(changing(change), source, [*outputs, message], show_progress="hidden")
