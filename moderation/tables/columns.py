"""Tell column names from data, and guess which column holds the posts."""

import re
import unicodedata
from collections import deque
from collections.abc import Iterator, Sequence

import regex

from moderation import limits, prediction
from moderation.errors import TactfulError
from moderation.phrases import listed
from moderation.tables.added_columns import review_places
from moderation.tables.guard import unguarded
from moderation.tables.table import Table

_TEXT_WORDS = frozenset(
    """text texts tweet tweets comment comments post posts message messages msg body content
    sentence sentences review reviews reply replies caption feedback utterance
    tekst kommentar kommentarer besked opslag indhold texto comentario comentarios mensaje contenido
    publicación comentário mensagem metin yorum yorumlar mesaj içerik ileti gönderi nachricht inhalt
    beitrag kommentare texte commentaire commentaires testo commento bericht komentar komentarz teks
    κείμενο σχόλιο σχόλια μήνυμα текст комментарий сообщение نص النص تعليق التعليق التعليقات تغريدة
    التغريدة رسالة متن पाठ टिप्पणी संदेश मजकूर टेक्स्ट মন্তব্য লেখা টেক্সট 文本 评论 内容 本文 コメント 댓글
    """.split()  # noqa: SIM905
)
_QUALIFIERS = frozenset("full raw clean original user customer chat".split())  # noqa: SIM905
_REPLY_WORDS = frozenset("reply replies response answer svar respuesta antwort yanıt".split())  # noqa: SIM905
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]{2}|\p{Thai}{4}")
_WORD = regex.compile(r"\p{Lu}?[\p{Ll}\p{Lo}\p{M}]+|\p{Lu}+(?!\p{Ll})|\d+")
# Ids, numbers, dates and times: cells that no one would use to name a column.
_VALUE = re.compile(r"[-+]?\d[\d\s.,:/TZ+-]*|[A-Za-z_-]*\d{3,}\w*")
_NOT_PROSE = re.compile(r"https?://\S+|\S*[\d_@]\S*")
_SAMPLE_ROWS = 1_000


def words_of(name: str) -> list[str]:
    """`commentText`, `comment_text` and `COMMENT TEXT` give the same words."""
    found = _WORD.findall(unicodedata.normalize("NFC", name[:80]))
    return [word.replace("İ", "i").lower() for word in found]


def names_text(cell: str) -> bool:
    words = set(words_of(cell))
    return len(cell) < 40 and bool(words & _TEXT_WORDS) and words <= _TEXT_WORDS | _QUALIFIERS


def is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell.strip()[:80]))


def is_sentence(cell: str) -> bool:
    return _length(cell) > 2


def users_columns(columns: Sequence[str]) -> list[int]:
    """The places of the columns whose names are not among those that Tactful adds."""
    added = review_places(columns)
    return [
        at for at, name in enumerate(columns) if name not in prediction.COLUMNS and at not in added
    ]


def text_candidates(table: Table) -> list[int]:
    """The columns that may hold the posts, likeliest first. More than one means it is not clear."""
    sample = table.head(_SAMPLE_ROWS)
    usable = users_columns(table.columns)
    cells = {at: [row[at] for row in sample if row[at].strip()] for at in usable}
    amount = {at: prose(cells[at]) for at in usable}
    named = [at for at in usable if names_text(table.columns[at])]
    plain = [at for at in named if words_of(table.columns[at]) == ["text"]]
    posted = [at for at in usable if amount[at] and _are_posts(cells[at])]
    # A column called "comments" may only count them, and one called "message" may hold a status.
    fitting = [at for at in named if amount[at] and not (posted and _are_statuses(cells[at]))]
    written = [at for at in usable if amount[at] and not _are_labels([row[at] for row in sample])]
    if pool := [at for at in fitting if at in plain] or fitting:
        best = max(pool, key=amount.__getitem__)
        replies = [at for at in posted if _names_reply(table.columns[at])]
        # Length does not tell a post from the one that it answers.
        rivals = [
            at
            for at in dict.fromkeys((*replies, best, *pool))
            if amount[at] >= 0.6 * amount[best]
            or (3 * len(cells[at]) >= len(cells[best]) and any(map(is_sentence, cells[at])))
        ]
        if best not in posted and _are_doubtful(cells[best]):
            rivals += [at for at in posted if at not in rivals and amount[at] > 2 * amount[best]]
        return rivals
    pool = [at for at in written if at not in named] if posted else plain or written or named
    if not pool and len(usable) == 1 and not sample[0][usable[0]].strip().isdigit():
        return usable
    pool = sorted(pool or posted, key=lambda at: -amount[at])
    return [at for at in pool if amount[at] >= 0.6 * amount[pool[0]]]


def text_column(table: Table, name: str | None) -> int:
    """The named column, or the only plausible one."""
    if name is not None:
        return table.find(name)
    candidates = text_candidates(table)
    if len(candidates) == 1:
        return candidates[0]
    if candidates:
        problem = f"The posts could be in {listed([table.names[at] for at in candidates])}"
    else:
        problem = f"None of the columns ({listed(table.names)}) seems to hold text"
    raise TactfulError(f"{problem}. Name one with --text-column.")


def posts(table: Table, column: int) -> Iterator[str]:
    """The column's cells as their authors wrote them, after a check of their lengths."""
    if table.spool.longest_cell > limits.POST_CHARACTERS:
        deque(limits.checked_posts(row[column] for row in table), maxlen=0)
    return (unguarded(row[column]) for row in table)


def _are_labels(cells: Sequence[str]) -> bool:
    """A few single words, each many times over."""
    distinct = set(cells)
    return len(distinct) <= min(12, len(cells) / 4) and all(len(c.split()) < 2 for c in distinct)


def _are_statuses(cells: Sequence[str]) -> bool:
    """A few values of a word or two, which recur."""
    distinct = set(cells)
    return len(distinct) <= min(20, 0.7 * len(cells)) and not any(map(is_sentence, distinct))


def _are_doubtful(cells: Sequence[str]) -> bool:
    """A word or two each, or the same few lines again: terse posts, but perhaps statuses."""
    return len(set(cells)) <= 0.7 * len(cells) or not any(map(is_sentence, cells))


def _are_posts(cells: Sequence[str]) -> bool:
    """Varied, and often whole sentences."""
    distinct = set(cells)
    sentences = sum(is_sentence(cell) and prose([cell]) > 8 for cell in distinct)
    return 2 * sentences >= len(distinct) and len(distinct) > min(20, len(cells) / 2)


def _names_reply(name: str) -> bool:
    words = set(words_of(name))
    return bool(words & _REPLY_WORDS) and words <= _REPLY_WORDS | _TEXT_WORDS | _QUALIFIERS


def _length(cell: str) -> int:
    """In words, roughly so for scripts that put no space between them."""
    return len(_UNSPACED.sub(" x ", cell[:100]).split())


def prose(cells: Sequence[str]) -> int:
    """Characters of distinct writing, so that ids, links and repeated categories count little."""
    words = (word for cell in set(cells) for word in cell[:300].split())
    return sum(len(word) for word in words if not _NOT_PROSE.fullmatch(word) and not is_value(word))
