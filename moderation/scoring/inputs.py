"""Take whatever a caller gives as posts, and cut it into chunks that bound a run's memory."""

from collections.abc import Iterable, Iterator

import pandas as pd

from moderation import limits
from moderation.errors import TactfulError

CHUNK_ROWS = 1_024
_CHUNK_CHARACTERS = 400_000


def as_posts(texts: Iterable[object]) -> Iterator[str]:
    """A lone string counts as one text, and a missing value as an empty one."""
    # Iterating over a table or a mapping would give the names of its columns.
    if isinstance(texts, pd.DataFrame | bytes | dict) or not isinstance(texts, Iterable):
        raise TactfulError(
            f"Expected a list or a column of texts, and got a {type(texts).__name__}."
        )
    return limits.checked_posts(map(_as_text, [texts] if isinstance(texts, str) else texts))


def chunks(posts: Iterable[str]) -> Iterator[list[str]]:
    chunk: list[str] = []
    characters = 0
    for post in posts:
        chunk.append(post)
        characters += len(post)
        if len(chunk) == CHUNK_ROWS or characters > _CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, Iterable):
        raise TactfulError(f"Expected each text to be a string, and got a {type(value).__name__}.")
    return "" if pd.isna(value) else str(value)
