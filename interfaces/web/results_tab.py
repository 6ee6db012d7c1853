"""Results: our figures beside those of the shared tasks' winners and of the two papers."""

import gradio as gr

from interfaces.web import result_charts
from interfaces.web.views import render
from interfaces.web.workspace import Workspace
from training.papers.comparison import against_winners, comparisons
from training.papers.results import read_results


def build(workspace: Workspace, opened: list[object]) -> None:
    gr.HTML(render("results_intro"))
    winners = gr.Plot(show_label=False, visible=False)
    transfer = gr.HTML()
    heat_map = gr.Plot(show_label=False, visible=False)
    progress_note = gr.HTML()
    progress = gr.Plot(show_label=False, visible=False)
    galileo = gr.HTML()

    def show() -> dict[object, object]:
        figures = {
            winners: result_charts.winners(against_winners(workspace.store)),
            heat_map: result_charts.bengali_heat_map(read_results("transfer")),
            progress: result_charts.progress(read_results("progress")),
        }
        tables = {name: comparisons(name) for name in ("joint", "ensemble", "distillation")}
        return {
            **{plot: gr.Plot(one, visible=one is not None) for plot, one in figures.items()},
            transfer: render("transfer_results", rows=comparisons("transfer")),
            progress_note: render("progress_results", rows=comparisons("progress")),
            galileo: render("galileo_results", **tables),
        }

    outputs = [winners, transfer, heat_map, progress_note, progress, galileo]
    gr.on(opened, show, outputs=outputs, show_progress="hidden")
