"""From the random audit, estimate how many harmful posts the reviewer has not seen.

The audit goes through the posts in their random order. Those before the first unread one are a
simple random sample, in whichever queue each was decided. The sample estimates the harmful posts
of the whole population, and those already found are taken off. So reading more between two spells
of auditing does not bias the figure.
"""

from bisect import bisect_left
from dataclasses import dataclass

import scipy  # It loads `stats` on first use, so the app starts sooner.

from moderation.batches.batch import POSTS_AND_DECISIONS, Batch, details_in

_TAIL = 0.025
# A model that has learned from the sample is judged by what it would have said without it.
_SCORE = "coalesce(held_out_score, score)"
_UNFLAGGED = (
    f"(allowed OR NOT coalesce({_SCORE} >= :threshold, held_out_flag, flag)) "
    "AND :language IN ('', language)"
)


@dataclass(frozen=True)
class Missed:
    """Distinct posts that are neither flagged nor decided, and how many of them are harmful."""

    unread: int
    audited: int  # Those of the sample that the estimate rests on.
    likely: int = 0
    low: int = 0  # A 95% interval.
    high: int = 0
    drawn: int = 0  # The whole sample, which reading other queues never shrinks.
    waiting: int = 0  # Posts that are still to be scored, or scored again.


def missed(batch: Batch, language: str = "") -> Missed:
    with batch.open() as db:
        details = details_in(db)
        values = {"threshold": details.threshold, "language": language}
        unread, top, first_unread = db.execute(
            f"SELECT count(*), max({_SCORE}), min(iif(skipped, NULL, id)) "
            f"FROM {POSTS_AND_DECISIONS} WHERE label IS NULL AND {_UNFLAGGED}",
            values,
        ).fetchone()
        # Posts above the top unread score, or decided before the audit began, are all known.
        # Leaving them out of the population narrows the interval.
        drawn, decided, found, audited, hits = map(int, db.execute(
            "SELECT total(sampled), total(kept), total(kept AND harmful), total(kept AND sampled),"
            "  total(kept AND sampled AND harmful) FROM ("
            f" SELECT harmful, coalesce(id < :first, 1) AS sampled, {_SCORE} <= :top AS kept"
            "  FROM decisions CROSS JOIN posts ON posts.id = post"
            f" WHERE label IS NOT NULL AND NOT before_audit AND {_UNFLAGGED})",
            values | {"top": top, "first": first_unread},
        ).fetchone())  # fmt: skip
        [waiting] = db.execute("SELECT count(*) FROM posts WHERE pending").fetchone()
    if not audited:
        return Missed(unread, 0, high=unread, drawn=drawn, waiting=waiting)
    population = unread + decided
    totals = population * hits / audited, *_interval(population, audited, hits)
    likely, low, high = (min(max(round(total - found), 0), unread) for total in totals)
    return Missed(unread, audited, likely, low, high, drawn, waiting)


def sample_rows(batch: Batch, language: str) -> set[int]:
    """The first rows of the decided posts that are a random sample of a language's posts."""
    rows = set()
    with batch.open() as db:
        for row, label, skipped in db.execute(
            f"SELECT row, label, skipped FROM {POSTS_AND_DECISIONS} WHERE language = ? ORDER BY id",
            [language],
        ):
            if label:
                rows.add(row)
            elif not skipped:
                break
    return rows


def _interval(population: int, drawn: int, hits: int) -> tuple[int, int]:
    """The totals under which drawing this many hits would be no surprise."""
    totals = range(population + 1)

    def is_enough(total: int) -> bool:
        return bool(scipy.stats.hypergeom.sf(hits - 1, population, total, drawn) > _TAIL)

    def is_too_many(total: int) -> bool:
        return bool(scipy.stats.hypergeom.cdf(hits, population, total, drawn) <= _TAIL)

    return bisect_left(totals, True, key=is_enough), bisect_left(totals, True, key=is_too_many) - 1
