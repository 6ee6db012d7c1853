"""Galileo (Wang, Liu, Ouyang and Sun): joint training, a k-fold ensemble, and distillation."""

import random
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

from moderation.prediction import CATEGORIES
from training.category_fit import Question, soft_labels
from training.finetune import Example
from training.hub_trainer import HEAD
from training.papers.results import Result
from training.papers.study import XLM_R, Cell, Language, Study
from training.recipes import TARGET, TYPE
from training.teachers import TEACHERS, Teachers

_LANGUAGES = ("da", "el", "ar", "tr", "en")
_FOLDS, _ADAPTER_FOLDS = 10, 3


def joint(study: Study, backbones: Sequence[str]) -> Iterator[Cell]:
    """One head, shared by all five languages, against a model for each."""
    for backbone, code, variant in product(backbones, _codes(study), ("single", "joint")):
        blank = Result("joint", backbone, code, variant)
        yield Cell(blank, partial(_joint, study), backbone == XLM_R and code in _LANGUAGES[:3])


def ensemble(study: Study, backbones: Sequence[str]) -> Iterator[Cell]:
    """The mean answer of joint models that each leave one fold out."""
    for backbone, code in product(backbones, _codes(study)):
        blank = Result("ensemble", backbone, code, "ensemble")
        yield Cell(blank, partial(_ensemble, study), backbone == XLM_R and code == "da")


def distillation(
    study: Study,
    backbones: Sequence[str],
    questions: Sequence[Question] = (TYPE, TARGET),
    teachers: Sequence[str] = TEACHERS,
) -> Iterator[Cell]:
    """A student of the teachers' chances, against one that is told only their likeliest class."""
    for backbone, (level, question), labels in product(
        backbones, zip("BC", questions, strict=True), ("hard", "soft")
    ):
        blank = Result("distillation", backbone, "en", f"{level} {labels}")
        run = partial(_student, study, question, teachers, labels == "soft")
        yield Cell(blank, run, backbone == XLM_R)


def _codes(study: Study) -> list[str]:
    return [code for code in _LANGUAGES if code in study.languages]


def _together(study: Study) -> list[Example]:
    examples = [one for code in _codes(study) for one in study.examples(code, study.rows)]
    return random.Random(0).sample(examples, len(examples))


def _joint(study: Study, blank: Result) -> Result:
    if blank.variant == "single":
        lesson = study.alone(blank.language, study.rows, transfer=False)
    else:
        lesson = study.lesson("all languages together", _together(study), 2)
    return study.marked(blank, [lesson], study.languages[blank.language])


def _ensemble(study: Study, blank: Result) -> Result:
    examples, folds = _together(study), _FOLDS if study.method.whole else _ADAPTER_FOLDS
    lessons = [
        study.lesson(f"fold {k + 1}", [e for at, e in enumerate(examples) if at % folds != k], 2)
        for k in range(folds)
    ]
    return study.marked(blank, lessons, study.languages[blank.language])


def _student(
    study: Study, question: Question, names: Sequence[str], soft: bool, blank: Result
) -> Result:
    teachers = Teachers(names, study.work, study.report, study.method)
    posts, chances = soft_labels(
        study.root, question, teachers, slice(study.rows and 3 * study.rows)
    )
    examples = [
        Example(post.text, HEAD, tuple(one.tolist()) if soft else int(one.argmax()))
        for post, one in zip(posts, chances.round(3), strict=True)
    ]
    codes = CATEGORIES[question.name]
    lesson = study.lesson(f"the student for level {blank.variant}", examples, len(codes))
    return study.marked(blank, [lesson], Language(question.soft, question.further_test, codes))
