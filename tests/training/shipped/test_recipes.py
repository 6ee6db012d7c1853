import pytest
import torch

from moderation.models.heads import Probe
from moderation.models.store import ModelStore
from moderation.models.tasks import CATEGORIES, KIND_TASKS, TARGET
from training.corpora import public, splits
from training.fitting.finetune import Example
from training.shipped.categories import fit_description
from training.shipped.recipes import RECIPES
from training.shipped.schemes import OFFENCE


@pytest.fixture(scope="module")
def taught(corpora_root):
    """By corpus: every label that a shipped model is fine-tuned on."""
    found = {}
    for part in (part for recipe in RECIPES for part in recipe.mixture(corpora_root)):
        found.setdefault(part.corpus, []).extend(
            e for one in part.examples for e in (one, *one.also)
        )
    return found


def test_a_description_is_a_calibrated_blend_of_the_fine_tuned_heads():
    torch.manual_seed(0)
    states = torch.randn(3_000, 2, 3)
    labels = torch.multinomial((2 * states[:, 1]).softmax(1), 1)[:, 0].tolist()
    # It ranks well, but is too sure, and leans towards the last class.
    tuned = Probe(6 * torch.eye(3).repeat(2, 1, 1), torch.tensor([[0.0, 0, 4]] * 2))
    head = fit_description({TARGET: tuned}, [Example("", TARGET, one) for one in labels], states)
    error = head(states).sum(1).softmax(1) - (2 * states[:, 1]).softmax(1)
    assert error.abs().mean() < 0.03


def test_cards_name_their_parent_by_content(tiny_models):
    cards = ModelStore(tiny_models).cards
    assert cards["english"].parent is None
    for name, parent in (("multilingual", "english"), ("bn", "multilingual")):
        assert cards[name].parent.adapter_sha256 == cards[parent].adapter_sha256
    assert cards["bn"].classifiers["bn"].measurements[0].weighted_f1.value > 0.9


def test_no_held_out_row_is_trained_on(corpora_root, taught):
    sliced = [corpus for corpus in taught if isinstance(corpus.dev, int) and corpus.dev]
    assert len(sliced) == 7
    for corpus in sliced:
        dev = splits.train_and_dev(corpora_root, corpus)[1]
        assert not {one.text for one in taught[corpus]} & {post.text for post in dev}
    described = {one.text for one in taught[public.OLID] if one.task in CATEGORIES}
    for level in (public.OLID_TYPE, public.OLID_TARGET):
        assert not described & {post.text for post in splits.train_and_dev(corpora_root, level)[1]}


def test_a_row_teaches_only_what_its_labels_say(taught):
    for corpus in (public.DYNAHATE, public.HATEMOJI, public.FRENCH):
        assert {one.task for one in taught[corpus]} == {KIND_TASKS["hate"]}
    assert all(one.label for one in taught[public.EDOS] if one.task == OFFENCE.task)


def test_marathi_and_non_commercial_data_feed_no_shared_model(corpora_root, taught):
    assert not any("mr" in corpus.languages or "measuring" in corpus.terms for corpus in taught)
    assert all(recipe.parent != "bn" for recipe in RECIPES)
