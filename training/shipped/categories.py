"""Calibrate the heads that describe a harmful post: its kinds, its type and its target."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
lazy from sklearn.linear_model import LogisticRegression

from moderation.models.heads import Probe
from moderation.models.tasks import CATEGORIES, Task
from training.fitting.finetune import Example

_PENALTY = 3.0


def fit_description(
    probes: Mapping[Task, Probe], examples: Sequence[Example], states: torch.Tensor
) -> Probe:
    """One task's head, for the deepest layer of `states`, as a blend of all the fine-tuned ones.

    Those answer for any post. Fitted on harmful posts alone, the blend gives a kind's chance if a
    post is harmful, so that its product with the score can never exceed the score.
    """
    depth, is_category = states.shape[1], examples[0].task in CATEGORIES
    # Each head's log-odds against its first class.
    weight = torch.cat([p.weight[depth - 1, 1:] - p.weight[depth - 1, :1] for p in probes.values()])
    bias = torch.cat([p.bias[depth - 1, 1:] - p.bias[depth - 1, :1] for p in probes.values()])
    # How often a type or a target occurs depends on the platform, so each starts level.
    fitted = LogisticRegression(
        alpha=_PENALTY, class_weight="balanced" if is_category else None, max_iter=1_000
    ).fit(
        (states[:, -1] @ weight.T + bias).numpy(),
        [one.label for one in examples],
        np.array([one.weight for one in examples]),
    )
    blend, offsets = (torch.from_numpy(one).float() for one in (fitted.coef_, fitted.intercept_))
    classes = len(examples[0].task.labels)
    probe = Probe(torch.zeros(depth, classes, weight.shape[1]), torch.zeros(depth, classes))
    probe.weight[-1, -len(blend) :] = blend @ weight
    probe.bias[-1, -len(blend) :] = blend @ bias + offsets
    return probe
