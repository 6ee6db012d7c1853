import csv
import re
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import tiny
import torch

from interfaces.web.views import render
from interfaces.web.widgets import result_charts
from moderation import TactfulError
from moderation.encoder.hardware import Hardware
from training.corpora import public
from training.fitting.finetune import Schedule
from training.papers import experiments, galileo, hub_trainer, results
from training.papers.comparison import Comparison, comparisons
from training.papers.hub_encoder import HubEncoder
from training.papers.hub_trainer import EXACT, HubTrainer, Method
from training.papers.study import BERT, XLM_R, Language, Study, languages_in

# At a higher rate the tiny encoder collapses on many seeds.
QUICK = Method("adapter", Schedule(rate=3e-3, head_rate=2e-2, batch_size=8))
BINARY = Language(tiny.BINARY, tiny.BINARY)
THREE_WAY = Language(tiny.THREE_WAY, tiny.THREE_WAY, ("NAG", "CAG", "OAG"))
LANGUAGES = {"en": BINARY, "da": BINARY, "bn": THREE_WAY}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("papers")
    tiny.make_corpora(folder)
    tiny.make_backbone(folder / "backbone")
    return folder


@pytest.fixture
def study(folder):
    return Study(folder, folder / "work", QUICK, 150, tiny.quiet, LANGUAGES)


def run(study, name, output, recipe=None, **chosen):
    recipes = {name: recipe or experiments.RECIPES[name]}
    cells = experiments.choose(study, recipes, [str(study.root / "backbone")], **chosen)
    list(experiments.run(cells, output))
    return results.read_results(name, output)


def test_transfer_needs_no_rows_and_cells_that_were_left_out_say_so(study, tmp_path):
    def few(*given):
        return (c for c in experiments.RECIPES["progress"](*given) if c.blank.train_rows <= 100)

    found = run(study, "progress", tmp_path, few, languages=["da"])
    f1 = {(one.variant, one.train_rows): one.macro_f1 for one in found if one.language == "da"}
    assert f1["transfer", 0] > 0.9 > f1["scratch", 0]
    assert f1["scratch", 100] > f1["scratch", 0]
    assert {(one.status, one.macro_f1) for one in found if one.language == "bn"} == {
        ("not run", None)
    }
    with (tmp_path / "progress.csv").open(encoding="utf-8") as file:
        assert next(csv.reader(file))[:6] == [
            "experiment", "backbone", "language", "variant", "train_rows", "macro_f1",
        ]  # fmt: skip


def test_a_later_run_keeps_earlier_results(study, tmp_path):
    run(study, "transfer", tmp_path, languages=["bn"], variants=["transfer"])
    found = run(study, "transfer", tmp_path, languages=["da"], variants=["scratch"])
    done = {(one.language, one.variant): one for one in found if one.status == "run"}
    assert (len(found), set(done)) == (4, {("bn", "transfer"), ("da", "scratch")})
    assert done["bn", "transfer"].counts.shape == (3, 3)
    assert done["bn", "transfer"].counts.sum() == 60


def test_only_the_encoder_carries_over_to_other_classes(study):
    trainer = HubTrainer(str(study.root / "backbone"), QUICK, study.work, tiny.quiet)
    english = trainer.network(study.alone("en", 450, transfer=False))
    for code, keeps_head in (("da", True), ("bn", False)):
        start = trainer.network(study.alone(code, 0, transfer=True))
        torch.testing.assert_close(start.adapter, english.adapter)
        [theirs], [ours] = english.heads.values(), start.heads.values()
        assert (ours.weight.equal(theirs.weight) and ours.bias.equal(theirs.bias)) == keeps_head


def test_joint_training_and_its_ensemble_read_every_language(study, tmp_path):
    found = run(study, "joint", tmp_path, languages=["da"])
    found += run(study, "ensemble", tmp_path, languages=["da"])
    done = {one.variant: one for one in found if one.status == "run"}
    assert {name: one.train_rows for name, one in done.items()} == {
        "single": 150, "joint": 300, "ensemble": 300,
    }  # fmt: skip
    assert min(one.macro_f1 for one in done.values()) > 0.7


def test_students_learn_from_soft_and_from_hard_labels(study, tmp_path):
    teachers = [str(study.root / "backbone")]
    recipe = partial(galileo.distillation, levels=tiny.DISTILLATIONS, teachers=teachers)
    f1 = {one.variant: one.macro_f1 for one in run(study, "distillation", tmp_path, recipe)}
    assert set(f1) == {"B hard", "B soft", "C hard", "C soft"}
    assert min(f1.values()) > 0.6


def test_the_exact_recipe_moves_every_weight_and_continues_after_a_stop(
    folder, tmp_path, monkeypatch
):
    monkeypatch.setattr("training.fitting.finetune._SECONDS_BETWEEN_SAVES", -1)
    monkeypatch.setattr("training.fitting.finetune._WORK_TO_SAVING", 0)
    monkeypatch.setattr(hub_trainer, "_PATIENCE", 99)
    steps, name = [], str(folder / "backbone")

    def report(stage, done, total):
        if stage.startswith("Training"):
            steps.append((done, total))
            if len(steps) == 7:
                raise KeyboardInterrupt

    tuning = Study(folder, tmp_path, EXACT, 50, report, LANGUAGES).alone("da", 50, transfer=False)
    with pytest.raises(KeyboardInterrupt):
        HubTrainer(name, EXACT, tmp_path, report).network(tuning)
    tuned = HubTrainer(name, EXACT, tmp_path, report).network(tuning).adapter
    assert steps == [(n, 15) for n in range(1, 16)], "three epochs of 40 rows, in eights"
    start = HubEncoder(name, Hardware("cpu", "float32"), whole=True).new_weights(0)
    moved = [
        (tuned[key] - start[key]).abs().max()
        for key in start
        if re.match(r"encoder.*dense.weight", key)
    ]
    assert 0 < min(moved) <= max(moved) < 15 * 1e-5


