"""Add the `pred_*` columns to a table, and sum up what was found."""

import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from moderation import prediction
from moderation.moderator import Moderator, Progress
from moderation.prediction import Prediction
from moderation.tables.columns import posts
from moderation.tables.table import Row, Spool, Table, Typed

SCORE_BINS = 20
_WORST_ROWS = 25


@dataclass(frozen=True, order=True)
class Finding:
    score: float
    row: int  # Counted from 1, below the header.
    text: str = field(compare=False)
    prediction: Prediction = field(compare=False)


@dataclass
class Summary:
    """Counts by whether a post was flagged, gathered row by row."""

    by_language: Counter[tuple[str, bool]] = field(default_factory=Counter)
    by_score_bin: Counter[tuple[int, bool]] = field(default_factory=Counter)
    unscored: Counter[str] = field(default_factory=Counter)
    _worst: list[Finding] = field(default_factory=list)

    def add(self, row: int, text: str, found: Prediction) -> None:
        if found.score is None or found.language is None:
            self.unscored[found.status] += 1
            return
        flag = bool(found.flag)
        self.by_language[found.language, flag] += 1
        self.by_score_bin[min(int(found.score * SCORE_BINS), SCORE_BINS - 1), flag] += 1
        if flag and all(text != kept.text for kept in self._worst):
            heapq.heappush(self._worst, Finding(found.score, row, text, found))
            if len(self._worst) > _WORST_ROWS:
                heapq.heappop(self._worst)

    def count(self, flagged: bool) -> int:
        return sum(count for (_, flag), count in self.by_language.items() if flag == flagged)

    @property
    def worst(self) -> list[Finding]:
        """The flagged posts with the highest scores, each text once."""
        return sorted(self._worst, key=lambda finding: (-finding.score, finding.row))


@dataclass(frozen=True)
class Labelled:
    table: Table
    summary: Summary


def label_table(
    moderator: Moderator,
    table: Table,
    text_column: int,
    language: str,
    on_progress: Progress = lambda done: None,
) -> Labelled:
    """Columns from an earlier labelling are replaced. Every other cell stays as it is."""
    kept = [at for at, name in enumerate(table.columns) if name not in prediction.COLUMNS]
    predictions = moderator.stream(posts(table, text_column), language, on_progress)
    summary = Summary()

    def rows() -> Iterator[Row]:
        for number, (row, found) in enumerate(zip(table, predictions, strict=True), 1):
            summary.add(number, row[text_column], found)
            yield [*(row[at] for at in kept), *map(_cell, found.values())]

    columns = (*(table.columns[at] for at in kept), *prediction.COLUMNS)
    return Labelled(Table(columns, Spool(rows())), summary)


def _cell(value: bool | float | str | None) -> str:
    match value:
        case None:
            return Typed.of(None, "")
        case bool():
            return Typed.of(value, str(value).lower())
        case float():
            return Typed.of(value, f"{value:.4f}")
    return str(value)
