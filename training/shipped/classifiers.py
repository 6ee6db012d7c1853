"""Make a language's classifier from a fine-tuned head: its n-grams, calibration and exits."""

from collections.abc import Callable

import numpy as np
import torch

from moderation.models.cards import Classifier
from moderation.models.heads import Probe
from moderation.models.logits import Logits
from training.corpora import written
from training.corpora.public import Corpus, Post
from training.fitting.calibration import calibrate
from training.fitting.exits import fit_exits
from training.fitting.ngrams import fit_ngrams, ngram_matrix
from training.shipped.pooled_states import PooledStates
from training.shipped.recipes import ClassifierRecipe
from training.shipped.schemes import LabelScheme

# A corpus's training rows and its dev rows.
type Splits = Callable[[Corpus], tuple[list[Post], list[Post]]]


def fit_classifier(
    language: str, recipe: ClassifierRecipe, probe: Probe, splits: Splits, states: PooledStates
) -> Classifier:
    scheme = recipe.scheme
    ngrams = language_ngrams(language, recipe, splits, with_dev=False) if recipe.ngrams else None
    dev = [(corpus, post) for corpus in recipe.corpora for post in splits(corpus)[1]]
    pooled = torch.cat([states(splits(corpus)[1], corpus.title) for corpus in recipe.corpora])
    logits = Logits.of(probe, ngrams, pooled, [post.text for _, post in dev])
    calibration = calibrate(logits, [_class_of(post, corpus, scheme) for corpus, post in dev])
    exits = fit_exits(logits, calibration, recipe.policies)
    return Classifier(scheme.name, scheme.labels, scheme.meaning, calibration, exits=exits)


def language_ngrams(
    language: str, recipe: ClassifierRecipe, splits: Splits, with_dev: bool
) -> np.ndarray:
    [corpus] = recipe.corpora
    train, dev = splits(corpus)
    rows = [(corpus, post) for post in (train + dev if with_dev else train)]
    sentences = written.everyday_sentences() + written.identity_sentences()
    rows += [(written.WRITTEN, post) for code, post in sentences if code == language]
    labels = [_class_of(post, source, recipe.scheme) for source, post in rows]
    return fit_ngrams(ngram_matrix([post.text for _, post in rows]), np.array(labels))


def _class_of(post: Post, corpus: Corpus, scheme: LabelScheme) -> int:
    codes = scheme.task.labels
    return codes.index(post.label) if len(codes) > 2 else int(post.label != corpus.harmless)
