"""Turn a fitted candidate into the card and the files of a user's model."""

from dataclasses import replace
from datetime import datetime

from moderation.models.cards import Calibration, Classifier, DataCredit, ModelCard, Parent
from moderation.models.heads import Head
from moderation.models.model import Model
from moderation.models.store import ADAPTER_FILE, HEADS_FILE, ModelStore, with_hashes
from moderation.models.weights import adapter_bytes, heads_bytes
from moderation.text.languages import name_of
from training.corpora.dataset import Dataset
from training.retrain.candidates import Candidate
from training.retrain.stacking import merge

_MEANING = "Offensive means what the people who labelled this model's training posts meant by it."


def packed(
    candidate: Candidate,
    parent: Model,
    store: ModelStore,
    dataset: Dataset,
    language: str,
    seed: int,
) -> tuple[ModelCard, dict[str, bytes]]:
    """The card still lacks its measurement."""
    start, tuned, posts = candidate.start.card, candidate.tuned, len(dataset.posts)
    blend, layers = candidate.fit.blend(), start.backbone.pooled_layers
    calibration = Calibration((1.0,) * len(layers), 1.0, blend.offsets, blend.threshold)
    classifier = Classifier(language, dataset.labels, _MEANING, calibration)
    how = f", whose upper layers were fine-tuned (epochs: {tuned.epochs:g})" if tuned else ""
    if replayed := candidate.examples.replayed:
        how += f", with {replayed} model-written sentences replayed"
    source = f" of {dataset.name}" if dataset.name else ""
    card = replace(
        start,
        summary=f"{name_of(language)}, retrained on {posts:,} posts{source} on "
        f"{datetime.now():%Y-%m-%d at %H:%M}.",
        parent=Parent(start.name, start.adapter_sha256),
        training=f"A new head and n-grams on the parent's adapter{how}. Seed {seed}.",
        data=(DataCredit("A user's labelled posts", "Its maker's own", "the maker's", posts),),
        classifiers={language: classifier},
        categories={},
        learned={},
    )
    merged = merge(candidate.base, candidate.fit.learned(), blend)
    head = Head(classifier.task, layers, merged.head)
    files = {
        ADAPTER_FILE: adapter_bytes(tuned.adapter, parent.activation_stats)
        if tuned
        else (store.folders[start.name] / ADAPTER_FILE).read_bytes(),
        HEADS_FILE: heads_bytes(card, [head], {language: merged.ngrams}),
    }
    return with_hashes(card, files), files