def test_training_stops_when_the_validation_loss_does_not_fall(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(hub_trainer, "_PATIENCE", 2)
    stages, study = [], Study(folder, tmp_path, EXACT, 200, tiny.quiet, LANGUAGES)
    tuning = study.alone("da", 200, transfer=False)
    contrary = [replace(one, label=int(at < 40)) for at, one in enumerate(tuning.examples)]
    trainer = HubTrainer(str(folder / "backbone"), EXACT, tmp_path, lambda *r: stages.append(r))
    trainer.network(replace(tuning, examples=contrary))
    assert max(done for stage, done, _ in stages if stage.startswith("Training")) == 15


@pytest.mark.parametrize("whole", [False, True])
def test_neither_padding_nor_pieces_change_a_state(folder, whole):
    encoder = HubEncoder(str(folder / "backbone"), Hardware("cpu", "float32"), whole)
    rows = encoder.tokens(["idiot", "what a lovely day", "what a lovely day " * 20])
    weights = encoder.new_weights(0)
    with torch.no_grad():
        alone = torch.cat([encoder([row], weights) for row in rows])
        torch.testing.assert_close(encoder(rows, weights), alone, atol=1e-4, rtol=1e-4)


def test_leaving_unused_token_vectors_out_of_training_changes_no_weight(
    folder, tmp_path, monkeypatch
):
    def trained(work):
        tuning = Study(folder, work, EXACT, 20, tiny.quiet, LANGUAGES).alone("da", 20, False)
        torch.manual_seed(0)  # For the pooler, which the file lacks.
        return HubTrainer(str(folder / "backbone"), EXACT, work, tiny.quiet).network(tuning).adapter

    narrowed = trained(tmp_path / "narrowed")
    monkeypatch.setattr(hub_trainer, "_narrowed", lambda start, rows, name: (start, rows, replace))
    torch.testing.assert_close(narrowed, trained(tmp_path / "all"), atol=2e-6, rtol=0)


def test_an_encoder_that_cannot_be_loaded_gets_a_clear_error(tmp_path):
    with pytest.raises(TactfulError, match="could not be loaded"):
        HubEncoder(str(tmp_path), Hardware("cpu", "float32"), whole=False)


def test_hateval_is_used_if_it_is_there(tmp_path):
    assert languages_in(tmp_path)["es"].train is public.SPANISH
    (original := tmp_path / "hateval_es" / "original").mkdir(parents=True)
    rows = 'id\ttext\tHS\tTR\tAG\n1\t"hola\t0\t0\t0\n2\tfuera\t1\t0\t1\n'
    (original / "train_es.tsv").write_text(rows, encoding="utf-8")
    examples = Study(tmp_path, tmp_path, QUICK, None, tiny.quiet).examples("es", None)
    assert {(one.text, one.label) for one in examples} == {('"hola', 0), ("fuera", 1)}


def test_the_page_draws_what_has_been_run(study, tmp_path):
    found = run(study, "transfer", tmp_path, languages=["bn"], variants=["transfer"])
    [done] = [one for one in found if one.method]
    html = render("transfer_results", rows=[Comparison(one, []) for one in found])
    assert f"{done.macro_f1:.3f} (" in html
    assert "3 cells not run" in html
    assert "<td>CAG</td>" in html
    assert np.array_equal(result_charts.bengali_heat_map(found).data[0].text, done.counts)
    assert result_charts.progress(found).data[0].y == (done.macro_f1,)


def test_each_cell_stands_beside_its_own_published_figure():
    beside = {
        (one.ours.backbone, one.ours.variant): [theirs.macro_f1 for theirs in one.theirs]
        for one in comparisons("transfer")
        if one.ours.language == "da"
    }
    assert (beside[XLM_R, "transfer"], beside[BERT, "scratch"]) == ([0.83], [0.8])


@pytest.mark.parametrize("experiment", experiments.RECIPES)
def test_each_shipped_figure_follows_from_its_counts(experiment):
    rows = comparisons(experiment)
    assert rows
    for row in rows:
        if row.ours.status == "run":
            assert row.ours.macro_f1 == pytest.approx(row.by_class.f1.mean(), abs=1e-4)
        else:
            assert (row.ours.status, row.ours.macro_f1) == ("not run", None)


def test_only_a_student_of_soft_labels_learns_how_unsure_its_teachers_are(study, monkeypatch):
    probs = {}

    def tested(blank, tunings, language):
        trainer = HubTrainer(blank.backbone, QUICK, study.work, tiny.quiet)
        texts = [text for text, _ in tiny.sentences(30, {0: [tiny.SLY]}, lengths=(2, 3, 5))]
        probs[blank.variant] = trainer.probs(*tunings, texts)[:, 1].mean()

    monkeypatch.setattr(study, "tested", tested)
    for cell in galileo.distillation(study, [str(study.root / "backbone")], tiny.DISTILLATIONS):
        if cell.blank.variant.startswith("B"):
            cell.run(cell.blank)
    assert probs["B soft"] == pytest.approx(0.5, abs=0.15), "as the teachers say of these posts"
    assert probs["B hard"] < 0.15
