"""How often harmless talk is flagged: python -m benchmarks.behaviour CORPORA

The Spanish sentences are model-written, and none is trained on. HateCheck is for reporting only.
"""

import sys
from pathlib import Path

import pandas as pd

from moderation import Moderator


def main(corpora: Path) -> None:
    moderator = Moderator()
    spanish = Path(__file__).with_name("everyday_es.txt").read_text(encoding="utf-8").splitlines()
    cases = pd.read_csv(corpora / "hatecheck_en" / "test.csv")
    plain = cases.functionality.isin(["ident_neutral_nh", "ident_pos_nh"])
    cases = cases.assign(kind=cases.label.mask(plain, "neutral or positive"))
    cases = cases[plain | (cases.label == "hateful")]
    cases = cases.assign(flag=[bool(one.flag) for one in moderator.predict(cases.text, "en")])
    flagged = sum(bool(one.flag) for one in moderator.predict(spanish, "es"))
    print(f"Everyday Spanish: {flagged} of {len(spanish)} flagged")
    for keys in (["kind"], ["kind", "target_ident"]):
        print(cases.groupby(keys).flag.agg(flagged="sum", of="size", share="mean").round(3))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
