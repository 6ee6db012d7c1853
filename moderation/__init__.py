"""Find offensive posts in many languages: `Moderator().predict(texts, language="auto")`."""

from typing import TYPE_CHECKING

from moderation.errors import TactfulError
from moderation.prediction import Prediction

if TYPE_CHECKING:
    from moderation.moderator import Moderator

__all__ = ["Moderator", "Prediction", "TactfulError"]


def __getattr__(name: str) -> type["Moderator"]:
    # Imported on first use, so that reading a table or printing help does not wait for torch.
    if name != "Moderator":
        raise AttributeError(f"module 'moderation' has no attribute '{name}'")
    from moderation.moderator import Moderator

    return Moderator
