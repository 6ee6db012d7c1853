"""Progress, cancelling and results for a training job, which a reloaded page finds again."""

from collections.abc import Callable, Sequence
from typing import Any

import gradio as gr

from interfaces.jobs.retraining import TrainingJob
from interfaces.web.views import render, shown_problem
from interfaces.web.workspace import Workspace


class JobPanel:
    def __init__(self, workspace: Workspace, kind: str) -> None:
        """`kind` tells this panel from the page's others."""
        self._workspace = workspace
        # The browser keeps only the job's id.
        self.job_id = gr.BrowserState("", storage_key=f"tactful-{kind}", secret="tactful")
        self._status = gr.HTML(elem_id=f"{kind}-status")
        self._cancel = gr.Button("Cancel", visible=False)
        self._chart = gr.Plot(visible=False, show_label=False, elem_id=f"{kind}-chart")
        self.results = gr.Column(visible=False, elem_id=f"{kind}-results")

    def connect(
        self,
        button: gr.Button,
        start: Callable[..., TrainingJob],
        inputs: Sequence[object],
        show: Callable[[Any], tuple[object, ...]],
        outputs: Sequence[object],
        draw: Callable[[Any], object | None],
        batch: gr.Textbox,
    ) -> None:
        """The button calls `start` with `inputs`, and `show` turns its result into `outputs`.

        `draw` may give a chart of the job so far. A verdict shows only beside its own `batch`.
        """
        jobs, timer = self._workspace.training, gr.Timer(0.5, active=False)

        def begin(current: str, *values: object) -> tuple[object, object]:
            if (earlier := jobs.get(current)) and earlier.state == "running":
                return gr.skip(), gr.skip()
            with shown_problem() as problem:
                job = start(*values)
                jobs.add(job, replaces=current)
                return job.id, ""
            return "", problem.html

        def stop(current: str) -> None:
            if job := jobs.get(current):
                job.cancel()

        def follow(current: str, batch_id: str) -> tuple[object, ...]:
            job = jobs.get(current)
            if job and job.state != "running" and job.batch_id != (batch_id or ""):
                job, status = None, ""
            else:
                status = render("job", job=job) if job else gr.skip()
            running, result = bool(job and job.state == "running"), job and job.result
            chart = draw(job) if running or result else None
            return (
                status,
                gr.Button(interactive=not running),
                gr.Button(visible=running),
                gr.Timer(active=running),
                gr.Plot(chart, visible=chart is not None),
                gr.Column(visible=bool(result)),
                *(show(result) if result else [gr.skip()] * len(outputs)),
            )

        button.click(
            begin, [self.job_id, *inputs], [self.job_id, self._status], show_progress="hidden"
        )
        self._cancel.click(stop, self.job_id)
        shown = [self._status, button, self._cancel, timer, self._chart, self.results, *outputs]
        gr.on(
            [self.job_id.change, batch.change, timer.tick], follow, [self.job_id, batch], shown,
            show_progress="hidden", trigger_mode="always_last",
        )  # fmt: skip
