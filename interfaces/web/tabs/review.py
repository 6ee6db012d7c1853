"""Review: decide a batch's posts by keyboard, retrain from those decisions, and export them."""

import gradio as gr

from interfaces.jobs.retraining import TrainingJob
from interfaces.web.views import render, scripts, shown_problem
from interfaces.web.widgets.batch_controls import batch_picker, downloads
from interfaces.web.widgets.verdict_panel import verdict_panel
from interfaces.web.workspace import Workspace
from moderation.batches.decisions import LONGEST_NOTE
from moderation.batches.states import stored_states
from moderation.batches.summary import reviewed
from moderation.errors import TactfulError
from moderation.models.cards import ModelCard
from moderation.text.languages import UNDETECTED, name_of
from training.retrain.from_review import training_from
from training.retrain.outcome import Outcome

_MOST_DECIDED = ("The one with the most decisions", "")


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
            batch, moderator = workspace.batch_store.batch(batch_id), workspace.ready_moderator()
            if not (code := code or next(iter(decided_languages(batch_id)), "")):
                raise TactfulError("Decide some posts of a known language first.")
            prepared = training_from(batch, code, workspace.store)

            def rescore(outcome: Outcome, card: ModelCard) -> None:
                prepared.apply(outcome, card)
                workspace.scoring.start(batch)

            return TrainingJob(
                moderator, prepared.dataset, prepared.plan, stored_states(batch), batch.id, rescore
            )

        verdict_panel(
            workspace, "loop", button, train, [picker.shown, language], opened, picker.shown
        )

    def decided_languages(batch_id: str) -> list[str]:
        with shown_problem():  # The desk shows it.
            found = reviewed(workspace.batch_store.batch(batch_id)).by_language
            return [code for code in found if code != UNDETECTED]
        return []

    def offer_languages(batch_id: str) -> gr.Dropdown:
        codes = decided_languages(batch_id)
        return gr.Dropdown(choices=[_MOST_DECIDED, *((name_of(code), code) for code in codes)])

    picker.after(
        lambda shown: (gr.Column(visible=bool(shown)), ""), picker.shown, [below, language]
    )
    language.focus(offer_languages, picker.shown, language, show_progress="hidden")
