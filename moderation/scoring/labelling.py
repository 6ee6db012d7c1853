"""Add the `pred_*` columns to a table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from moderation import prediction
from moderation.prediction import Categorize, Mode, Prediction
from moderation.progress import Progress
from moderation.scoring.moderator import Moderator
from moderation.tables.added_columns import kept_columns, review_places
from moderation.tables.columns import posts
from moderation.tables.table import Row, Spool, Table, Typed

_BLANK = Typed.of(None, "")
_FLAGS = {None: _BLANK, False: Typed.of(False, "false"), True: Typed.of(True, "true")}


@dataclass(frozen=True)
class Labelled:
    table: Table
    flagged: int
    statuses: Counter[str]
    kinds: Counter[str]  # Of the flagged rows.
    allowed: int


def label_table(
    moderator: Moderator,
    table: Table,
    text_column: int,
    language: str,
    on_progress: Progress = lambda done: None,
    categorize: Categorize = "flagged",
    mode: Mode = "default",
    allow: Sequence[str] = (),
) -> Labelled:
    """Answers from an earlier labelling are replaced. Every other cell stays as it is."""
    kept = kept_columns(table.columns, table)
    reviewed = review_places(table.columns)
    texts = posts(table, text_column)
    store = moderator.refresh().for_file(posts(table, text_column), len(table))
    predictions = moderator.stream(
        texts, language, on_progress, None, categorize, mode, store, allow
    )
    flagged, allowed, statuses, kinds = 0, 0, Counter[str](), Counter[str]()

    def rows() -> Iterator[Row]:
        nonlocal flagged, allowed
        for row, found in zip(table, predictions, strict=True):
            flagged += bool(found.flag)
            allowed += found.has_only(allow)
            statuses[found.status] += 1
            kinds.update(found.kinds if found.flag else ())
            if reviewed:
                decided, final = reviewed[:2]
                row[final] = row[decided] or found.label or ""
            yield [
                *(row[at] for at in kept),
                *prediction_cells(found),
                *(row[at] for at in reviewed),
            ]

    added = prediction.COLUMNS + prediction.REVIEW_COLUMNS[: len(reviewed)]
    labelled = Table((*kept.values(), *added), Spool(rows()))
    return Labelled(labelled, flagged, statuses, kinds, allowed)


def prediction_cells(found: Prediction) -> Row:
    """In the order of `prediction.COLUMNS`."""
    names = (found.label, found.language, found.model, found.status, found.type, found.target)
    return [
        _FLAGS[found.flag],
        _score_cell(found.score),
        *(name or _BLANK for name in names),
        *(_score_cell(getattr(found, kind)) for kind in prediction.KINDS),
        "+".join(found.kinds or ()) or _BLANK,
    ]


def _score_cell(score: float | None) -> Typed:
    return _BLANK if score is None else Typed.of(score, f"{score:.4f}")
