"""A batch in figures, counted in rows by the database."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field

from moderation.batches.batch import FLAGGED, Batch, details_in
from moderation.prediction import KINDS

SCORE_BINS = 20


@dataclass
class Summary:
    """The first three count by whether a row is flagged."""

    by_language: Counter[tuple[str, bool]] = field(default_factory=Counter)
    by_score_bin: Counter[tuple[int, bool]] = field(default_factory=Counter)
    by_kind: Counter[tuple[str, bool]] = field(default_factory=Counter)  # Or else allowed.
    allowed: int = 0
    harmful_labels: set[str] = field(default_factory=set)
    unscored: Counter[str] = field(default_factory=Counter)

    @property
    def languages(self) -> list[str]:
        """The commonest first."""
        rows = Counter[str]()
        for (language, _), count in self.by_language.items():
            rows[language] += count
        return [language for language, _ in rows.most_common()]

    def count(self, flagged: bool) -> int:
        return sum(count for (_, flag), count in self.by_language.items() if flag == flagged)


@dataclass(frozen=True)
class Reviewed:
    posts: int
    rows: int
    harmful_rows: int
    by_language: dict[str, int]  # Posts.


def summarise(batch: Batch) -> Summary:
    summary = Summary()
    with batch.open() as db:
        values = {"threshold": details_in(db).threshold}
        for status, language, label, flagged, at, rows in db.execute(
            f"SELECT status, language, harmful_label, {FLAGGED}, "
            f"min(CAST(score * {SCORE_BINS} AS INTEGER), {SCORE_BINS - 1}), sum(copies) "
            "FROM posts GROUP BY 5, 4, 2, 3, 1",
            values,
        ):
            if status == "ok":
                summary.by_language[language, bool(flagged)] += rows
                summary.by_score_bin[at, bool(flagged)] += rows
                summary.harmful_labels.add(label)
            else:
                summary.unscored[status or "waiting"] += rows
        for kinds, allowed, rows in db.execute(
            "SELECT kinds, allowed, sum(copies) FROM posts "
            f"WHERE kinds NOT NULL AND ({FLAGGED} OR allowed) GROUP BY 1, 2",
            values,
        ):
            summary.allowed += allowed * rows
            summary.by_kind.update({(kind, not allowed): rows for kind in kinds.split("+")})
    return summary


def flagged_rows(batch: Batch, threshold: float | None) -> int:
    with batch.open() as db:
        query = f"SELECT total(copies) FROM posts WHERE {FLAGGED}"
        return int(db.execute(query, {"threshold": threshold}).fetchone()[0])


def reviewed(batch: Batch) -> Reviewed:
    with batch.open() as db:
        found = db.execute(
            "SELECT language, count(*), sum(copies), sum(copies * harmful) FROM decisions "
            "CROSS JOIN posts ON posts.id = post WHERE label IS NOT NULL GROUP BY 1 ORDER BY 2 DESC"
        ).fetchall()
    posts, rows, harmful = (sum(one[at] for one in found) for at in (1, 2, 3))
    return Reviewed(posts, rows, harmful, {one[0]: one[1] for one in found if one[0]})


def untyped_posts(batch: Batch, language: str, category: str) -> int:
    """How many flagged posts a list of one kind, type or target cannot tell about."""
    with batch.open() as db:
        return db.execute(
            f"SELECT count(*) FROM posts WHERE {FLAGGED} AND :language IN ('', language) "
            f"AND {'kinds' if category in KINDS else 'type'} IS NULL",
            {"threshold": details_in(db).threshold, "language": language},
        ).fetchone()[0]


def revision(batch: Batch) -> str:
    """It changes with any decision, note, score, threshold or allowed kind."""
    with batch.open() as db:
        found = db.execute(
            "SELECT threshold, allow, models, (SELECT count(*) FROM posts WHERE pending), "
            "(SELECT group_concat(token) FROM decisions) FROM batch"
        ).fetchone()
    return hashlib.blake2b(repr(tuple(found)).encode(), digest_size=8).hexdigest()
