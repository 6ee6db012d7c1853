"""How well comments are ranked on Jigsaw's tests: python -m benchmarks.jigsaw CORPORA"""

import sys
from pathlib import Path
from statistics import mean

import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.support.recording import record
from moderation import Moderator
from training.corpora import public
from training.shipped.lessons import JIGSAW_COLUMNS


def main(corpora: Path) -> None:
    moderator = Moderator()
    english, others = (
        pd.read_csv(corpora / corpus.folder / "test.csv", keep_default_na=False)
        for corpus in (public.JIGSAW, public.JIGSAW_MULTI)
    )
    found, aucs = moderator.predict(english.text, categorize="all"), []
    for field, column in ({"score": "toxic"} | JIGSAW_COLUMNS).items():
        scores = [getattr(one, field) or 0 for one in found]
        aucs.append(roc_auc_score(english[column], scores, sample_weight=english.weight))
        _show(f"2018: `pred_{field}` against `{column}`", aucs[-1])
    _show("2018: the mean of those", mean(aucs))
    scores = [one.score or 0 for one in moderator.predict(others.text, categorize="none")]
    _show(
        "2020: `pred_score`, six languages together", roc_auc_score(others.label == "OFF", scores)
    )


def _show(test: str, auc: float) -> None:
    record("jigsaw", {"Test": test}, {"AUC": f"{auc:.3f}"})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
