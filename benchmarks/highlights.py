"""Measure the highlights: python -m benchmarks.highlights CORPORA [dev|test]

English ones are set against the spans that people marked in Toxic Spans, by character F1 as in
SemEval-2021 Task 5. In other scripts there are no such spans, so the words are taken out instead.
"""

import json
import random
import re
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from statistics import mean

import pandas as pd

from benchmarks.support.recording import record
from moderation import Moderator
from moderation.highlights import Span, highlights
from moderation.text.languages import name_of
from training.corpora import public, splits

_WORD = re.compile(r"\w+(?:\*+\w+)*")
_OTHERS = {"ar": public.ARABIC, "el": public.GREEK, "hi": public.HINDI, "tr": public.TURKISH}
_EACH = 40


def characters(spans: Iterable[Span]) -> set[int]:
    return {at for start, end in spans for at in range(start, end)}


def f1(found: set[int], marked: set[int]) -> float:
    return 2 * len(found & marked) / (len(found) + len(marked)) if found or marked else 1.0


def marked_posts(path: Path) -> list[tuple[str, set[int]]]:
    table = pd.read_csv(path)
    return list(zip(table.text, map(characters, map(json.loads, table.ranges)), strict=True))


def word_list(posts: list[tuple[str, set[int]]]) -> set[str]:
    """The words that are marked more often than not."""
    balance = Counter[str]()
    for text, marked in posts:
        for word in _WORD.finditer(text):
            balance[word[0].lower()] += 1 if word.start() in marked else -1
    return set(+balance)


def against_people(moderator: Moderator, folder: Path, split: str) -> None:
    posts, route = marked_posts(folder / f"{split}.csv"), moderator.store.route("en")
    listed = word_list(marked_posts(folder / "dev.csv"))

    def by_list(text: str) -> list[Span]:
        return [word.span() for word in _WORD.finditer(text) if word[0].lower() in listed]

    ours = mean(f1(characters(highlights(moderator, text, route)), truth) for text, truth in posts)
    theirs = mean(f1(characters(by_list(text)), truth) for text, truth in posts)
    record(
        "highlights",
        {"Toxic Spans": f"{len(posts):,} {split} posts"},
        {"Tactful's highlights": f"{ours:.3f}", "A word list from the dev posts": f"{theirs:.3f}"},
    )


def by_removal(moderator: Moderator, texts: list[str], language: str) -> None:
    found, draw = moderator.predict(texts, language), random.Random(0)
    flagged = [text for text, one in zip(texts, found, strict=True) if one.flag]
    without_ours, without_others = [], []
    for text in flagged:
        words = list(re.finditer(r"\S+", text))
        marked = characters(highlights(moderator, text, moderator.store.route(language)))
        ours = [word for word in words if marked & characters([word.span()])]
        without_ours.append(" ".join(word[0] for word in words if word not in ours))
        others = draw.sample(words, len(ours))
        without_others.append(" ".join(word[0] for word in words if word not in others))
    cleared = [
        mean(not one.flag for one in moderator.predict(left, language))
        for left in (without_ours, without_others)
    ]
    record(
        "highlights-removed",
        {"Language": name_of(language)},
        {
            "Flagged posts": str(len(flagged)),
            "Cleared without the highlighted words": f"{cleared[0]:.0%}",
            "Without as many random words": f"{cleared[1]:.0%}",
        },
    )


def main(root: Path, split: str = "dev") -> None:
    moderator = Moderator()
    against_people(moderator, root / "toxicspans_en", split)
    for language, corpus in _OTHERS.items():
        dev = splits.train_and_dev(root, corpus)[1]
        by_removal(moderator, [p.text for p in dev if p.label != corpus.harmless][:_EACH], language)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
