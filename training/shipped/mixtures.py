"""Which rows each shipped model is fine-tuned on.

Two cores cannot read every corpus in a few hours, so each has a cap. Under a cap the rarer, harmful
class gets nearly half of the rows, as it teaches the most; calibration restores the true rates.
"""

import random
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

from moderation.models.cards import DataCredit
from moderation.models.tasks import CATEGORIES
from training.corpora import public, written
from training.corpora.public import Corpus, Post
from training.corpora.splits import train_and_dev
from training.fitting.finetune import Example
from training.shipped import lessons
from training.shipped.lessons import Lesson
from training.shipped.schemes import OFFENCE

_DIGITS, _DISGUISED_SHARE = str.maketrans("aeiost", "431057"), 0.25
_WINDOW_CHARACTERS = 400  # A longer post's label may be about a part that training does not read.
_REPLAYED_ONE_IN = 12


@dataclass(frozen=True)
class Part:
    corpus: Corpus
    examples: list[Example]
    sentences: Sequence[written.Written] = ()  # The same, if they are written ones.


def credits(parts: Sequence[Part]) -> tuple[DataCredit, ...]:
    return tuple(
        public.credited(part.corpus, len({example.text for example in part.examples}))
        for part in parts
    )


def learned(parts: Sequence[Part]) -> dict[str, Literal["posts", "sentences"]]:
    found: dict[str, Literal["posts", "sentences"]] = {
        one.language: "sentences" for part in parts for one in part.sentences
    }
    for part in parts:
        found |= dict.fromkeys(part.corpus.languages, "posts")
    return dict(sorted(found.items()))


def english(root: Path) -> list[Part]:
    def flag(post: Post, harmful: bool) -> Lesson:
        return {OFFENCE.task: (int(harmful), 1.0)}

    return [_capped(root, public.OLID, 3_000, 3_800, flag)]


def multilingual(root: Path) -> list[Part]:
    capped, olid = partial(_capped, root), _train(root, public.OLID)
    danish = capped(public.DANISH, 400, 1_700)
    # Danish has only some 300 offensive posts, so they are read twice.
    danish.examples.extend([example for example in danish.examples if example.label])
    jigsaw, edos = _short(root, public.JIGSAW), _train(root, public.EDOS)
    jigsaw.sort(key=lambda post: post.cells["threat"] == "0")  # The few threats all get in.
    edos.sort(key=lambda post: not lessons.is_edos_threat(post))
    hatexplain, sentences = _without_swearing(root, olid), written.train_and_dev()[0]
    contrasts = {one.family for one in written.contrast_sentences()}  # These are read twice.
    # From the far end: the rows that the English checkpoint has not seen.
    english = _without_held_out_levels(
        root, capped(public.OLID, 4_100, 3_700, lessons.olid, olid[::-1])
    )
    return [
        _with_digits(english, _telling_words(olid, public.OLID, 0.75)),
        capped(public.ARABIC, 1_410, 2_500),
        danish,
        capped(public.GREEK, 2_000, 2_800),
        capped(public.TURKISH, 4_400, 5_200),
        capped(public.HINDI, 1_650, 1_650, lessons.hindi),
        capped(public.SPANISH, 1_300, 1_300, lessons.spanish),
        capped(public.GERMAN, 900, 1_000),
        capped(public.PORTUGUESE, 500, 700),
        capped(public.RUSSIAN, 390, 500),
        capped(public.KOREAN, 600, 700),
        capped(public.ROMAN_URDU, 550, 600),
        capped(public.ROMANIAN, 600, 600, lessons.romanian),
        capped(public.TAMIL, 400, 450),
        capped(public.FRENCH, 250, 300, lessons.only_hate),
        capped(public.JIGSAW, 2_600, 2_200, lessons.jigsaw, jigsaw),
        capped(
            public.JIGSAW_MULTI, 650, 950, lessons.jigsaw_multi, _short(root, public.JIGSAW_MULTI)
        ),
        capped(
            public.DYNAHATE, 1_400, 1_400, lessons.only_hate, _short(root, public.DYNAHATE, 160)
        ),
        capped(public.HATEMOJI, 350, 350, lessons.only_hate),
        capped(public.EDOS, 500, 400, lessons.edos, edos),
        capped(public.HATEXPLAIN, 400, 400, lessons.hate_or_nothing, hatexplain),
        capped(public.IDENTITY_TEMPLATES, 200, 300, lessons.hate_or_nothing),
        capped(public.CONVABUSE, 210, 400),
        capped(public.SOLID_TYPE, 2_200, 0, lessons.solid),
        _written(
            sentences + [one for one in sentences if one.family in contrasts], lessons.written
        ),
    ]


