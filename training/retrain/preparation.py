"""What can be done while a user is still choosing: estimate the time, and read the posts."""

import time
from functools import cache

from moderation.models.tasks import GENERAL
from moderation.progress import Progress
from moderation.scoring.moderator import Moderator
from moderation.scoring.state_cache import StateCache
from moderation.text.languages import UNDETECTED, main_language
from training.corpora.dataset import Dataset
from training.retrain.retention import sentences_for
from training.retrain.run import DEFAULT_START, MOST_COMPARED, OTHER_START
from training.retrain.thorough import epochs_for

# Rough fits to the timings in docs/method/speed.md. A cost counts readings of the whole upload.
_TUNING_COST, _EPOCH_COST = 2.5, 3.3
_FITTING_SECONDS, _FITTING_SECONDS_A_POST = 5, 0.005
_CHECKED_TOKENS = 3_000


def estimate_seconds(moderator: Moderator, dataset: Dataset, thorough: bool) -> float:
    posts = len(dataset.posts)
    sample = [post.text for post in dataset.posts[:: max(1, posts // 200)]]
    backbone = moderator.encoder(moderator.store.route(GENERAL).card).backbone
    tokens = sum(len(window.tokens) for windows in backbone.windows(sample) for window in windows)
    readings = 1 + min(1, MOST_COMPARED / posts)
    if thorough:
        readings += _TUNING_COST + _EPOCH_COST * epochs_for(posts)
    reading_seconds = _seconds_a_token(moderator) * tokens * posts / len(sample)
    checking = _CHECKED_TOKENS * _seconds_a_token(moderator)
    return (
        _FITTING_SECONDS + _FITTING_SECONDS_A_POST * posts + readings * reading_seconds + checking
    )


def read_ahead(
    moderator: Moderator, dataset: Dataset, states: StateCache, on_share: Progress
) -> None:
    """Reading is most of Quick's time, and need not wait for the language or the labels."""
    if len(dataset.posts) <= MOST_COMPARED:
        texts = [post.text for post in dataset.posts]
        likely = main_language(texts, moderator.store.languages) or UNDETECTED
        texts += [sentence.text for sentence in sentences_for(likely).check]
        for name in (OTHER_START, DEFAULT_START):
            route = moderator.store.route_in(name, GENERAL)
            moderator.encode(texts, [route] * len(texts), on_share, states)


@cache
def _seconds_a_token(moderator: Moderator) -> float:
    encoder = moderator.encoder(moderator.store.route(GENERAL).card)
    rows = encoder.backbone.first_windows(["What a lovely day it has been. " * 3] * 12)
    list(encoder.batches(rows[:1]))  # The first batch also sets the kernels up.
    began = time.monotonic()
    list(encoder.batches(rows))
    return (time.monotonic() - began) / sum(map(len, rows))
