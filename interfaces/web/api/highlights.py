"""The words that drove a verdict, which the page asks for once it shows that verdict."""

from dataclasses import dataclass
from itertools import pairwise

from fastapi import FastAPI

from interfaces.web.workspace import Workspace
from moderation.highlights import highlights


@dataclass(frozen=True)
class Asked:
    text: str
    model: str
    language: str


def add_routes(app: FastAPI, workspace: Workspace) -> None:
    @app.post("/highlights")
    def parts(asked: Asked) -> list[str]:
        """The text in parts, of which every second one is marked."""
        route = workspace.store.route_in(asked.model, asked.language)
        spans = highlights(workspace.ready_moderator(), asked.text, route)
        cuts = [0, *(edge for span in spans for edge in span), len(asked.text)]
        return [asked.text[start:end] for start, end in pairwise(cuts)]
