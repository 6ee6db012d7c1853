"""The starting model's opinion, as linear weights that a retrained model can take in."""

import numpy as np
import torch

from moderation.heads import Head
from moderation.model import Model
from moderation.ngrams import BUCKETS
from moderation.store import Route
from training.calibration import Blend
from training.quick import Learned


def opinion_of(model: Model, route: Route, classes: int, weight: float) -> Learned:
    """How harmful a model finds a post, counted towards each of our harmful classes."""
    calibration, head = route.profile.calibration, model.heads[route.profile.head]
    theirs = len(route.profile.labels)
    contrast = torch.zeros(classes, theirs)
    contrast[1:] = weight * torch.tensor([-1.0, *[1 / (theirs - 1)] * (theirs - 1)])
    taps = torch.tensor(calibration.tap_weights)[:, None]
    bias = taps * head.bias @ contrast.T
    bias[-1] += contrast @ torch.tensor(calibration.offsets)
    ngrams = model.ngrams.get(route.profile_name, np.zeros((BUCKETS, 1))).astype(np.float32)
    return Learned(
        Head(contrast @ (taps[..., None] * head.weight), bias),
        weight * calibration.ngram_weight * ngrams.mean(1, keepdims=True).repeat(classes - 1, 1),
    )


def merge(opinion: Learned, learned: Learned, blend: Blend) -> Learned:
    """All three sources are linear, so their blend is one head and one set of n-gram weights."""
    of_start, of_head, of_ngrams = blend.weights
    head = Head(
        of_start * opinion.head.weight + of_head * learned.head.weight,
        of_start * opinion.head.bias + of_head * learned.head.bias,
    )
    return Learned(
        head, (of_start * opinion.ngrams + of_ngrams * learned.ngrams).astype(np.float16)
    )
