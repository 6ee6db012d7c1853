"""Simulate a reviewer on a labelled file: python -m benchmarks.review_loop FILE.csv LANGUAGE

It reports how much must be read to find the offensive posts, and how often the audit's interval
holds the truth. The file's own labels stand in for the reviewer's decisions.
"""

import argparse
import hashlib
import random
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.support.draws import rows_of
from benchmarks.support.recording import record
from moderation import Moderator
from moderation.batches import audit, decisions
from moderation.batches.batch import Batch
from moderation.batches.queues import Order, View, next_posts
from moderation.batches.scoring import score_pending
from moderation.batches.store import BatchStore
from moderation.models.store import ModelStore
from moderation.scoring.state_cache import RecentStates, StateCache
from moderation.tables.table import Spool, Table
from moderation.text.languages import name_of
from training.corpora.labels import harmful_labels, tidy
from training.retrain.from_review import training_from
from training.retrain.outcome import keep
from training.retrain.run import retrain
from training.retrain.verdict import measure

_FIRST_AUDIT = 60
_RETRAIN_AT = (0.1, 0.2, 0.3, 0.4)  # Shares of the file read.
_FOUND = (0.5, 0.8, 0.9, 0.95)
_RUNS, _AUDITS = 3, 200


class Reviewer:
    def __init__(self, batch: Batch, truth: dict[str, bool]) -> None:
        self.batch, self.truth = batch, truth
        self.found: list[bool] = []  # In the order of reading.

    def read(self, order: Order, count: int) -> None:
        changes = []
        for post in next_posts(self.batch, View(order), max(count, 0)):
            self.found.append(harmful := self.truth[post.text])
            decision = decisions.Decision("OFF" if harmful else "NOT", harmful, token="a")
            changes.append(decisions.Change(post.row, decision, "", order == "audit"))
        decisions.save(self.batch, changes)

    def unread(self, label: str = "") -> tuple[np.ndarray, np.ndarray]:
        """Whether each unread post is harmful, and whether it is flagged."""
        posts = next_posts(self.batch, View(label=label), len(self.truth))
        return np.array([self.truth[p.text] for p in posts]), np.array([p.flagged for p in posts])

    def audit_holds(self) -> tuple[bool, audit.Missed, int]:
        estimate, truth = audit.missed(self.batch), int(self.unread("clear")[0].sum())
        return estimate.low <= truth <= estimate.high, estimate, truth


class Simulation:
    def __init__(self, path: Path, language: str, states: StateCache) -> None:
        rows = rows_of(path)
        harmful = harmful_labels(tidy(label) for _, label in rows)
        # Shuffled, in case the file is sorted by label.
        rows.sort(key=lambda row: hashlib.sha256(row[0].encode()).digest())
        self._truth = {text: tidy(label) in harmful for text, label in rows}
        self._language, self._states, self._moderator = language, states, Moderator()
        share = np.mean(list(self._truth.values()))
        self._title = f"{name_of(language)}: {len(self._truth):,} posts, {share:.0%} offensive"

    def run(self) -> None:
        self._report("In file order", 1, lambda reviewer: reviewer.read("file", len(self._truth)))
        self._report("Worst first", 1, lambda reviewer: None)
        self._report("Worst first, retraining", _RUNS, self._with_retraining)
        self._coverage()

    @contextmanager
    def _reviewer(self) -> Iterator[Reviewer]:
        with tempfile.TemporaryDirectory() as home:
            store = self._moderator.store = ModelStore(own=Path(home))
            table = Table(("text",), Spool([text] for text in self._truth))
            batch = BatchStore(Path(home, "batches")).add("", table, 0, self._language, store)
            score_pending(batch, self._moderator, self._states)
            yield Reviewer(batch, self._truth)

    def _report(self, name: str, runs: int, begin: Callable[[Reviewer], None]) -> None:
        shares = []
        for _ in range(runs):
            with self._reviewer() as reviewer:
                begin(reviewer)
                reviewer.read("worst", len(self._truth))
            found = np.cumsum(reviewer.found) / sum(reviewer.found)
            shares.append((1 + np.searchsorted(found, _FOUND)) / len(found))
        read = zip(_FOUND, np.mean(shares, 0), strict=True)
        cells = {f"To find {wanted:.0%}": f"{share:.0%}" for wanted, share in read}
        record("review-loop", {"File": self._title, "Order": name}, cells)

    def _with_retraining(self, reviewer: Reviewer) -> None:
        reviewer.read("audit", _FIRST_AUDIT)
        for share in _RETRAIN_AT:
            reviewer.read("worst", round(share * len(self._truth)) - len(reviewer.found))
            prepared = training_from(reviewer.batch, self._language, self._moderator.refresh())
            outcome = retrain(self._moderator, prepared.dataset, prepared.plan, states=self._states)
            if outcome.verdict.accepted:
                name = keep(self._moderator.store, outcome, use=False)
                prepared.apply(outcome, self._moderator.refresh().card(name))
                score_pending(reviewer.batch, self._moderator, self._states)
            holds, estimate, truth = reviewer.audit_holds()
            caught = measure(*reviewer.unread()).macro_f1.value
            print(
                f"  at {share:.0%}: {outcome.verdict.finding}, used: {outcome.verdict.accepted}, "
                f"macro-F1 on the unread {caught:.2f}; {truth} missed, estimated "
                f"{estimate.likely} ({estimate.low} to {estimate.high}), holds: {holds}"
            )

    def _coverage(self) -> None:
        """Audits in two spells, with other reading before, between and after."""
        draw, size, results = random.Random(0), len(self._truth), []
        with self._reviewer() as reviewer:
            for _ in range(_AUDITS):
                with reviewer.batch.open(write=True) as db:
                    db.execute("DELETE FROM decisions")
                    db.execute("UPDATE batch SET audited = 0")
                    db.create_function("drawn", 0, lambda: draw.getrandbits(62))
                    db.execute("UPDATE posts SET id = drawn()")
                    db.execute("UPDATE rows SET post = (SELECT id FROM posts WHERE row = rows.id)")
                for order in ("worst", "audit", "unsure", "worst", "audit", "file"):
                    count = (
                        draw.randint(30, 150) if order == "audit" else draw.randint(0, size // 8)
                    )
                    reviewer.read(order, count)
                holds, estimate, truth = reviewer.audit_holds()
                results.append((holds, estimate.likely, truth, estimate.high - estimate.low))
        holds_in, likely, true, width = np.mean(results, 0)
        record(
            "audit",
            {"File": self._title},
            {
                f"Interval held, of {_AUDITS} audits": f"{holds_in:.1%}",
                "Mean estimate": f"{likely:.0f}",
                "Mean truth": f"{true:.0f}",
                "Mean width": f"{width:.0f}",
            },
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("language")
    options = parser.parse_args()
    Simulation(options.file, options.language, RecentStates(50_000)).run()
