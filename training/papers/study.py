"""What the experiments share: each language's rows, the English checkpoint, and marking a test."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from sklearn.metrics import confusion_matrix

from moderation.text import normalise
from training import corpora
from training.corpora import Corpus
from training.evaluation import Evaluation
from training.finetune import Example
from training.hub_trainer import HEAD, HubTrainer, Lesson, Method, Report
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


def languages_in(root: Path) -> dict[str, Language]:
    """The first paper's Spanish is HatEval, which its makers give out only on request."""
    spanish = Language(corpora.SPANISH, corpora.SPANISH, ("not toxic", "toxic"))
    if (root / corpora.HATEVAL.folder).is_dir():
        spanish = Language(corpora.HATEVAL, corpora.HATEVAL, ("0", "1"))
    return {
        "en": Language(corpora.OLID, corpora.ENGLISH_2020),
        "ar": Language(corpora.ARABIC, corpora.ARABIC),
        "bn": Language(corpora.BENGALI, corpora.BENGALI, ("NAG", "CAG", "OAG")),
        "da": Language(corpora.DANISH, corpora.DANISH),
        "el": Language(corpora.GREEK, corpora.GREEK),
        "es": spanish,
        "hi": Language(corpora.HINDI, corpora.HINDI, ("NOT", "HOF")),
        "tr": Language(corpora.TURKISH, corpora.TURKISH),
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
        self._posts = cache(lambda corpus: corpora.train_and_dev(root, replace(corpus, dev=0))[0])

    def examples(self, code: str, rows: int | None) -> list[Example]:
        """The first rows of the shuffled training split, so a larger draw holds a smaller one."""
        language = self.languages[code]
        posts = self._posts(language.train)[:rows]
        return [Example(post.text, HEAD, language.classes.index(post.label)) for post in posts]

    def lesson(
        self, title: str, examples: Sequence[Example], classes: int, start: Lesson | None = None
    ) -> Lesson:
        schedule = self.method.schedule
        if not self.method.whole:
            epochs = min(_MOST_EPOCHS, max(1, round(_READINGS / max(len(examples), 1))))
            schedule = replace(schedule, epochs=epochs)
        return Lesson(title, examples, classes, start, schedule)

    def alone(self, code: str, rows: int | None, transfer: bool) -> Lesson:
        """One language's classifier, from the English checkpoint or from the bare encoder."""
        english = (
            self.alone("en", self.rows and _ENGLISH_TIMES * self.rows, False) if transfer else None
        )
        examples, classes = self.examples(code, rows), len(self.languages[code].classes)
        title = f"{code} on {len(examples):,} rows{', from English' * transfer}"
        return self.lesson(title, examples, classes, english)

    def marked(self, blank: Result, lessons: Sequence[Lesson], language: Language) -> Result:
        """Test the mean answer of some classifiers. As in the papers, the likeliest class wins."""
        posts, trainer = corpora.test_posts(self.root, language.test), self._trainer(blank.backbone)
        texts, classes = [normalise(post.text) for post in posts], language.classes
        called = np.mean([trainer.chances(lesson, texts) for lesson in lessons], 0).argmax(1)
        truth = [classes.index(post.label) for post in posts]
        counts = confusion_matrix(truth, called, labels=range(len(classes)))
        found = Evaluation(classes, counts).measurement(language.test.title)
        rows = len({id(example) for lesson in lessons for example in lesson.examples})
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
