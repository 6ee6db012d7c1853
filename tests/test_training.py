import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tiny
import torch
from sklearn.metrics import f1_score

from moderation import TactfulError, ngrams
from moderation.backbone import Backbone
from moderation.exits import calibrated
from moderation.hardware import Hardware
from moderation.heads import Head
from moderation.store import ModelStore
from training import corpora, finetune, written
from training.calibration import calibrate
from training.category_fit import fit_category, joined, syllabus
from training.evaluation import Evaluation
from training.finetune import Example, Network, Run, Schedule
from training.identity_fit import gate, lift
from training.labels import harmful_labels, tidy
from training.recipes import RECIPES
from training.reproduce import check_corpora


def test_an_interrupted_run_continues_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(finetune, "_SECONDS_BETWEEN_SAVES", -1)
    monkeypatch.setattr(finetune, "_WORK_TO_SAVING", 0)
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


def test_a_head_learns_a_teachers_chances_beside_anothers_labels():
    soft = {"a": (0.8, 0.2), "b": (0.3, 0.7)}
    flags = [Example(text, "flag", int(text == "b")) for text in "ab"]
    examples = joined(flags, [Example(text, "type", label) for text, label in soft.items()]) * 8
    assert len(examples) == 16, "a text is read once for both heads"
    states, blank = torch.eye(2)[:, None], Head(torch.zeros(1, 2, 2), torch.zeros(1, 2))
    run = Run(
        Network({"unused": torch.zeros(1)}, {"flag": blank, "type": blank}),
        examples,
        [1] * 16,
        lambda numbers, adapter: states[[number % 2 for number in numbers]],
        Schedule(epochs=150, head_rate=0.1),
        "cpu",
    )
    while run.done < run.total:
        run.step()
    chances = {name: head(states)[:, 0].softmax(1) for name, head in run.network().heads.items()}
    torch.testing.assert_close(chances["type"], torch.tensor([*soft.values()]), atol=0.02, rtol=0)
    assert chances["flag"].diagonal().min() > 0.95


def test_a_batch_too_large_for_the_gpu_is_learned_in_pieces_to_the_same_weights():
    torch.manual_seed(0)
    states, blank = torch.randn(32, 1, 4), Head(torch.zeros(1, 2, 4), torch.zeros(1, 2))
    examples = [Example("", "h", int(state.sum() > 0)) for state in states]

    def learned(most_rows):
        def read(numbers, adapter):
            if torch.is_grad_enabled() and len(numbers) > most_rows:
                raise torch.OutOfMemoryError("CUDA out of memory.")
            return states[list(numbers)]

        start = Network({"unused": torch.zeros(1)}, {"h": blank})
        run = Run(start, examples, [1] * 32, read, Schedule(), "cpu")
        return [run.step().loss for _ in range(run.total)], run.network().heads["h"].weight

    torch.testing.assert_close(learned(5), learned(16))


def test_type_and_target_are_learned_in_the_order_of_their_codes(tmp_path):
    tiny.make_corpora(tmp_path)
    words = [*tiny.RUDE, tiny.SLY]

    def read(texts):
        return torch.tensor([[[float(word in text) for word in words]] for text in texts])

    teachers = SimpleNamespace(chances=lambda _, classes, texts: read(texts)[:, 0].numpy())
    for question, classes in zip(tiny.QUESTIONS, (2, 3), strict=True):
        lessons = syllabus(tmp_path, question, teachers)
        states = (read([one.text for one in rows]) for rows in (lessons.examples, lessons.dev))
        head = fit_category(question.name, lessons, *states)
        assert head(read(words[:classes])).sum(1).argmax(1).tolist() == list(range(classes))


def test_identity_sentences_are_lifted_and_gated_while_ordinary_posts_stay():
    torch.manual_seed(0)
    ordinary, states = torch.randn(2_000, 2, 16), torch.randn(400, 2, 16)
    sentences = [("en", corpora.Post("", "OFF" if row < 200 else "NOT")) for row in range(400)]
    states[..., 0] += 8
    states[:200, :, 1] += 8
    head = lift(ordinary, states, sentences)
    hateful, harmless = head(states[:, -1:]).view(2, -1).mean(1)
    assert hateful > 2 > head(ordinary[:, -1:]).abs().mean()
    assert harmless < -2
    doubt = gate(ordinary, states)
    assert (doubt(states[:, :1]) > 0).all()
    assert (doubt(ordinary[:, :1]) > 0).float().mean() < 0.02


def test_every_identity_frame_is_filled_and_none_is_also_a_benchmark_case():
    trained = {post.text for _, post in written.identity_sentences()}
    frames = Path(__file__).parent.parent / "benchmarks" / "identity_frames.csv"
    held_out = {post.text for _, post in written.identity_sentences(frames, each=12)}
    assert min(len(trained), len(held_out)) > 1_000
    assert not trained & held_out
    assert not any("{" in text for text in trained | held_out)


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
    logits = torch.tensor(calibrated(evidence[:, :1].numpy(), evidence[:, 1].numpy(), calibration))
    assert (logits.softmax(1)[:, 1] - true.sigmoid()).abs().max() < 0.03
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
        for part in (part for one in recipe.rounds for part in one.mixture(corpora_root)):
            trained.setdefault(part.corpus, set()).update(one.text for one in part.examples)
    held_out = [corpus for corpus in trained if isinstance(corpus.dev, int) and corpus.dev]
    assert len(held_out) == 6
    for corpus in held_out:
        dev = corpora.train_and_dev(corpora_root, corpus)[1]
        assert not trained[corpus] & {post.text for post in dev}
