"""A batch as a table: every row of the file, the model's answer, and the person's."""

from collections.abc import Iterator
from contextlib import closing

from moderation import prediction
from moderation.batches.batch import FLAGGED, Batch, details_in, unpacked
from moderation.batches.decisions import ADOPTED
from moderation.prediction import Prediction
from moderation.scoring.labelling import prediction_cells
from moderation.tables.added_columns import kept_columns, review_places
from moderation.tables.table import Row, Spool, Table


def as_table(batch: Batch) -> Table:
    with batch.open() as db:
        details = details_in(db)
        with closing(db.execute("SELECT cells FROM rows")) as stored:
            kept = kept_columns(details.columns, (unpacked(one) for (one,) in stored))
        earlier = review_places(details.columns)
        db.execute("PRAGMA cache_size = -128000")  # Posts are looked up in random order.

        def rows() -> Iterator[Row]:
            for cells, status, flag, score, *answer, final, label, note, time, token in db.execute(
                "SELECT cells, coalesce(status, 'waiting'), flag, score, "
                "iif(flag, harmful_label, harmless_label), language, model, type, target, "
                f"iif({FLAGGED}, harmful_label, harmless_label), label, note, time, token "
                "FROM rows CROSS JOIN posts ON posts.id = rows.post "
                "LEFT JOIN decisions ON decisions.post = rows.post ORDER BY rows.id",
                {"threshold": details.threshold},
            ):
                row = unpacked(cells)
                # Copies of a post may have come with different decisions, or labels of their own.
                if earlier and (not label or token == ADOPTED):
                    own_label, _, own_note, own_time = (row[at] for at in earlier)
                    label, time = (own_label, own_time) if own_label else (label, time)
                    note = own_note or note if token in (None, ADOPTED) else note
                found = Prediction(status, None if flag is None else bool(flag), score, *answer)
                review = (cell or "" for cell in (label, label or final, note, time))
                yield [*(row[at] for at in kept), *prediction_cells(found), *review]

        columns = kept.values()
        return Table((*columns, *prediction.COLUMNS, *prediction.REVIEW_COLUMNS), Spool(rows()))
