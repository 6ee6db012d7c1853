"""Build the shipped models from the corpora: fine-tune, then calibrate on dev rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import get_args

import torch
from safetensors.torch import load_file, save_file

from moderation.encoder.backbone import Backbone
from moderation.encoder.forward import ActivationStats, Encoder
from moderation.encoder.hardware import best_hardware
from moderation.files import replacing
from moderation.models.cards import FORMAT, Category, Classifier, ModelCard, Parent
from moderation.models.heads import Head
from moderation.models.ngrams import NGRAM_VERSION
from moderation.models.store import ADAPTER_FILE, HEADS_FILE, ROWS_FILE, with_hashes, write_model
from moderation.models.tasks import GATE, Task, lift_of
from moderation.models.weights import adapter_bytes, heads_bytes
from moderation.prediction import Mode
from moderation.progress import Report
from moderation.text.normalising import NORMALISER_VERSION
from training.corpora import splits, written
from training.corpora.seen_rows import row_key, rows_bytes
from training.fitting.activations import measure_activations
from training.fitting.exits import category_depths
from training.fitting.finetune import (
    RANK,
    Network,
    Step,
    averaged,
    finetune,
    new_adapter,
    new_probe,
)
from training.papers.teachers import TEACHERS, Teachers
from training.shipped import mixtures
from training.shipped.categories import CategoryData, category_data, fit_category, joined
from training.shipped.classifiers import fit_classifier, language_ngrams
from training.shipped.identities import gate, lift
from training.shipped.pooled_states import PooledStates
from training.shipped.recipes import Recipe
from training.shipped.schemes import OFFENCE

_ACTIVATION_ROWS = 12  # From each corpus.
type _Categories = dict[Task, CategoryData]


@dataclass(frozen=True)
class _Built:
    network: Network
    card: ModelCard
    seen: set[bytes]


class Reproduction:
    """What takes long is kept in `work`, so a run that is started again skips it."""

    def __init__(
        self,
        root: Path,
        output: Path,
        work: Path,
        backbone: Backbone,
        report: Report,
        teachers: Sequence[str] = TEACHERS,
    ) -> None:
        self._root, self._output, self._work = root, output, work
        self._backbone, self._report = backbone, report
        self._hardware, self._teachers = best_hardware(), Teachers(teachers, work, report)
        self._splits = cache(partial(splits.train_and_dev, root))
        self._mixture = cache(lambda one: one.mixture(root))

    def build(self, recipes: Sequence[Recipe]) -> None:
        self._work.mkdir(parents=True, exist_ok=True)
        stats = self._activation_stats(recipes)
        built: dict[str, _Built] = {}
        for recipe in recipes:
            parent = built[recipe.parent] if recipe.parent else None
            categories = {
                one.task: category_data(self._root, one, self._teachers)
                for one in recipe.categories
            }
            networks = [self._start(recipe, parent)]
            for number in range(len(recipe.rounds)):
                networks.append(self._train(recipe, number, networks[-1], categories, stats))
            # It has the first round's heads. Those for type and target only shaped the adapter.
            network = averaged(networks[1:])
            built[recipe.name] = self._finish(recipe, parent, network, categories, stats)

    def _activation_stats(self, recipes: Sequence[Recipe]) -> ActivationStats:
        path = self._work / "ranges.safetensors"
        if not path.exists():
            # A non-commercial corpus feeds nothing that other models share.
            classifiers = [one for r in recipes if r.commercial for one in r.classifiers.values()]
            used = dict.fromkeys(corpus for one in classifiers for corpus in one.corpora)
            texts = [post.text for one in used for post in self._splits(one)[0][:_ACTIVATION_ROWS]]
            with replacing(path) as unfinished:
                save_file(dict(measure_activations(self._backbone, texts)), unfinished)
        return load_file(path)

    def _start(self, recipe: Recipe, parent: _Built | None) -> Network:
        """The parent's encoder, with its head too wherever the number of classes allows."""
        heads = {
            task: parent.network.heads[OFFENCE.task]
            if parent and len(task.labels) == 2
            else new_probe(self._backbone, task)
            for task in recipe.tasks
        }
        if parent:
            return Network(parent.network.adapter, heads)
        return Network(new_adapter(self._backbone, recipe.rounds[0].schedule.seed), heads)

    def _train(
        self,
        recipe: Recipe,
        number: int,
        start: Network,
        categories: _Categories,
        stats: ActivationStats,
    ) -> Network:
        this = recipe.rounds[number]
        examples = [example for part in self._mixture(this) for example in part.examples]
        if this is recipe.rounds[-1]:
            examples = joined(examples, [*one.examples for one in categories.values()])
            heads = {task: new_probe(self._backbone, task) for task in categories}
            start = replace(start, heads={**start.heads, **heads})

        def on_step(step: Step) -> None:
            self._report(f"Training {recipe.name}, round {number + 1}", step.number, step.total)

        backbone, hardware = self._backbone, self._hardware
        return finetune(
            backbone, hardware, stats, start, examples, this.schedule, self._work, on_step
        )

    def _finish(
        self,
        recipe: Recipe,
        parent: _Built | None,
        network: Network,
        categories: _Categories,
        stats: ActivationStats,
    ) -> _Built:
        encoder = Encoder(self._backbone, self._hardware, network.adapter, stats)
        states = PooledStates(encoder, network.digest(), self._work, self._report)
        classifiers, ngrams = {}, {}
        for language, one in recipe.classifiers.items():
            probe = network.heads[one.scheme.task]
            classifiers[language] = fit_classifier(language, one, probe, self._splits, states)
            if one.ngrams:  # With their weight settled, they can learn from the dev rows too.
                ngrams[language] = language_ngrams(language, one, self._splits, with_dev=True)
        card = self._card(recipe, parent, classifiers, categories)
        layers = self._backbone.spec.pooled_layers
        heads = [
            *(Head(task, layers, network.heads[task]) for task in recipe.tasks),
            *(self._identity_heads(recipe, states) if recipe.identities else ()),
            *(_category_heads(card, categories, states)),
        ]
        seen = self._seen(recipe) | (parent.seen if parent else set())
        files = {
            ADAPTER_FILE: adapter_bytes(network.adapter, stats),
            HEADS_FILE: heads_bytes(card, heads, ngrams),
            ROWS_FILE: rows_bytes(seen),
        }
        write_model(card := with_hashes(card, files), files, self._output / recipe.name)
        return _Built(network, card, seen)

    def _card(
        self,
        recipe: Recipe,
        parent: _Built | None,
        classifiers: dict[str, Classifier],
        categories: _Categories,
    ) -> ModelCard:
        """Still without the hashes of its weights."""
        depths = category_depths(len(self._backbone.spec.pooled_layers))
        ngrams = any(one.ngrams for one in recipe.classifiers.values())
        return ModelCard(
            format=FORMAT,
            name=recipe.name,
            summary=recipe.summary,
            terms=recipe.terms,
            parent=Parent(parent.card.name, parent.card.adapter_sha256) if parent else None,
            backbone=self._backbone.spec,
            adapter_sha256="",
            heads_sha256="",
            normaliser_version=NORMALISER_VERSION,
            ngram_version=NGRAM_VERSION,
            training=f"LoRA of rank {RANK} ({self._hardware}): "
            + ", then ".join(map(str, recipe.rounds))
            + (", with the rounds' weights averaged" if len(recipe.rounds) > 1 else "")
            + (". Character n-grams learn from each language's whole corpus." if ngrams else "."),
            data=mixtures.credits(self._parts(recipe)),
            classifiers=classifiers,
            categories={
                task.name: Category(one.credits, {}, depths) for task, one in categories.items()
            },
        )

    def _identity_heads(self, recipe: Recipe, states: PooledStates) -> Iterator[Head]:
        sentences, layers = written.identity_sentences(), self._backbone.spec.pooled_layers
        of_sentences, ordinary = states([post for _, post in sentences], "identities"), []
        for task in recipe.tasks:
            served = {
                code: one for code, one in recipe.classifiers.items() if one.scheme.task == task
            }
            used = dict.fromkeys(corpus for one in served.values() for corpus in one.corpora)
            ordinary.append(torch.cat([states(self._splits(one)[1], one.title) for one in used]))
            rows = [row for row, (code, _) in enumerate(sentences) if code in served]
            probe = lift(ordinary[-1], of_sentences[rows], [sentences[row] for row in rows])
            yield Head(lift_of(task), layers[-1:], probe)
        yield Head(GATE, layers[:1], gate(torch.cat(ordinary), of_sentences))

    def _parts(self, recipe: Recipe) -> list[mixtures.Part]:
        return [*self._mixture(one) for one in recipe.rounds]

    def _seen(self, recipe: Recipe) -> set[bytes]:
        """The posts behind the adapter, the n-grams or a calibration."""
        texts = [example.text for part in self._parts(recipe) for example in part.examples]
        for one in recipe.classifiers.values():
            for train, dev in map(self._splits, one.corpora):
                texts += [post.text for post in (train + dev if one.ngrams else dev)]
        return set(map(row_key, texts))


def _category_heads(
    card: ModelCard, categories: _Categories, states: PooledStates
) -> Iterator[Head]:
    """One for each depth at which a mode tells a type or a target."""
    for task, data in categories.items():
        train, dev = (states(rows, f"the {task.name}") for rows in (data.examples, data.dev))
        for layers in {card.category_layers(task, mode) for mode in get_args(Mode)}:
            depth = len(layers)
            yield Head(task, layers, fit_category(task, data, train[:, :depth], dev[:, :depth]))
