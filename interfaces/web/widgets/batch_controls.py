"""The controls that both tabs with a batch have: choosing it, and downloading it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gradio as gr
import regex

from interfaces.web.views import render, shown_problem
from interfaces.web.workspace import Workspace
from moderation.batches.batch import Batch
from moderation.batches.export import write_export
from moderation.errors import TactfulError

_NOT_IN_A_FILE_NAME = regex.compile(r'[\p{C}<>:"/\\|?*]+')


@dataclass(frozen=True)
class BatchPicker:
    shown: gr.Textbox  # The id of the batch on show, or nothing.
    after: Callable[..., Any]  # Attaches a handler to every renewal.


def batch_picker(
    workspace: Workspace, opened: list[object], chosen: gr.BrowserState
) -> BatchPicker:
    """Shows the batch that this browser last chose, or else the newest."""
    picker = gr.Dropdown([], label="Batch", interactive=True, visible=False, scale=3)
    shown = gr.Textbox(visible=False)

    def renew(batch_id: str) -> tuple[gr.Dropdown, str]:
        titles = {batch.id: _title(batch) for batch in workspace.batch_store.batches()}
        value = batch_id if batch_id in titles else next(iter(titles), "")
        choices = [(title, one) for one, title in titles.items()]
        return gr.Dropdown(choices=choices, value=value or None, visible=bool(value)), value

    picker.input(None, picker, chosen, js="(batch) => batch")
    renewed = gr.on(
        [*opened, chosen.change], renew, chosen, [picker, shown],
        show_progress="hidden", trigger_mode="always_last",
    )  # fmt: skip
    renewed.then(None, shown, js="(batch) => batchState.show(batch)")
    return BatchPicker(shown, renewed.then)


def downloads(workspace: Workspace, shown: gr.Textbox, kind: str) -> None:
    with gr.Row():
        buttons = {
            "xlsx": gr.Button("Download for Excel (XLSX)", variant="primary"),
            "csv": gr.Button("Download as CSV"),
        }
    message = gr.HTML(elem_id=f"{kind}-download")

    def writer(ending: str) -> Callable[[str], str]:
        def write(batch_id: str) -> str:
            with shown_problem() as problem:
                batch = workspace.batch_store.batch(batch_id)
                _, guarded = write_export(batch, ending)  # Here, a failure can be explained.
                # Cut, so that a name in a script of three bytes a letter still fits a file system.
                stem = _NOT_IN_A_FILE_NAME.sub(" ", batch.details().name)[:60]
                link = f"batches/{batch.id}/export.{ending}"
                return render(
                    "download_link", link=link, name=f"{stem}-labelled.{ending}", guarded=guarded
                )
            return problem.html

        return write

    waiting = render("hint", message="Preparing the file. A large batch can take a minute.")
    once_saved = "async (batch) => (await batchState.saved, batch)"
    follow_link = (
        f"() => setTimeout(() => document.querySelector('#{kind}-download a')?.click(), 50)"
    )
    for ending, button in buttons.items():
        asked = button.click(lambda: waiting, outputs=message, show_progress="hidden")
        written = asked.then(writer(ending), shown, message, js=once_saved, show_progress="hidden")
        written.then(None, js=follow_link)
    shown.change(lambda: "", outputs=message, show_progress="hidden")


def _title(batch: Batch) -> str:
    try:
        details = batch.details()
    except TactfulError:
        return f"A batch that cannot be opened ({batch.id[-6:]})"
    return f"{details.name} ({details.created_here})"