def bengali(root: Path) -> list[Part]:
    """Some sentences in other languages come along, so that what they taught is not lost."""
    sentences = [
        one
        for number, one in enumerate(written.train_and_dev()[0])
        if one.language == "bn" or number % _REPLAYED_ONE_IN == 0
    ]
    return [
        _capped(root, public.BENGALI, None, None, lessons.aggression),
        _written(sentences, lessons.written_aggression),
    ]


def _capped(
    root: Path,
    corpus: Corpus,
    harmful: int | None,
    harmless: int | None,
    teach: Callable[[Post, bool], Lesson] = lessons.offence,
    posts: Sequence[Post] = (),
) -> Part:
    """The first so many posts of each class: of `posts`, or else of the training rows."""
    posts, examples = posts or _train(root, corpus), []
    for is_harmful, cap in ((True, harmful), (False, harmless)):
        chosen = [post for post in posts if (post.label != corpus.harmless) == is_harmful][:cap]
        examples += [example_of(post.text, teach(post, is_harmful)) for post in chosen]
    return Part(corpus, examples)


def example_of(text: str, lesson: Lesson) -> Example:
    first, *rest = (Example(text, task, *taught) for task, taught in lesson.items())
    return replace(first, also=tuple(rest))


def _written(
    sentences: Sequence[written.Written], teach: Callable[[written.Written], Lesson]
) -> Part:
    examples = [example_of(one.text, lesson) for one in sentences if (lesson := teach(one))]
    return Part(written.WRITTEN, examples, list(dict.fromkeys(sentences)))


def _without_held_out_levels(root: Path, olid: Part) -> Part:
    """OLID holds out more rows for type and target than for the flag. Those teach only the flag."""
    levels = public.OLID_TYPE, public.OLID_TARGET
    held_out = {post.text for level in levels for post in train_and_dev(root, level)[1]}
    examples = [
        replace(one, also=tuple(a for a in one.also if a.task not in CATEGORIES))
        if one.text in held_out
        else one
        for one in olid.examples
    ]
    return Part(olid.corpus, examples)


def _with_digits(part: Part, rude: set[str]) -> Part:
    """Put digits into some posts' rude words, and as often into harmless posts' words.

    Spellings such as `sh17` look too much like ids to be undone before the model reads them.
    """
    draw = random.Random(0)

    def disguised(example: Example) -> Example:
        words = re.findall(r"\b[a-z]{3,5}\b", example.text)
        words = [word for word in words if word in rude] if example.label else words
        if not words or draw.random() > _DISGUISED_SHARE * (1 if example.label else 0.5):
            return example
        word = draw.choice(words)
        coded = "".join(c.translate(_DIGITS) if draw.random() < 0.8 else c for c in word)
        return replace(example, text=re.sub(rf"\b{word}\b", coded, example.text))

    return Part(part.corpus, [disguised(example) for example in part.examples])


def _train(root: Path, corpus: Corpus) -> list[Post]:
    return train_and_dev(root, corpus)[0]


def _short(root: Path, corpus: Corpus, characters: int = _WINDOW_CHARACTERS) -> list[Post]:
    return [post for post in _train(root, corpus) if len(post.text) <= characters]


def _without_swearing(root: Path, olid: Sequence[Post]) -> list[Post]:
    """HateXplain's hateful and normal posts that hold no slur or swear word.

    Its `normal` posts may swear, which OLID calls offensive. What is left names identities in both
    classes, and so teaches the difference between naming one and attacking it.
    """
    posts = _train(root, public.HATEXPLAIN)
    rude = _telling_words(olid, public.OLID, 0.75) | _telling_words(posts, public.HATEXPLAIN, 0.85)
    return [post for post in posts if post.label != "offensive" and not _words(post) & rude]


def _telling_words(posts: Sequence[Post], corpus: Corpus, harmful_share: float) -> set[str]:
    everywhere = Counter(word for post in posts for word in _words(post))
    harmful = Counter(
        word for post in posts if post.label != corpus.harmless for word in _words(post)
    )
    return {
        word
        for word, count in everywhere.items()
        if count >= 12 and harmful[word] >= harmful_share * count
    }


def _words(post: Post) -> set[str]:
    return set(re.findall(r"\w+", post.text.lower()))
