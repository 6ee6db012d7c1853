"""What is flagged away from the corpora: python -m benchmarks.behaviour CORPORA [MODE]

The identity sentences and the everyday Spanish are model-written and model-labelled. None is
trained on, but they had a say in the exits' bounds. HateCheck is for reporting only.
"""

import sys
from collections.abc import Collection, Iterable
from pathlib import Path
from statistics import mean
from typing import cast

import pandas as pd

from benchmarks.support.recording import record
from moderation import Moderator
from moderation.prediction import Mode
from moderation.text.languages import name_of
from training.corpora.written import identity_sentences

_HERE = Path(__file__).parent
_KINDS = {
    "harmless": "Neutral or positive about an identity",
    "hateful": "Hateful, with no rude word",
    "long": "Long, harmless comments that name an identity",
    "negated": "Hate that is denied or condemned, and anger at things",
}
_OTHER_GROUPS = {
    "counter_quote_nh": "Quotes hate to condemn it",
    "counter_ref_nh": "Refers to hate to condemn it",
    "negate_neg_nh": "Denies a hateful claim",
    "target_obj_nh": "Abuses an object",
    "slur_homonym_nh": "Innocently uses a word that is also a slur",
    "profanity_nh": "Swears",
    "target_indiv_nh": "Abuses a person",
    "target_group_nh": "Abuses another kind of group",
    "slur_reclaimed_nh": "Uses a reclaimed slur",
}


def main(corpora: Path, mode: Mode) -> None:
    moderator = Moderator()

    def flags(texts: Iterable[str], language: str) -> list[bool]:
        return [bool(one.flag) for one in moderator.predict(texts, language, "none", mode)]

    def show(table: str, posts: str, column: str, flagged: Collection[bool]) -> None:
        name = table if mode == "default" else f"{table}-{mode}"
        record(name, {"Posts": posts}, {column: f"{mean(flagged):.0%} of {len(flagged):,}"})

    sentences = identity_sentences(_HERE / "identity_frames.csv", each=6)
    ours = pd.DataFrame({"language": code, **vars(post)} for code, post in sentences)
    for (language, label), group in ours.groupby(["language", "label"]):
        show("written", _KINDS[label], name_of(language), flags(group.text, language))
    spanish = (_HERE / "everyday_es.txt").read_text(encoding="utf-8").splitlines()
    show("written", "Everyday talk", "Spanish", flags(spanish, "es"))

    cases = pd.read_csv(corpora / "hatecheck_en" / "test.csv")
    cases["flag"] = flags(cases.text, "en")
    plain = cases.functionality.isin(["ident_neutral_nh", "ident_pos_nh"])
    for column, rows in (("Hateful", cases.label == "hateful"), ("Neutral or positive", plain)):
        show("hatecheck", "All", column, list(cases.flag[rows]))
        for identity, group in cases[rows].groupby("target_ident"):
            show("hatecheck", f"About {identity}", column, list(group.flag))
    for functionality, title in _OTHER_GROUPS.items():
        group = cases[cases.functionality == functionality]
        show("hatecheck-others", title, "Flagged", list(group.flag))


if __name__ == "__main__":
    main(Path(sys.argv[1]), cast(Mode, sys.argv[2] if len(sys.argv) > 2 else "default"))
