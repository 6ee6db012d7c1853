"""Retrain on five draws of a corpus, and set the test score beside the verdict's estimate.

python -m benchmarks.few_shot CORPORA/mold_mr mr --rows 50 100 200
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.support.draws import DRAWS, draw, rows_of
from benchmarks.support.recording import record
from moderation import Moderator
from moderation.models.store import ModelStore
from moderation.scoring.state_cache import RecentStates, StateCache
from moderation.tables.table import Spool, Table
from moderation.text.languages import name_of
from training.corpora.dataset import to_dataset
from training.corpora.labels import harmful_labels, tidy
from training.retrain.outcome import keep
from training.retrain.run import DEFAULT_START, Plan, retrain
from training.retrain.verdict import measure


def main(folder: Path, plan: Plan, sizes: list[int], states: StateCache) -> None:
    texts, labels = zip(*rows_of(folder / "test.csv"), strict=True)
    harmful = harmful_labels(map(tidy, labels))
    truth = np.array([tidy(label) in harmful for label in labels])
    moderator = Moderator()
    for size in sizes:
        scores, estimates, tuned = np.zeros(DRAWS), np.zeros(DRAWS), 0
        for seed in range(DRAWS):
            dataset = to_dataset(
                Table(("text", "label"), Spool(draw(folder, size, seed))), 0, 1, ()
            )
            with tempfile.TemporaryDirectory() as home:
                moderator.store = ModelStore(own=Path(home))
                outcome = retrain(moderator, dataset, replace(plan, seed=seed), states=states)
                keep(moderator.store, outcome)
                found = moderator.stream(texts, plan.language, states=states, categorize="none")
                flags = np.array([bool(one.flag) for one in found])
            scores[seed] = measure(truth, flags).macro_f1.value
            estimates[seed] = outcome.verdict.new.macro_f1.value
            tuned += bool(outcome.tuning_won)
        start = f"`{plan.start}`{', Thorough' * plan.thorough}"
        record(
            "few-shot",
            {"Language": name_of(plan.language), "Start": start, "Labelled posts": f"{size:,}"},
            {
                "Test macro-F1": f"{scores.mean():.3f}",
                "Lowest and highest draw": f"{scores.min():.3f}, {scores.max():.3f}",
                "Verdicts said": f"{estimates.mean():.3f}",
                "Off by": f"{abs(estimates - scores).mean():.3f}",
            }
            | ({"Fine-tuning kept": f"{tuned} of {DRAWS}"} if plan.thorough else {}),
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("language")
    parser.add_argument("--rows", type=int, nargs="+", default=[50, 100, 200, 500, 1_000])
    parser.add_argument("--start", default=DEFAULT_START)
    parser.add_argument("--thorough", action="store_true")
    options = parser.parse_args()
    chosen = Plan(options.language, options.start, options.thorough)
    main(options.folder, chosen, options.rows, RecentStates(50_000))
