"""Build the shipped models from the corpora: fine-tune, then calibrate on dev rows."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from moderation.backbone import Backbone
from moderation.cards import FORMAT, GATE, GENERAL, LIFT, Category, ModelCard, Parent, Profile
from moderation.encoder import Encoder, Ranges
from moderation.files import replacing
from moderation.hardware import best_hardware
from moderation.heads import Head
from moderation.model import adapter_bytes, evidence, heads_bytes
from moderation.ngrams import NGRAM_VERSION
from moderation.prediction import CATEGORIES
from moderation.store import ADAPTER_FILE, HEADS_FILE, ROWS_FILE, write_model
from moderation.text import NORMALISER_VERSION
from training import corpora, mixtures, written
from training.calibration import calibrate
from training.category_fit import Syllabus, fit_category, joined, syllabus
from training.corpora import Corpus, Post
from training.exit_fit import category_taps, fit_exits
from training.finetune import (
    RANK,
    Example,
    Network,
    Step,
    averaged,
    finetune,
    fingerprint,
    new_adapter,
    new_head,
)
from training.hub_trainer import Report
from training.identity_fit import gate, lift
from training.ngram_fit import fit_ngrams, ngram_matrix
from training.ranges import measure_ranges
from training.recipes import Audience, Recipe, Task
from training.seen_rows import row_key, rows_bytes
from training.teachers import TEACHERS, Teachers

_RANGE_ROWS = 12  # From each corpus.
# The pooled states of posts, given a name for them.
_Read = Callable[[Sequence[Post | Example], str], torch.Tensor]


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
        self._splits = cache(partial(corpora.train_and_dev, root))
        self._mixture = cache(lambda one: one.mixture(root))

    def build(self, recipes: Sequence[Recipe]) -> None:
        self._work.mkdir(parents=True, exist_ok=True)
        ranges = self._ranges(recipes)
        built: dict[str, _Built] = {}
        for recipe in recipes:
            parent = built[recipe.parent] if recipe.parent else None
            asked = {
                one.name: syllabus(self._root, one, self._teachers) for one in recipe.questions
            }
            networks = [self._start(recipe, parent)]
            for number in range(len(recipe.rounds)):
                networks.append(self._train(recipe, number, networks[-1], asked, ranges))
            # It has the first round's heads. Those for type and target only shaped the adapter.
            network = averaged(networks[1:])
            built[recipe.name] = self._finish(recipe, parent, network, asked, ranges)

    def _ranges(self, recipes: Sequence[Recipe]) -> Ranges:
        path = self._work / "ranges.safetensors"
        if not path.exists():
            # A non-commercial corpus feeds nothing that other models share.
            audiences = [one for r in recipes if r.commercial for one in r.audiences.values()]
            used = dict.fromkeys(corpus for one in audiences for corpus in one.corpora)
            texts = [post.text for one in used for post in self._splits(one)[0][:_RANGE_ROWS]]
            with replacing(path) as unfinished:
                save_file(dict(measure_ranges(self._backbone, texts)), unfinished)
        return load_file(path)

    def _train(
        self,
        recipe: Recipe,
        number: int,
        start: Network,
        asked: dict[str, Syllabus],
        ranges: Ranges,
    ) -> Network:
        this = recipe.rounds[number]
        examples = [example for part in self._mixture(this) for example in part.examples]
        if this is recipe.rounds[-1]:
            examples = joined(examples, [e for one in asked.values() for e in one.examples])
            heads = {name: new_head(self._backbone, len(CATEGORIES[name])) for name in asked}
            start = replace(start, heads={**start.heads, **heads})

        def on_step(step: Step) -> None:
            self._report(f"Training {recipe.name}, round {number + 1}", step.number, step.total)

        backbone, hardware = self._backbone, self._hardware
        return finetune(
            backbone, hardware, ranges, start, examples, this.schedule, self._work, on_step
        )

    def _finish(
        self,
        recipe: Recipe,
        parent: _Built | None,
        network: Network,
        asked: dict[str, Syllabus],
        ranges: Ranges,
    ) -> _Built:
        adapter = adapter_bytes(network.adapter, ranges)
        adapter_sha256 = hashlib.sha256(adapter).hexdigest()
        encoder = Encoder(self._backbone, self._hardware, network.adapter, ranges)
        read = partial(self._states, encoder, adapter_sha256)
        heads, profiles, ngrams = dict(network.heads), {}, {}
        if recipe.identities:
            heads |= self._careful(recipe, read)
        for language, audience in recipe.audiences.items():
            profiles[language] = self._profile(language, audience, heads[audience.task.head], read)
            if audience.ngrams:  # With their weight settled, they can learn from the dev rows too.
                ngrams[language] = self._ngrams(language, audience, with_dev=True)
        depths = category_taps(len(self._backbone.spec.taps))
        for name, one in asked.items():
            states, dev = (read(rows, f"the {name}") for rows in (one.examples, one.dev))
            heads[name] = fit_category(name, one, states, dev)
            for mode, taps in depths.items():
                heads[f"{name}.{mode}"] = fit_category(name, one, states[:, :taps], dev[:, :taps])

        parts = [part for one in recipe.rounds for part in self._mixture(one)]
        heads_file = heads_bytes(heads, ngrams)
        card = ModelCard(
            format=FORMAT,
            name=recipe.name,
            summary=recipe.summary,
            terms=recipe.terms,
            parent=Parent(parent.card.name, parent.card.adapter_sha256) if parent else None,
            backbone=self._backbone.spec,
            adapter_sha256=adapter_sha256,
            heads_sha256=hashlib.sha256(heads_file).hexdigest(),
            normaliser_version=NORMALISER_VERSION,
            ngram_version=NGRAM_VERSION,
            training=f"LoRA of rank {RANK} ({self._hardware}): "
            + ", then ".join(map(str, recipe.rounds))
            + (", with the rounds' weights averaged" if len(recipe.rounds) > 1 else "")
            + (". Character n-grams learn from each language's whole corpus." if ngrams else "."),
            data=mixtures.credits(parts),
            profiles=profiles,
            categories={n: Category(one.data, {}, depths) for n, one in asked.items()},
        )
        seen = self._seen(recipe, parts) | (parent.seen if parent else set())
        files = {ADAPTER_FILE: adapter, HEADS_FILE: heads_file, ROWS_FILE: rows_bytes(seen)}
        write_model(card, files, self._output / recipe.name)
        return _Built(network, card, seen)

    def _careful(self, recipe: Recipe, read: _Read) -> dict[str, Head]:
        sentences = written.identity_sentences()
        states, found, ordinary = read([post for _, post in sentences], "identities"), {}, {}
        for name in dict.fromkeys(one.task.head for one in recipe.audiences.values()):
            served = {code: one for code, one in recipe.audiences.items() if one.task.head == name}
            used = dict.fromkeys(corpus for one in served.values() for corpus in one.corpora)
            ordinary[name] = torch.cat([read(self._splits(one)[1], one.title) for one in used])
            rows = [row for row, (code, _) in enumerate(sentences) if code in served]
            of_head = [sentences[row] for row in rows]
            found[f"{name}.{LIFT}"] = lift(ordinary[name], states[rows], of_head)
        return found | {GATE: gate(torch.cat(list(ordinary.values())), states)}

    def _profile(self, language: str, audience: Audience, head: Head, read: _Read) -> Profile:
        task = audience.task
        words = self._ngrams(language, audience, with_dev=False) if audience.ngrams else None
        dev = [(one, post) for one in audience.corpora for post in self._splits(one)[1]]
        states = torch.cat([read(self._splits(one)[1], one.title) for one in audience.corpora])
        found = evidence(head, words, states, [post.text for _, post in dev])
        calibration = calibrate(found, [_class_of(post, one, task) for one, post in dev])
        exits = fit_exits(found, calibration, audience.cautions)
        return Profile(task.head, task.labels, task.meaning, calibration, exits=exits)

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
        return Network(new_adapter(self._backbone, recipe.rounds[0].schedule.seed), heads)

    def _ngrams(self, language: str, audience: Audience, with_dev: bool) -> np.ndarray:
        [corpus] = audience.corpora
        train, dev = self._splits(corpus)
        rows = [(corpus, post) for post in (train + dev if with_dev else train)]
        sentences = written.everyday_sentences() + written.identity_sentences()
        rows += [(written.WRITTEN, post) for code, post in sentences if code == language]
        labels = [_class_of(post, source, audience.task) for source, post in rows]
        return fit_ngrams(ngram_matrix([post.text for _, post in rows]), np.array(labels))

    def _states(
        self, encoder: Encoder, adapter_sha256: str, posts: Sequence[Post | Example], title: str
    ) -> torch.Tensor:
        texts = [post.text for post in posts]
        path = self._work / f"states-{fingerprint(adapter_sha256, texts)}.safetensors"
        if not path.exists():
            states: dict[int, torch.Tensor] = {}
            for batch, of_batch in encoder.batches(self._backbone.openings(texts)):
                states.update(zip(batch, of_batch, strict=True))
                self._report(f"Calibrating on {title}", len(states), len(texts))
            with replacing(path) as unfinished:
                save_file(
                    {"states": torch.stack([states[at] for at in sorted(states)])}, unfinished
                )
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
