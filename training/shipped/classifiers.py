"""Make a language's classifier from a fine-tuned head: its n-grams, calibration and exits."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from moderation.models.cards import Classifier, Exit
from moderation.models.heads import Probe
from moderation.models.logits import Logits
from moderation.models.tasks import GENERAL, KIND_TASKS, Task
from training.corpora.public import Corpus, Post
from training.corpora.written import Written
from training.fitting.calibration import calibrate
from training.fitting.exits import HardCases, fit_exits
from training.fitting.ngrams import fit_ngrams, ngram_matrix
from training.shipped.pooled_states import PooledStates
from training.shipped.recipes import ClassifierRecipe
from training.shipped.schemes import LabelScheme

# Macro-F1 is flat near its best threshold. This much below it, the dev rows lose 0.001, and two
# more held-out threats in a hundred are caught.
_LEANING = 0.05


@dataclass(frozen=True)
class ClassifierFitter:
    probes: Mapping[Task, Probe]
    states: PooledStates
    splits: Callable[[Corpus], tuple[list[Post], list[Post]]]  # Training rows and dev rows.
    written: Sequence[Written]  # Those that fine-tuning has read.
    hard: Sequence[Written]  # Those that it has not.

    def classifier(self, language: str, recipe: ClassifierRecipe) -> Classifier:
        scheme = recipe.scheme
        ngrams = self.ngrams(language, recipe, with_dev=False) if recipe.ngrams else None

        def logits(rows: Sequence[Post | Written], title: str) -> Logits:
            states, texts = self.states(rows, title), [one.text for one in rows]
            return Logits.of(self.probes[scheme.task], ngrams, states, texts)

        dev = [(corpus, post) for corpus in recipe.corpora for post in self.splits(corpus)[1]]
        own = [one for one in self.hard if language in (one.language, GENERAL)]
        labels = [_class_of(post, corpus, scheme) for corpus, post in dev]
        labels += [_written_class(one, scheme) for one in own]
        posts = [post for _, post in dev]
        calibration = calibrate(logits([*posts, *own], "the dev rows"), labels)
        if own:
            calibration = replace(calibration, threshold=round(calibration.threshold - _LEANING, 2))
        exits: tuple[Exit, ...] = ()
        if recipe.policies:
            is_own = np.array([one.language == language for one in self.hard])
            hard = HardCases(logits(self.hard, "hard cases"), is_own, self._threat_odds())
            exits = fit_exits(logits(posts, "the dev rows"), hard, calibration, recipe.policies)
        return Classifier(scheme.name, scheme.labels, scheme.meaning, calibration, exits=exits)

    def ngrams(self, language: str, recipe: ClassifierRecipe, with_dev: bool) -> np.ndarray:
        [corpus], scheme = recipe.corpora, recipe.scheme
        train, dev = self.splits(corpus)
        rows = [(one.text, _class_of(one, corpus, scheme)) for one in train + dev * with_dev]
        rows += [
            (one.text, _written_class(one, scheme))
            for one in self.written
            if one.language == language
        ]
        texts, labels = zip(*rows, strict=True)
        return fit_ngrams(ngram_matrix(texts), np.array(labels))

    def _threat_odds(self) -> np.ndarray:
        states = self.states([one for one in self.hard if "threat" in one.kinds], "threats")
        return torch.diff(self.probes[KIND_TASKS["threat"]](states))[..., 0].numpy()


def _class_of(post: Post, corpus: Corpus, scheme: LabelScheme) -> int:
    codes = scheme.task.labels
    return codes.index(post.label) if len(codes) > 2 else int(post.label != corpus.harmless)


def _written_class(sentence: Written, scheme: LabelScheme) -> int:
    """Its harm is never veiled, so that is the last class."""
    return sentence.harmful * (len(scheme.labels) - 1)
