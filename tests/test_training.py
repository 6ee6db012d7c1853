import shutil
from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch
from sklearn.metrics import f1_score

from moderation import TactfulError, ngrams
from moderation.backbone import Backbone
from moderation.hardware import Hardware
from moderation.model import calibrated
from moderation.store import ModelStore
from training import corpora, finetune
from training.calibration import calibrate
from training.category_fit import Question, fit_categories
from training.evaluation import Evaluation
from training.finetune import Example, Network, Schedule
from training.labels import harmful_labels, tidy
from training.recipes import RECIPES
from training.reproduce import check_corpora


def test_an_interrupted_run_continues_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(finetune, "_SECONDS_BETWEEN_SAVES", -1)
    backbone = Backbone(tiny.make_backbone(tmp_path / "backbone"))
    start = Network(finetune.new_adapter(backbone, 0), {"h": finetune.new_head(backbone, 2)})
    examples = [
        Example(text, "h", label) for text, label in tiny.sentences(96, {0: [], 1: tiny.RUDE})
    ]
    steps = []

    def run(folder, stop_at=None):
        def on_step(step):
            steps.append(step.number)
            if step.number == stop_at:
                raise KeyboardInterrupt

        (tmp_path / folder).mkdir(exist_ok=True)
        hardware = Hardware("cpu", "float32")
        return finetune.finetune(
            backbone, hardware, {}, start, examples, Schedule(), tmp_path / folder, on_step
        )

    with pytest.raises(KeyboardInterrupt):
        run("broken", stop_at=4)
    resumed = run("broken")
    assert steps == [1, 2, 3, 4, 5, 6]
    whole = run("whole")
    torch.testing.assert_close(resumed.adapter, whole.adapter)
    torch.testing.assert_close(resumed.heads["h"].weight, whole.heads["h"].weight)
    assert whole.heads["h"].weight.abs().amax((1, 2)).min() > 0, "every tap's head is trained"


def test_type_and_target_are_learned_in_the_order_of_their_codes(tmp_path):
    tiny.make_corpora(tmp_path)
    words = [*tiny.RUDE, tiny.SLY]

    def read(texts):
        return torch.tensor([[[float(word in text) for word in words]] * 2 for text in texts])

    questions = [
        Question("type", tiny.TYPES, tiny.TYPES, tiny.SOFT_TYPES),
        Question("target", tiny.TARGETS, tiny.TARGETS),
    ]
    heads, _ = fit_categories(tmp_path, questions, read)
    assert heads["type"](read(tiny.RUDE)).sum(1).argmax(1).tolist() == [0, 1]
    assert heads["target"](read(words)).sum(1).argmax(1).tolist() == [0, 1, 2]


def test_cards_name_their_parent_by_content(tiny_models):
    cards = ModelStore(tiny_models).cards
    assert cards["english"].parent is None
    for name in ("multilingual", "bn"):
        assert cards[name].parent.adapter_sha256 == cards["english"].adapter_sha256
    assert cards["bn"].profiles["bn"].measurements[0].weighted_f1.value > 0.9


def evidence_of(logits):
    found = torch.zeros(len(logits), 2, 2)
    found[:, 0, 1] = logits
    return found


def test_calibration_recovers_the_true_chances():
    torch.manual_seed(0)
    true = 2 * torch.randn(5_000) - 2
    evidence = evidence_of(3 * true + 4)
    calibration = calibrate(evidence, true.sigmoid().bernoulli().long().tolist())
    assert (calibrated(evidence, calibration).softmax(1)[:, 1] - true.sigmoid()).abs().max() < 0.03
    assert 0.3 < calibration.threshold < 0.5, "macro-F1 favours the rarer class"


def test_a_collapsed_model_is_refused():
    with pytest.raises(TactfulError, match="collapsed"):
        calibrate(evidence_of(torch.zeros(100)), [0, 1] * 50)


def test_the_ngram_hash_that_saved_models_rely_on_is_fixed():
    assert ngrams.features("É")[0].tolist() == [32595, 65587, 251491]


def test_figures_match_scikit_learns():
    confusion = np.array([[50, 5, 2], [7, 20, 4], [1, 6, 12]])
    true, called = np.divmod(np.repeat(np.arange(9), confusion.ravel()), 3)
    found = Evaluation(("a", "b", "c"), confusion).measurement("")
    for estimate, average in ((found.macro_f1, "macro"), (found.weighted_f1, "weighted")):
        assert estimate.value == pytest.approx(f1_score(true, called, average=average), abs=1e-4)
        assert 0.12 < estimate.high - estimate.low < 0.24
    assert (found.caught, found.false_alarms) == pytest.approx((42 / 50, 7 / 57), abs=1e-4)


@pytest.mark.parametrize(
    ("labels", "harmful"),
    [
        (["OFF", "NOT", ""], {"off"}),
        (["1.0", "0", "1", "1E+00", "#N/A"], {"1"}),
        (["Yes ", "yes.", "NO"], {"yes"}),
        (["non-hateful", "hateful"], {"hateful"}),
        (["not_abusive", "abusive", "hate"], {"abusive", "hate"}),
    ],
)
def test_evident_labels_are_understood(labels, harmful):
    assert harmful_labels(map(tidy, labels)) == harmful


@pytest.mark.parametrize("labels", [["a", "b"], ["0", "1", "2"], ["1", "2"], ["spam", "ok"]])
def test_other_labels_are_asked_about(labels):
    with pytest.raises(TactfulError, match="--offensive"):
        harmful_labels(labels)


def test_a_corpus_with_a_wrong_row_count_is_refused(tmp_path):
    tiny.make_corpora(tmp_path)
    with pytest.raises(TactfulError, match="has 500 labelled rows, but its release has 501"):
        corpora.read(tmp_path, tiny.BINARY, replace(tiny.BINARY.train, rows=501))
    shutil.rmtree(tmp_path / "binary")
    with pytest.raises(TactfulError, match="is missing"):
        corpora.read(tmp_path, tiny.BINARY, tiny.BINARY.train)


def test_every_corpus_has_its_released_row_count(corpora_root):
    check_corpora(corpora_root)
    assert len(corpora.read(corpora_root, corpora.DANISH, corpora.DANISH.train)) == 2_960


def test_no_held_out_row_is_trained_on(corpora_root):
    trained = {}
    for recipe in RECIPES:
        for part in recipe.mixture(corpora_root):
            trained.setdefault(part.corpus, set()).update(one.text for one in part.examples)
    held_out = [corpus for corpus in trained if isinstance(corpus.dev, int) and corpus.dev]
    assert len(held_out) == 6
    for corpus in held_out:
        dev = corpora.train_and_dev(corpora_root, corpus)[1]
        assert not trained[corpus] & {post.text for post in dev}
