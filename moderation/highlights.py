"""Find the words that drove a verdict.

A head is linear and reads the mean of the tokens' states, so each token has a share of its own in
the score. One more pass of the encoder gives them all, for any model and in any script.
"""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

import regex
import torch

from moderation.encoder.backbone import Window
from moderation.encoder.forward import by_length
from moderation.models.model import Model
from moderation.models.store import Route
from moderation.scoring.decision import harm_scores
from moderation.scoring.moderator import Moderator
from moderation.text.normalising import normalise, without_placeholders

Span = tuple[int, int]  # The first code point, and the one after the last.

MOST_CHARACTERS = 6_000
_NEAR_THE_TOP = 0.8  # Of the strongest word's push. Chosen on the dev split of Toxic Spans.
_SUSPECT = 0.4  # Of the threshold. In a post that is plainly harmless, no word is to blame.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(
    rf"&#?\w+;(*SKIP)(*FAIL)|https?://\S+|(?=[{_UNSPACED}\p{{Extended_Pictographic}}])\X"
    rf"|@?[\w--[{_UNSPACED}]]+(?:\*+\w+)*",
    regex.V1,
)


def is_suspect(score: float | None, route: Route) -> bool:
    """Whether a post with this score has highlights."""
    return score is not None and score >= _SUSPECT * route.classifier.threshold


def highlights(moderator: Moderator, post: str, route: Route) -> list[Span]:
    """Places in the post as it was written, in order. Only its start is read, if it is long."""
    post, encoder = post[:MOST_CHARACTERS], moderator.encoder(route.card)
    normalised = normalise(post)
    [windows] = encoder.backbone.windows([normalised])
    words = list(_WORD.finditer(encoder.backbone.undisguised(normalised)))
    pushes: dict[int, float] = {}
    for batch in by_length([one.tokens for one in windows], encoder.hardware.token_budget):
        rows = [windows[number].tokens for number in batch]
        with torch.inference_mode():
            states = encoder.unpooled(rows).cpu().split([len(row) for row in rows])
        for number, of_window in zip(batch, states, strict=True):
            found = _pushes(moderator.model(route.card), route, windows[number], of_window, words)
            for word, push in found:
                pushes[word] = max(push, pushes.get(word, push))
    least = _NEAR_THE_TOP * max(pushes.values(), default=0)
    return _as_written(post, words, {word for word, push in pushes.items() if push >= least})


def _pushes(
    model: Model, route: Route, window: Window, states: torch.Tensor, words: Sequence[regex.Match]
) -> Iterator[tuple[int, float]]:
    """By word number: how far its worst token raises the odds of harm above a middling token's."""
    name, calibration, pooled = (
        route.classifier_name,
        route.classifier.calibration,
        states.mean(0)[None],
    )
    whole = model.logits(name, pooled, [window.text]).probs(calibration)
    pairs = [
        (number, token)
        for token, (start, end) in enumerate(window.places, 1)
        for number, word in enumerate(words)
        if start < word.end() and word.start() < end
    ]
    if not pairs or not is_suspect(harm_scores(whole).item(), route):
        return
    texts = [words[number][0] for number, _ in pairs]
    of_words = states[[token for _, token in pairs]]
    logits = torch.from_numpy(model.logits(name, of_words, texts).calibrated(calibration))
    odds = logits[:, 1:].logsumexp(1) - logits[:, 0]
    # In a post that is rude throughout, even the middling token is. The base is then even odds.
    pushes = odds - odds.median().clamp_max(0)
    for (number, _), text, push in zip(pairs, texts, pushes.tolist(), strict=True):
        if without_placeholders(text):
            yield number, push


def _as_written(post: str, read: Sequence[regex.Match], chosen: set[int]) -> list[Span]:
    """Trace words of the text that the model read back to the post, and join neighbours."""
    written, spans = list(_WORD.finditer(post)), []
    keys = [normalise(word[0]).casefold() for word in written]
    matcher = SequenceMatcher(None, keys, [word[0].casefold() for word in read], autojunk=False)
    for _, start, end, first, last in matcher.get_opcodes():
        for number in sorted(chosen.intersection(range(first, last))):
            if end - start == last - first:
                spans.append(written[start + number - first].span())
            elif end > start:  # As when spaced letters have become one word.
                spans.append((written[start].start(), written[end - 1].end()))
    joined: list[Span] = []
    for start, end in spans:
        if joined and not post[joined[-1][1] : start].strip():
            start = joined.pop()[0]
        joined.append((start, end))
    return joined
