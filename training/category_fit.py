"""Fit and measure the heads that name a post's type and target."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import confusion_matrix

from moderation.cards import Category, Estimate
from moderation.heads import Head
from moderation.moderator import Moderator
from moderation.prediction import CATEGORIES
from moderation.state_cache import StateCache
from training import corpora
from training.corpora import Corpus, Post
from training.evaluation import estimate, f1_by_class, resampled
from training.head_fit import fit_head

_SOFT_ROWS = 4_000
_FREEDOMS = (0.00001, 0.00003, 0.0001, 0.0003, 0.001)
_OFFSETS = np.linspace(-2, 2, 17)


@dataclass(frozen=True)
class Question:
    name: str  # In CATEGORIES.
    labelled: Corpus
    further_test: Corpus
    soft: Corpus | None = None  # Its labels are a teacher's chances of the second class.


def fit_categories(
    root: Path, questions: Sequence[Question], read: Callable[[list[str]], torch.Tensor]
) -> tuple[dict[str, Head], dict[str, Category]]:
    """`read` gives the pooled states of texts. It is called once, as the questions share posts."""
    splits = [corpora.train_and_dev(root, question.labelled) for question in questions]
    softs = [
        corpora.train_and_dev(root, question.soft)[0][:_SOFT_ROWS] if question.soft else []
        for question in questions
    ]
    parts = (*softs, *(part for split in splits for part in split))
    texts = sorted({post.text for part in parts for post in part})
    state_of = dict(zip(texts, read(texts), strict=True))

    def states(posts: Sequence[Post]) -> torch.Tensor:
        return torch.stack([state_of[post.text] for post in posts])

    heads, categories = {}, {}
    for question, (train, dev), soft in zip(questions, splits, softs, strict=True):
        codes = CATEGORIES[question.name]
        # A soft label counts as one row of each class, weighted by its chance.
        labels = [codes.index(post.label) for post in train] + [0] * len(soft) + [1] * len(soft)
        chances = np.array([float(post.label) for post in soft])
        weights = np.concatenate([np.ones(len(train)), 1 - chances, chances])
        seen = states(train + soft + soft)
        fitted = [fit_head(seen, np.array(labels), freedom, weights) for freedom in _FREEDOMS]
        truth = np.array([codes.index(post.label) for post in dev])
        heads[question.name] = _best_on_dev(fitted, states(dev), truth)
        used = [(question.labelled, len(train)), (question.soft, len(soft))]
        credits = (corpora.credited(one, rows) for one, rows in used if one)
        categories[question.name] = Category(tuple(credits), {})
    return heads, categories


def _best_on_dev(heads: Sequence[Head], states: torch.Tensor, truth: np.ndarray) -> Head:
    """The head, with an offset for each class, that has the best macro-F1."""
    found, classes = [], heads[0].bias.shape[1]
    for head in heads:
        logits = head(states).sum(1).numpy()
        for offsets in product([0.0], *[_OFFSETS] * (classes - 1)):
            f1 = f1_by_class(confusion_matrix(truth, (logits + offsets).argmax(1))).mean()
            found.append((f1, -np.abs(offsets).sum(), head, offsets))
    *_, head, offsets = max(found, key=lambda one: one[:2])
    bias = head.bias.clone()
    bias[-1] += torch.tensor(offsets)
    return Head(head.weight, bias)


def macro_f1(moderator: Moderator, name: str, posts: Sequence[Post], cache: StateCache) -> Estimate:
    found = moderator.stream((post.text for post in posts), "en", states=cache, categorize="all")
    counts = confusion_matrix([post.label for post in posts], [getattr(one, name) for one in found])
    return estimate(f1_by_class(resampled(counts)).mean(1))
