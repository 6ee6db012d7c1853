"""The rows that fine-tuning leaves unread, on which a model's heads are then calibrated."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from moderation.models.tasks import KIND_TASKS, TARGET, TYPE
from moderation.prediction import KINDS
from training.corpora import public, written
from training.corpora.splits import train_and_dev
from training.corpora.written import Written
from training.fitting.finetune import Example
from training.shipped import lessons

# Our sample of Jigsaw has nearly all of its threats and hate, and 42% of its other toxic comments.
_OTHER_TOXIC_WEIGHT = 0.988 / 0.416


@dataclass(frozen=True)
class HeldOut:
    """What is held out besides each corpus's dev rows."""

    hard: Sequence[Written] = ()
    descriptions: Sequence[Example] = ()  # The kinds, types and targets of harmful posts.


def english(root: Path) -> HeldOut:
    return HeldOut()


def bengali(root: Path) -> HeldOut:
    return HeldOut([one for one in written.train_and_dev()[1] if lessons.written_aggression(one)])


def multilingual(root: Path) -> HeldOut:
    hard, found = written.train_and_dev()[1], []
    for one in (one for one in hard if one.harmful and one.has_all_kinds):
        found += [Example(one.text, KIND_TASKS[kind], int(kind in one.kinds)) for kind in KINDS]
        for task, code in ((TYPE, lessons.type_of(one)), (TARGET, lessons.target_of(one))):
            found += [Example(one.text, task, task.labels.index(code))] if code else []
    for post in train_and_dev(root, public.JIGSAW)[1]:
        if post.label != public.JIGSAW.harmless:
            kinds = lessons.jigsaw_kinds(post)
            weight = 1.0 if kinds["threat"] or kinds["hate"] else _OTHER_TOXIC_WEIGHT
            found += [
                Example(post.text, KIND_TASKS[k], int(has), weight) for k, has in kinds.items()
            ]
    for task, corpus in ((TYPE, public.OLID_TYPE), (TARGET, public.OLID_TARGET)):
        posts = train_and_dev(root, corpus)[1]
        found += [Example(post.text, task, task.labels.index(post.label)) for post in posts]
    return HeldOut(hard, found)
