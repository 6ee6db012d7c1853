"""Assemble the page from its tabs."""

from collections.abc import Callable
from functools import partial

import gradio as gr
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, Response

import assets
from interfaces.web.api import batches, highlights
from interfaces.web.api import review as review_api
from interfaces.web.tabs import check, file, models, results, retrain, review
from interfaces.web.views import STATIC, render, scripts
from interfaces.web.widgets import start_up
from interfaces.web.workspace import Workspace
from moderation import limits
from moderation.errors import TactfulError

_ICON = assets.FOLDER / "icon.svg"
_HOUR = 3_600


def build_app(workspace: Workspace) -> FastAPI:
    with gr.Blocks(
        title="Tactful", analytics_enabled=False, delete_cache=(_HOUR, 48 * _HOUR)
    ) as page:
        icon = _ICON.read_text(encoding="utf-8")
        gr.HTML(render("header", icon=icon, hardware=workspace.moderator.hardware))
        start_up.build(workspace, page)
        batch = gr.BrowserState("", storage_key="tactful-batch", secret="tactful")  # Only its id.
        builders: dict[str, Callable[[Workspace, list[object]], None]] = {
            "Check text": check.build,
            "Label a file": partial(file.build, chosen=batch),
            "Review": partial(review.build, chosen=batch),
            "Retrain": retrain.build,
            "Models": models.build,
            "Results": results.build,
        }
        for number, (title, build) in enumerate(builders.items()):
            with gr.Tab(title, elem_id=f"tab-{title.split()[0]}") as tab:
                # Another tab or process may have changed the models whenever a tab is opened.
                # The hidden tabs wait for that, or they would hold up the first verdict.
                build(workspace, [tab.select] if number else [page.load, tab.select])
    # Gradio's queue loses the answer to a click made just as its event stream closes, and the page
    # then waits for ever. Plain requests cannot, and long work is in jobs anyway.
    for event in page.fns.values():
        event.queue = False
    page.config = page.get_config_file()
    app = FastAPI(openapi_url=None)
    for routes in (batches, highlights, review_api):
        routes.add_routes(app, workspace)

    @app.exception_handler(TactfulError)
    def explain(request: Request, error: TactfulError) -> Response:
        return JSONResponse({"problem": str(error)}, 409)

    return gr.mount_gradio_app(
        app,
        page,
        path="/",
        theme=_theme(),
        head=f"<script>{scripts('batch_state.js', 'blur.js')}</script>",
        css_paths=STATIC / "page.css",
        favicon_path=str(_ICON),
        footer_links=[],
        max_file_size=limits.FILE_BYTES,
        # Each of these would otherwise follow a default or a GRADIO_* variable.
        run_history=False,
        enable_monitoring=False,
        mcp_server=False,
        ssr_mode=False,
        pwa=False,
        show_error=False,
    )


def _theme() -> gr.themes.Base:
    """With the system's fonts: they cover every script, and nothing is fetched."""
    return gr.themes.Default(
        primary_hue="teal",
        neutral_hue="slate",
        radius_size="lg",
        font=["system-ui", "Segoe UI", "Noto Sans", "sans-serif"],
        font_mono=["ui-monospace", "monospace"],
    ).set(
        body_background_fill="*neutral_50",
        body_text_color_subdued="*neutral_600",
        body_text_color_subdued_dark="*neutral_400",
        button_primary_background_fill="*primary_700",
        button_primary_background_fill_hover="*primary_800",
        button_primary_background_fill_dark="*primary_700",
        button_primary_background_fill_hover_dark="*primary_600",
        color_accent="*primary_600",
    )
