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
    for name, texts, language in (
        ("Everyday Spanish", spanish, "es"),
        ("HateCheck, neutral or positive about an identity", cases.text[plain], "en"),
        ("HateCheck, hateful", cases.text[cases.label == "hateful"], "en"),
    ):
        flagged = sum(bool(found.flag) for found in moderator.predict(texts, language))
        print(f"{name}: {flagged:,} of {len(texts):,} flagged ({flagged / len(texts):.1%})")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
