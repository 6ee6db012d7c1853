"""Teach and measure the heads that name a post's type and target, by distillation as in Galileo."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import confusion_matrix

from moderation.cards import DataCredit, Estimate
from moderation.heads import Head
from moderation.moderator import Moderator
from moderation.prediction import CATEGORIES
from moderation.state_cache import StateCache
from training import corpora
from training.corpora import Corpus, Post
from training.evaluation import estimate, f1_by_class, resampled
from training.finetune import Example
from training.head_fit import fit_head
from training.teachers import Teachers, evened

_TEACHERS_ROWS, _LABELLED_SHARE = 2_400, 0.64
_SOFT_ROWS = slice(450, 3_000)
_PENALTIES = (33_333, 10_000, 3_333)
_WEIGHT = 0.6  # Beside the flag, which matters more.
_OFFSETS = np.linspace(-2, 2, 17)


@dataclass(frozen=True)
class Question:
    name: str  # In CATEGORIES.
    labelled: Corpus
    further_test: Corpus
    soft: Corpus
    taught: bool  # Our teachers label `soft`. Otherwise it holds the chances of the second class.


@dataclass(frozen=True)
class Syllabus:
    """What one head learns from, and the rows that are held out to choose among its fits."""

    examples: list[Example]
    dev: list[Post]
    data: tuple[DataCredit, ...]


def syllabus(root: Path, question: Question, teachers: Teachers) -> Syllabus:
    codes = CATEGORIES[question.name]
    train, dev = corpora.train_and_dev(root, question.labelled)
    posts, chances = soft_labels(root, question, teachers, _SOFT_ROWS)
    # From the far end, where the other question's held-out rows are not.
    hard = evened(train[-round(_LABELLED_SHARE * len(train)) :], question.name, codes)
    soft = [
        Example(post.text, question.name, tuple(of_post))
        for post, of_post in zip(posts, chances.round(3).tolist(), strict=True)
    ]
    used = (question.labelled, len(hard)), (question.soft, len(soft))
    return Syllabus(
        [replace(one, weight=_WEIGHT * one.weight) for one in hard + soft],
        dev,
        tuple(corpora.credited(*one) for one in used),
    )


def soft_labels(
    root: Path, question: Question, teachers: Teachers, rows: slice
) -> tuple[list[Post], np.ndarray]:
    posts = corpora.train_and_dev(root, question.soft)[0][rows]
    if not question.taught:
        return posts, np.array([[1 - float(post.label), float(post.label)] for post in posts])
    codes, train = CATEGORIES[question.name], corpora.train_and_dev(root, question.labelled)[0]
    examples = evened(train[-_TEACHERS_ROWS:], question.name, codes)
    return posts, teachers.chances(examples, len(codes), [post.text for post in posts])


def joined(examples: Sequence[Example], further: Sequence[Example]) -> list[Example]:
    """All the examples, with those that share a text in one, so that it is read once."""
    by_text = defaultdict(list)
    for example in further:
        by_text[example.text].append(example)
    together = [replace(one, also=tuple(by_text.pop(one.text, ()))) for one in examples]
    return together + [replace(first, also=tuple(rest)) for first, *rest in by_text.values()]


def fit_category(
    name: str, lessons: Syllabus, states: torch.Tensor, dev_states: torch.Tensor
) -> Head:
    """Fit a head anew on the finished encoder: the one with the best macro-F1 on the dev rows."""
    classes = len(CATEGORIES[name])
    # A soft label counts as one row of each class, weighted by its chance.
    chances = np.array([example.chances(classes) for example in lessons.examples])
    rows, labels = chances.nonzero()
    cells = classes * np.array([CATEGORIES[name].index(post.label) for post in lessons.dev])
    found = []
    for penalty in _PENALTIES:
        head = fit_head(states[rows], labels, penalty, chances[rows, labels])
        logits = head(dev_states).sum(1).numpy()
        for offsets in product([0.0], *[_OFFSETS] * (classes - 1)):
            counts = np.bincount(cells + (logits + offsets).argmax(1), minlength=classes**2)
            f1 = f1_by_class(counts.reshape(classes, classes)).mean()
            found.append((f1, -np.abs(offsets).sum(), head, offsets))
    *_, head, offsets = max(found, key=lambda one: one[:2])
    bias = head.bias.clone()
    bias[-1] += torch.tensor(offsets)
    return Head(head.weight, bias)


def macro_f1(moderator: Moderator, name: str, posts: Sequence[Post], cache: StateCache) -> Estimate:
    found = moderator.stream((post.text for post in posts), "en", states=cache, categorize="all")
    counts = confusion_matrix([post.label for post in posts], [getattr(one, name) for one in found])
    return estimate(f1_by_class(resampled(counts)).mean(1))
