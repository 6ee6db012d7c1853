"""Turn a post into the form that models see, the same way in training and in scoring.

Public corpora hide handles and links behind placeholders while real uploads do not, so both are
mapped to one spelling. Weights depend on this mapping: raise NORMALISER_VERSION when it changes.
"""

import html
import re
import unicodedata

import regex

from moderation.text.look_alikes import without_look_alikes

NORMALISER_VERSION = 1

_LINE_BREAK = re.compile(r"<LF>|\|LBR\||<br\s*/?>", re.IGNORECASE)
# Numeric references are bounded because int() refuses very long digit strings.
_ENTITY = re.compile(r"&(?:amp;)*(#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});")
_TERMINAL_COLOUR = re.compile(r"\x1b\[[\d;]{0,20}m")
# With the strokes and underlines that are drawn across letters.
_INVISIBLE = regex.compile(r"[\p{Cf}\p{Cs}\p{DI}\u0332-\u0337\p{Cc}--\s]", regex.V1)
_LINK = re.compile(r"(?:https?://|\bwww\.|\bpic\.twitter\.com/)[!-~]+|<url>", re.IGNORECASE)
_HANDLE = re.compile(r"(?<![\w@])@[A-Za-z0-9_]+(?:\.[a-z0-9_]+)*|<user>")
_HANDLE_RUN = re.compile(r"(?:\bRT )?@user(?::? @user)*(?::(?= ))?")
_SHOUTED_WORD = regex.compile(r"\b(?!URL\b)\p{Lu}{3,}\b")
_STRETCHED = re.compile(r"(\D)\1{3,}")
_PLACEHOLDER = re.compile(r"@user|\bURL\b")
_PUNCTUATION = regex.compile(r"[\p{P}\ufffd]+")
_LOST_LETTERS = re.compile(r"[?\ufffd]{2,}")


def normalise(text: str) -> str:
    text = _ENTITY.sub(lambda match: html.unescape(f"&{match[1]};"), text)
    text = _TERMINAL_COLOUR.sub("", _LINE_BREAK.sub(" ", text))
    text = " ".join(unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).split())
    text = _HANDLE.sub("@user", _LINK.sub("URL", text))
    text = without_look_alikes(_HANDLE_RUN.sub("@user", text))
    # The tokeniser cuts capitals into fragments that it knows far less well than the word.
    text = _SHOUTED_WORD.sub(lambda match: match[0].replace("İ", "i").lower(), text)
    return _STRETCHED.sub(r"\1\1\1", text)


def without_placeholders(normalised: str) -> str:
    """Only what the author wrote: placeholders would pull language detection towards English."""
    return _PLACEHOLDER.sub("", normalised).strip()


def is_ruined(normalised: str) -> bool:
    """Whether a wrong encoding has left most words as `????` or replacement characters."""
    if "??" not in normalised and "\ufffd" not in normalised:
        return False
    words = without_placeholders(normalised).split()
    lost = [_lost_letters(word) for word in words]
    if not any(map(str.isalpha, "".join(words))):
        return 2 * sum(map(bool, lost)) > len(words)
    # Beside words that can be read, `??` is one lost emoji. Longer runs are words or several emoji,
    # and emoji tend to follow what was said.
    ruined, whole = sum(count > 2 for count in lost), lost.count(0)
    return ruined > whole * (3 if words[0][0].isalpha() else 1)


def _lost_letters(word: str) -> int:
    run = _LOST_LETTERS.search(word)
    return len(run[0]) if run and _PUNCTUATION.fullmatch(word) else 0
