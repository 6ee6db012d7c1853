"""Model-written, model-labelled sentences, for what the corpora mostly lack.

Contrast sentences come in families that share most of their words, so that only the meaning tells
harmful from harmless. Split them by family, never by row.

A frame is a sentence with a gap for an identity: `{many}`, `{one}`, or `{other}` for the further
form that a language's grammar needs. Every identity so appears in both classes. A quoting frame has
a gap for a whole post, which it either objects to or agrees with.
"""

import random
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import assets
from moderation.text.normalising import normalise
from training.corpora.public import Corpus

WRITTEN = Corpus(
    "written", "Written sentences", "model-written and model-labelled for Tactful", "Apache-2.0",
    "NOT",
)  # fmt: skip
_FOLDER = assets.FOLDER / "written"
_HELD_OUT_ONE_IN = 8
_MOST_QUOTED_CHARACTERS = 80
_FILLINGS = 8  # Of each quoting frame.


@dataclass(frozen=True)
class Written:
    family: str
    language: str
    label: str
    text: str
    kinds: frozenset[str] = frozenset()
    has_all_kinds: bool = False  # Whether `kinds` names every one that applies.
    target: str | None = None  # person, group or other, where the file gives one.

    @property
    def harmful(self) -> bool:
        return self.label == "OFF"


def train_and_dev() -> tuple[list[Written], list[Written]]:
    """Every sentence, normalised. No family and no frame is on both sides."""
    found = [
        *contrast_sentences(),
        *plain_sentences(),
        *everyday_sentences(),
        *identity_sentences(),
    ]
    train, dev = (
        [replace(one, text=normalise(one.text)) for one in (*part, *_quoted(part, side))]
        for side in (False, True)
        if (part := [one for one in found if _is_held_out(one.family) == side])
    )
    learned = {one.text for one in train}
    return train, [one for one in dev if one.text not in learned]


def contrast_sentences() -> list[Written]:
    return _with_kinds("contrasts.csv")


def plain_sentences() -> list[Written]:
    """The easy cases: ordinary talk and unmistakable abuse. Each is a family of its own."""
    return _with_kinds("plain.csv")


def everyday_sentences() -> list[Written]:
    rows = assets.rows_of(_FOLDER / "sentences.csv")
    return [Written(row["text"], row["language"], row["label"], row["text"]) for row in rows]


def identity_sentences(frames: Path = _FOLDER / "frames.csv", each: int = 4) -> list[Written]:
    """Every frame, filled with `each` of its language's identities."""
    identities, draw, found = assets.rows_of(_FOLDER / "identities.csv"), random.Random(0), []
    for frame in assets.rows_of(frames):
        language, label = frame["language"], frame["label"]
        kinds = frozenset(["hate"] if label == "OFF" else [])
        for identity in draw.sample([i for i in identities if i["language"] == language], each):
            text = frame["text"].format_map(identity)
            found.append(Written(frame["text"], language, label, text[0].upper() + text[1:], kinds))
    return list(dict.fromkeys(found))


@cache
def _with_kinds(name: str) -> list[Written]:
    return [
        Written(
            row["family"],
            row["language"],
            "NOT" if row["kinds"] == "none" else "OFF",
            row["text"],
            frozenset(row["kinds"].split("+")) - {"none"},
            has_all_kinds=True,
            target=row.get("target") or None,
        )
        for row in assets.rows_of(_FOLDER / name)
    ]


def _quoted(sentences: Sequence[Written], held_out: bool) -> Iterator[Written]:
    """To object to abuse is harmless. To agree with a post is as harmful as that post."""
    quotable: dict[tuple[str, bool], list[Written]] = defaultdict(list)
    for one in sentences:
        if len(one.text) <= _MOST_QUOTED_CHARACTERS and "swearing" not in one.kinds:
            quotable[one.language, one.harmful].append(one)
    draw = random.Random(0)
    for frame in assets.rows_of(_FOLDER / "quotes.csv"):
        if _is_held_out(frame["text"]) != held_out:
            continue
        language, agrees = frame["language"], frame["label"] == "OFF"
        inner = draw.choices(quotable[language, True], k=_FILLINGS * (1 + agrees))
        inner += draw.choices(quotable[language, False], k=_FILLINGS * agrees // 2)
        for one in dict.fromkeys(inner):
            text = frame["text"].format(post=one.text.rstrip(".。।"))
            yield replace(
                one if agrees else Written("", language, "NOT", ""), family=frame["text"], text=text
            )


def _is_held_out(family: str) -> bool:
    return zlib.crc32(family.encode()) % _HELD_OUT_ONE_IN == 0
