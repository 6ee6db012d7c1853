"""What is flagged away from the corpora: python -m benchmarks.behaviour CORPORA [MODE]

The identity sentences and the everyday Spanish are model-written and model-labelled. None is
trained on, but they had a say in the exits' bounds. HateCheck is for reporting only.
"""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import cast

import pandas as pd

from moderation import Moderator
from moderation.prediction import Mode
from training.corpora.written import identity_sentences

_HERE = Path(__file__).parent


def main(corpora: Path, mode: Mode) -> None:
    moderator = Moderator()

    def flags(texts: Iterable[str], language: str) -> list[bool]:
        return [bool(one.flag) for one in moderator.predict(texts, language, "none", mode)]

    def show(cases: pd.DataFrame, *keys: str) -> None:
        shares = cases.groupby(list(keys)).flag.agg(flagged="sum", of="size", share="mean")
        print(shares.round(3).to_string(), end="\n\n", flush=True)

    spanish = (_HERE / "everyday_es.txt").read_text(encoding="utf-8").splitlines()
    print(f"Everyday Spanish: {sum(flags(spanish, 'es'))} of {len(spanish)} flagged\n")

    sentences = identity_sentences(_HERE / "identity_frames.csv", each=6)
    ours = pd.DataFrame({"language": code, **vars(post)} for code, post in sentences)
    ours["flag"] = ours.groupby("language").text.transform(lambda one: flags(one, one.name))
    show(ours, "language", "label")

    cases = pd.read_csv(corpora / "hatecheck_en" / "test.csv")
    cases["flag"] = flags(cases.text, "en")
    plain = cases.functionality.isin(["ident_neutral_nh", "ident_pos_nh"])
    cases["kind"] = cases.label.mask(plain, "neutral or positive")
    for keys in (["kind"], ["kind", "target_ident"], ["functionality"]):
        show(cases, *keys)


if __name__ == "__main__":
    main(Path(sys.argv[1]), cast(Mode, sys.argv[2] if len(sys.argv) > 2 else "default"))
