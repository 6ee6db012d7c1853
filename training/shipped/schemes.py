"""The ways in which the corpora label harm. Each gets a head of its own."""

from dataclasses import dataclass

from moderation.models.cards import Label
from moderation.models.tasks import GENERAL, Task


@dataclass(frozen=True)
class LabelScheme:
    name: str
    labels: tuple[Label, ...]  # The first is the harmless one.
    meaning: str

    @property
    def task(self) -> Task:
        return Task(self.name, tuple(label.code for label in self.labels))


OFFENCE = LabelScheme(
    GENERAL,
    (Label("NOT", "Not offensive"), Label("OFF", "Offensive")),
    "Offensive means an insult, a threat or swearing, whether or not it is aimed at anyone.",
)
HATE_OR_OFFENCE = LabelScheme(
    "hi",
    (Label("NOT", "Not hateful or offensive"), Label("HOF", "Hateful or offensive")),
    "Hateful or offensive covers hate against a group, insults to a person, and profanity.",
)
TOXICITY = LabelScheme(
    "es",
    (Label("NOT", "Not toxic"), Label("TOX", "Toxic")),
    "Toxic is wider than offensive: it takes in stereotypes and veiled contempt, and not every "
    "swear word counts.",
)
AGGRESSION = LabelScheme(
    "bn",
    (
        Label("NAG", "Not aggressive"),
        Label("CAG", "Covertly aggressive"),
        Label("OAG", "Overtly aggressive"),
    ),
    "Aggressive means an attack on someone: overt when it is direct, covert when it is sarcastic "
    "or veiled. It needs no rude word.",
)
