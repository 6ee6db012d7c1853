"""A model's card: where it comes from, what its labels mean and how well it does.

Cards are stored as JSON and are part of the saved format, which docs/models.md describes.
"""

from dataclasses import dataclass, field

from moderation.prediction import Mode

FORMAT = 1
# The head, and the profile, that answer for any language without one of its own.
GENERAL = "general"
# The gate finds statements about an identity at the first tap. They may not leave early, and the
# head "<head>.lift" adds to their log-odds of harm at the last.
GATE, LIFT = "gate", "lift"


@dataclass(frozen=True)
class BackboneSpec:
    repository: str  # On Hugging Face, or a local folder.
    revision: str
    layers: int
    taps: tuple[int, ...]  # The layers, counted from 1, whose pooled states the heads read.
    download_bytes: int = 0


@dataclass(frozen=True)
class Label:
    code: str
    name: str


@dataclass(frozen=True)
class Calibration:
    """Class logits are the weighted sum of the taps' and the n-grams' logits, plus `offsets`."""

    tap_weights: tuple[float, ...]
    ngram_weight: float
    offsets: tuple[float, ...]
    threshold: float


@dataclass(frozen=True)
class Exit:
    """An estimate of the whole model's answer, from as many taps as `calibration` weighs."""

    calibration: Calibration
    # It stands if the score is at most the first, or a harmful class's chance at least the second.
    bounds: dict[Mode, tuple[float, float]]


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


@dataclass(frozen=True)
class Profile:
    """How a model answers for one language."""

    head: str
    labels: tuple[Label, ...]  # The first is the harmless one.
    meaning: str
    calibration: Calibration
    measurements: tuple[Measurement, ...] = ()
    other_modes: tuple[Measurement, ...] = ()
    exits: tuple[Exit, ...] = ()


@dataclass(frozen=True)
class DataCredit:
    title: str
    credit: str
    terms: str
    rows: int  # Those that were learned from.


@dataclass(frozen=True)
class Category:
    """The heads that name a post's type, or its target."""

    data: tuple[DataCredit, ...]
    macro_f1: dict[str, Estimate]  # By test set.
    # The modes that read fewer taps, by the head "<category>.<mode>". Others use "<category>".
    taps: dict[Mode, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Parent:
    name: str
    adapter_sha256: str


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
    profiles: dict[str, Profile]  # By language code, or GENERAL.
    categories: dict[str, Category] = field(default_factory=dict)
