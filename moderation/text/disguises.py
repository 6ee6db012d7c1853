"""Undo the spellings that are meant to slip past a filter: `i d i o t`, `i.d.i.o.t` and `1d10t`.

The tokeniser's vocabulary stands in for a dictionary of every language. A spelling is changed only
for one that is far more familiar, so that initials, ids and short words stay as they are.
"""

from collections.abc import Callable, Sequence
from itertools import product

import regex

from moderation.text.look_alikes import in_one_script

# How unfamiliar a word is: about the negative logarithm of its frequency.
Surprise = Callable[[str], float]

_LETTER = r"(?P<letter>(?=[\p{L}\p{M}])\X)"
_SPACED = regex.compile(
    rf"(?<![\w'’@]){_LETTER}(?P<gap>[ ._*/-]){_LETTER}(?:(?P=gap){_LETTER})+(?![\w'’])"
)
_STANDS_FOR = {
    "0": "o", "1": "il", "3": "e", "4": "a", "5": "s", "7": "t", "@": "a", "$": "s", "!": "i",
}  # fmt: skip
_SIGN = r"(?:[\p{Latin}\p{Cyrillic}\p{Greek}013457$]|(?<=\w)[@!](?=\w))"
_CODED = regex.compile(rf"(?<![\w@#$])(?=\p{{L}}*[013457@$!]){_SIGN}{{3,16}}(?![\w@$]|\.\w)")
# A55, 1st, 10am, $50, a3f5b0 and xK4pQ1 are not words.
_NO_WORD = regex.compile(
    r"\p{L}{0,2}[\d$]*\d|\$?\d+\p{L}{1,2}|[\da-f]{6,}|.*(?:\d{4}|\p{Ll}\P{L}*\p{Lu}).*|\P{L}+"
)
_LONGEST_WORD = 16
_MOST_ONES = 4  # Each doubles the readings to try.
_WORD_PENALTY = 2.0  # Or a rare word would be cut into common syllables.
# A common one-letter word at the head of a run was probably there before the disguise.
_COMMON_WORD, _LETTER_BONUS = 7.3, 3.7
_MOST_LEFT = 0.8  # Of the surprise. In Hindi, several real words in a row can be one letter each.
_LEAST_GAIN = 6.0


def undisguised(normalised: str, surprise: Surprise) -> str:
    text = _SPACED.sub(lambda found: _joined(found, surprise), normalised)
    return _CODED.sub(lambda found: _decoded(found[0], surprise), text)


def _joined(found: regex.Match[str], surprise: Surprise) -> str:
    letters = found.captures("letter")
    if found[0].isupper():
        letters = [letter.lower() for letter in letters]

    def total(words: list[str]) -> float:
        return sum(map(surprise, words))

    words = _likeliest_words(letters, surprise)
    if found["gap"] == " " and surprise(letters[0]) < _COMMON_WORD:
        apart = [letters[0], *_likeliest_words(letters[1:], surprise)]
        if len(apart) == len(words) + 1 and total(apart) < total(words) + _LETTER_BONUS:
            words = apart
    return " ".join(words) if total(words) < _MOST_LEFT * total(found[0].split()) else found[0]


def _likeliest_words(letters: Sequence[str], surprise: Surprise) -> list[str]:
    """A run of letters may hold several words, as in `a f o o l`."""
    best = [(0.0, 0)]  # For each end: the least surprise so far, and where the last word starts.
    for end in range(1, len(letters) + 1):
        best.append(
            min(
                (best[start][0] + surprise("".join(letters[start:end])) + _WORD_PENALTY, start)
                for start in range(max(0, end - _LONGEST_WORD), end)
            )
        )
    words, end = [], len(letters)
    while end:
        words.append("".join(letters[best[end][1] : end]))
        end = best[end][1]
    return words[::-1]


def _decoded(word: str, surprise: Surprise) -> str:
    if word.isalpha() or _NO_WORD.fullmatch(word) or word.count("1") > _MOST_ONES:
        return word
    signs = word.lower() if word.isupper() else word
    readings = product(*(_STANDS_FOR.get(sign, sign) for sign in signs))
    best = min((in_one_script("".join(letters)) for letters in readings), key=surprise)
    return best if surprise(word) - surprise(best) >= _LEAST_GAIN else word
