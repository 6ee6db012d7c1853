"""Remember pooled states, so that a post is read once however many heads then score it."""

import hashlib
import threading
from array import array
from collections import OrderedDict, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

import torch

from moderation.encoder.forward import Encoder, Rows, ShouldExit
from moderation.models.cards import ModelCard

_LOOKED_UP_AT_ONCE = 256


class StateCache(Protocol):
    def get(self, key: bytes) -> torch.Tensor | None: ...

    def put(self, states: Mapping[bytes, torch.Tensor]) -> None: ...


class RecentStates:
    """In memory, at up to 14 kB a window."""

    def __init__(self, most: int = 10_000) -> None:
        self._states: OrderedDict[bytes, torch.Tensor] = OrderedDict()
        self._most, self._lock = most, threading.Lock()

    def get(self, key: bytes) -> torch.Tensor | None:
        return self._states.get(key)

    def put(self, states: Mapping[bytes, torch.Tensor]) -> None:
        with self._lock:
            self._states.update(states)
            while len(self._states) > self._most:
                self._states.popitem(last=False)


def cached_states(
    encoder: Encoder, card: ModelCard, rows: Rows, cache: StateCache | None, should_exit: ShouldExit
) -> Iterator[tuple[list[int], list[torch.Tensor]]]:
    """As `Encoder.batches`, which reads only the rows that the cache lacks enough layers of.

    States are always rounded to float16, so that remembering one never changes a score.
    """
    keys, new = [_key(card, row) for row in rows], []
    for first in range(0, len(rows), _LOOKED_UP_AT_ONCE):
        by_depth: dict[int, dict[int, torch.Tensor]] = defaultdict(dict)
        for number, key in enumerate(keys[first : first + _LOOKED_UP_AT_ONCE], first):
            if cache and (state := cache.get(key)) is not None:
                by_depth[len(state)][number] = state.float()
            else:
                new.append(number)
        for known in by_depth.values():
            answered = should_exit(list(known), torch.stack(list(known.values())))
            done = [number for number, is_done in zip(known, answered, strict=True) if is_done]
            new += known.keys() - done
            yield done, [known[number] for number in done]

    def new_should_exit(batch: list[int], states: torch.Tensor) -> Sequence[bool]:
        return should_exit([new[at] for at in batch], states.half().float())

    for batch, exact in encoder.batches([rows[number] for number in new], new_should_exit):
        numbers, states = [new[at] for at in batch], [one.half() for one in exact]
        if cache:
            cache.put({keys[number]: one for number, one in zip(numbers, states, strict=True)})
        yield numbers, [one.float() for one in states]


def _key(card: ModelCard, tokens: Sequence[int]) -> bytes:
    named = (
        f"{card.adapter_sha256}{card.backbone.pooled_layers}".encode()
        + array("i", tokens).tobytes()
    )
    return hashlib.blake2b(named, digest_size=16).digest()
