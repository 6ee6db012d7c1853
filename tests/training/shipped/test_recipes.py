from types import SimpleNamespace

import tiny
import torch

from moderation.models.store import ModelStore
from training.corpora import public, splits
from training.shipped.categories import category_data, fit_category
from training.shipped.identities import gate, lift
from training.shipped.recipes import RECIPES


def test_type_and_target_are_learned_in_the_order_of_their_codes(tmp_path):
    tiny.make_corpora(tmp_path)
    words = [*tiny.RUDE, tiny.SLY]

    def read(texts):
        return torch.tensor([[[float(word in text) for word in words]] for text in texts])

    teachers = SimpleNamespace(probs=lambda task, examples, texts: read(texts)[:, 0].numpy())
    for distilled, classes in zip(tiny.DISTILLATIONS, (2, 3), strict=True):
        data = category_data(tmp_path, distilled, teachers)
        states = (read([one.text for one in rows]) for rows in (data.examples, data.dev))
        head = fit_category(distilled.task, data, *states)
        assert head(read(words[:classes])).sum(1).argmax(1).tolist() == list(range(classes))


def test_identity_sentences_are_lifted_and_gated_while_ordinary_posts_stay():
    torch.manual_seed(0)
    ordinary, states = torch.randn(2_000, 2, 16), torch.randn(400, 2, 16)
    sentences = [("en", public.Post("", "OFF" if row < 200 else "NOT")) for row in range(400)]
    states[..., 0] += 8
    states[:200, :, 1] += 8
    head = lift(ordinary, states, sentences)
    hateful, harmless = head(states[:, -1:]).view(2, -1).mean(1)
    assert hateful > 2 > head(ordinary[:, -1:]).abs().mean()
    assert harmless < -2
    opened = gate(ordinary, states)
    assert (opened(states[:, :1]) > 0).all()
    assert (opened(ordinary[:, :1]) > 0).float().mean() < 0.02


def test_cards_name_their_parent_by_content(tiny_models):
    cards = ModelStore(tiny_models).cards
    assert cards["english"].parent is None
    for name in ("multilingual", "bn"):
        assert cards[name].parent.adapter_sha256 == cards["english"].adapter_sha256
    assert cards["bn"].classifiers["bn"].measurements[0].weighted_f1.value > 0.9


def test_no_held_out_row_is_trained_on(corpora_root):
    trained = {}
    for recipe in RECIPES:
        for part in (part for one in recipe.rounds for part in one.mixture(corpora_root)):
            trained.setdefault(part.corpus, set()).update(one.text for one in part.examples)
    held_out = [corpus for corpus in trained if isinstance(corpus.dev, int) and corpus.dev]
    assert len(held_out) == 6
    for corpus in held_out:
        dev = splits.train_and_dev(corpora_root, corpus)[1]
        assert not trained[corpus] & {post.text for post in dev}
