"""Read a public corpus from its makers' own files, and check every row count.

Test splits are read only for reporting.
"""

import csv
import hashlib
from dataclasses import replace
from pathlib import Path

from moderation.errors import TactfulError
from moderation.text.normalising import normalise
from training.corpora.public import ALL, Corpus, Post, Source


def read(root: Path, corpus: Corpus, source: Source) -> list[Post]:
    """The posts of one file, with their text as released."""
    path = root / corpus.folder / source.path
    # A row without a second cell is the Danish training file's one malformed line.
    header, *rows = (row for row in _rows(path, source.quoted) if len(row) > 1)
    if source.labels:
        label_rows = _rows(root / corpus.folder / source.labels, delimiter=",")
        labels = {row[0]: row[1] for row in label_rows if len(row) > 1}
        posts = [Post(row[1], labels[row[0]]) for row in rows if row[0] in labels]
    else:
        at = source.label_column
        posts = [
            Post(row[1], row[at], dict(zip(header, row, strict=False)))
            for row in rows
            if len(row) > at and row[at] != "NULL"
        ]
    if source.rows not in (None, len(posts)):
        raise TactfulError(
            f"{path} has {len(posts):,} labelled rows, but its release has {source.rows:,}. "
            "Use the makers' file unchanged."
        )
    return [post for post in posts if source.language in (None, post.cells.get("language"))]


def test_posts(root: Path, corpus: Corpus) -> list[Post]:
    assert corpus.test is not None
    return read(root, corpus, corpus.test)


def train_and_dev(root: Path, corpus: Corpus) -> tuple[list[Post], list[Post]]:
    """Normalised posts in a fixed shuffled order. A held-out slice shares no text with the rest."""
    assert corpus.train is not None
    train = _shuffled(read(root, corpus, corpus.train))
    if isinstance(corpus.dev, Source):
        return train, _shuffled(read(root, corpus, corpus.dev))
    dev = train[: corpus.dev]
    held_out = {post.text for post in dev}
    return [post for post in train if post.text not in held_out], dev


def _shuffled(posts: list[Post]) -> list[Post]:
    normalised = (replace(post, text=normalise(post.text)) for post in posts)
    kept = (post for post in normalised if post.text)
    return sorted(kept, key=lambda post: hashlib.sha256(post.text.encode()).digest())


def _rows(path: Path, quoted: bool = True, delimiter: str | None = None) -> list[list[str]]:
    if not path.is_file():
        raise TactfulError(
            f"{path} is missing. docs/method/training.md lists the files and their sources."
        )
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        return list(
            csv.reader(
                file,
                delimiter=delimiter or ("\t" if path.suffix == ".tsv" else ","),
                quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            )
        )


def check_corpora(root: Path) -> None:
    """Read every file now, so that a missing one does not end the run after hours."""
    for corpus in ALL:
        for source in (corpus.train, corpus.dev, corpus.test):
            if isinstance(source, Source):
                read(root, corpus, source)
