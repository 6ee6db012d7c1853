"""A batch as a table to download: every row, the model's answer, and the person's."""

from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from moderation import prediction
from moderation.batches.batch import FLAGGED, Batch, details_in, unpacked
from moderation.batches.decisions import ADOPTED
from moderation.batches.kinds import KIND_COLUMNS, kinds_in
from moderation.batches.review_state import ReviewState
from moderation.batches.summary import revision
from moderation.prediction import Prediction
from moderation.scoring.labelling import prediction_cells
from moderation.tables.added_columns import kept_columns, review_places
from moderation.tables.table import Row, Spool, Table
from moderation.tables.writing import write_table


def as_table(batch: Batch) -> Table:
    with batch.open() as db:
        details = details_in(db)
        with closing(db.execute("SELECT cells FROM rows")) as stored:
            kept = kept_columns(details.columns, (unpacked(one) for (one,) in stored))
        earlier = review_places(details.columns)
        db.execute("PRAGMA cache_size = -128000")  # Posts are looked up in random order.

        def rows() -> Iterator[Row]:
            for one in db.execute(
                "SELECT cells, coalesce(status, 'waiting'), flag AND NOT allowed, score, "
                "iif(flag AND NOT allowed, harmful_label, harmless_label), language, model, type, "
                f"target, iif({FLAGGED}, harmful_label, harmless_label), label, note, time, token, "
                f"{KIND_COLUMNS}, rows.post, skipped, before_audit "
                "FROM rows CROSS JOIN posts ON posts.id = rows.post "
                "LEFT JOIN decisions ON decisions.post = rows.post ORDER BY rows.id",
                {"threshold": details.threshold},
            ):
                cells, status, flag, *answer, final, label, note, time, token = one[:14]
                row = unpacked(cells)
                state = ReviewState(
                    one["post"] if details.audited else None,
                    bool(label) and not one["before_audit"],
                    bool(one["skipped"]),
                    details.threshold,
                    tuple(details.allow),
                )
                # Copies of a post may have come with different decisions, or labels of their own.
                if earlier and (not label or token == ADOPTED):
                    own_label, _, own_note, own_time = (row[at] for at in earlier[:4])
                    label, time = (own_label, own_time) if own_label else (label, time)
                    note = own_note or note if token in (None, ADOPTED) else note
                found = Prediction(
                    status, None if flag is None else bool(flag), *answer, **kinds_in(one)
                )
                review = (cell or "" for cell in (label, label or final, note, time, str(state)))
                yield [*(row[at] for at in kept), *prediction_cells(found), *review]

        columns = kept.values()
        return Table((*columns, *prediction.COLUMNS, *prediction.REVIEW_COLUMNS), Spool(rows()))


def current_export(batch: Batch, ending: str) -> Path:
    """A file of the batch as it is now. One that was written earlier serves until it changes."""
    path = batch.export_path(f"{revision(batch)}.{ending}")
    return path if path.exists() else write_export(batch, ending)[0]


def write_export(batch: Batch, ending: str) -> tuple[Path, int]:
    """The file, and how many of its cells are guarded against running as formulas."""
    for outdated in batch.folder.glob(batch.export_path(f"*.{ending}").name):
        with suppress(OSError):  # Windows keeps a file that is being downloaded.
            outdated.unlink()
    path = batch.export_path(f"{revision(batch)}.{ending}")
    return path, write_table(as_table(batch), path)
