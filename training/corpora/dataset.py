"""From a user's table to distinct labelled posts, with an account of what was left out."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from moderation.errors import TactfulError
from moderation.models.cards import Label
from moderation.phrases import counted, listed
from moderation.tables.columns import posts
from moderation.tables.table import Table
from moderation.text.normalising import is_ruined, normalise
from training.corpora.labels import (
    MOST_CLASSES,
    harmful_labels,
    holds_predictions,
    is_plain_yes,
    tidy,
)
from training.corpora.seen_rows import row_key

FEWEST_POSTS = 20
FEWEST_OF_A_CLASS = 5
MOST_POSTS = 50_000
_HARMLESS, _OFFENSIVE = Label("NOT", "Not offensive"), Label("OFF", "Offensive")


@dataclass(frozen=True)
class LabelledPost:
    row: int  # Counted from 1, below the header.
    text: str  # Normalised.
    label: int
    typical: bool = True  # False if it was picked for labelling because of what it says.
    # If the model in use has learned from it: that model's score and flag had it not.
    held_out: tuple[float, bool] | None = None
    number: int = 0  # Of its row in the user's spreadsheet.


@dataclass(frozen=True)
class Dataset:
    labels: tuple[Label, ...]  # The first is the harmless one.
    mapping: dict[str, int]  # From each label as typed and tidied, to its class.
    posts: list[LabelledPost]
    left_out: Counter[str]  # Rows, by reason.
    name: str = ""  # Of its file or its batch.
    merged: tuple[Label, ...] = ()  # Kinds of harm that were too rare to be classes.

    @cached_property
    def classes(self) -> np.ndarray:
        return np.array([post.label for post in self.posts], dtype=int)

    @cached_property
    def typical(self) -> np.ndarray:
        return np.array([post.typical for post in self.posts], dtype=bool)

    def count(self, label: int) -> int:
        return int((self.classes == label).sum())


def label_counts(table: Table, column: int) -> Counter[str]:
    name = table.names[column]
    if holds_predictions(table, column):
        raise TactfulError(
            f"{name!r} holds a model's own answers, which would only teach it its mistakes. "
            "Choose a column of labels that people gave."
        )
    counts = Counter(label for row in table if (label := tidy(row[column])))
    if len(counts) > MOST_CLASSES:
        raise TactfulError(
            f"{name!r} has {len(counts):,} different values, and labels may have {MOST_CLASSES}. "
            "Choose the column with the labels."
        )
    if len(counts) < 2:
        raise TactfulError(
            f"{name!r} has {f'only the label {listed(list(counts))}' if counts else 'no labels'}. "
            f"Training needs at least {FEWEST_OF_A_CLASS} offensive and {FEWEST_OF_A_CLASS} "
            f"harmless posts, and {FEWEST_POSTS} in all."
        )
    if counts.total() > MOST_POSTS:
        raise TactfulError(f"Training takes up to {MOST_POSTS:,} labelled rows. Use a sample.")
    return counts


def to_dataset(
    table: Table,
    text_at: int,
    label_at: int,
    offensive: Sequence[str],
    harmless: Sequence[str] = (),
    name: str = "",
) -> Dataset:
    """`offensive` and `harmless` name the labels whose meaning is not the evident one."""
    counts = label_counts(table, label_at)
    labels, mapping = _classes(counts, harmful_labels(counts, offensive, harmless))
    left_out: Counter[str] = Counter()
    copies = defaultdict(list)
    for at, (post, row) in enumerate(zip(posts(table, text_at), table, strict=True), 1):
        if not (label := tidy(row[label_at])):
            left_out["without a label"] += 1
        elif not (text := normalise(post)):
            left_out["without text"] += 1
        elif is_ruined(text):
            left_out["with text ruined into ????"] += 1
        else:
            one = LabelledPost(at, text, mapping[label], number=table.numbers[at - 1])
            copies[row_key(text)].append(one)

    kept = []
    for same in copies.values():
        label_number, votes = Counter(post.label for post in same).most_common(1)[0]
        if 2 * votes > len(same):
            kept.append(next(post for post in same if post.label == label_number))
            left_out["repeating another row"] += votes - 1
            left_out["with a conflicting label"] += len(same) - votes
        else:
            left_out["with a conflicting label"] += len(same)
    dataset = _without_rare_kinds(Dataset(labels, mapping, kept, +left_out, name))
    _check_size(dataset)
    return dataset


def _classes(counts: Counter[str], harmful: set[str]) -> tuple[tuple[Label, ...], dict[str, int]]:
    """Each kind of harm is a class of its own, but `yes`, `1` and `OFF` are one kind."""
    kinds = {
        label: _OFFENSIVE if is_plain_yes(label) else Label(label.upper(), label.capitalize())
        for label in sorted(harmful)
    }
    if len(set(kinds.values())) == 1:
        kinds = dict.fromkeys(kinds, _OFFENSIVE)
    labels = (_HARMLESS, *dict.fromkeys(kinds.values()))
    return labels, {label: labels.index(kinds.get(label, _HARMLESS)) for label in counts}


def _without_rare_kinds(dataset: Dataset) -> Dataset:
    """A kind that is too rare to learn becomes plainly offensive, if that makes a class."""
    counts = {label: dataset.count(at) for at, label in enumerate(dataset.labels) if at}
    rare = [label for label, count in counts.items() if count < FEWEST_OF_A_CLASS]
    if not rare or len(counts) == 1:
        return dataset
    common = [label for label in counts if label not in rare]
    # One kind that is left would be no kind, so it joins them.
    joining = {*rare, *(common if len(common) == 1 else ())} | (counts.keys() & {_OFFENSIVE})
    joins = len(common) < 2 or sum(counts[label] for label in joining) >= FEWEST_OF_A_CLASS
    kinds = [label for label in common if label not in joining]
    labels = (_HARMLESS, *[_OFFENSIVE] * joins, *kinds)
    moved = {at: _OFFENSIVE if one in joining else one for at, one in enumerate(dataset.labels)}
    new = {at: labels.index(label) for at, label in moved.items() if label in labels}
    posts = [replace(post, label=new[post.label]) for post in dataset.posts if post.label in new]
    why = f"labelled {listed([label.name for label in rare])}, too rare to learn"
    return replace(
        dataset,
        labels=labels,
        mapping={typed: new[at] for typed, at in dataset.mapping.items() if at in new},
        posts=posts,
        left_out=dataset.left_out + Counter({why: len(dataset.posts) - len(posts)}),
        merged=tuple(rare) if joins else (),
    )


def _check_size(dataset: Dataset) -> None:
    reasons = ", ".join(f"{n:,} {reason}" for reason, n in dataset.left_out.items())
    why = f" Rows left out: {reasons}." if reasons else ""
    if len(dataset.posts) < FEWEST_POSTS:
        raise TactfulError(
            f"There are {counted(len(dataset.posts), 'usable post')}. Training needs at least "
            f"{FEWEST_POSTS}, and about 200 give a good model. Label more posts.{why}"
        )
    for number, label in enumerate(dataset.labels):
        if (found := dataset.count(number)) < FEWEST_OF_A_CLASS:
            raise TactfulError(
                f"The class {label.name!r} has {counted(found, 'usable post')}. Training needs at "
                f"least {FEWEST_OF_A_CLASS} of each class, so label more such posts.{why}"
            )
