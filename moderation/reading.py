"""Read posts in windows, each through as many layers as its answer needs."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch

from moderation.encoder import Encoder
from moderation.exits import answers
from moderation.model import Model
from moderation.prediction import Mode
from moderation.state_cache import StateCache, recalled


@dataclass(frozen=True)
class Reading:
    """A post's worst window."""

    text: str
    state: torch.Tensor  # [tap, width], for the taps that were read.
    chances: np.ndarray


@dataclass(frozen=True)
class Depth:
    """Where reading may stop. Taps that are asked for beyond an exit do not change its answer."""

    mode: Mode = "full"
    if_flagged: int = 0
    always: int = 0


def read(
    encoder: Encoder,
    texts: Sequence[str],
    judges: Sequence[tuple[Model, str]],
    depth: Depth,
    on_share: Callable[[float], None],
    states: StateCache | None,
) -> list[Reading]:
    """Each normalised text has a model and a profile's name. The models share `encoder`."""
    windows = [
        (index, window)
        for index, of_text in enumerate(encoder.backbone.windows(texts))
        for window in of_text
    ]
    chances: dict[int, np.ndarray] = {}

    @cache
    def words(number: int) -> np.ndarray:
        index, window = windows[number]
        model, profile_name = judges[index]
        return model.word_logits(profile_name, [window.text])[0]

    def enough(numbers: list[int], so_far: torch.Tensor) -> list[bool]:
        by_judge, done = defaultdict(list), np.zeros(len(numbers), dtype=bool)
        for at, number in enumerate(numbers):
            model, profile_name = judges[windows[number][0]]
            by_judge[model.card.name, profile_name].append(at)
        for places in by_judge.values():
            group = [numbers[at] for at in places]
            model, profile_name = judges[windows[group[0]][0]]
            profile, taps = model.card.profiles[profile_name], so_far.shape[1]
            logits, doubt = (
                model.tap_logits(profile_name, so_far[places]),
                model.doubt(so_far[places]),
            )
            of_words = np.stack([words(number) for number in group])
            found, final = answers(profile, logits, of_words, doubt, depth.mode)
            chances.update(zip(group, found, strict=True))
            # Scores are rounded before they meet the threshold.
            flagged = (1 - found[:, 0]).round(4) >= profile.calibration.threshold
            done[places] = final & (taps >= np.maximum(depth.always, flagged * depth.if_flagged))
        return done.tolist()

    rows = [window.tokens for _, window in windows]
    worst: dict[int, tuple[tuple[float, int], Reading]] = {}
    done, total = 0, sum(map(len, rows))
    for batch, of_batch in recalled(encoder, judges[0][0].card, rows, states, enough):
        for number, state in zip(batch, of_batch, strict=True):
            index, window = windows[number]
            rank = chances[number][0], number
            if index not in worst or rank < worst[index][0]:
                worst[index] = rank, Reading(window.text, state, chances[number])
            done += len(window.tokens)
        on_share(done / total)
    return [worst[index][1] for index in range(len(texts))]
