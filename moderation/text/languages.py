"""Language codes and names, and detection for Auto."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from functools import cache

import regex
from babel import Locale, localedata
from babel.core import get_global
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from moderation.errors import TactfulError
from moderation.text.normalising import without_placeholders

AUTO = "auto"
UNDETECTED = "und"
# A language that has no ISO code goes by its name, after BCP 47's mark for private use.
_UNLISTED = "x-"
_UNLISTED_CODE = regex.compile(r"[a-z]{2,3}|x-\p{L}[\p{L}\p{M}-]{1,39}")

# A code, and perhaps a script and a region: pt-BR, zh_Hant_TW. `my-forum` is not Burmese.
_TAG = regex.compile(
    r"([a-z]{2,3})(?:[-_](?:latn|cyrl|arab|deva|han[st]))?(?:[-_](?:[a-z]{2}|\d{3}))?"
)

# Dialects and older forms that the detector tells apart, and that would split a language's vote.
_SAME_AS = {
    "arz": "ar", "ary": "ar", "grc": "el", "hbo": "he", "ext": "es", "nn": "no", "wuu": "zh",
    "zxx": UNDETECTED,
}  # fmt: skip
_HARD_TO_TELL = ({"bs", "hr", "sr"}, {"id", "ms"}, {"nb", "nn", "no"})
# Short Danish looks Norwegian and short Bengali Assamese. A language with a model is the likelier.
_SERVED_PRIOR = 3.0
_CONFIDENT = 0.55
_CHARACTERS_READ = 1_000
SAMPLED_POSTS = 400  # Enough to tell a file's language.
_FEWEST_DETECTED, _MAIN_SHARE = 10, 0.8
_FOREIGN_SHARE, _TRACE = 0.7, 0.1


@cache
def names() -> dict[str, str]:
    """English names by ISO 639 code."""
    found = Locale("en").languages
    known = {code: name for code, name in found.items() if "_" not in code}
    for code in (UNDETECTED, "mul", "zxx", "root"):
        known.pop(code, None)
    return known | {"bn": "Bengali"}


def name_of(code: str) -> str:
    if code.startswith(_UNLISTED):
        return code.removeprefix(_UNLISTED).replace("-", " ").title()
    return "Not detected" if code == UNDETECTED else names().get(code, code)


def is_code(text: str) -> bool:
    """Codes become file names, so this is also what keeps them inside the store."""
    return text in names() or bool(_UNLISTED_CODE.fullmatch(text))


def resolve(language: str, served: Collection[str] = ()) -> str:
    """The code for what a user typed: `da`, `DA`, `da-DK`, `Danish` or `auto`."""
    typed = str(language).strip().casefold()
    if typed == AUTO:
        return AUTO
    if _unlisted(typed) in served:
        return _unlisted(typed)
    if code := _listed(typed):
        return code
    raise TactfulError(
        f"Unknown language '{language}'. Give a code such as en, ar or da, a name such as Danish, "
        "or auto."
    )


def resolve_new(language: str, served: Collection[str] = ()) -> str:
    """The code of a language to train, which need not be on any list."""
    typed = str(language).strip().casefold()
    code = _unlisted(typed)
    code = code if code in served else _listed(typed) or code
    if typed in (AUTO, UNDETECTED) or not is_code(code):
        raise TactfulError(
            "Name the language of the posts, such as Marathi or mr, in letters only."
        )
    if code.startswith(_UNLISTED) and code != typed and code not in served:
        # A slip of the finger should not found a new language.
        begun = [name for name in names().values() if name.casefold().startswith(typed)]
        for meant in get_close_matches(typed.title(), names().values(), 1, 0.82) or begun:
            raise TactfulError(f"Did you mean {meant}? If not, give the language as {code}.")
    return code


def _listed(typed: str) -> str | None:
    by_name = {name.casefold(): code for code, name in names().items()}
    tag = _TAG.fullmatch(typed)
    code = tag and tag[1]
    if code and code not in names():
        code = get_global("language_aliases").get(code)  # Three letters, where there are two.
    return by_name.get(typed) or (code if code in names() else None) or _by_own_name().get(typed)


@cache
def _by_own_name() -> dict[str, str]:
    """Such as `dansk`. It loads many files, so it is the last resort."""
    known = [code for code in names() if len(code) == 2 and localedata.exists(code)]
    return {name.casefold(): code for code in known if (name := Locale(code).language_name)}


def _unlisted(typed: str) -> str:
    if regex.fullmatch("[a-z]{2,3}", typed):
        return typed
    return _UNLISTED + "-".join(typed.removeprefix(_UNLISTED).split())


def detect(normalised: str, served: Collection[str]) -> str:
    """A language code if the detector is confident, else UNDETECTED."""
    votes: Counter[str] = Counter()
    text = without_placeholders(normalised[:_CHARACTERS_READ])
    for found, chance in _identifier().rank(text):
        code = _SAME_AS.get(found, found)
        votes[code] += chance * (_SERVED_PRIOR if code in served else 1.0)
    code, vote = votes.most_common(1)[0]
    return code if vote >= _CONFIDENT * votes.total() else UNDETECTED


def main_language(texts: Sequence[str], served: Collection[str]) -> str | None:
    """The language of nearly all those normalised texts that are long enough to tell."""
    return main_of(_votes(texts, served))


def main_of(counts: Mapping[str, int]) -> str | None:
    detected = {code: count for code, count in counts.items() if code != UNDETECTED}
    enough = max(_FEWEST_DETECTED, _MAIN_SHARE * sum(detected.values()))
    return next((code for code, count in detected.items() if count >= enough), None)


def clearly_other(texts: Sequence[str], chosen: str) -> str | None:
    """The language that most normalised texts are in, if few are in the chosen one."""
    if chosen not in _identifier().nb_classes:
        return None
    chosen = _SAME_AS.get(chosen, chosen)
    votes = _votes(texts, [chosen])
    [(code, count)], total = votes.most_common(1), votes.total()
    if code == UNDETECTED or any({code, chosen} <= alike for alike in _HARD_TO_TELL):
        return None
    return code if count >= _FOREIGN_SHARE * total and votes[chosen] <= _TRACE * total else None


def _votes(texts: Sequence[str], served: Collection[str]) -> Counter[str]:
    return Counter(detect(text, served) for text in texts[:: 1 + len(texts) // SAMPLED_POSTS])


@cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
