"""A batch's state, which the page learns from here alone, and the requests that change it."""

from collections.abc import Callable
from typing import Annotated, Literal

from fastapi import Depends, FastAPI
from fastapi.responses import FileResponse, Response

from interfaces import wording
from interfaces.web.views import render
from interfaces.web.workspace import Workspace
from moderation.batches import summary
from moderation.batches.batch import Batch
from moderation.batches.export import current_export


def batch_finder(workspace: Workspace) -> Callable[[str], Batch]:
    return lambda batch_id: workspace.batch_store.batch(batch_id)


def add_routes(app: FastAPI, workspace: Workspace) -> None:
    Found = Annotated[Batch, Depends(batch_finder(workspace))]  # noqa: N806

    @app.get("/batches/{batch_id}/state")
    def state(batch: Found) -> dict[str, object]:
        found = workspace.scoring.state(batch)
        return {
            "phase": found.phase,
            "waiting": found.waiting,
            "models": found.details.models,
            "threshold": found.details.threshold,
            "allow": found.details.allow,
            "revision": summary.revision(batch),
            "sentence": wording.scoring(found),
            "html": render("scoring", state=found),
        }

    @app.post("/batches/{batch_id}/pause")
    def pause(batch: Found) -> None:
        workspace.scoring.pause(batch)

    @app.post("/batches/{batch_id}/resume")
    def resume(batch: Found) -> None:
        workspace.scoring.start(batch)

    @app.get("/batches/{batch_id}/export.{ending}")
    def export(batch: Found, ending: Literal["csv", "xlsx"]) -> Response:
        return FileResponse(current_export(batch, ending), media_type="application/octet-stream")
