"""Fit n-gram weights. It takes seconds, so they learn from every row of a corpus."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
lazy from sklearn.linear_model import LogisticRegression

from moderation.models.ngrams import BUCKETS, features


def ngram_matrix(texts: Sequence[str]) -> sparse.csr_array:
    buckets, values = zip(*map(features, texts), strict=True)
    sizes = [len(of_text) for of_text in buckets]
    return sparse.csr_array(
        (np.repeat(values, sizes), np.concatenate(buckets), np.cumsum([0, *sizes])),
        shape=(len(texts), BUCKETS),
    )


def fit_ngrams(
    x: sparse.csr_array, y: np.ndarray, row_weights: np.ndarray | None = None
) -> np.ndarray:
    """[bucket, harmful class], as `moderation.ngrams.logits` takes them."""
    weights = np.zeros((BUCKETS, y.max()), dtype=np.float16)
    shared = np.flatnonzero(np.bincount(x.indices) >= 2)
    if not len(shared):
        return weights
    x = x[:, shared]
    # Scaling each n-gram by how one-sided it is (NB-SVM, Wang and Manning 2012) lets a rare insult
    # outweigh common words.
    scale = np.max([np.abs(_log_share(x[y == c]) - _log_share(x[y != c])) for c in set(y)], 0)
    regression = LogisticRegression(alpha=1 / 6, max_iter=300)
    fitted = regression.fit(x @ sparse.diags_array(scale), y, row_weights).coef_
    against_harmless = fitted if len(fitted) == 1 else fitted[1:] - fitted[0]
    weights[shared] = (against_harmless * scale).T
    return weights


def _log_share(x: sparse.csr_array) -> np.ndarray:
    counts = (x > 0).sum(0) + 1
    return np.log(counts / counts.sum())
