"""Review: decide a batch's posts by keyboard, retrain from those decisions, and export them."""

import gradio as gr

from interfaces.training_job import TrainingJob
from interfaces.web.batch_controls import batch_picker, downloads
from interfaces.web.verdict_panel import verdict_panel
from interfaces.web.views import render, scripts, shown_problem
from interfaces.web.workspace import Workspace
from moderation.batches.decisions import LONGEST_NOTE
from moderation.batches.states import stored_states
from moderation.batches.summary import reviewed
from moderation.cards import ModelCard
from moderation.errors import TactfulError
from moderation.languages import UNDETECTED, name_of
from training.from_review import lesson_from
from training.outcome import Outcome

_MOST_DECIDED = ("The one with the most decisions", "")
_HAND_OVER = """(batch) => {
    window.tactfulBatch = batch;
    window.dispatchEvent(new Event("tactful-batch"));
}"""


def build(workspace: Workspace, opened: list[object], chosen: gr.BrowserState) -> None:
    picker = batch_picker(workspace, opened, chosen)
    script = scripts("highlights.js", "outbox.js", "review.js")
    gr.HTML(render("desk", longest_note=LONGEST_NOTE), js_on_load=script, elem_id="desk")
    with gr.Column(visible=False) as below:
        gr.HTML(render("export_intro"))
        downloads(workspace, picker.shown, "review")
        gr.HTML(render("loop_intro"))
        with gr.Row(elem_classes="controls"):
            language = gr.Dropdown([_MOST_DECIDED], value="", label="Language to retrain", scale=2)
            button = gr.Button("Retrain and rescore", variant="primary")

        def train(batch_id: str, code: str) -> TrainingJob:
            batch, moderator = workspace.shelf.batch(batch_id), workspace.ready_moderator()
            if not (code := code or next(iter(decided_languages(batch_id)), "")):
                raise TactfulError("Decide some posts of a known language first.")
            lesson = lesson_from(batch, code, workspace.store)

            def rescore(outcome: Outcome, card: ModelCard) -> None:
                lesson.apply(outcome, card)
                workspace.scoring.start(batch)

            return TrainingJob(
                moderator, lesson.dataset, lesson.plan, stored_states(batch), rescore
            )

        verdict_panel(workspace, "loop", button, train, [picker.shown, language])

    def decided_languages(batch_id: str) -> list[str]:
        with shown_problem():  # The desk shows it.
            found = reviewed(workspace.shelf.batch(batch_id)).by_language
            return [code for code in found if code != UNDETECTED]
        return []

    def offer_languages(batch_id: str) -> gr.Dropdown:
        codes = decided_languages(batch_id)
        return gr.Dropdown(choices=[_MOST_DECIDED, *((name_of(code), code) for code in codes)])

    picker.after(None, picker.shown, js=_HAND_OVER)
    picker.after(
        lambda shown: (gr.Column(visible=bool(shown)), ""), picker.shown, [below, language]
    )
    language.focus(offer_languages, picker.shown, language, show_progress="hidden")
