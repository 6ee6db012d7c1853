"""Find a table's labels, and read them as people type them."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence

from moderation.errors import TactfulError
from moderation.phrases import listed
from moderation.tables.added_columns import review_places
from moderation.tables.columns import users_columns, words_of
from moderation.tables.table import Table

_PLAIN_YES = frozenset(
    """1 true yes y off hof tox offensive offense offence harmful flagged ja si sí evet ναι نعم हाँ
    हां হ্যাঁ""".split()  # noqa: SIM905
)
_HARMFUL = (
    _PLAIN_YES
    | frozenset(
        """toxic hate hateful hatespeech abusive abuse aggressive oag cag insult threat
    profanity""".split()  # noqa: SIM905
    )
    | {"hate speech"}
)
_HARMLESS = frozenset(
    """0 false no n not none nag normal neutral neither clean ok okay safe harmless inoffensive
    other nej nein hayır όχι لا नहीं না""".split()  # noqa: SIM905
)
_MISSING = frozenset({"na", "n/a", "#n/a", "nan", "null", "-", "?"})
_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)?(?:e\+?\d+)?")
_NEGATION = re.compile(r"(?:not|non|no) ?(.+)")
_LABEL_NAMES = (
    {"label"}, {"labels"}, {"class"}, {"gold"}, {"subtask", "a"}, {"sub", "task", "a"},
    {"task", "1"}, {"offensive"}, {"toxic"}, {"hs"}, {"category"},
)  # fmt: skip
MOST_CLASSES = 12


def tidy(label: str) -> str:
    """`Yes `, `yes.` and `YES` are one label, and so are `1` and `1.0`. `N/A` is none."""
    spaced = re.sub(r"(?<=\w)[-_](?=\w)", " ", unicodedata.normalize("NFKC", label).casefold())
    tidied = re.sub(r"(?<=\w)\.$", "", " ".join(spaced.split()))
    if _NUMBER.fullmatch(tidied):
        return f"{float(tidied.replace(',', '.')):g}"
    return "" if tidied in _MISSING else tidied


def label_column(table: Table, text_column: int, name: str | None) -> int:
    """The named column, or the evident one."""
    found = guess_label_column(table, text_column) if name is None else table.find(name)
    if found is None:
        raise TactfulError(
            f"It is not clear which of {listed(table.names)} holds the labels. "
            "Name it with --label-column."
        )
    return found


def guess_label_column(table: Table, text_column: int) -> int | None:
    """In one of our exports, the reviewer's decisions. Never our own predictions."""
    names, reviewed = table.names, review_places(table.columns)[:1]
    if reviewed and any(tidy(row[reviewed[0]]) for row in table):
        return reviewed[0]
    usable = [
        at
        for at in users_columns(table.columns)
        if at != text_column and not holds_predictions(table, at)
    ]
    for known in _LABEL_NAMES:
        if found := [at for at in usable if set(words_of(names[at])) == known]:
            return found[0]
    values: dict[int, set[str]] = {at: set() for at in usable}
    for row in table.head(5_000):
        for at in usable:
            values[at].add(tidy(row[at]))
    few = [at for at in usable if 2 <= len(values[at] - {""}) <= min(MOST_CLASSES, len(table) / 2)]
    evident = [at for at in usable if evident_harmful(values[at] - {""})]
    return found[0] if len(found := evident or few) == 1 else None


def holds_predictions(table: Table, column: int) -> bool:
    """An export's `final_label` does, in every row that no one reviewed."""
    return table.names[column].startswith("pred_") or column in review_places(table.columns)[1:2]


def harmful_labels(
    labels: Iterable[str], offensive: Sequence[str] = (), harmless: Sequence[str] = ()
) -> set[str]:
    """Which of the tidied labels mean harm: those named so, and those that evidently do."""
    found = set(labels) - {""}
    if missing := [name for name in (*offensive, *harmless) if tidy(name) not in found]:
        raise TactfulError(
            f"No row has the label {listed(missing)}. Use one of {listed(sorted(found))}."
        )
    named, others = set(map(tidy, offensive)), found - set(map(tidy, harmless))
    if both := named - others:
        raise TactfulError(f"{listed(sorted(both))} is named offensive and harmless. Choose one.")
    if named & _HARMLESS:  # As when 0 or "no" means offensive: then no label is evident.
        return named
    if named:
        is_scale = any(map(_NUMBER.fullmatch, named))  # On which 1 can mean anything.
        return named | (others & _HARMFUL) - ({"1"} if is_scale else set())
    if (evident := evident_harmful(others)) is None:
        raise TactfulError(
            f"It is not clear which of the labels {listed(sorted(found))} mean offensive. "
            "Name each one that does with --offensive."
        )
    return evident


def is_plain_yes(label: str) -> bool:
    """Whether a tidied label says only that a post is harmful, and not in what way."""
    return label in _PLAIN_YES


def evident_harmful(labels: Collection[str]) -> set[str] | None:
    """The harmful ones among tidied labels, or None if any label's meaning is unknown."""

    def is_known(label: str) -> bool:
        negated = _NEGATION.fullmatch(label)
        return label in _HARMFUL | _HARMLESS or bool(negated and negated[1] in _HARMFUL)

    return set(labels) & _HARMFUL if all(map(is_known, labels)) else None
