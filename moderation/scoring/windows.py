"""Encode posts in windows, each through as many layers as its answer needs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from moderation.encoder.forward import Encoder
from moderation.models.model import Model
from moderation.prediction import Mode
from moderation.progress import Progress
from moderation.scoring.decision import decide
from moderation.scoring.exits import early_probs
from moderation.scoring.state_cache import StateCache, cached_states


@dataclass(frozen=True)
class WorstWindow:
    """The most harmful window of a post, which answers for all of it."""

    text: str
    state: torch.Tensor  # [layer, width], for the pooled layers that it had to be read through.
    probs: np.ndarray
    # Its other flagged windows. A threat may come long after the swearing that scores highest.
    others: tuple[WorstWindow, ...] = ()


@dataclass(frozen=True)
class Depth:
    """Where a window may exit. Layers that are read beyond its exit do not change its answer."""

    mode: Mode = "full"
    # The fewest pooled layers to read.
    if_flagged: int = 0
    always: int = 0


def worst_windows(
    encoder: Encoder,
    texts: Sequence[str],
    classifiers: Sequence[tuple[Model, str]],
    depth: Depth,
    on_share: Progress,
    states: StateCache | None,
) -> list[WorstWindow]:
    """Each normalised text has a model and a classifier's name. The models share `encoder`."""
    windows = [
        (post, window)
        for post, of_text in enumerate(encoder.backbone.windows(texts))
        for window in of_text
    ]
    answers: dict[int, tuple[np.ndarray, bool, int]] = {}  # Probabilities, flag and depth.

    def may_exit(numbers: list[int], so_far: torch.Tensor) -> np.ndarray:
        """For windows that share a classifier."""
        model, name = classifiers[windows[numbers[0]][0]]
        classifier = model.card.classifiers[name]
        logits = model.logits(name, so_far, [windows[number][1].text for number in numbers])
        probs, needed = early_probs(classifier, logits, model.threat_odds(so_far), depth.mode)
        flags = decide(probs, classifier.threshold).flags
        wanted = np.maximum(needed, np.maximum(depth.always, flags * depth.if_flagged))
        answers.update(zip(numbers, zip(probs, flags, wanted, strict=True), strict=True))
        return (needed > 0) & (logits.depth >= wanted)

    def should_exit(numbers: list[int], so_far: torch.Tensor) -> list[bool]:
        by_classifier, done = defaultdict(list), np.zeros(len(numbers), dtype=bool)
        for at, number in enumerate(numbers):
            model, name = classifiers[windows[number][0]]
            by_classifier[model.card.name, name].append(at)
        for places in by_classifier.values():
            done[places] = may_exit([numbers[at] for at in places], so_far[places])
        return done.tolist()

    rows, card = [window.tokens for _, window in windows], classifiers[0][0].card
    read: dict[int, dict[int, WorstWindow]] = defaultdict(dict)
    done, total = 0, sum(map(len, rows))
    for batch, of_batch in cached_states(encoder, card, rows, states, should_exit):
        for number, state in zip(batch, of_batch, strict=True):
            (post, window), (probs, _, wanted) = windows[number], answers[number]
            # A remembered state may go deeper, which must not change what is said of the post.
            read[post][number] = WorstWindow(window.text, state[:wanted], probs)
            done += len(window.tokens)
        on_share(done / total)

    def worst_of(post: dict[int, WorstWindow]) -> WorstWindow:
        first, *rest = sorted(post, key=lambda number: (post[number].probs[0], number))
        return replace(post[first], others=tuple(post[one] for one in rest if answers[one][1]))

    return [worst_of(read[post]) for post in range(len(texts))]
