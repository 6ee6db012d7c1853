"""Soft labels from several teachers, as Galileo made them for OLID's levels B and C."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from moderation.models.tasks import TARGET, TYPE, Task
from moderation.progress import Report
from training.corpora import public, splits
from training.corpora.public import Corpus, Post
from training.fitting.finetune import Example
from training.papers.hub_trainer import ADAPTER, FineTuning, HubTrainer, Method

TEACHERS = ("albert/albert-base-v2", "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base")
_TEACHERS_ROWS = 2_400


@dataclass(frozen=True)
class Distillation:
    """The corpora from which one task is distilled."""

    task: Task
    labelled: Corpus
    further_test: Corpus
    soft: Corpus
    taught: bool  # Our teachers label `soft`. Otherwise it holds the second class's probability.


DISTILLATIONS = (
    Distillation(TYPE, public.OLID_TYPE, public.ENGLISH_2020_TYPE, public.SOLID_TYPE, False),
    Distillation(TARGET, public.OLID_TARGET, public.ENGLISH_2020_TARGET, public.SOLID_TYPE, True),
)


@dataclass(frozen=True)
class Teachers:
    backbones: Sequence[str]
    work: Path
    report: Report
    method: Method = ADAPTER

    def probs(self, task: Task, examples: Sequence[Example], texts: Sequence[str]) -> np.ndarray:
        """[text, class]: the mean answer of teachers that each learned from `examples`."""
        found = []
        for name in self.backbones:
            trainer = HubTrainer(name, self.method, self.work, self.report)
            found.append(trainer.probs(FineTuning(f"the teacher {name}", task, examples), texts))
        return np.mean(found, 0)


def soft_labels(
    root: Path, distillation: Distillation, teachers: Teachers, rows: slice
) -> tuple[list[Post], np.ndarray]:
    posts = splits.train_and_dev(root, distillation.soft)[0][rows]
    if not distillation.taught:
        return posts, np.array([[1 - float(post.label), float(post.label)] for post in posts])
    train = splits.train_and_dev(root, distillation.labelled)[0]
    examples = class_weighted(train[-_TEACHERS_ROWS:], distillation.task)
    return posts, teachers.probs(distillation.task, examples, [post.text for post in posts])


def class_weighted(posts: Sequence[Post], task: Task) -> list[Example]:
    """Rare classes weigh more, since macro-F1 counts each class alike. The mean weight is 1."""
    counts = Counter(post.label for post in posts)
    total = sum(count**0.5 for count in counts.values())
    weights = {code: round(len(posts) / total / count**0.5, 3) for code, count in counts.items()}
    return [Example(p.text, task, task.labels.index(p.label), weights[p.label]) for p in posts]
