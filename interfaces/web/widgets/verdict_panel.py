"""Follow a retraining job, and show its verdict with the charts behind it."""

from collections.abc import Callable

import gradio as gr

from interfaces import wording
from interfaces.jobs.retraining import TrainingJob, TrainingResult
from interfaces.web.views import render, shown_problem
from interfaces.web.widgets import charts
from interfaces.web.widgets.job_panel import JobPanel
from interfaces.web.workspace import Workspace
from moderation.models import own_models


def verdict_panel(
    workspace: Workspace,
    kind: str,
    button: gr.Button,
    train: Callable[..., TrainingJob],
    inputs: list[object],
    opened: list[object],
    batch: gr.Textbox,
) -> JobPanel:
    """`batch` holds the id of the batch on show. It stays empty for an upload."""
    panel = JobPanel(workspace, kind)
    with panel.results:
        verdict = gr.HTML(elem_id=f"{kind}-verdict")
        insist = gr.Button("Put it into use anyway", visible=False)
        promote = gr.Button("Use it for every post in this language", visible=False)
        with gr.Row():
            with gr.Column(min_width=320):
                trade_off = gr.Plot(show_label=False)
                threshold = gr.Slider(1, 99, step=1, label="Flag a post from a chance of (%)")
                effect = gr.HTML(elem_id=f"{kind}-effect")
                adjust = gr.Button("Use this threshold")
            with gr.Column(min_width=320):
                learning = gr.Plot(show_label=False)
                confusion = gr.HTML()
        suspects = gr.HTML()

    def at(result: TrainingResult, percent: float) -> tuple[object, object]:
        measured = result.outcome.at(percent / 100)
        message = f"At {percent:.0f}% it {wording.track_record(measured)}."
        return charts.trade_off(result.outcome, percent / 100), render("hint", message=message)

    def headline(result: TrainingResult) -> tuple[object, ...]:
        store, stored = workspace.store, result.name is not None
        idle = result.name in store.own and not store.in_use(result.name or "")
        return (
            render("training_verdict", result=result, store=store),
            gr.Button(visible=not stored),
            gr.Button(visible=idle),
            gr.Button(visible=stored),
        )

    def show(result: TrainingResult) -> tuple[object, ...]:
        outcome, percent = (
            result.outcome,
            round(100 * (result.threshold or result.outcome.threshold)),
        )
        return (
            *headline(result),
            percent,
            *at(result, percent),
            charts.learning_curve(outcome),
            render("confusion", outcome=outcome),
            render("suspects", outcome=outcome),
        )

    def move(job_id: str, percent: float | None) -> tuple[object, object]:
        return at(workspace.training.result(job_id), percent or 1)

    def store(job_id: str, percent: float | None) -> tuple[object, ...]:
        with shown_problem() as problem:
            result = workspace.training.result(job_id)
            result.keep(workspace.store, percent and percent / 100)
            return headline(result)
        return problem.html, gr.skip(), gr.skip(), gr.skip()

    def put_into_use(job_id: str) -> tuple[object, ...]:
        with shown_problem() as problem:
            result = workspace.training.result(job_id)
            own_models.use(workspace.store, result.name or "")
            return headline(result)
        return problem.html, gr.skip(), gr.skip(), gr.skip()

    def renew(job_id: str) -> object:
        """Another tab may have rolled the model back."""
        job = workspace.training.get(job_id)
        return headline(job.result) if job and job.result else gr.skip()

    def draw(job: TrainingJob) -> object | None:
        return charts.loss_curve(list(job.losses)) if job.losses else None

    heading = [verdict, insist, promote, adjust]
    outputs = [*heading, threshold, trade_off, effect, learning, confusion, suspects]
    panel.connect(button, train, inputs, show, outputs, draw, batch)
    threshold.input(
        move, [panel.job_id, threshold], [trade_off, effect],
        show_progress="hidden", trigger_mode="always_last",
    )  # fmt: skip
    gr.on(opened, renew, panel.job_id, heading, show_progress="hidden")
    promote.click(put_into_use, panel.job_id, heading)
    insist.click(store, [panel.job_id, threshold], heading)
    adjust.click(store, [panel.job_id, threshold], heading, scroll_to_output=True)
    return panel
