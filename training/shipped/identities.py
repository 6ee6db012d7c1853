"""Make a finished model careful with statements about an identity, which the corpora mostly lack.

A gate finds such statements, and only there does a second head add to the model's answer. Both are
ridge regressions that hold ordinary posts at zero.
"""

from collections.abc import Sequence

import torch

from moderation.models.heads import Probe
from training.corpora.public import Post

# By language, the log-odds added to a hateful sentence and to a harmless one. Chosen on held-out
# sentences, to catch three in four of the hateful and flag at most one in ten of the others.
_LIFTS = {"en": (4.0, -5.0), "ar": (12.0, -2.0), "es": (3.0, -2.0), "hi": (2.0, -2.0)}
_RIDGE = 0.25
# The gate's regression gives 0 for ordinary posts and 1 for these sentences. It opens from here.
_OPENS, _STEEPNESS = 0.3, 10.0


def lift(
    ordinary: torch.Tensor, states: torch.Tensor, sentences: Sequence[tuple[str, Post]]
) -> Probe:
    """Fine-tuning ranks hate with no rude word above harmless talk, yet often too low to flag."""
    lifts = torch.tensor([_LIFTS[language][post.label == "NOT"] for language, post in sentences])
    weight, offset = _ridge(ordinary[:, -1], states[:, -1], lifts)
    return Probe(weight[None, None], offset[None, None])


def gate(ordinary: torch.Tensor, states: torch.Tensor) -> Probe:
    """Finds them at the first pooled layer. An exit would clear the hateful ones too."""
    weight, offset = _ridge(ordinary[:, 0], states[:, 0], torch.ones(len(states)))
    return Probe(_STEEPNESS * weight[None, None], _STEEPNESS * (offset - _OPENS)[None, None])


def _ridge(
    ordinary: torch.Tensor, special: torch.Tensor, targets: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    mean, spread = ordinary.mean(0), ordinary.std(0) + 1e-4
    x = (torch.cat([ordinary, special]) - mean) / spread
    penalty = _RIDGE * len(x) * torch.eye(x.shape[1])
    weight = torch.linalg.solve(x.T @ x + penalty, targets @ x[len(ordinary) :]) / spread
    return weight, -mean @ weight
