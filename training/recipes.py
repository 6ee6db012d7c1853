"""The shipped models: what each starts from, learns from, and answers for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from moderation.cards import GENERAL, BackboneSpec, Label
from moderation.prediction import Mode
from moderation.tables.table import counted
from training import corpora, mixtures
from training.category_fit import Question
from training.corpora import Corpus
from training.exit_fit import CAUTIONS, CAUTIONS_UNSEEN, Caution
from training.finetune import Schedule

XLM_R_LARGE = BackboneSpec(
    "FacebookAI/xlm-roberta-large",
    "c23d21b0620b635a76227c604d44e43a9f0ee389",
    layers=17,
    taps=(2, 4, 6, 9, 12, 17),
    download_bytes=2_244_817_354,
)


@dataclass(frozen=True)
class Task:
    """One head, and what its labels mean."""

    head: str
    labels: tuple[Label, ...]
    meaning: str


@dataclass(frozen=True)
class Audience:
    """One profile to calibrate, on the dev rows of `corpora`."""

    task: Task
    corpora: tuple[Corpus, ...]
    tests: tuple[Corpus, ...] = ()
    ngrams: bool = False
    cautions: Mapping[Mode, Caution] = field(default_factory=CAUTIONS.copy)


@dataclass(frozen=True)
class Round:
    mixture: Callable[[Path], list[mixtures.Part]]
    schedule: Schedule = Schedule()

    def __str__(self) -> str:
        epochs, rate = counted(self.schedule.epochs, "epoch"), self.schedule.rate
        return f"{epochs} at rate {rate:g} in batches of {self.schedule.batch_size}"


@dataclass(frozen=True)
class Recipe:
    name: str
    summary: str
    terms: str
    parent: str | None
    rounds: tuple[Round, ...]
    audiences: Mapping[str, Audience]
    commercial: bool = True
    questions: tuple[Question, ...] = ()  # The last round learns these too.
    identities: bool = False  # Whether `identity_fit` adjusts it.


OFFENCE = Task(
    GENERAL,
    (Label("NOT", "Not offensive"), Label("OFF", "Offensive")),
    "Offensive means an insult, a threat or swearing, whether or not it is aimed at anyone.",
)
HATE_OR_OFFENCE = Task(
    "hi",
    (Label("NOT", "Not hateful or offensive"), Label("HOF", "Hateful or offensive")),
    "Hateful or offensive covers hate against a group, insults to a person, and profanity.",
)
TOXICITY = Task(
    "es",
    (Label("NOT", "Not toxic"), Label("TOX", "Toxic")),
    "Toxic is wider than offensive: it takes in stereotypes and veiled contempt, and not every "
    "swear word counts.",
)
AGGRESSION = Task(
    "bn",
    (
        Label("NAG", "Not aggressive"),
        Label("CAG", "Covertly aggressive"),
        Label("OAG", "Overtly aggressive"),
    ),
    "Aggressive means an attack on someone: overt when it is direct, covert when it is sarcastic "
    "or veiled. It needs no rude word.",
)


def _language(task: Task, corpus: Corpus) -> Audience:
    return Audience(task, (corpus,), (corpus,), ngrams=True)


TYPE = Question("type", corpora.OLID_TYPE, corpora.ENGLISH_2020_TYPE, corpora.SOLID_TYPE, False)
TARGET = Question(
    "target", corpora.OLID_TARGET, corpora.ENGLISH_2020_TARGET, corpora.SOLID_TYPE, True
)
_OPEN_TERMS = "Apache-2.0 for our part. The terms of each data set apply too."
RECIPES = (
    Recipe(
        "english",
        "The English checkpoint, which the other models start from.",
        _OPEN_TERMS,
        None,
        (Round(mixtures.english),),
        {"en": Audience(OFFENCE, (corpora.OLID,), (corpora.OLID,), cautions={})},
    ),
    Recipe(
        "bn",
        "The English encoder with a new three-way head, trained on Bengali.",
        "CC BY-NC-SA 4.0, as its data: not for commercial use.",
        "english",
        (Round(mixtures.bengali, Schedule(epochs=2)),),
        {"bn": _language(AGGRESSION, corpora.BENGALI)},
        commercial=False,
    ),
    Recipe(
        "multilingual",
        "The English encoder and head, trained further on seven languages together.",
        _OPEN_TERMS,
        "english",
        (
            Round(mixtures.multilingual),
            Round(
                mixtures.multilingual_again,
                Schedule(
                    rate=2.5e-4, seed=1, early_weights=(0.15, 0.25, 0.3, 0.3, 0.3), distilled=0.5
                ),
            ),
        ),
        {
            GENERAL: Audience(
                OFFENCE,
                (corpora.OLID, corpora.ARABIC, corpora.DANISH, corpora.GREEK, corpora.TURKISH),
                cautions=CAUTIONS_UNSEEN,
            ),
            # No n-grams: in OLID they would learn that naming an identity is offensive.
            "en": Audience(OFFENCE, (corpora.OLID,), (corpora.ENGLISH_2020, corpora.OLID)),
            "ar": _language(OFFENCE, corpora.ARABIC),
            "da": _language(OFFENCE, corpora.DANISH),
            "el": _language(OFFENCE, corpora.GREEK),
            "es": _language(TOXICITY, corpora.SPANISH),
            "hi": _language(HATE_OR_OFFENCE, corpora.HINDI),
            "tr": _language(OFFENCE, corpora.TURKISH),
        },
        questions=(TYPE, TARGET),
        identities=True,
    ),
)
