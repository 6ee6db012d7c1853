"""Build the shipped models from the corpora: fine-tune, calibrate on dev rows, then measure."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from moderation.backbone import Backbone
from moderation.cards import FORMAT, GENERAL, Measurement, ModelCard, Parent, Profile
from moderation.encoder import Encoder, Ranges
from moderation.files import replacing
from moderation.hardware import best_hardware
from moderation.model import adapter_bytes, evidence, heads_bytes
from moderation.moderator import Moderator
from moderation.ngrams import NGRAM_VERSION
from moderation.state_cache import RecentStates
from moderation.store import (
    ADAPTER_FILE,
    HEADS_FILE,
    ROWS_FILE,
    ModelStore,
    write_card,
    write_model,
)
from moderation.text import NORMALISER_VERSION
from training import corpora, mixtures
from training.calibration import calibrate
from training.category_fit import fit_categories, macro_f1
from training.corpora import Corpus, Post
from training.evaluation import evaluate
from training.finetune import RANK, Network, Step, finetune, new_adapter, new_head
from training.ngram_fit import fit_ngrams, ngram_matrix
from training.ranges import measure_ranges
from training.recipes import Audience, Recipe, Task
from training.seen_rows import row_key, rows_bytes

# Told the stage's name, and how many of its units are done, of how many.
Report = Callable[[str, float, int], None]

_RANGE_ROWS = 12  # From each corpus.


@dataclass(frozen=True)
class _Built:
    network: Network
    card: ModelCard
    seen: set[bytes]


class Reproduction:
    """What takes long is kept in `work`, so a run that is started again skips it."""

    def __init__(
        self, root: Path, output: Path, work: Path, backbone: Backbone, report: Report
    ) -> None:
        self._root, self._output, self._work = root, output, work
        self._backbone, self._report = backbone, report
        self._hardware = best_hardware()
        self._splits = cache(lambda corpus: corpora.train_and_dev(root, corpus))

    def build(self, recipes: Sequence[Recipe]) -> None:
        self._work.mkdir(parents=True, exist_ok=True)
        ranges = self._ranges(recipes)
        built: dict[str, _Built] = {}
        for recipe in recipes:
            parent = built[recipe.parent] if recipe.parent else None
            built[recipe.name] = self._build(recipe, parent, ranges)
            if recipe.questions:
                self._add_categories(recipe)

    def _add_categories(self, recipe: Recipe) -> None:
        """Give a finished model its heads for type and target."""
        moderator = self._moderator(recipe)
        card = moderator.store.cards[recipe.name]
        model, encoder = moderator.model(card), moderator.encoder(card)

        def read(texts: list[str]) -> torch.Tensor:
            return self._states(encoder, card.adapter_sha256, texts, "Learning type and target")

        heads, categories = fit_categories(self._root, recipe.questions, read)
        data = heads_bytes({**model.heads, **heads}, model.ngrams)
        card = replace(card, heads_sha256=hashlib.sha256(data).hexdigest(), categories=categories)
        write_model(card, {HEADS_FILE: data}, self._output / recipe.name)

    def measure(self, recipes: Sequence[Recipe]) -> None:
        """Score the test splits with the finished models, and put the figures on their cards."""
        for recipe in recipes:
            moderator = self._moderator(recipe)
            card = moderator.store.cards[recipe.name]
            for language, audience in recipe.audiences.items():
                found = tuple(self._test(moderator, language, test) for test in audience.tests)
                card.profiles[language] = replace(card.profiles[language], measurements=found)
                write_card(card, self._output / recipe.name)
            self._measure_categories(recipe, moderator, card)

    def _measure_categories(self, recipe: Recipe, moderator: Moderator, card: ModelCard) -> None:
        states = RecentStates()
        for question in recipe.questions:
            for corpus in (question.further_test, question.labelled):
                assert corpus.test is not None
                posts = corpora.read(self._root, corpus, corpus.test)
                self._report(f"Testing on {corpus.title}", 0, len(posts))
                found = macro_f1(moderator, question.name, posts, states)
                card.categories[question.name].macro_f1[f"{corpus.title}, test split"] = found
            write_card(card, self._output / recipe.name)

    def _moderator(self, recipe: Recipe) -> Moderator:
        serving = (recipe.name, "multilingual")
        return Moderator(ModelStore(self._output, own=self._work, serving=serving))

    def _test(self, moderator: Moderator, language: str, corpus: Corpus) -> Measurement:
        assert corpus.test is not None
        posts = corpora.read(self._root, corpus, corpus.test)
        result = evaluate(
            moderator,
            [post.text for post in posts],
            [post.label for post in posts],
            language,
            on_progress=lambda done: self._report(f"Testing on {corpus.title}", done, len(posts)),
        )
        return result.measurement(f"{corpus.title}, test split")

    def _ranges(self, recipes: Sequence[Recipe]) -> Ranges:
        path = self._work / "ranges.safetensors"
        if not path.exists():
            # A non-commercial corpus feeds nothing that other models share.
            audiences = [one for r in recipes if r.commercial for one in r.audiences.values()]
            used = dict.fromkeys(corpus for one in audiences for corpus in one.corpora)
            texts = [post.text for one in used for post in self._splits(one)[0][:_RANGE_ROWS]]
            with replacing(path) as partial:
                save_file(dict(measure_ranges(self._backbone, texts)), partial)
        return load_file(path)

    def _build(self, recipe: Recipe, parent: _Built | None, ranges: Ranges) -> _Built:
        parts = recipe.mixture(self._root)

        def on_step(step: Step) -> None:
            self._report(f"Training {recipe.name}", step.number, step.total)

        network = finetune(
            self._backbone,
            self._hardware,
            ranges,
            self._start(recipe, parent),
            [example for part in parts for example in part.examples],
            recipe.schedule,
            self._work,
            on_step,
        )
        adapter = adapter_bytes(network.adapter, ranges)
        adapter_sha256 = hashlib.sha256(adapter).hexdigest()
        encoder = Encoder(self._backbone, self._hardware, network.adapter, ranges)
        profiles, ngrams = {}, {}
        for language, audience in recipe.audiences.items():
            task = audience.task
            words = self._ngrams(language, audience, with_dev=False) if audience.ngrams else None
            dev = [(one, post) for one in audience.corpora for post in self._splits(one)[1]]
            states = torch.cat(
                [self._dev(encoder, adapter_sha256, one) for one in audience.corpora]
            )
            texts = [post.text for _, post in dev]
            found = evidence(network.heads[task.head], words, states, texts)
            calibration = calibrate(found, [_class_of(post, one, task) for one, post in dev])
            profiles[language] = Profile(task.head, task.labels, task.meaning, calibration)
            if audience.ngrams:  # With their weight settled, they can learn from the dev rows too.
                ngrams[language] = self._ngrams(language, audience, with_dev=True)

        heads = heads_bytes(network.heads, ngrams)
        schedule = recipe.schedule
        card = ModelCard(
            format=FORMAT,
            name=recipe.name,
            summary=recipe.summary,
            terms=recipe.terms,
            parent=Parent(parent.card.name, parent.card.adapter_sha256) if parent else None,
            backbone=self._backbone.spec,
            adapter_sha256=adapter_sha256,
            heads_sha256=hashlib.sha256(heads).hexdigest(),
            normaliser_version=NORMALISER_VERSION,
            ngram_version=NGRAM_VERSION,
            training=f"LoRA of rank {RANK}, rate {schedule.rate:g}, batches of "
            f"{schedule.batch_size}, epochs: {schedule.epochs} ({self._hardware})."
            + (" Character n-grams learn from each language's whole corpus." if ngrams else ""),
            data=tuple(corpora.credited(part.corpus, len(set(part.examples))) for part in parts),
            profiles=profiles,
        )
        seen = self._seen(recipe, parts) | (parent.seen if parent else set())
        files = {ADAPTER_FILE: adapter, HEADS_FILE: heads, ROWS_FILE: rows_bytes(seen)}
        write_model(card, files, self._output / recipe.name)
        return _Built(network, card, seen)

    def _seen(self, recipe: Recipe, parts: Sequence[mixtures.Part]) -> set[bytes]:
        """The posts behind the adapter, the n-grams or a calibration."""
        texts = [example.text for part in parts for example in part.examples]
        for audience in recipe.audiences.values():
            for train, dev in map(self._splits, audience.corpora):
                texts += [post.text for post in (train + dev if audience.ngrams else dev)]
        return set(map(row_key, texts))

    def _start(self, recipe: Recipe, parent: _Built | None) -> Network:
        """The parent's encoder, with its head too wherever the number of classes allows."""
        heads = {}
        for audience in recipe.audiences.values():
            task = audience.task
            if parent and len(task.labels) == 2:
                heads[task.head] = parent.network.heads[GENERAL]
            else:
                heads[task.head] = new_head(self._backbone, len(task.labels))
        if parent:
            return Network(parent.network.adapter, heads)
        return Network(new_adapter(self._backbone, recipe.schedule.seed), heads)

    def _ngrams(self, language: str, audience: Audience, with_dev: bool) -> np.ndarray:
        [corpus] = audience.corpora
        train, dev = self._splits(corpus)
        rows = [(corpus, post) for post in (train + dev if with_dev else train)]
        rows += [
            (mixtures.WRITTEN, p) for code, p in mixtures.written_sentences() if code == language
        ]
        labels = [_class_of(post, source, audience.task) for source, post in rows]
        return fit_ngrams(ngram_matrix([post.text for _, post in rows]), np.array(labels))

    def _dev(self, encoder: Encoder, adapter_sha256: str, corpus: Corpus) -> torch.Tensor:
        texts = [post.text for post in self._splits(corpus)[1]]
        return self._states(encoder, adapter_sha256, texts, f"Calibrating on {corpus.title}")

    def _states(
        self, encoder: Encoder, adapter_sha256: str, texts: list[str], stage: str
    ) -> torch.Tensor:
        key = hashlib.sha256(repr((adapter_sha256, texts)).encode()).hexdigest()[:16]
        path = self._work / f"states-{key}.safetensors"
        if not path.exists():
            states: dict[int, torch.Tensor] = {}
            for batch, of_batch in encoder.batches(self._backbone.openings(texts)):
                states.update(zip(batch, of_batch, strict=True))
                self._report(stage, len(states), len(texts))
            with replacing(path) as partial:
                save_file({"states": torch.stack([states[at] for at in sorted(states)])}, partial)
        return load_file(path)["states"]


def check_corpora(root: Path) -> None:
    """Read every file now, so that a missing one does not end the run after hours."""
    for corpus in corpora.ALL:
        for source in (corpus.train, corpus.dev, corpus.test):
            if isinstance(source, corpora.Source):
                corpora.read(root, corpus, source)


def _class_of(post: Post, corpus: Corpus, task: Task) -> int:
    codes = [label.code for label in task.labels]
    return codes.index(post.label) if len(codes) > 2 else int(post.label != corpus.harmless)
