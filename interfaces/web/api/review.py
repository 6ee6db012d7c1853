"""What the review desk asks of the server. It bypasses Gradio's events, which can drop a key."""

import json
from dataclasses import asdict
from typing import Annotated

from fastapi import Body, Depends, FastAPI
from fastapi.responses import Response

from interfaces import wording
from interfaces.web.api.batches import batch_finder
from interfaces.web.workspace import Workspace
from moderation.batches import audit, decisions, summary
from moderation.batches.batch import Batch
from moderation.batches.kinds import set_allowed
from moderation.batches.queues import UNTYPED, Post, View, next_posts
from moderation.highlights import is_suspect
from moderation.models.store import ModelStore
from moderation.models.tasks import GENERAL
from moderation.prediction import Kind
from moderation.text.languages import name_of

_POSTS_AHEAD = 60


def add_routes(app: FastAPI, workspace: Workspace) -> None:
    Found = Annotated[Batch, Depends(batch_finder(workspace))]  # noqa: N806

    @app.post("/batches/{batch_id}/posts")
    def posts(batch: Found, view: View, given: list[int]) -> Response:
        store = workspace.store.pinned(batch.details().models)
        found = [_described(post, store) for post in next_posts(batch, view, _POSTS_AHEAD, given)]
        # Escaped to ASCII, since a post can hold half an emoji.
        return Response(json.dumps(found), media_type="application/json")

    @app.post("/batches/{batch_id}/changes")
    def save(batch: Found, changes: list[decisions.Change]) -> list[decisions.Decision]:
        return decisions.save(batch, changes)

    @app.get("/batches/{batch_id}/progress")
    def progress(batch: Found, language: str = "", category: str = "") -> dict[str, object]:
        left_out = (
            0 if category in ("", UNTYPED) else summary.untyped_posts(batch, language, category)
        )
        return {
            "untyped": wording.untyped(left_out),
            "reviewed": wording.reviewed(batch.details(), summary.reviewed(batch)),
            "missed": wording.missed(audit.missed(batch, language), language),
        }

    @app.get("/batches/{batch_id}/filters")
    def filters(batch: Found) -> dict[str, object]:
        found = summary.summarise(batch)
        kinds = sorted(found.harmful_labels) if len(found.harmful_labels) > 1 else []
        names = _label_names(workspace.store.pinned(batch.details().models), found.languages)
        return {
            "languages": [(code, name_of(code)) for code in found.languages],
            "labels": [(code, names.get(code, code)) for code in kinds],
        }

    @app.get("/batches/{batch_id}/flagged")
    def flagged(batch: Found, threshold: float | None = None) -> str:
        is_scoring = batch.has_pending()
        return wording.flagged(summary.flagged_rows(batch, threshold), threshold, is_scoring)

    @app.post("/batches/{batch_id}/threshold")
    def set_threshold(
        batch: Found, threshold: Annotated[float | None, Body(embed=True, gt=0, lt=1)] = None
    ) -> None:
        batch.set_threshold(threshold)

    @app.post("/batches/{batch_id}/allow")
    def allow(batch: Found, kinds: list[Kind]) -> None:
        set_allowed(batch, kinds)


def _label_names(store: ModelStore, languages: list[str]) -> dict[str, str]:
    """By code, as on the buttons. A decided post may keep the label of a model no longer in use."""
    classifiers = [one for card in store.cards.values() for one in card.classifiers.values()]
    classifiers += [store.route(language).classifier for language in reversed(languages)]
    return {label.code: label.name for one in classifiers for label in one.labels}


def _described(post: Post, store: ModelStore) -> dict[str, object]:
    route = store.route(post.language or GENERAL)
    labels = route.classifier.labels
    return asdict(post) | {
        "suspect": is_suspect(post.score, route),
        "choices": [asdict(label) for label in labels],
        "answer": wording.answer(post, labels),
        "category": "" if store.has_own_kinds(route) else wording.post_category(post),
        "origin": wording.origin(post),
    }
