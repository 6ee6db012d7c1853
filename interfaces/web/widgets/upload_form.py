"""Choose a file, see how it was read, and correct that."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gradio as gr

from interfaces.web.views import render, shown_problem
from moderation.errors import TactfulError
from moderation.tables.columns import text_candidates
from moderation.tables.delimited import SEPARATORS
from moderation.tables.reading import ReadOptions, read_table
from moderation.tables.table import Table

_DETECT = "Detect"
_HEADER = {_DETECT: None, "Yes": True, "No": False}
_SEPARATORS = [(_DETECT, _DETECT), *((name.capitalize(), name) for name in SEPARATORS)]
_ENCODINGS = [
    (_DETECT, _DETECT),
    ("Unicode (UTF-8)", "utf-8-sig"),
    ("Unicode (UTF-16)", "utf-16"),
    ("Arabic (Windows)", "cp1256"),
    ("Central European (Windows)", "cp1250"),
    ("Cyrillic (Windows)", "cp1251"),
    ("Greek (Windows)", "cp1253"),
    ("Turkish (Windows)", "cp1254"),
    ("Western European (Windows)", "cp1252"),
    ("Western European (Mac)", "mac-roman"),
]


@dataclass(frozen=True, eq=False)
class Upload:
    path: Path
    table: Table


@dataclass(frozen=True)
class UploadForm:
    file: gr.File
    upload: gr.State  # An Upload, or None.
    column: gr.Dropdown
    controls: gr.Row  # For the caller to add its own to.
    after_reading: list[Callable[..., Any]]  # Each attaches a handler.


def upload_form(kind: str) -> UploadForm:
    upload = gr.State()
    # No `file_types`: the reader's own message for other kinds says what to do.
    file = gr.File(label="CSV, TSV, TXT, XLSX or JSON Lines", height=150, elem_id=f"{kind}-upload")
    preview = gr.HTML(elem_id=f"{kind}-preview")
    with gr.Accordion("Does the preview look wrong?", open=False, visible=False) as help_, gr.Row():
        sheet = gr.Dropdown([], label="Sheet", visible=False, interactive=True)
        header = gr.Radio(list(_HEADER), value=_DETECT, label="Does a row name the columns?")
        separator = gr.Dropdown(_SEPARATORS, value=_DETECT, label="Between the cells")
        encoding = gr.Dropdown(_ENCODINGS, value=_DETECT, label="Text encoding")
    with gr.Row(visible=False, elem_classes="controls") as controls:
        column = gr.Dropdown([], label="Column with the posts", interactive=True)

    def read(path: str | None, options: ReadOptions) -> tuple[object, ...]:
        with shown_problem() as problem:
            if path is not None:
                table = read_table(Path(path), options)
                names, candidates = table.names, text_candidates(table)
                guess = names[candidates[0] if candidates else 0]
                sheets = table.sheets or [None]
                return (
                    Upload(Path(path), table),
                    _preview(table, guess, unsure=len(candidates) != 1),
                    gr.Dropdown(choices=names, value=guess),
                    gr.Dropdown(
                        choices=list(table.sheets), value=sheets[0], visible=len(sheets) > 1
                    ),
                    gr.Row(visible=True),
                    gr.Accordion(
                        visible=True,
                        open=options != ReadOptions() or any(note.option for note in table.notes),
                    ),
                )
        hidden = gr.Row(visible=False), gr.Accordion(visible=path is not None, open=True)
        return None, problem.html, gr.skip(), gr.skip(), *hidden

    def read_new(path: str | None) -> tuple[object, ...]:
        return *read(path, ReadOptions()), _DETECT, _DETECT, _DETECT

    def read_again(
        path: str | None, name: str | None, named: str, *chosen: str
    ) -> tuple[object, ...]:
        code, between = (None if one == _DETECT else one for one in chosen)
        return read(path, ReadOptions(name, _HEADER[named], code, between))

    def highlight(current: Upload | None, name: str) -> object:
        return _preview(current.table, name) if current else gr.skip()

    outputs = [upload, preview, column, sheet, controls, help_]
    new = file.change(
        read_new, file, [*outputs, header, encoding, separator], show_progress_on=preview
    )
    again = gr.on(
        [sheet.input, header.input, encoding.input, separator.input],
        read_again,
        [file, sheet, header, encoding, separator],
        outputs,
        show_progress_on=preview,
    )
    column.input(highlight, [upload, column], preview, show_progress="hidden")
    return UploadForm(file, upload, column, controls, [new.then, again.then])


def required(upload: Upload | None) -> Upload:
    if upload is None:
        raise TactfulError("Upload a file first.")
    return upload


def _preview(table: Table, chosen: str, unsure: bool = False) -> str:
    return render("preview", table=table, chosen=chosen, unsure=unsure)
