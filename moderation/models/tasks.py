"""The questions that heads answer about a post."""

from dataclasses import dataclass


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

# The gate finds statements about an identity, which may not exit early. For those alone, a lift
# adds to a harm task's log-odds at the last layer.
GATE = Task("gate", ("identity",))


def lift_of(harm: Task) -> Task:
    return Task(f"{harm.name}.lift", harm.labels[1:2])
