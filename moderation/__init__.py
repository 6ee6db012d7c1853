"""Find offensive posts in many languages: `Moderator().predict(texts, language="auto")`."""

from moderation.errors import TactfulError
from moderation.prediction import Prediction

# Lazy, so that reading a table or printing help does not wait for torch.
lazy from moderation.scoring.moderator import Moderator

__all__ = ["Moderator", "Prediction", "TactfulError"]
