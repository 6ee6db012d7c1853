"""The `review_state` cell: what else a review needs to go on from an export.

Each row has all that concerns it, so the file may be sorted or cut down in between.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

from moderation.prediction import KINDS, Kind

_PLACE = re.compile(r"\bplace=([0-9a-f]{16})\b")
_THRESHOLD = re.compile(r"\bthreshold=(0\.\d*[1-9])")


@dataclass(frozen=True)
class ReviewState:
    place: int | None = None  # The post's id, which is its place in the audit, once that has begun.
    sampled: bool = False  # It was decided after the audit began.
    skipped: bool = False
    threshold: float | None = None
    allow: tuple[Kind, ...] = ()

    def __str__(self) -> str:
        words = [
            self.skipped and "skipped",
            self.threshold and f"threshold={self.threshold}",
            *(f"allow={kind}" for kind in self.allow),
            self.sampled and "sampled",
            self.place is not None and f"place={self.place.to_bytes(8, signed=True).hex()}",
        ]
        return " ".join(word for word in words if isinstance(word, str))

    @classmethod
    @lru_cache(16)
    def parse(cls, cell: str) -> Self:
        """Whatever else the cell holds is passed over."""
        place, threshold, words = _PLACE.search(cell), _THRESHOLD.search(cell), cell.split()
        return cls(
            int.from_bytes(bytes.fromhex(place[1]), signed=True) if place else None,
            "sampled" in words,
            "skipped" in words,
            float(threshold[1]) if threshold else None,
            tuple(kind for kind in KINDS if f"allow={kind}" in words),
        )


def state_in(row: list[str], review_places: list[int]) -> ReviewState:
    return ReviewState.parse(row[review_places[4]] if review_places[4:] else "")
