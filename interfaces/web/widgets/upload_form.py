"""Choose a file, see how it was read, and correct that."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import gradio as gr

from interfaces.web.views import render, shown_problem
from moderation.errors import TactfulError
from moderation.tables.columns import text_candidates
from moderation.tables.delimited import SEPARATORS
from moderation.tables.reading import ReadOptions, read_table
from moderation.tables.table import Table
from moderation.tables.workbook import SheetError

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
    options: ReadOptions  # As the form shows them.
    id: str = field(default_factory=secrets.token_hex)


@dataclass(frozen=True)
class _Pick:
    """The column that the user chose, which outlasts a new reading of the file."""

    sheet: str | None
    names: tuple[str, ...]
    name: str

    def within(self, upload: Upload) -> str | None:
        names = upload.table.names
        if self.name in names:
            return self.name
        # Another encoding, or header, renames the same columns.
        if (upload.options.sheet, len(names)) == (self.sheet, len(self.names)):
            return names[self.names.index(self.name)]
        return None


@dataclass(frozen=True)
class UploadForm:
    file: gr.File
    upload: gr.State  # An Upload, or None.
    column: gr.Dropdown
    controls: gr.Row  # For the caller to add its own to.
    after_reading: list[Callable[..., Any]]  # Each attaches a handler.


def upload_form(kind: str) -> UploadForm:
    upload, pick = gr.State(), gr.State()
    reading = gr.Textbox(visible=False)  # The upload's id, once the form shows it.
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

    def read(path: str | None, options: ReadOptions, picked: _Pick | None) -> tuple[object, ...]:
        with shown_problem() as problem:
            if path is not None:
                table = read_table(Path(path), options)
                names, candidates = table.names, text_candidates(table)
                guess = names[candidates[0] if candidates else 0]
                sheets = table.sheets or [None]
                found = Upload(Path(path), table, replace(options, sheet=sheets[0]))
                kept = picked.within(found) if picked else None
                return (
                    found,
                    _preview(table, kept or guess, unsure=not kept and len(candidates) != 1),
                    gr.Dropdown(choices=names, value=kept or guess),
                    _sheet_list(table.sheets),
                    gr.Row(visible=True),
                    gr.Accordion(visible=True, open=any(note.option for note in table.notes)),
                )
        hidden = gr.Row(visible=False), gr.Accordion(visible=path is not None, open=True)
        others = problem.error.sheets if isinstance(problem.error, SheetError) else ()
        return None, problem.html, gr.skip(), _sheet_list(others), *hidden

    def read_new(path: str | None) -> tuple[object, ...]:
        return *read(path, ReadOptions(), None), None, _DETECT, _DETECT, _DETECT

    def read_again(
        current: Upload | None,
        picked: _Pick | None,
        path: str | None,
        name: str | None,
        named: str,
        *chosen: str,
    ) -> object:
        code, between = (None if one == _DETECT else one for one in chosen)
        options = ReadOptions(name, _HEADER[named], code, between)
        if current and current.options == options:  # A list also reports losing the focus.
            return gr.skip()
        *shown, _ = read(path, options, picked)
        return *shown, gr.skip()  # The section in use stays open.

    def choose(current: Upload | None, name: str) -> object:
        if not current or name not in (names := tuple(current.table.names)):
            return gr.skip()
        return _preview(current.table, name), _Pick(current.options.sheet, names, name)

    outputs = [upload, preview, column, sheet, controls, help_]
    new = file.change(
        read_new, file, [*outputs, pick, header, encoding, separator], show_progress_on=preview
    )
    again = gr.on(
        [sheet.input, header.input, encoding.input, separator.input],
        read_again,
        [upload, pick, file, sheet, header, encoding, separator],
        outputs,
        show_progress_on=preview,
        trigger_mode="always_last",
    )
    for event in (new, again):
        event.then(
            lambda read: read.id if read else "",
            upload,
            reading,
            show_progress="hidden",
            trigger_mode="always_last",
        )
    column.input(
        choose,
        [upload, column],
        [preview, pick],
        show_progress="hidden",
        trigger_mode="always_last",
    )
    return UploadForm(file, upload, column, controls, [reading.change])


def required(upload: Upload | None) -> Upload:
    if upload is None:
        raise TactfulError("Upload a file first.")
    return upload


def _sheet_list(sheets: tuple[str, ...]) -> gr.Dropdown:
    return gr.Dropdown(
        choices=list(sheets), value=next(iter(sheets), None), visible=len(sheets) > 1
    )


def _preview(table: Table, chosen: str, unsure: bool = False) -> str:
    return render("preview", table=table, chosen=chosen, unsure=unsure)
