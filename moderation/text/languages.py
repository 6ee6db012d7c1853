"""Language codes and names, and detection for Auto."""

from collections import Counter
from collections.abc import Collection
from difflib import get_close_matches
from functools import cache

import regex
from babel import Locale
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from moderation.errors import TactfulError
from moderation.text.normalising import without_placeholders

AUTO = "auto"
UNDETECTED = "und"
# A language that has no ISO code goes by its name, after BCP 47's mark for private use.
_UNLISTED = "x-"
_UNLISTED_CODE = regex.compile(r"[a-z]{2,3}|x-\p{L}[\p{L}\p{M}-]{1,39}")

# Dialects and older forms that the detector tells apart, and that would split a language's vote.
_SAME_AS = {
    "arz": "ar", "ary": "ar", "grc": "el", "hbo": "he", "ext": "es", "nn": "no", "wuu": "zh",
    "zxx": UNDETECTED,
}  # fmt: skip
# Short Danish looks Norwegian and short Bengali Assamese. A language with a model is the likelier.
_SERVED_PRIOR = 3.0
_CONFIDENT = 0.55
_CHARACTERS_READ = 1_000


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
    if code := _listed(typed):
        return code
    if _unlisted(typed) in served:
        return _unlisted(typed)
    raise TactfulError(
        f"Unknown language '{language}'. Give a code such as en, ar or da, a name such as Danish, "
        "or auto."
    )


def resolve_new(language: str, served: Collection[str] = ()) -> str:
    """The code of a language to train, which need not be on any list."""
    typed = str(language).strip().casefold()
    code = _listed(typed) or _unlisted(typed)
    if typed in (AUTO, UNDETECTED) or not is_code(code):
        raise TactfulError(
            "Name the language of the posts, such as Marathi or mr, in letters only."
        )
    if code.startswith(_UNLISTED) and code != typed and code not in served:
        # A slip of the finger should not found a new language.
        for meant in get_close_matches(typed.title(), names().values(), 1, 0.82):
            raise TactfulError(f"Did you mean {meant}? If not, give the language as {code}.")
    return code


def _listed(typed: str) -> str | None:
    by_name = {name.casefold(): code for code, name in names().items()}
    code = typed.replace("_", "-").partition("-")[0]
    return by_name.get(typed) or (code if code in names() else None)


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


@cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
