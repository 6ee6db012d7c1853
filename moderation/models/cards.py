"""A model's card: where it comes from, what its labels mean and how well it does.

Cards are stored as JSON and are part of the saved format, which docs/method/formats.md describes.
"""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import ConfigDict, with_config

from moderation.encoder.spec import BackboneSpec
from moderation.models.tasks import Task
from moderation.prediction import Mode

FORMAT = 2
# The fields that have another name in a card's file.
_STORED_AS = {
    "classifiers": "profiles",
    "depths": "taps",
    "layer_weights": "tap_weights",
    "pooled_layers": "taps",
}


@dataclass(frozen=True)
class Label:
    code: str
    name: str


@dataclass(frozen=True)
class Calibration:
    """Class logits are the weighted sum of the layers' and the n-grams' logits, plus `offsets`."""

    layer_weights: tuple[float, ...]
    ngram_weight: float
    offsets: tuple[float, ...]
    threshold: float


@dataclass(frozen=True)
class Exit:
    """An estimate of the whole model's answer, from as many layers as `calibration` weighs."""

    calibration: Calibration
    # It stands if the score is at most the first, or a harmful class's chance at least the second.
    bounds: dict[Mode, tuple[float, float]]
    # It clears a post only if its last layer's log-odds of a threat are at most this, too.
    threat_bounds: dict[Mode, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% bootstrap interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


@dataclass(frozen=True)
class Measurement:
    data: str
    rows: int
    macro_f1: Estimate
    weighted_f1: Estimate
    caught: float  # The share of harmful posts that are flagged.
    false_alarms: float  # The share of harmless posts that are flagged.
    mode: Mode = "default"
    language: str = ""  # Given where the classifier answers for several.


@dataclass(frozen=True)
class Classifier:
    """How a model answers for one language."""

    head: str  # The name of its task. Languages may share one.
    labels: tuple[Label, ...]  # The first is the harmless one.
    meaning: str
    calibration: Calibration
    measurements: tuple[Measurement, ...] = ()
    other_modes: tuple[Measurement, ...] = ()
    exits: tuple[Exit, ...] = ()

    @property
    def task(self) -> Task:
        return Task(self.head, tuple(label.code for label in self.labels))

    @property
    def threshold(self) -> float:
        return self.calibration.threshold


@dataclass(frozen=True)
class DataCredit:
    title: str
    credit: str
    terms: str
    rows: int  # Those that were learned from.


@dataclass(frozen=True)
class Category:
    """The heads that name a post's type, or its target, or one kind of harm."""

    macro_f1: dict[str, Estimate] = field(default_factory=dict)  # By test set.
    # For each mode that has a shallower head of its own, how many pooled layers that reads.
    depths: dict[Mode, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Parent:
    name: str
    adapter_sha256: str


@with_config(
    ConfigDict(alias_generator=lambda name: _STORED_AS.get(name, name), serialize_by_alias=True)
)
@dataclass(frozen=True)
class ModelCard:
    format: int
    name: str
    summary: str
    terms: str
    parent: Parent | None
    backbone: BackboneSpec
    adapter_sha256: str
    heads_sha256: str
    normaliser_version: int
    ngram_version: int
    training: str
    data: tuple[DataCredit, ...]
    classifiers: dict[str, Classifier]  # By language code, or GENERAL.
    categories: dict[str, Category] = field(default_factory=dict)  # By the task's name.
    # What it learned of each language from: labelled posts, or only written sentences.
    learned: dict[str, Literal["posts", "sentences"]] = field(default_factory=dict)
