"""Build the shipped models from the corpora: fine-tune, then calibrate on held-out rows."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path

from moderation.encoder.backbone import Backbone
from moderation.encoder.forward import ActivationStats, Encoder
from moderation.encoder.hardware import best_hardware
from moderation.models.cards import FORMAT, Category, Classifier, ModelCard, Parent
from moderation.models.heads import Head
from moderation.models.model import Model
from moderation.models.ngrams import NGRAM_VERSION
from moderation.models.store import (
    ADAPTER_FILE,
    HEADS_FILE,
    ROWS_FILE,
    read_card,
    with_hashes,
    write_model,
)
from moderation.models.tasks import ANY_THREAT, DESCRIPTIONS, KIND_TASKS
from moderation.models.weights import adapter_bytes, heads_bytes, load_model
from moderation.phrases import counted
from moderation.progress import Report
from moderation.text.normalising import NORMALISER_VERSION
from training.corpora import splits
from training.corpora.seen_rows import row_key, rows_bytes, seen_in
from training.fitting.exits import category_depths
from training.fitting.finetune import RANK, Network, Step, finetune
from training.shipped import mixtures
from training.shipped.categories import fit_description
from training.shipped.classifiers import ClassifierFitter
from training.shipped.held_out import HeldOut
from training.shipped.mixtures import Part
from training.shipped.pooled_states import PooledStates
from training.shipped.recipes import Recipe
from training.shipped.start import starting_point


class Reproduction:
    """What takes long is kept in `work`, so a run that is started again skips it."""

    def __init__(
        self, root: Path, output: Path, work: Path, backbone: Backbone, report: Report
    ) -> None:
        self._root, self._output, self._work = root, output, work
        self._backbone, self._report, self._hardware = backbone, report, best_hardware()
        self._splits = cache(partial(splits.train_and_dev, root))

    def build(self, recipes: Sequence[Recipe]) -> None:
        """A parent must come before its children, or be in the output folder already."""
        self._work.mkdir(parents=True, exist_ok=True)
        for recipe in recipes:
            folder = self._output / recipe.parent if recipe.parent else None
            parent = load_model(read_card(folder), folder) if folder else None
            parts = recipe.mixture(self._root)
            self._finish(recipe, parent, parts, *self._train(recipe, parent, parts))

    def _train(
        self, recipe: Recipe, parent: Model | None, parts: Sequence[Part]
    ) -> tuple[Network, ActivationStats]:
        def on_step(step: Step) -> None:
            self._report(f"Training {recipe.name}", step.number, step.total)

        examples = [example for part in parts for example in part.examples]
        backbone, work = self._backbone, self._work
        start, stats = starting_point(backbone, recipe, parent, examples, work)
        hardware, schedule = self._hardware, recipe.schedule
        return finetune(backbone, hardware, stats, start, examples, schedule, work, on_step), stats

    def _finish(
        self,
        recipe: Recipe,
        parent: Model | None,
        parts: Sequence[Part],
        network: Network,
        stats: ActivationStats,
    ) -> None:
        encoder = Encoder(self._backbone, self._hardware, network.adapter, stats)
        states = PooledStates(encoder, network.digest(), self._work, self._report)
        held_out = recipe.held_out(self._root)
        written = [one for part in parts for one in part.sentences]
        fitter = ClassifierFitter(network.heads, states, self._splits, written, held_out.hard)
        classifiers, ngrams = {}, {}
        for language, one in recipe.classifiers.items():
            classifiers[language] = fitter.classifier(language, one)
            if one.ngrams:  # With their weight settled, they can learn from the dev rows too.
                ngrams[language] = fitter.ngrams(language, one, with_dev=True)
        card = self._card(recipe, parent, parts, classifiers, held_out)
        heads = list(self._heads(recipe, card, network, held_out, states))
        seen = self._seen(recipe, parts, held_out)
        files = {
            ADAPTER_FILE: adapter_bytes(network.adapter, stats),
            HEADS_FILE: heads_bytes(card, heads, ngrams),
            ROWS_FILE: rows_bytes(
                seen | seen_in(self._output / recipe.parent) if recipe.parent else seen
            ),
        }
        write_model(with_hashes(card, files), files, self._output / recipe.name)

    def _heads(
        self,
        recipe: Recipe,
        card: ModelCard,
        network: Network,
        held_out: HeldOut,
        states: PooledStates,
    ) -> Iterator[Head]:
        layers = self._backbone.spec.pooled_layers
        yield from (Head(task, layers, network.heads[task]) for task in recipe.tasks)
        if threat := network.heads.get(KIND_TASKS["threat"]):
            yield Head(ANY_THREAT, layers, threat)
        for task in (task for task in DESCRIPTIONS if task.name in card.categories):
            examples = [one for one in held_out.descriptions if one.task == task]
            of_examples = states(examples, "the kinds of harm")
            for depth in {*card.categories[task.name].depths.values(), len(layers)}:
                probe = fit_description(network.heads, examples, of_examples[:, :depth])
                yield Head(task, layers[:depth], probe)

    def _card(
        self,
        recipe: Recipe,
        parent: Model | None,
        parts: Sequence[Part],
        classifiers: dict[str, Classifier],
        held_out: HeldOut,
    ) -> ModelCard:
        """Still without the hashes of its weights."""
        depths = category_depths(len(self._backbone.spec.pooled_layers))
        described, schedule = {one.task for one in held_out.descriptions}, recipe.schedule
        training = (
            f"LoRA of rank {RANK} ({self._hardware}): {counted(schedule.epochs, 'epoch')} at rate "
            f"{schedule.rate:g} in batches of {schedule.batch_size}."
        )
        if recipe.kept_units < 1:
            training += f" It keeps {recipe.kept_units:.0%} of the feed-forward units."
        if any(one.ngrams for one in recipe.classifiers.values()):
            training += " Character n-grams learn from each language's whole corpus."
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
            training=training,
            data=mixtures.credits(parts),
            classifiers=classifiers,
            categories={
                task.name: Category({}, depths) for task in DESCRIPTIONS if task in described
            },
            learned=mixtures.learned(parts),
        )

    def _seen(self, recipe: Recipe, parts: Sequence[Part], held_out: HeldOut) -> set[bytes]:
        """The posts behind the adapter, the n-grams or a calibration."""
        texts = [example.text for part in parts for example in part.examples]
        texts += [one.text for one in held_out.hard] + [one.text for one in held_out.descriptions]
        for one in recipe.classifiers.values():
            for train, dev in map(self._splits, one.corpora):
                texts += [post.text for post in (train + dev if one.ngrams else dev)]
        return set(map(row_key, texts))
