"""Remember pooled states, so that a post is read once however many heads then score it."""

import hashlib
import threading
from array import array
from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

import torch

from moderation.encoder import Encoder, Rows


class StateCache(Protocol):
    def get(self, key: bytes) -> torch.Tensor | None: ...

    def put(self, states: Mapping[bytes, torch.Tensor]) -> None: ...


class RecentStates:
    """In memory, at 8 kB a window."""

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


def state_key(adapter_sha256: str, tokens: Sequence[int]) -> bytes:
    named = adapter_sha256.encode() + array("i", tokens).tobytes()
    return hashlib.blake2b(named, digest_size=16).digest()


def recalled(
    encoder: Encoder, adapter_sha256: str, rows: Rows, cache: StateCache | None
) -> Iterator[tuple[list[int], torch.Tensor]]:
    """As `Encoder.batches`, which reads only the rows that the cache lacks.

    States are always rounded to float16, so that remembering one never changes a score.
    """
    keys, new = [state_key(adapter_sha256, row) for row in rows], []
    for number, key in enumerate(keys):
        if cache and (state := cache.get(key)) is not None:
            yield [number], state[None].float()
        else:
            new.append(number)
    for batch, exact in encoder.batches([rows[number] for number in new]):
        numbers, states = [new[at] for at in batch], exact.half()
        if cache:
            cache.put({keys[number]: one for number, one in zip(numbers, states, strict=True)})
        yield numbers, states.float()
