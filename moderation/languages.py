"""Language codes and names, and detection for Auto."""

from collections import Counter
from collections.abc import Collection
from functools import cache

from babel import Locale
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from moderation.errors import TactfulError
from moderation.text import without_placeholders

AUTO = "auto"
UNDETECTED = "und"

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
    return "Not detected" if code == UNDETECTED else names().get(code, code)


def resolve(language: str) -> str:
    """The code for what a user typed: `da`, `DA`, `da-DK`, `Danish` or `auto`."""
    typed = str(language).strip().casefold()
    code = typed.replace("_", "-").partition("-")[0]
    by_name = {name.casefold(): code for code, name in names().items()}
    if typed in by_name:
        return by_name[typed]
    if typed == AUTO or code in names():
        return code
    raise TactfulError(
        f"Unknown language '{language}'. Give a code such as en, ar or da, a name such as Danish, "
        "or auto."
    )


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
