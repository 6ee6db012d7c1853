"""Which rows each shipped model is fine-tuned on.

Two cores cannot read every corpus in a few hours, so each has a cap. Under a cap the rarer, harmful
class gets nearly half of the rows, as it teaches the most; calibration restores the true rates.
"""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from moderation.models.cards import DataCredit
from training.corpora import public
from training.corpora.public import Corpus, Post
from training.corpora.splits import train_and_dev
from training.corpora.written import WRITTEN, everyday_sentences, identity_sentences
from training.fitting.finetune import Example
from training.shipped.schemes import AGGRESSION, HATE_OR_OFFENCE, OFFENCE, TOXICITY, LabelScheme

# Hate and toxicity are not what OLID calls offence, so these languages have a head of their own.
_OWN_SCHEMES = {"es": TOXICITY, "hi": HATE_OR_OFFENCE}
_DIGITS, _DISGUISED_SHARE = str.maketrans("aeiost", "431057"), 0.25


@dataclass(frozen=True)
class Part:
    corpus: Corpus
    examples: list[Example]


def credits(parts: Sequence[Part]) -> tuple[DataCredit, ...]:
    texts: dict[Corpus, set[str]] = defaultdict(set)
    for part in parts:
        texts[part.corpus].update(example.text for example in part.examples)
    return tuple(public.credited(corpus, len(read)) for corpus, read in texts.items())


def english(root: Path) -> list[Part]:
    return [_capped(public.OLID, _train(root, public.OLID), 3_000, 3_800)]


def multilingual(root: Path) -> list[Part]:
    olid = _train(root, public.OLID)
    danish = _capped(public.DANISH, _train(root, public.DANISH), 400, 1_500)
    # Danish has only some 300 offensive posts, so they are read twice.
    danish.examples.extend([example for example in danish.examples if example.label])
    return [
        # From the far end: the rows that the English checkpoint has not seen.
        _capped(public.OLID, olid[::-1], 1_000, 1_300),
        _capped(public.HATEXPLAIN, _without_swearing(root, olid), 400, 450),
        _capped(public.IDENTITY_TEMPLATES, _train(root, public.IDENTITY_TEMPLATES), 220, 330),
        _capped(public.CONVABUSE, _train(root, public.CONVABUSE), 150, 300),
        _capped(public.ARABIC, _train(root, public.ARABIC), 1_410, 2_100),
        danish,
        _capped(public.GREEK, _train(root, public.GREEK), 1_600, 2_300),
        _capped(public.TURKISH, _train(root, public.TURKISH), 2_800, 3_700),
        _capped(public.HINDI, _train(root, public.HINDI), 1_500, 1_500, HATE_OR_OFFENCE),
        _capped(public.SPANISH, _train(root, public.SPANISH), 1_100, 1_100, TOXICITY),
        _written(everyday_sentences()),
    ]


def multilingual_again(root: Path) -> list[Part]:
    """A second round. It starts from each corpus's far end, which the first did not reach."""

    def far(corpus: Corpus, harmful: int, harmless: int, scheme: LabelScheme = OFFENCE) -> Part:
        return _capped(corpus, _train(root, corpus)[::-1], harmful, harmless, scheme)

    olid = _train(root, public.OLID)
    unread = [post for post in olid if post.label == public.OLID.harmless][3_800:]
    offensive = [post for post in reversed(olid) if post.label != public.OLID.harmless]
    rude = _telling_words(olid, public.OLID, 0.75)
    return [
        _with_digits(_capped(public.OLID, offensive + unread, 2_300, 2_200), rude),
        _capped(public.HATEXPLAIN, _without_swearing(root, olid)[::-1], 450, 400),
        far(public.IDENTITY_TEMPLATES, 120, 150),
        far(public.CONVABUSE, 60, 150),
        far(public.ARABIC, 550, 900),
        far(public.DANISH, 400, 650),
        far(public.GREEK, 950, 1_500),
        far(public.TURKISH, 2_400, 2_900),
        far(public.HINDI, 600, 550, HATE_OR_OFFENCE),
        far(public.SPANISH, 450, 450, TOXICITY),
        _written(everyday_sentences() + identity_sentences()),
    ]


def bengali(root: Path) -> list[Part]:
    posts = _train(root, public.BENGALI)
    task = AGGRESSION.task
    examples = [Example(post.text, task, task.labels.index(post.label)) for post in posts]
    return [Part(public.BENGALI, examples)]


def _written(sentences: Sequence[tuple[str, Post]]) -> Part:
    examples = [
        Example(post.text, _OWN_SCHEMES.get(language, OFFENCE).task, int(post.label == "OFF"))
        for language, post in sentences
    ]
    return Part(WRITTEN, examples)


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


def _capped(
    corpus: Corpus,
    posts: Sequence[Post],
    harmful: int,
    harmless: int,
    scheme: LabelScheme = OFFENCE,
) -> Part:
    """The first so many posts of each class."""
    examples = [
        Example(post.text, scheme.task, int(post.label != corpus.harmless)) for post in posts
    ]
    return Part(
        corpus,
        [example for example in examples if example.label][:harmful]
        + [example for example in examples if not example.label][:harmless],
    )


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
