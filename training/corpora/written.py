"""Model-written, model-labelled sentences, for what the corpora mostly lack.

Contrast sentences come in families that share most of their words, so that only the meaning tells
harmful from harmless. Split them by family, never by row.

A frame is a sentence with a gap for an identity: `{many}`, `{one}`, or `{other}` for the further
form that a language's grammar needs. Every identity so appears in both classes.
"""

import random
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import assets
from moderation.text.normalising import normalise
from training.corpora.public import Corpus, Post

WRITTEN = Corpus(
    "written", "Everyday and identity sentences", "model-written and model-labelled for Tactful",
    "Apache-2.0", "NOT",
)  # fmt: skip
_FOLDER = assets.FOLDER / "written"


@dataclass(frozen=True)
class Written:
    family: str
    language: str
    kinds: frozenset[str]  # Of threat, hate, insult, sexual and swearing. Empty if it is harmless.
    target: str | None  # person, group or other, where the file gives one.
    text: str  # As written.


def contrast_sentences() -> list[Written]:
    return _with_kinds("contrasts.csv")


def plain_sentences() -> list[Written]:
    """The easy cases: ordinary talk and unmistakable abuse. Each is a family of its own."""
    return _with_kinds("plain.csv")


@cache
def _with_kinds(name: str) -> list[Written]:
    return [
        Written(
            row["family"],
            row["language"],
            frozenset(row["kinds"].split("+")) - {"none"},
            row.get("target"),
            row["text"],
        )
        for row in assets.rows_of(_FOLDER / name)
    ]


def everyday_sentences() -> list[tuple[str, Post]]:
    """Each with its language."""
    rows = assets.rows_of(_FOLDER / "sentences.csv")
    return [(row["language"], Post(normalise(row["text"]), row["label"])) for row in rows]


def identity_sentences(
    frames: Path = _FOLDER / "frames.csv", each: int = 4
) -> list[tuple[str, Post]]:
    """Every frame, filled with `each` of its language's identities."""
    identities, draw, found = assets.rows_of(_FOLDER / "identities.csv"), random.Random(0), []
    for frame in assets.rows_of(frames):
        fitting = [one for one in identities if one["language"] == frame["language"]]
        for identity in draw.sample(fitting, each):
            text = frame["text"].format_map(identity)
            post = Post(normalise(text[0].upper() + text[1:]), frame["label"])
            found.append((frame["language"], post))
    return list(dict.fromkeys(found))
