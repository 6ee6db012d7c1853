"""Soft labels from several teachers, as Galileo made them for OLID's levels B and C."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from training.corpora import Post
from training.finetune import Example
from training.hub_trainer import ADAPTER, HubTrainer, Lesson, Method, Report

TEACHERS = ("albert/albert-base-v2", "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base")


@dataclass(frozen=True)
class Teachers:
    backbones: Sequence[str]
    work: Path
    report: Report
    method: Method = ADAPTER

    def chances(
        self, examples: Sequence[Example], classes: int, texts: Sequence[str]
    ) -> np.ndarray:
        """[text, class]: the mean answer of teachers that each learned from `examples`."""
        found = []
        for name in self.backbones:
            lesson = Lesson(f"the teacher {name}", examples, classes)
            found.append(
                HubTrainer(name, self.method, self.work, self.report).chances(lesson, texts)
            )
        return np.mean(found, 0)


def evened(posts: Sequence[Post], head: str, codes: Sequence[str]) -> list[Example]:
    """Rare classes weigh more, since macro-F1 counts each class alike. The mean weight is 1."""
    counts = Counter(post.label for post in posts)
    total = sum(count**0.5 for count in counts.values())
    weights = {code: round(len(posts) / total / count**0.5, 3) for code, count in counts.items()}
    return [Example(p.text, head, codes.index(p.label), weights[p.label]) for p in posts]
