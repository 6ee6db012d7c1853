"""Results: our figures beside those of the shared tasks' winners and of the two papers."""

import gradio as gr

from interfaces.web.views import render
from interfaces.web.widgets import result_charts
from interfaces.web.workspace import Workspace
from training.papers.comparison import against_winners, comparisons
from training.papers.experiments import RECIPES


def build(workspace: Workspace, opened: list[object]) -> None:
    gr.HTML(render("results_intro"))
    winners = gr.Plot(show_label=False, visible=False)
    transfer = gr.HTML()
    heat_map = gr.Plot(show_label=False, visible=False)
    progress_note = gr.HTML()
    progress = gr.Plot(show_label=False, visible=False)
    galileo = gr.HTML()

    def show() -> dict[object, object]:
        tables = {name: comparisons(name) for name in RECIPES}
        ours = {name: [row.ours for row in rows] for name, rows in tables.items()}
        figures = {
            winners: result_charts.winners(against_winners(workspace.store)),
            heat_map: result_charts.bengali_heat_map(ours["transfer"]),
            progress: result_charts.progress(ours["progress"]),
        }
        return {
            **{plot: gr.Plot(one, visible=one is not None) for plot, one in figures.items()},
            transfer: render("transfer_results", rows=tables.pop("transfer")),
            progress_note: render("progress_results", rows=tables.pop("progress")),
            galileo: render("galileo_results", **tables),
        }

    outputs = [winners, transfer, heat_map, progress_note, progress, galileo]
    gr.on(opened, show, outputs=outputs, show_progress="hidden")
