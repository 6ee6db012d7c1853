"""What spelling tricks cost in recall: python -m benchmarks.disguises CORPORA

Each trick is played on the words that drove the verdicts on offensive dev posts, as someone who
wants to slip past would play it. Harmless posts get it on their longest word.
"""

import random
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import mean

from benchmarks.support.recording import record
from moderation import Moderator
from moderation.highlights import Span, highlights
from moderation.scoring.state_cache import RecentStates
from moderation.text.languages import name_of
from training.corpora import public, splits

_LANGUAGES = {
    "en": public.OLID, "es": public.SPANISH, "ar": public.ARABIC, "hi": public.HINDI,
}  # fmt: skip
_EACH, _MOST_WORDS = 60, 18
_draw = random.Random(0)


def swapping(letters: str, signs: str) -> Callable[[str], str]:
    swaps = dict(zip(letters, signs, strict=True))
    return lambda word: "".join(swaps.get(c, c) if _draw.random() < 0.7 else c for c in word)


_TRICKS: dict[str, Callable[[str], str]] = {
    "none": str,
    "spaces": " ".join,
    "dots": ".".join,
    "digits": swapping("aeiost", "431057"),
    "look-alikes": swapping("aceiopsxy", "асеіорѕху"),
    "invisible": "\u200b".join,
}


def played(trick: Callable[[str], str], text: str, spans: list[Span]) -> str:
    for start, end in reversed(spans):
        text = text[:start] + " ".join(map(trick, text[start:end].split())) + text[end:]
    return text


def longest_word(text: str) -> list[Span]:
    word = max(filter(str.isalpha, text.split()), key=len, default="")
    return [(text.find(word), text.find(word) + len(word))]


def main(root: Path) -> None:
    moderator, states = Moderator(), RecentStates()
    for language, corpus in _LANGUAGES.items():
        dev = splits.train_and_dev(root, corpus)[1]
        dev = [post for post in dev if len(post.text.split()) <= _MOST_WORDS]
        harmful = [post.text for post in dev if post.label != corpus.harmless][:_EACH]
        harmless = [post.text for post in dev if post.label == corpus.harmless][:_EACH]
        route = moderator.store.route(language)
        targets = {text: highlights(moderator, text, route) for text in harmful}
        targets |= {text: longest_word(text) for text in harmless}
        for name, trick in _TRICKS.items():
            texts = [played(trick, *one) for one in targets.items()]
            flags = [bool(one.flag) for one in moderator.stream(texts, language, states=states)]
            caught, alarms = mean(flags[: len(harmful)]), mean(flags[len(harmful) :])
            cell = f"{caught:.0%}, {alarms:.0%}"
            record("disguises", {"Language": name_of(language)}, {name.capitalize(): cell})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
