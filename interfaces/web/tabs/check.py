"""Check text: paste posts and read their verdicts."""

import json
from functools import partial

import gradio as gr

import assets
from interfaces.web.views import render, scripts, shown_problem
from interfaces.web.widgets.allow_picker import allow_picker
from interfaces.web.widgets.language_picker import language_picker
from interfaces.web.workspace import Workspace
from moderation import limits
from moderation.errors import TactfulError
from moderation.text import languages

_ONE_POST, _PER_LINE = "One post", "One post per line"
_MOST_LINES = 200
_PRESS = "document.getElementById('check').click()"


def build(workspace: Workspace, opened: list[object]) -> None:
    examples = json.loads((assets.FOLDER / "examples.json").read_text(encoding="utf-8"))
    with gr.Row(equal_height=False):
        with gr.Column(scale=5, min_width=320):
            language = language_picker(workspace, opened)
            text = gr.Textbox(
                label="Text",
                placeholder="Paste a post here",
                lines=6,
                max_lines=14,
                elem_id="posts",
            )
            mode = gr.Radio([_ONE_POST, _PER_LINE], value=_ONE_POST, label="Read it as")
            allow = allow_picker()
            button = gr.Button("Check", variant="primary", elem_id="check")
            gr.HTML(render("hint", message="Or try some examples:"))
            with gr.Row(elem_id="examples"):
                chips = {
                    code: gr.Button(languages.name_of(code), size="sm", min_width=0, scale=0)
                    for code in examples
                }
        with gr.Column(scale=6, min_width=320):
            script = scripts("highlights.js", "check.js")
            verdicts = gr.HTML(render("waiting"), js_on_load=script, elem_id="verdicts")

    def check(pasted: str, reading: str, code: str, kinds: list[str]) -> str:
        with shown_problem() as problem:
            posts = _posts(pasted or "", reading)
            found = workspace.ready_moderator().predict(posts.values(), code, allow=kinds)
            checked = zip(posts, posts.values(), found, strict=True)
            return render(
                "verdicts", checked=checked, store=workspace.store, auto=code == languages.AUTO
            )
        return problem.html

    def fill_in(code: str) -> tuple[str, str, str]:
        return "\n".join(examples[code]), _PER_LINE, languages.AUTO

    inputs = [text, mode, language]
    # One event for every way of asking, so that the latest request is the last to be answered.
    gr.on(
        [button.click, text.submit], check, [*inputs, allow], verdicts,
        show_progress="minimal", trigger_mode="always_last",
    )  # fmt: skip
    # Verdicts on show must not contradict the ticks beside them.
    allow.change(None, js=f"() => document.querySelector('#verdicts .verdict') && {_PRESS}")
    for code, chip in chips.items():
        filled = chip.click(partial(fill_in, code), outputs=inputs)
        filled.then(None, js=f"() => {_PRESS}")


def _posts(pasted: str, reading: str) -> dict[int, str]:
    """By the number of each one's line, or under 0 if the whole text is one post."""
    lines = {number: line for number, line in enumerate(pasted.split("\n"), 1) if line.strip()}
    if not lines:
        raise TactfulError("Paste or type a post first.")
    posts = lines if reading == _PER_LINE else {0: pasted}
    if len(posts) > _MOST_LINES or len(pasted) > limits.POST_CHARACTERS:
        raise TactfulError(
            f"This tab takes up to {_MOST_LINES} posts and {limits.POST_CHARACTERS:,} characters. "
            "For more, use Label a file."
        )
    return posts
