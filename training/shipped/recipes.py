"""The shipped models: what each starts from, learns from, and answers for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from moderation.encoder.spec import BackboneSpec
from moderation.models.tasks import GENERAL, Task
from moderation.phrases import counted
from moderation.prediction import Mode
from training.corpora import public
from training.corpora.public import Corpus
from training.fitting.exits import EXIT_POLICIES, UNSEEN_LANGUAGE_POLICIES, ExitPolicy
from training.fitting.finetune import Schedule
from training.papers.teachers import DISTILLATIONS, Distillation
from training.shipped import mixtures
from training.shipped.schemes import AGGRESSION, HATE_OR_OFFENCE, OFFENCE, TOXICITY, LabelScheme

XLM_R_LARGE = BackboneSpec(
    "FacebookAI/xlm-roberta-large",
    "c23d21b0620b635a76227c604d44e43a9f0ee389",
    layers=17,
    pooled_layers=(2, 4, 6, 9, 12, 17),
    download_bytes=2_244_817_354,
)


@dataclass(frozen=True)
class ClassifierRecipe:
    """One classifier to calibrate, on the dev rows of `corpora`."""

    scheme: LabelScheme
    corpora: tuple[Corpus, ...]
    tests: tuple[Corpus, ...] = ()
    ngrams: bool = False
    policies: Mapping[Mode, ExitPolicy] = field(default_factory=EXIT_POLICIES.copy)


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
    classifiers: Mapping[str, ClassifierRecipe]
    commercial: bool = True
    categories: tuple[Distillation, ...] = ()  # The last round learns these too.
    identities: bool = False  # Whether it gets a gate and lifts.

    @property
    def tasks(self) -> list[Task]:
        """Those of its classifiers, each once."""
        return list(dict.fromkeys(one.scheme.task for one in self.classifiers.values()))


def _language(scheme: LabelScheme, corpus: Corpus) -> ClassifierRecipe:
    return ClassifierRecipe(scheme, (corpus,), (corpus,), ngrams=True)


_OPEN_TERMS = "Apache-2.0 for our part. The terms of each data set apply too."
RECIPES = (
    Recipe(
        "english",
        "The English checkpoint, which the other models start from.",
        _OPEN_TERMS,
        None,
        (Round(mixtures.english),),
        {"en": ClassifierRecipe(OFFENCE, (public.OLID,), (public.OLID,), policies={})},
    ),
    Recipe(
        "bn",
        "The English encoder with a new three-way head, trained on Bengali.",
        "CC BY-NC-SA 4.0, as its data: not for commercial use.",
        "english",
        (Round(mixtures.bengali, Schedule(epochs=2)),),
        {"bn": _language(AGGRESSION, public.BENGALI)},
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
            GENERAL: ClassifierRecipe(
                OFFENCE,
                (public.OLID, public.ARABIC, public.DANISH, public.GREEK, public.TURKISH),
                policies=UNSEEN_LANGUAGE_POLICIES,
            ),
            # No n-grams: in OLID they would learn that naming an identity is offensive.
            "en": ClassifierRecipe(OFFENCE, (public.OLID,), (public.ENGLISH_2020, public.OLID)),
            "ar": _language(OFFENCE, public.ARABIC),
            "da": _language(OFFENCE, public.DANISH),
            "el": _language(OFFENCE, public.GREEK),
            "es": _language(TOXICITY, public.SPANISH),
            "hi": _language(HATE_OR_OFFENCE, public.HINDI),
            "tr": _language(OFFENCE, public.TURKISH),
        },
        categories=DISTILLATIONS,
        identities=True,
    ),
)
