"""Remember a run's latest predictions, so that a post that comes again is scored once."""

import hashlib
from collections import OrderedDict
from collections.abc import Iterable, Mapping

from moderation.prediction import Prediction

_MOST_POSTS = 200_000


class RecentPredictions:
    """By a hash of the normalised text, so that long posts take no more room."""

    def __init__(self) -> None:
        self._found: OrderedDict[bytes, Prediction] = OrderedDict()

    def of(self, texts: Iterable[str]) -> dict[str, Prediction]:
        """For those of the texts that are remembered."""
        known = {}
        for text in texts:
            if (key := _key(text)) in self._found:
                self._found.move_to_end(key)
                known[text] = self._found[key]
        return known

    def add(self, found: Mapping[str, Prediction]) -> None:
        self._found.update((_key(text), one) for text, one in found.items())
        while len(self._found) > _MOST_POSTS:
            self._found.popitem(last=False)


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()
