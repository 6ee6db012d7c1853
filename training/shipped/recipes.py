"""The shipped models: what each starts from, learns from, and answers for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from moderation.encoder.spec import BackboneSpec
from moderation.models.tasks import GENERAL, TARGET, TYPE, Task
from moderation.prediction import Mode
from training.corpora import public
from training.corpora.public import Corpus
from training.fitting.exits import EXIT_POLICIES, UNSEEN_LANGUAGE_POLICIES, ExitPolicy
from training.fitting.finetune import Schedule
from training.shipped import held_out, mixtures
from training.shipped.held_out import HeldOut
from training.shipped.schemes import AGGRESSION, HATE_OR_OFFENCE, OFFENCE, TOXICITY, LabelScheme

XLM_R_LARGE = BackboneSpec(
    "FacebookAI/xlm-roberta-large",
    "c23d21b0620b635a76227c604d44e43a9f0ee389",
    layers=17,
    pooled_layers=(2, 4, 6, 9, 12, 14, 17),
    download_bytes=2_244_817_354,
)


@dataclass(frozen=True)
class ClassifierRecipe:
    """One classifier to calibrate, on the dev rows of `corpora`."""

    scheme: LabelScheme
    corpora: tuple[Corpus, ...]
    # Each with the language of its posts. A language's main test comes last.
    tests: tuple[tuple[str, Corpus], ...] = ()
    ngrams: bool = False
    policies: Mapping[Mode, ExitPolicy] = field(default_factory=EXIT_POLICIES.copy)


@dataclass(frozen=True)
class Recipe:
    name: str
    summary: str
    terms: str
    parent: str | None
    mixture: Callable[[Path], list[mixtures.Part]]
    held_out: Callable[[Path], HeldOut]
    schedule: Schedule
    classifiers: Mapping[str, ClassifierRecipe]
    kept_units: float = 1.0  # The share of the feed-forward units.
    category_tests: tuple[tuple[Task, Corpus], ...] = ()

    @property
    def tasks(self) -> list[Task]:
        """Those of its classifiers, each once."""
        return list(dict.fromkeys(one.scheme.task for one in self.classifiers.values()))


def _language(scheme: LabelScheme, corpus: Corpus, *further: Corpus) -> ClassifierRecipe:
    tests = tuple((corpus.languages[0], one) for one in (*further, corpus))
    return ClassifierRecipe(scheme, (corpus,), tests, ngrams=True)


_OPEN_TERMS = "Apache-2.0 for our part. The terms of each data set apply too."
_OFFENCE_CORPORA = (
    public.OLID, public.ARABIC, public.DANISH, public.GREEK, public.TURKISH, public.GERMAN,
    public.PORTUGUESE, public.RUSSIAN, public.KOREAN, public.ROMAN_URDU, public.ROMANIAN,
    public.TAMIL,
)  # fmt: skip
RECIPES = (
    Recipe(
        "english",
        "The English checkpoint, which the other models start from.",
        _OPEN_TERMS,
        None,
        mixtures.english,
        held_out.english,
        Schedule(),
        {"en": ClassifierRecipe(OFFENCE, (public.OLID,), (("en", public.OLID),), policies={})},
    ),
    Recipe(
        "multilingual",
        "The English encoder and head, trained further on many languages and on kinds of harm.",
        _OPEN_TERMS,
        "english",
        mixtures.multilingual,
        held_out.multilingual,
        Schedule(batch_size=24, early_weights=(0.05, 0.1, 0.15, 0.2, 0.2, 0.2), distilled=0.5),
        {
            GENERAL: ClassifierRecipe(
                OFFENCE,
                _OFFENCE_CORPORA,
                tuple((code, one) for code, tests in public.FURTHER_TESTS.items() for one in tests),
                policies=UNSEEN_LANGUAGE_POLICIES,
            ),
            # No n-grams: in OLID they would learn that naming an identity is offensive.
            "en": ClassifierRecipe(
                OFFENCE,
                (public.OLID,),
                tuple(("en", one) for one in (public.GAME_CHAT, public.ENGLISH_2020, public.OLID)),
            ),
            "ar": _language(OFFENCE, public.ARABIC),
            "da": _language(OFFENCE, public.DANISH),
            "el": _language(OFFENCE, public.GREEK),
            "es": _language(TOXICITY, public.SPANISH, public.OFFENDES),
            "hi": _language(HATE_OR_OFFENCE, public.HINDI),
            "tr": _language(OFFENCE, public.TURKISH),
        },
        kept_units=21 / 32,
        category_tests=(
            (TYPE, public.ENGLISH_2020_TYPE),
            (TYPE, public.OLID_TYPE),
            (TARGET, public.ENGLISH_2020_TARGET),
            (TARGET, public.OLID_TARGET),
        ),
    ),
    Recipe(
        "bn",
        "The multilingual encoder with a three-way head, trained further on Bengali.",
        "CC BY-NC-SA 4.0, as its data: not for commercial use.",
        "multilingual",
        mixtures.bengali,
        held_out.bengali,
        Schedule(epochs=2, early_weights=(0.1, 0.2, 0.2, 0.2, 0.2), distilled=0.5),
        {"bn": _language(AGGRESSION, public.BENGALI, public.BENGALI_SCRIPT)},
    ),
)
