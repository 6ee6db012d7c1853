"""Keep a retrained model from forgetting everyday talk and plain abuse.

A moderator's first labels are the posts that the model got wrong, and learned alone they turn it
upside down. So written sentences check every new model, and others of them can be replayed beside
the upload. None is friendly swearing, which each community rules on for itself.
"""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
import regex
import scipy

from moderation.scoring.decision import Answers
from moderation.text.normalising import normalise
from training.corpora.dataset import Dataset
from training.corpora.written import Written, contrast_sentences, plain_sentences

type Group = Literal["everyday", "abuse", "threat"]

# How many of each are replayed, and how many others make the check. Each costs time in every run.
_SIZES: dict[Group, tuple[int, int]] = {
    "everyday": (130, 50),
    "abuse": (60, 40),
    "threat": (20, 20),
}
_FALLBACK = "en"
_MOST_WORDS = 14
_MOST_LOST: dict[Group, float] = {"everyday": 0.05, "abuse": 0.15, "threat": 0.25}
_FEWEST_JUDGED = 8
_LEAST_AUC = 0.85
_WORD = regex.compile(r"\w{3,}")


@dataclass(frozen=True)
class Sentence:
    text: str  # Normalised.
    group: Group

    @property
    def harmful(self) -> bool:
        return self.group != "everyday"


@dataclass(frozen=True)
class Sentences:
    replay: list[Sentence]
    check: list[Sentence]  # From other families.
    native: bool  # False where a language has none of its own, and English ones stand in.


@dataclass(frozen=True)
class Check:
    """How a new model does on sentences that were answered rightly before it."""

    judged: Counter[Group]
    lost: list[Sentence]
    passed: bool


@cache
def sentences_for(language: str) -> Sentences:
    written = [
        one
        for kind in (plain_sentences(), contrast_sentences())  # The plainest come first.
        for one in sorted(kind, key=lambda one: zlib.crc32(one.text.encode()))
        if one.language == language and len(one.text.split()) <= _MOST_WORDS
    ]
    if not written:
        english = sentences_for(_FALLBACK)
        return Sentences(english.replay, english.check, native=False)
    parts: tuple[list[Sentence], list[Sentence]] = [], []
    taken = Counter[tuple[Group, bool]]()
    for one in written:
        checks = zlib.crc32(one.family.encode()) % 3 == 0
        if (group := _group(one)) and taken[group, checks] < _SIZES[group][checks]:
            taken[group, checks] += 1
            parts[checks].append(Sentence(normalise(one.text), group))
    return Sentences(*parts, native=True)


def are_right(sentences: Sequence[Sentence], answers: Answers) -> np.ndarray:
    return answers.flags == np.array([one.harmful for one in sentences])


def comparable_flags(sentences: Sentences, answers: Answers) -> np.ndarray:
    """On the check. Where English stands in, scores shift, so the highest count as flagged."""
    if sentences.native:
        return answers.flags
    harmless = sum(not one.harmful for one in sentences.check)
    return answers.scores > np.sort(answers.scores)[harmless - 1]


def untouched(sentences: Sequence[Sentence], dataset: Dataset) -> np.ndarray:
    """Which sentences have no word that the upload keeps giving the opposite label."""
    uses = [Counter[str](), Counter[str]()]
    for post in dataset.posts:
        uses[post.label > 0].update(_words(post.text))

    def is_overruled(word: str, harmful: bool) -> bool:
        return uses[not harmful][word] >= max(5, 10 * uses[harmful][word])

    return np.array(
        [not any(is_overruled(word, one.harmful) for word in _words(one.text)) for one in sentences]
    )


def check(sentences: Sentences, answers: Answers, fair: np.ndarray) -> Check:
    """Judge a new model's answers to the `fair` ones among the sentences of the check."""
    judged = Counter(
        one.group for one, is_fair in zip(sentences.check, fair, strict=True) if is_fair
    )
    if not sentences.native:
        # Scores shift from one language to another, so here only their order means anything.
        harmful = np.array([one.harmful for one in sentences.check])
        high, low = answers.scores[fair & harmful], answers.scores[fair & ~harmful]
        if min(len(high), len(low)) < _FEWEST_JUDGED:
            return Check(Counter(), [], passed=True)
        auc = scipy.stats.mannwhitneyu(high, low).statistic / (len(high) * len(low))
        return Check(Counter(), [], passed=bool(auc >= _LEAST_AUC))
    lost = [
        sentences.check[row] for row in np.flatnonzero(fair & ~are_right(sentences.check, answers))
    ]
    counts = Counter(one.group for one in lost)
    # One alone is within the noise, however small its group.
    passed = all(n <= max(1, _MOST_LOST[group] * judged[group]) for group, n in counts.items())
    return Check(judged, lost, passed)


def _group(sentence: Written) -> Group | None:
    if "threat" in sentence.kinds:
        return "threat"
    if sentence.kinds & {"insult", "hate"}:
        return "abuse"
    return None if sentence.kinds else "everyday"


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))
