"""Hashed character n-grams: a cheap classifier beside the head that knows a language's rude words.

Hashing keeps the posts' words out of a shared model. Stored weights depend on the exact hash, so it
is CRC-32, which no library upgrade can change. Raise NGRAM_VERSION with any change here.
"""

import zlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

NGRAM_VERSION = 1
BUCKETS = 1 << 18
_SIZES = (2, 3, 4, 5)


@lru_cache(2_048)  # Scoring asks again at each exit.
def features(normalised: str) -> tuple[np.ndarray, float]:
    """The buckets that a text fills, and the one value that gives them unit length."""
    words = [f" {word} " for word in normalised.lower().split()]
    grams = {
        word[at : at + size]
        for word in words
        for size in _SIZES
        for at in range(len(word) - size + 1)
    }
    hashes = np.array([zlib.crc32(gram.encode()) for gram in grams], dtype=np.int64)
    buckets = np.unique(hashes % BUCKETS)
    return buckets, max(len(buckets), 1) ** -0.5


def logits(weights: np.ndarray, texts: Sequence[str]) -> np.ndarray:
    """[text, class] from weights of [bucket, harmful class]. The harmless logit is zero."""
    result = np.zeros((len(texts), weights.shape[1] + 1), dtype=np.float32)
    for row, text in zip(result, texts, strict=True):
        buckets, value = features(text)
        row[1:] = weights[buckets].sum(0, dtype=np.float32) * value
    return result
