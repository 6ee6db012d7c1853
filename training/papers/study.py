"""What the experiments share: each language's rows, the English checkpoint, and the test."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from moderation.models.tasks import Task
from moderation.progress import Report
from moderation.text.normalising import normalise
from training.corpora import public, splits
from training.corpora.public import Corpus
from training.fitting.evaluation import Evaluation, confusion
from training.fitting.finetune import Example
from training.papers.hub_trainer import FineTuning, HubTrainer, Method
from training.papers.results import Result

XLM_R, BERT = "FacebookAI/xlm-roberta-base", "google-bert/bert-base-multilingual-cased"
_ENGLISH_TIMES = 3  # The English checkpoint serves every cell, so its cap is higher.
# With adapters, few rows are read several times, up to about this many readings.
_READINGS, _MOST_EPOCHS = 1_200, 4


@dataclass(frozen=True)
class Language:
    train: Corpus
    test: Corpus
    classes: tuple[str, ...] = ("NOT", "OFF")

    @property
    def task(self) -> Task:
        return Task("harm", self.classes)


def languages_in(root: Path) -> dict[str, Language]:
    """The first paper's Spanish is HatEval, which its makers give out only on request."""
    spanish = Language(public.SPANISH, public.SPANISH, ("not toxic", "toxic"))
    if (root / public.HATEVAL.folder).is_dir():
        spanish = Language(public.HATEVAL, public.HATEVAL, ("0", "1"))
    return {
        "en": Language(public.OLID, public.ENGLISH_2020),
        "ar": Language(public.ARABIC, public.ARABIC),
        "bn": Language(public.BENGALI, public.BENGALI, ("NAG", "CAG", "OAG")),
        "da": Language(public.DANISH, public.DANISH),
        "el": Language(public.GREEK, public.GREEK),
        "es": spanish,
        "hi": Language(public.HINDI, public.HINDI, ("NOT", "HOF")),
        "tr": Language(public.TURKISH, public.TURKISH),
    }


@dataclass(frozen=True)
class Cell:
    """A result that is not run yet, and how to run it."""

    blank: Result
    run: Callable[[Result], Result]
    by_default: bool  # Whether it is among those that two cores can run in some hours.


class Study:
    def __init__(
        self,
        root: Path,
        work: Path,
        method: Method,
        rows: int | None,
        report: Report,
        languages: Mapping[str, Language] | None = None,
    ) -> None:
        """`rows` caps each language's training rows."""
        self.root, self.work, self.method, self.rows, self.report = root, work, method, rows, report
        self.languages = languages or languages_in(root)
        self._trainer = lru_cache(1)(lambda name: HubTrainer(name, method, work, report))
        self._posts = cache(lambda corpus: splits.train_and_dev(root, replace(corpus, dev=0))[0])

    def examples(self, code: str, rows: int | None) -> list[Example]:
        """The first rows of the shuffled training split, so a larger draw holds a smaller one."""
        language = self.languages[code]
        posts = self._posts(language.train)[:rows]
        return [
            Example(post.text, language.task, language.classes.index(post.label)) for post in posts
        ]

    def tuning(
        self, title: str, task: Task, examples: Sequence[Example], start: FineTuning | None = None
    ) -> FineTuning:
        schedule = self.method.schedule
        if not self.method.whole:
            epochs = min(_MOST_EPOCHS, max(1, round(_READINGS / max(len(examples), 1))))
            schedule = replace(schedule, epochs=epochs)
        return FineTuning(title, task, examples, start, schedule)

    def alone(self, code: str, rows: int | None, transfer: bool) -> FineTuning:
        """One language's classifier, from the English checkpoint or from the bare encoder."""
        english = (
            self.alone("en", self.rows and _ENGLISH_TIMES * self.rows, False) if transfer else None
        )
        examples = self.examples(code, rows)
        title = f"{code} on {len(examples):,} rows{', from English' * transfer}"
        return self.tuning(title, self.languages[code].task, examples, english)

    def tested(self, blank: Result, tunings: Sequence[FineTuning], language: Language) -> Result:
        """Test the mean answer of some classifiers. As in the papers, the likeliest class wins."""
        posts, trainer = splits.test_posts(self.root, language.test), self._trainer(blank.backbone)
        texts, classes = [normalise(post.text) for post in posts], language.classes
        called = np.mean([trainer.probs(tuning, texts) for tuning in tunings], 0).argmax(1)
        truth = [classes.index(post.label) for post in posts]
        counts = confusion(np.array(truth), called, len(classes))
        found = Evaluation(classes, counts).measurement(language.test.title)
        rows = len({id(example) for tuning in tunings for example in tuning.examples})
        return replace(
            blank,
            train_rows=rows if blank.train_rows is None else blank.train_rows,
            macro_f1=found.macro_f1.value,
            status="run",
            method=self.method.name,
            low=found.macro_f1.low,
            high=found.macro_f1.high,
            weighted_f1=found.weighted_f1.value,
            test=found.data,
            classes=" ".join(name.replace(" ", "_") for name in classes),
            confusion=json.dumps(counts.tolist()),
        )
