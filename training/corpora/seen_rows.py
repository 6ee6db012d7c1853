"""Which posts a model has learned from, as hashes, so that it is never judged on them."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import regex

from moderation.models.store import ROWS_FILE
from moderation.text.normalising import without_placeholders

_SIZE = 6
_SPACE_OR_PUNCTUATION = regex.compile(r"[\s\p{P}]+")


def row_key(normalised: str) -> bytes:
    """The same for posts that differ only in case, punctuation, handles or links."""
    words = _SPACE_OR_PUNCTUATION.sub("", without_placeholders(normalised).casefold())
    return hashlib.blake2b((words or normalised).encode(), digest_size=_SIZE).digest()


def rows_bytes(keys: Iterable[bytes]) -> bytes:
    return b"".join(sorted(set(keys)))


def seen_in(folder: Path) -> set[bytes]:
    """By the model in a folder. Empty for an imported one, since exports leave the hashes out."""
    path = folder / ROWS_FILE
    data = path.read_bytes() if path.exists() else b""
    return {data[at : at + _SIZE] for at in range(0, len(data), _SIZE)}
