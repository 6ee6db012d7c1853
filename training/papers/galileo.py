"""Galileo (Wang, Liu, Ouyang and Sun): joint training, a k-fold ensemble, and distillation."""

import random
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

lazy from training.fitting.finetune import Example
lazy from training.papers.results import Result
lazy from training.papers.study import XLM_R, Cell, Language, Study
lazy from training.papers.teachers import (
    DISTILLATIONS,
    TEACHERS,
    Distillation,
    Teachers,
    soft_labels,
)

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
    levels: Sequence[Distillation] = (),
    teachers: Sequence[str] = (),
) -> Iterator[Cell]:
    """A student of the teachers' probabilities, against one told only their likeliest class."""
    for backbone, (level, distilled), labels in product(
        backbones, zip("BC", levels or DISTILLATIONS, strict=True), ("hard", "soft")
    ):
        blank = Result("distillation", backbone, "en", f"{level} {labels}")
        run = partial(_student, study, distilled, teachers or TEACHERS, labels == "soft")
        yield Cell(blank, run, backbone == XLM_R)


def _codes(study: Study) -> list[str]:
    return [code for code in _LANGUAGES if code in study.languages]


def _together(study: Study) -> list[Example]:
    examples = [one for code in _codes(study) for one in study.examples(code, study.rows)]
    return random.Random(0).sample(examples, len(examples))


def _joint(study: Study, blank: Result) -> Result:
    language = study.languages[blank.language]
    if blank.variant == "single":
        tuning = study.alone(blank.language, study.rows, transfer=False)
    else:
        tuning = study.tuning("all languages together", language.task, _together(study))
    return study.tested(blank, [tuning], language)


def _ensemble(study: Study, blank: Result) -> Result:
    examples, folds = _together(study), _FOLDS if study.method.whole else _ADAPTER_FOLDS
    language = study.languages[blank.language]
    tunings = [
        study.tuning(
            f"fold {k + 1}", language.task, [e for at, e in enumerate(examples) if at % folds != k]
        )
        for k in range(folds)
    ]
    return study.tested(blank, tunings, language)


def _student(
    study: Study, distilled: Distillation, names: Sequence[str], soft: bool, blank: Result
) -> Result:
    teachers = Teachers(names, study.work, study.report, study.method)
    posts, probs = soft_labels(
        study.root, distilled, teachers, slice(study.rows and 3 * study.rows)
    )
    task = distilled.task
    examples = [
        Example(post.text, task, tuple(one.tolist()) if soft else int(one.argmax()))
        for post, one in zip(posts, probs.round(3), strict=True)
    ]
    tuning = study.tuning(f"the student for level {blank.variant}", task, examples)
    return study.tested(
        blank, [tuning], Language(distilled.soft, distilled.further_test, task.labels)
    )
