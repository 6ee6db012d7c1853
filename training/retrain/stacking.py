"""Stack the starting model and the newly learned one into a single linear model."""

from dataclasses import dataclass

import numpy as np
import torch

from moderation.models.heads import Probe
from moderation.models.model import Model
from moderation.models.ngrams import BUCKETS
from moderation.models.store import Route
from training.fitting.calibration import Blend


@dataclass(frozen=True)
class LinearModel:
    head: Probe
    ngrams: np.ndarray


def as_linear_model(model: Model, route: Route, classes: int, weight: float) -> LinearModel:
    """How harmful a model finds a post, counted towards each of our harmful classes."""
    calibration, head = route.classifier.calibration, model.head(route.classifier.task).probe
    theirs = len(route.classifier.labels)
    contrast = torch.zeros(classes, theirs)
    contrast[1:] = weight * torch.tensor([-1.0, *[1 / (theirs - 1)] * (theirs - 1)])
    by_layer = torch.tensor(calibration.layer_weights)[:, None]
    bias = by_layer * head.bias @ contrast.T
    bias[-1] += contrast @ torch.tensor(calibration.offsets)
    ngrams = model.ngrams.get(route.classifier_name, np.zeros((BUCKETS, 1))).astype(np.float32)
    return LinearModel(
        Probe(contrast @ (by_layer[..., None] * head.weight), bias),
        weight * calibration.ngram_weight * ngrams.mean(1, keepdims=True).repeat(classes - 1, 1),
    )


def merge(base: LinearModel, learned: LinearModel, blend: Blend) -> LinearModel:
    """All three sources are linear, so their blend is one head and one set of n-gram weights."""
    of_start, of_head, of_ngrams = blend.weights
    head = Probe(
        of_start * base.head.weight + of_head * learned.head.weight,
        of_start * base.head.bias + of_head * learned.head.bias,
    )
    return LinearModel(
        head, (of_start * base.ngrams + of_ngrams * learned.ngrams).astype(np.float16)
    )
