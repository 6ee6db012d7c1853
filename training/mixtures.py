"""Which rows each shipped model is fine-tuned on.

Two cores cannot read every corpus in a few hours, so each has a cap. Under a cap the rarer, harmful
class gets nearly half of the rows, as it teaches the most; calibration restores the true rates.
"""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import assets
from moderation.cards import GENERAL
from moderation.text import normalise
from training import corpora
from training.corpora import Corpus, Post, train_and_dev
from training.finetune import Example

BENGALI_LABELS = ("NAG", "CAG", "OAG")
# Hate and toxicity are not what OLID calls offence, so these languages have a head of their own.
OWN_HEADS = ("es", "hi")
WRITTEN = Corpus(
    "written", "Everyday and identity sentences", "model-written and model-labelled for Tactful",
    "Apache-2.0", "NOT",
)  # fmt: skip


@dataclass(frozen=True)
class Part:
    corpus: Corpus
    examples: list[Example]


def english(root: Path) -> list[Part]:
    return [_capped(corpora.OLID, _train(root, corpora.OLID), 3_000, 3_800)]


def multilingual(root: Path) -> list[Part]:
    olid = _train(root, corpora.OLID)
    danish = _capped(corpora.DANISH, _train(root, corpora.DANISH), 400, 1_500)
    # Danish has only some 300 offensive posts, so they are read twice.
    danish.examples.extend([example for example in danish.examples if example.label])
    written = [
        Example(post.text, language if language in OWN_HEADS else GENERAL, int(post.label == "OFF"))
        for language, post in written_sentences()
    ]
    return [
        # From the far end: the rows that the English checkpoint has not seen.
        _capped(corpora.OLID, olid[::-1], 1_000, 1_300),
        _capped(corpora.HATEXPLAIN, _without_swearing(root, olid), 400, 450),
        _capped(corpora.IDENTITY_TEMPLATES, _train(root, corpora.IDENTITY_TEMPLATES), 220, 330),
        _capped(corpora.CONVABUSE, _train(root, corpora.CONVABUSE), 150, 300),
        _capped(corpora.ARABIC, _train(root, corpora.ARABIC), 1_410, 2_100),
        danish,
        _capped(corpora.GREEK, _train(root, corpora.GREEK), 1_600, 2_300),
        _capped(corpora.TURKISH, _train(root, corpora.TURKISH), 2_800, 3_700),
        _capped(corpora.HINDI, _train(root, corpora.HINDI), 1_500, 1_500, "hi"),
        _capped(corpora.SPANISH, _train(root, corpora.SPANISH), 1_100, 1_100, "es"),
        Part(WRITTEN, written),
    ]


def bengali(root: Path) -> list[Part]:
    posts = _train(root, corpora.BENGALI)
    examples = [Example(post.text, "bn", BENGALI_LABELS.index(post.label)) for post in posts]
    return [Part(corpora.BENGALI, examples)]


def written_sentences() -> list[tuple[str, Post]]:
    """Ordinary talk and plain mentions of identities, which the corpora mostly lack."""
    with (assets.FOLDER / "written" / "sentences.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return [(row["language"], Post(normalise(row["text"]), row["label"])) for row in rows]


def _train(root: Path, corpus: Corpus) -> list[Post]:
    return train_and_dev(root, corpus)[0]


def _capped(
    corpus: Corpus, posts: Sequence[Post], harmful: int, harmless: int, head: str = GENERAL
) -> Part:
    """The first so many posts of each class."""
    examples = [Example(post.text, head, int(post.label != corpus.harmless)) for post in posts]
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
    posts = _train(root, corpora.HATEXPLAIN)
    rude = _telling_words(olid, corpora.OLID, 0.75) | _telling_words(
        posts, corpora.HATEXPLAIN, 0.85
    )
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
