"""Teach and measure the heads that name a post's type and target, by distillation as in Galileo."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import confusion_matrix

from moderation.models.cards import DataCredit, Estimate
from moderation.models.heads import Probe
from moderation.models.tasks import Task
from moderation.scoring.moderator import Moderator
from moderation.scoring.state_cache import StateCache
from training.corpora import public, splits
from training.corpora.public import Post
from training.fitting.evaluation import confusion, estimate, f1_by_class, resampled
from training.fitting.finetune import Example
from training.fitting.heads import fit_probe
from training.papers.teachers import Distillation, Teachers, class_weighted, soft_labels

_LABELLED_SHARE = 0.64
_SOFT_ROWS = slice(450, 3_000)
_PENALTIES = (33_333, 10_000, 3_333)
_WEIGHT = 0.6  # Beside the flag, which matters more.
_OFFSETS = np.linspace(-2, 2, 17)


@dataclass(frozen=True)
class CategoryData:
    """What one head learns from, and the rows that are held out to choose among its fits."""

    examples: list[Example]
    dev: list[Post]
    credits: tuple[DataCredit, ...]


def category_data(root: Path, distilled: Distillation, teachers: Teachers) -> CategoryData:
    train, dev = splits.train_and_dev(root, distilled.labelled)
    posts, probs = soft_labels(root, distilled, teachers, _SOFT_ROWS)
    # From the far end, where the other category's held-out rows are not.
    hard = class_weighted(train[-round(_LABELLED_SHARE * len(train)) :], distilled.task)
    soft = [
        Example(post.text, distilled.task, tuple(of_post))
        for post, of_post in zip(posts, probs.round(3).tolist(), strict=True)
    ]
    used = (distilled.labelled, len(hard)), (distilled.soft, len(soft))
    return CategoryData(
        [replace(one, weight=_WEIGHT * one.weight) for one in hard + soft],
        dev,
        tuple(public.credited(*one) for one in used),
    )


def joined(examples: Sequence[Example], further: Sequence[Example]) -> list[Example]:
    """All the examples, with those that share a text in one, so that it is read once."""
    by_text = defaultdict(list)
    for example in further:
        by_text[example.text].append(example)
    together = [replace(one, also=tuple(by_text.pop(one.text, ()))) for one in examples]
    return together + [replace(first, also=tuple(rest)) for first, *rest in by_text.values()]


def fit_category(
    task: Task, data: CategoryData, states: torch.Tensor, dev_states: torch.Tensor
) -> Probe:
    """Fit a head anew on the finished encoder: the one with the best macro-F1 on the dev rows."""
    classes = len(task.labels)
    # A soft label counts as one row of each class, weighted by its probability.
    probs = np.array([example.probs for example in data.examples])
    rows, labels = probs.nonzero()
    truth = np.array([task.labels.index(post.label) for post in data.dev])
    found = []
    for penalty in _PENALTIES:
        head = fit_probe(states[rows], labels, penalty, probs[rows, labels])
        logits = head(dev_states).sum(1).numpy()
        for offsets in product([0.0], *[_OFFSETS] * (classes - 1)):
            f1 = f1_by_class(confusion(truth, (logits + offsets).argmax(1), classes)).mean()
            found.append((f1, -np.abs(offsets).sum(), head, offsets))
    *_, head, offsets = max(found, key=lambda one: one[:2])
    bias = head.bias.clone()
    bias[-1] += torch.tensor(offsets)
    return Probe(head.weight, bias)


def macro_f1(moderator: Moderator, name: str, posts: Sequence[Post], cache: StateCache) -> Estimate:
    found = moderator.stream((post.text for post in posts), "en", states=cache, categorize="all")
    counts = confusion_matrix([post.label for post in posts], [getattr(one, name) for one in found])
    return estimate(f1_by_class(resampled(counts)).mean(1))
