"""Put letters that were swapped for their twins in another alphabet back in their word's own."""

import regex

# Latin letters, over their twins.
_TWINS = {
    "Cyrillic": ("aeopcyxijsdhqwklABEKMHOPCTXIJSY", "аеорсухіјѕԁһԛԝкӏАВЕКМНОРСТХІЈЅУ"),
    "Greek": ("aeoivpkuxtABEZHIKMNOPTYX", "αεοινρκυχτΑΒΕΖΗΙΚΜΝΟΡΤΥΧ"),
}
_SMALL_CAPITALS = str.maketrans("ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢɑɡ", "abcdefghijklmnoprstuvwyzag")
_TO_LATIN = str.maketrans(*("".join(pair[at] for pair in _TWINS.values()) for at in (1, 0)))
_FROM_LATIN = {script: str.maketrans(*pair) for script, pair in _TWINS.items()}
_LETTERS = {script: regex.compile(rf"\p{{{script}}}+") for script in ("Latin", *_TWINS)}
_MIXED = regex.compile(
    r"\p{Latin}[\p{Cyrillic}\p{Greek}]|\p{Cyrillic}[\p{Latin}\p{Greek}]"
    r"|\p{Greek}[\p{Latin}\p{Cyrillic}]"
)
_WORD = regex.compile(r"[\p{Latin}\p{Cyrillic}\p{Greek}]+")


def without_look_alikes(text: str) -> str:
    """A post in which no word mixes alphabets keeps them all, as it may be quoting a language."""
    if text.isascii():
        return text
    text = text.translate(_SMALL_CAPITALS)
    if not _MIXED.search(text):
        return text
    words = _WORD.findall(text)

    def fit(script: str) -> tuple[int, int]:
        return sum(len(_spelt_in(script, word)) for word in words), _letters_in(script, text)

    scripts = sorted(_LETTERS, key=fit, reverse=True)
    return _WORD.sub(lambda word: in_one_script(word[0], scripts), text)


def in_one_script(word: str, scripts: list[str] | None = None) -> str:
    """In the first that can spell it. By default, the one that most of its letters are in."""
    scripts = scripts or sorted(_LETTERS, key=lambda script: -_letters_in(script, word))
    if not _MIXED.search(word):
        scripts = scripts[:1]
    return next(filter(None, (_spelt_in(script, word) for script in scripts)), word)


def _spelt_in(script: str, word: str) -> str:
    """Empty if one of the word's letters has no twin there."""
    own, table = _LETTERS[script], _FROM_LATIN.get(script, {})
    spelt = "".join(c if own.match(c) else c.translate(_TO_LATIN).translate(table) for c in word)
    return spelt if own.fullmatch(spelt) else ""


def _letters_in(script: str, text: str) -> int:
    return sum(map(len, _LETTERS[script].findall(text)))
