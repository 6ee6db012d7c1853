"""Retrain a language from a batch's decisions, and hand that batch alone to the new model.

Posts read worst first are far from typical. All decisions teach the model, but only the random
audit sets its threshold and judges it.
"""

from dataclasses import dataclass, replace

from moderation.batches import audit
from moderation.batches.batch import Batch
from moderation.batches.queues import Post, View, next_posts
from moderation.batches.scoring import held_out_answers, rescore_with
from moderation.errors import TactfulError
from moderation.models.cards import Label, ModelCard
from moderation.models.store import ModelStore
from moderation.phrases import counted
from moderation.scoring.decision import decide
from moderation.tables.table import Spool, Table
from moderation.text import languages
from moderation.text.normalising import normalise
from training.corpora.dataset import MOST_POSTS, Dataset, to_dataset
from training.corpora.seen_rows import row_key, seen_in
from training.retrain.outcome import Outcome
from training.retrain.run import Plan

FEWEST_AUDITED = 30


@dataclass(frozen=True)
class ReviewTraining:
    """What a batch's decisions give retraining to work on."""

    batch: Batch
    dataset: Dataset
    plan: Plan
    keys: dict[int, bytes]  # Of every decided post, by row.

    def apply(self, outcome: Outcome, card: ModelCard) -> None:
        """Queue the unread posts for the stored model."""
        found = decide(outcome.held_out.probs, card.classifiers[self.plan.language].threshold)
        answers = zip(found.scores.tolist(), found.flags.tolist(), strict=True)
        by_key = dict(
            zip((self.keys[post.row] for post in self.dataset.posts), answers, strict=True)
        )
        held_out = {row: by_key[key] for row, key in self.keys.items() if key in by_key}
        rescore_with(self.batch, self.plan.language, card.name, held_out)


def training_from(batch: Batch, language: str, store: ModelStore) -> ReviewTraining:
    if not languages.is_code(language) or language == languages.UNDETECTED:
        raise TactfulError("Choose the language to retrain.")
    decided = next_posts(batch, View("audit", "decided", language), MOST_POSTS)
    sample = audit.sample_rows(batch, language)
    _check_sample([post for post in decided if post.row in sample], language)

    keys = {post.row: row_key(normalise(post.text)) for post in decided}
    typical = {keys[row] for row in sample & keys.keys()}
    route = store.pinned(batch.details().models).route(language)
    held_out = held_out_answers(batch, language, route.card.name)
    cells = [[post.text, post.decision.label or ""] for post in decided]
    harmful = sorted({post.decision.label or "" for post in decided if post.decision.harmful})
    harmless = sorted({label for _, label in cells} - set(harmful))
    table = Table(("text", "label"), Spool(cells), numbers=[post.number for post in decided])
    dataset = to_dataset(table, 0, 1, harmful, harmless, batch.details().name)
    rows = [decided[post.row - 1].row for post in dataset.posts]
    dataset = replace(
        dataset,
        labels=_as_reviewed(dataset.labels, harmful, route.classifier.labels),
        posts=[
            replace(post, row=row, typical=keys[row] in typical, held_out=held_out.get(row))
            for post, row in zip(dataset.posts, rows, strict=True)
        ],
    )
    start = _start(store, route.card.name, set(keys.values()))
    plan = Plan(language, start, replaces=route.card.name)
    return ReviewTraining(batch, dataset, plan, keys)


def _check_sample(sample: list[Post], language: str) -> None:
    name, harmful = languages.name_of(language), sum(post.decision.harmful for post in sample)
    if len(sample) < FEWEST_AUDITED:
        more = counted(FEWEST_AUDITED - len(sample), f"more {name} post")
        raise TactfulError(
            f"Decide {more} in the random audit first. A new model is judged on those, because "
            "the posts of the other queues are not typical."
        )
    if not 0 < harmful < len(sample):
        raise TactfulError(
            f"The random audit has met no {'harmless' if harmful else 'offensive'} {name} post "
            "yet. Go on with it until it has, so that a new model can be judged."
        )


def _as_reviewed(
    found: tuple[Label, ...], harmful: list[str], offered: tuple[Label, ...]
) -> tuple[Label, ...]:
    """The labels under the codes and names that the reviewer pressed."""
    by_code = {label.code: label for label in offered}
    codes = harmful if len(harmful) == 1 else [label.code for label in found[1:]]
    return offered[0], *(by_code.get(code, one) for code, one in zip(codes, found[1:], strict=True))


def _start(store: ModelStore, name: str, keys: set[bytes]) -> str:
    """The batch's model, or its nearest ancestor that has not learned from these decisions.

    That is usually the one that scored the batch, whose states are still on disk.
    """
    passed = set()
    while name in store.own and name not in passed:
        passed.add(name)
        parent = store.card(name).parent
        if (
            len(keys & seen_in(store.folders[name])) > len(keys) / 10
            and parent
            and parent.name in store.cards
        ):
            name = parent.name
    return name
