"""The choice of which kinds of harm a community allows."""

import gradio as gr

from interfaces import wording


def allow_picker() -> gr.CheckboxGroup:
    return gr.CheckboxGroup(
        [(name, kind) for kind, name in reversed(wording.KINDS.items())],
        label="Allow",
        info="A post that has only the ticked kinds is not flagged.",
    )
