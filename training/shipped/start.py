"""Where a shipped model's fine-tuning starts: its parent's encoder and head, perhaps pruned."""

import random
from collections.abc import Sequence
from pathlib import Path

from safetensors.torch import load_file, save_file

from moderation.encoder.backbone import Backbone
from moderation.encoder.forward import ActivationStats
from moderation.files import replacing
from moderation.models.heads import Probe
from moderation.models.model import Model
from moderation.models.tasks import ANY_THREAT, CATEGORIES, KIND_TASKS, Task
from training.fitting.activations import measure_activations, pruned
from training.fitting.finetune import Example, Network, fingerprint, new_adapter, new_probe
from training.shipped.recipes import Recipe
from training.shipped.schemes import OFFENCE

_ACTIVATION_ROWS = 640


def starting_point(
    backbone: Backbone,
    recipe: Recipe,
    parent: Model | None,
    examples: Sequence[Example],
    work: Path,
) -> tuple[Network, ActivationStats]:
    tasks = dict.fromkeys(one.task for example in examples for one in (example, *example.also))
    heads = {task: _probe(backbone, task, parent) for task in tasks}
    if parent and recipe.kept_units == 1:
        return Network(parent.adapter, heads), parent.activation_stats
    adapter = parent.adapter if parent else new_adapter(backbone, recipe.schedule.seed)
    sample = random.Random(0).sample(examples, min(len(examples), _ACTIVATION_ROWS))
    texts = [example.text for example in sample]
    path = work / f"ranges-{fingerprint(Network(adapter, {}).digest(), texts)}.safetensors"
    if not path.exists():
        with replacing(path) as unfinished:
            save_file(dict(measure_activations(backbone, texts, adapter)), unfinished)
    stats: ActivationStats = load_file(path)
    if recipe.kept_units < 1:
        adapter, stats = pruned(backbone, adapter, stats, recipe.kept_units)
    return Network(adapter, heads), stats


def _probe(backbone: Backbone, task: Task, parent: Model | None) -> Probe:
    """Every class of harm starts as the parent's "offensive", at the layers that both pool."""
    probe = new_probe(backbone, task)
    if parent and task not in CATEGORIES:
        is_known = task == KIND_TASKS["threat"] and parent.has(ANY_THREAT)
        head = parent.head(ANY_THREAT if is_known else OFFENCE.task)
        classes = [0] + [1] * (len(task.labels) - 1)
        for place, layer in enumerate(backbone.spec.pooled_layers):
            if layer in head.layers:
                theirs = head.layers.index(layer)
                probe.weight[place] = head.probe.weight[theirs, classes]
                probe.bias[place] = head.probe.bias[theirs, classes]
    return probe
