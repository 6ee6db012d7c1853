"""The language list that the tabs share."""

import gradio as gr

from moderation import languages
from moderation.store import ModelStore


def language_picker(store: ModelStore) -> gr.Dropdown:
    names = languages.names()
    others = [code for code in names if len(code) == 2 and code not in store.languages]
    choices = [
        ("Auto: detect for each post", languages.AUTO),
        *sorted((names[code], code) for code in store.languages),
        *sorted((f"{names[code]} (not measured)", code) for code in others),
    ]
    return gr.Dropdown(
        choices, value=languages.AUTO, label="Language", num_choices_shown=len(choices)
    )
