"""The questions that heads answer about a post."""

from dataclasses import dataclass

from moderation.prediction import KINDS


@dataclass(frozen=True)
class Task:
    name: str
    labels: tuple[str, ...]  # The codes of its classes, in order.


# Finding harm is a task too, of which a card has one for each way that corpora label it. This one
# answers for any language without its own.
GENERAL = "general"

# OLID's levels B and C, which describe a flagged post.
TYPE = Task("type", ("TIN", "UNT"))
TARGET = Task("target", ("IND", "GRP", "OTH"))
CATEGORIES = (TYPE, TARGET)
# A post can have several kinds of harm, so each is a task of its own.
KIND_TASKS = {kind: Task(kind, ("no", "yes")) for kind in KINDS}
DESCRIPTIONS = (*KIND_TASKS.values(), *CATEGORIES)
# A kind's head answers for a post that is known to be harmful. This one answers for any post, at
# every pooled layer, so that no exit clears a post that may yet turn out a threat.
ANY_THREAT = Task("any-threat", ("no", "yes"))
