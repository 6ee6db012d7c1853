"""Score a batch a few posts at a time, so that review can begin and a restart loses nothing.

Posts go in their random order. Those scored so far are then a fair sample, which the audit needs.
"""

import json
import sqlite3
import time
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from moderation.batches.batch import Batch, details_in, unpacked
from moderation.batches.kinds import stored_kinds
from moderation.models.store import ModelStore
from moderation.prediction import Prediction
from moderation.progress import Progress, within
from moderation.scoring.decision import likeliest_harm
from moderation.scoring.moderator import Moderator, Run
from moderation.scoring.state_cache import StateCache
from moderation.tables.guard import unguarded
from moderation.text.languages import UNDETECTED, main_of

_FEWEST_POSTS, _MOST_POSTS, _MOST_BYTES = 32, 4_096, 1_000_000
_SECONDS_A_STEP = 6.0  # Shorter steps leave the upper layers too few posts to work well on.


def score_pending(
    batch: Batch,
    moderator: Moderator,
    states: StateCache,
    on_progress: Progress = lambda done: None,
) -> None:
    """Progress counts the batch's rows that no longer wait."""
    done, size = batch.details().rows - batch.pending(), _FEWEST_POSTS
    while True:
        began = time.monotonic()
        if not (rows := _step(batch, moderator, states, size, on_progress, done)):
            return
        done += rows
        on_progress(done)
        is_quick = time.monotonic() - began < _SECONDS_A_STEP
        size = min(2 * size, _MOST_POSTS) if is_quick else max(size // 2, _FEWEST_POSTS)


def rescore_with(
    batch: Batch, language: str, model: str, held_out: Mapping[int, tuple[float, bool]]
) -> None:
    """Queue a language's undecided posts for another model.

    `held_out` has, by row, what that model would say of a decided post had it not learned from it.
    """
    with batch.open(write=True) as db:
        details = details_in(db)
        served = [language, UNDETECTED] if _is_main(db, language) else [language]
        models = details.models | dict.fromkeys(served, model)
        db.execute("UPDATE batch SET models = ?, paused = 0", [json.dumps(models)])
        db.executemany(
            "UPDATE posts SET pending = 1, held_out_score = NULL, held_out_flag = NULL "
            "WHERE language = ? AND id NOT IN (SELECT post FROM decisions WHERE label IS NOT NULL)",
            [[code] for code in served],
        )
        db.executemany(
            "UPDATE posts SET held_out_score = ?, held_out_flag = ? WHERE row = ?",
            ((score, flag, row) for row, (score, flag) in held_out.items()),
        )


def _is_main(db: sqlite3.Connection, language: str) -> bool:
    counts = db.execute("SELECT language, count(*) FROM posts WHERE language NOT NULL GROUP BY 1")
    return main_of(dict(map(tuple, counts))) == language


def held_out_answers(batch: Batch, language: str, model: str) -> dict[int, tuple[float, bool]]:
    """What `rescore_with` was given, if it was for this model."""
    with batch.open() as db:
        if details_in(db).models.get(language) != model:
            return {}
        found = db.execute(
            "SELECT row, held_out_score, held_out_flag FROM decisions CROSS JOIN posts "
            "ON posts.id = post WHERE language = ? AND held_out_score IS NOT NULL",
            [language],
        )
        return {row: (score, bool(flag)) for row, score, flag in found}


def _step(
    batch: Batch,
    moderator: Moderator,
    states: StateCache,
    size: int,
    on_progress: Progress,
    done: float,
) -> int:
    """Returns the number of rows scored."""
    by_language, read = defaultdict(list), 0
    with batch.open() as db:
        details = details_in(db)
        for post, copies, language, cells in db.execute(
            "SELECT posts.id, copies, language, cells FROM posts JOIN rows ON rows.id = posts.row "
            "WHERE pending ORDER BY posts.id LIMIT ?",
            [size],
        ):
            text = unguarded(unpacked(cells)[details.text_column])
            by_language[language or details.language].append((post, copies, text))
            if (read := read + len(cells)) > _MOST_BYTES:
                break

    store, rows = moderator.refresh().pinned(details.models), 0
    answers: list[tuple[int, Prediction]] = []
    for language, posts in by_language.items():
        ids, counts, texts = zip(*posts, strict=True)
        on_share = within(on_progress, done + rows, sum(counts))
        run = Run(store, language, mode=details.mode, states=states)
        found = moderator.score(texts, run, on_share)
        answers += zip(ids, found, strict=True)
        rows += sum(counts)
    with batch.open(write=True) as db:
        now = details_in(db)
        if now.models != details.models:  # Retrained meanwhile: these are still to do.
            return rows
        stored = {post: _answer(one, store) | stored_kinds(one, now.allow) for post, one in answers}
        for post, cells in stored.items():
            # A post that was decided while it waited keeps the answer that the person saw.
            db.execute(
                f"UPDATE posts SET {', '.join(f'{name} = :{name}' for name in cells)} "
                "WHERE id = :id AND (status IS NULL OR "
                "NOT EXISTS (SELECT 1 FROM decisions WHERE post = id AND label IS NOT NULL))",
                cells | {"id": post},
            )
        db.executemany("UPDATE posts SET pending = 0 WHERE id = ?", ([post] for post in stored))
    return rows


def _answer(found: Prediction, store: ModelStore) -> dict[str, object]:
    """By the column of `posts`."""
    same = "status", "score", "flag", "language", "model", "type", "target"
    cells = {name: getattr(found, name) for name in same}
    if found.score is None or found.probabilities is None:
        return cells
    codes, probs = list(found.probabilities), np.array([[*found.probabilities.values()]])
    return cells | {
        "harmless_label": codes[0],
        # The label that it gets should the reviewer's threshold flag it.
        "harmful_label": found.label if found.flag else codes[likeliest_harm(probs).item()],
        "margin": abs(found.score - store.route_of(found).classifier.threshold),
    }
