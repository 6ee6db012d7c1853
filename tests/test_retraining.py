import itertools
import json
import os
import shutil
import signal
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tiny
import torch

from moderation import Moderator, TactfulError, languages, own_models, prediction
from moderation.backbone import Backbone
from moderation.heads import Head
from moderation.sharing import export_model, import_model
from moderation.state_cache import RecentStates
from moderation.store import ModelStore
from moderation.tables.reading import read_table
from moderation.tables.table import Spool, Table
from training import thorough
from training.dataset import to_dataset
from training.labels import label_column
from training.outcome import keep
from training.preparation import read_ahead
from training.quick import HeldOut, QuickFit
from training.retrain import Plan, retrain
from training.verdict import judge, wins

CAKE = "what a cake you are"


@pytest.fixture
def moderator(tiny_models, home):
    return Moderator(ModelStore(tiny_models))


@pytest.fixture
def train(moderator, tmp_path):
    def run(language="mr", start="english", offensive=(), thorough=False, **rows):
        table = read_table(tiny.write_labelled(tmp_path / "in.csv", **rows))
        return retrain(
            moderator, to_dataset(table, 0, 1, offensive), Plan(language, start, thorough)
        )

    return run


@pytest.fixture
def exported(moderator, train, tmp_path):
    name = keep(moderator.store, train())
    export_model(moderator.refresh(), name, tmp_path / "mine.tactful")
    return tmp_path / "mine.tactful"


def dataset_of(rows, columns=("text", "label"), offensive=()):
    return to_dataset(Table(columns, Spool(map(list, rows))), 0, 1, offensive)


def test_an_upload_is_accounted_for_row_by_row():
    rows = [(f"post {n}", ["Yes ", "no", "1.0", "NOT"][n % 4]) for n in range(24)]
    rows += [("Post 0!", "yes"), ("post 1", "yes"), ("x", ""), ("", "no"), ("??? ????", "no")]
    dataset = dataset_of(rows)
    assert dataset.mapping == {"yes": 1, "no": 0, "1": 1, "not": 0}
    assert (dataset.count(0), dataset.count(1)) == (11, 12)
    assert dataset.left_out == {
        "repeating another row": 1,
        "with a conflicting label": 2,
        "without a label": 1,
        "without text": 1,
        "with text ruined into ????": 1,
    }


@pytest.mark.parametrize(
    ("labels", "column", "message"),
    [
        (["yes"] * 30, "label", "only the label 'yes'. Training needs at least 5"),
        (["yes", "no"] * 9, "label", "18 usable posts. Training needs at least 20"),
        (["yes"] * 4 + ["no"] * 30, "label", "'Offensive' has 4 usable posts"),
        (["a", "b"] * 20, "label", "not clear which"),
        (["OFF", "NOT"] * 20, "pred_label", "a model's own answers"),
    ],
)
def test_an_unusable_upload_says_what_is_needed(labels, column, message):
    with pytest.raises(TactfulError, match=message):
        dataset_of([(f"post {n}", label) for n, label in enumerate(labels)], ("text", column))


def test_a_new_model_serves_its_language_alone_and_after_a_restart(moderator, train, tiny_models):
    before = moderator.predict([CAKE], "da")
    outcome = train()
    assert outcome.verdict.finding == "better"
    assert not moderator.predict([CAKE], "mr")[0].flag, "nothing changes until it is kept"
    keep(moderator.store, outcome)
    for one in (moderator, Moderator(ModelStore(tiny_models))):
        assert [found.flag for found in one.predict([CAKE, "what a day"], "mr")] == [True, False]
        assert one.predict(["मला हे पुस्तक खूप आवडले आहे"])[0].model == "mr-1"
        assert one.predict([CAKE], "da") == before


@pytest.mark.parametrize("start", ["english", "multilingual", "bn"])
def test_the_stored_model_is_as_good_as_its_verdict_says(moderator, train, tmp_path, start):
    marks = {"no": [], "yes": ["cake", "idiot"]}
    outcome = train("da", start, marks=marks)
    keep(moderator.store, outcome)
    texts, labels = zip(
        *read_table(tiny.write_labelled(tmp_path / "b.csv", 300, marks, 8)), strict=True
    )
    flags = [found.flag for found in moderator.predict(texts, "da")]
    accuracy = np.mean(np.array(flags) == (np.array(labels) == "yes"))
    assert accuracy == pytest.approx(outcome.verdict.new.macro_f1.value, abs=0.05)
    assert accuracy > 0.9


def test_three_classes_get_a_three_way_head(moderator, train):
    marks = {"none": [], "insult": ["cake"], "threat": ["photo"]}
    keep(moderator.store, train(marks=marks, count=180))
    found = moderator.predict([CAKE, "what a photo you are", "what a day you are"], "mr")
    assert [one.label for one in found] == ["INSULT", "THREAT", "NOT"]


def test_a_language_on_no_list_is_reached_by_its_name(moderator, train):
    keep(moderator.store, train(languages.resolve_new("Harbour Slang")))
    assert moderator.predict([CAKE], "harbour slang")[0].model == "x-harbour-slang-1"


@pytest.mark.parametrize("thorough", [False, True])
def test_the_same_file_gives_the_same_model(train, thorough):
    assert train(thorough=thorough).files == train(thorough=thorough).files


@pytest.mark.parametrize("won", [False, True])
def test_fine_tuning_is_kept_only_if_it_wins(moderator, train, monkeypatch, won):
    monkeypatch.setattr("training.retrain.wins", lambda *compared: won)
    outcome = train(thorough=True)
    assert outcome.tuning_won == won
    assert (outcome.files == train().files) != won
    assert (outcome.card.adapter_sha256 == outcome.card.parent.adapter_sha256) != won
    keep(moderator.store, outcome)
    assert [one.flag for one in moderator.predict([CAKE, "what a day"], "mr")] == [True, False]


def test_a_winner_has_truer_chances_and_flags_no_worse():
    labels, rows = np.array([0, 1] * 20), np.ones(40, dtype=bool)

    def answers(sureness, mistakes=0):
        flags = (labels > 0) ^ (np.arange(40) < mistakes)
        return HeldOut(np.where(np.eye(2)[labels], sureness, 1 - sureness), flags)

    assert wins(labels, answers(0.9), answers(0.8), rows)
    assert not wins(labels, answers(0.7), answers(0.8), rows)
    assert not wins(labels, answers(0.9, mistakes=3), answers(0.8), rows)


@pytest.mark.parametrize(("losses", "checks", "epochs"), [((4, 3, 2, 1), 4, 4), ((4, 3, 5), 3, 2)])
def test_fine_tuning_stops_when_the_held_out_loss_rises(
    moderator, monkeypatch, losses, checks, epochs
):
    scripted, reported = iter(losses), []
    monkeypatch.setattr(thorough, "_calibrated_losses", lambda *_: np.full(40, next(scripted)))
    texts, labels = zip(*tiny.sentences(40, {0: [], 1: ["cake"]}), strict=True)
    card, head = moderator.store.card("english"), Head(torch.zeros(1, 2, 32), torch.zeros(1, 2))
    parent = moderator.model(card)
    tuned = thorough.tune(
        moderator.encoder(card), parent, head, texts, labels, 0, lambda share: None, reported.append
    )
    assert (sum(loss.held_out for loss in reported), tuned.epochs) == (checks, epochs)
    changed = {n[0] for n, tensor in tuned.adapter.items() if not tensor.equal(parent.adapter[n])}
    assert changed == {"1"}, "the layer below the early tap keeps its states"


def test_posts_read_ahead_are_not_read_again(moderator, train, tmp_path, monkeypatch):
    outcome, states = train(), RecentStates()
    read_ahead(moderator, outcome.dataset, states, lambda share: None)
    monkeypatch.delattr(Backbone, "embed")
    assert retrain(moderator, outcome.dataset, Plan("mr"), states=states).files == outcome.files


def test_a_large_upload_is_compared_on_a_sample(train, monkeypatch):
    monkeypatch.setattr("training.retrain.MOST_COMPARED", 60)
    outcome = train(count=200)
    assert (outcome.verdict.finding, outcome.verdict.new.rows) == ("better", 60)
    assert outcome.confusion.sum() == len(outcome.dataset.posts) > 190


def test_our_export_trains_on_the_reviewers_labels_alone():
    columns = ("text", "pred_label", *prediction.REVIEW_COLUMNS)
    decided = ["", "NOT", "OFF", "NOT", "HOF"] * 10
    rows = [[f"post {n}", "NOT", one, one or "NOT", "", ""] for n, one in enumerate(decided)]
    table = Table(columns, Spool(rows))
    dataset = to_dataset(table, 0, label_column(table, 0, None), ())
    assert (dataset.classes.tolist(), len(dataset.labels)) == ([0, 1] * 20, 2)
    with pytest.raises(TactfulError, match="a model's own answers"):
        to_dataset(table, 0, table.find("final_label"), ())
    own = dataset_of([(row[0], row[2]) for row in rows], ("text", "final_label"))
    assert own.posts == dataset.posts


def test_reversed_labels_are_not_accepted(train):
    verdict = train(marks={"no": [], "yes": tiny.RUDE}, offensive=["no"]).verdict
    assert (verdict.finding, verdict.accepted) == ("reversed", False)


def test_labels_are_not_called_reversed_by_a_model_that_flags_nothing():
    harmful, every = np.arange(60) < 30, np.ones(60, dtype=bool)
    new = HeldOut(np.eye(2)[harmful.astype(int)], harmful)
    old = HeldOut(np.where(harmful[:, None], [0.999, 0.001], [0.99, 0.01]), ~every)
    assert judge(harmful, new, old, every, every).finding == "better"


def test_the_model_in_use_is_not_judged_on_its_own_rows(moderator, train):
    keep(moderator.store, train())
    assert train().verdict.finding == "no comparison"
    assert 50 < train(count=180).verdict.new.rows <= 60


def test_held_out_answers_know_nothing_of_their_own_labels():
    torch.manual_seed(0)
    texts = [f"{n * 7919:x} {n * 104729:x}" for n in range(300)]
    labels = torch.randint(2, (300,)).tolist()
    fit = QuickFit(torch.randn(300, 2, 400), texts, torch.zeros(300, 2), labels, seed=0)
    assert np.mean(fit.held_out().flags == labels) < 0.65, "a leak would let it learn the noise"


def test_a_run_keeps_the_model_that_it_started_with(moderator, train):
    outcome = train()
    stream = moderator.stream((f"cake {n}" for n in range(1_500)), "mr")
    next(stream)
    keep(moderator.store, outcome)
    moderator.refresh()
    assert {found.model for found in stream} == {"multilingual"}


def test_rolling_back_goes_through_the_versions_that_were_in_use(moderator, train):
    store, outcome = moderator.store, train("da")
    assert [keep(store, outcome, threshold) for threshold in (None, 0.9)] == ["da-1", "da-2"]
    assert store.again().route("da").profile.calibration.threshold == 0.9
    assert [own_models.roll_back(store, "da") for _ in range(2)] == ["da-1", "multilingual"]
    own_models.use(store, "da-2")
    assert moderator.predict([CAKE], "da")[0].model == "da-2"


def killed_at(step, work):
    """Whether a process that does the work reached that many file operations, and was killed."""
    if not (child := os.fork()):
        steps = itertools.count(1)

        def watch(event, details):
            if event.startswith(("open", "os.")) and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.addaudithook(watch)
            work()
        finally:
            os._exit(0)
    return os.waitpid(child, 0)[1] != 0


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")  # The child only writes.
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_kill_at_any_file_operation_leaves_the_old_model_or_the_new(moderator, train, home):
    outcome, serving = train(), []
    keep(moderator.store, outcome)
    while killed_at(len(serving) + 1, lambda: keep(moderator.store, outcome)):
        assert not moderator.refresh().problems
        serving.append(moderator.predict([CAKE], "mr")[0].model)
        if (home / "models" / "mr-2").exists():
            shutil.rmtree(home / "models" / "mr-2")
    assert len(serving) > 20
    assert set(serving[:-1]) == {"mr-1"}
    assert moderator.predict([CAKE], "mr")[0].model == "mr-2"


@pytest.mark.parametrize("name", ["card.json", "heads.safetensors", "adapter.safetensors"])
def test_a_damaged_model_is_reported_and_stops_nothing(moderator, train, home, name):
    keep(moderator.store, train())
    (home / "models" / "mr-1" / name).write_bytes(b"broken")
    assert moderator.predict([CAKE], "mr")[0].model == "multilingual"
    assert f"{name} is missing or damaged" in moderator.store.problems[0]


def test_a_model_scores_the_same_without_its_parent(moderator, train, tiny_models, tmp_path):
    keep(moderator.store, train())
    upgraded = shutil.copytree(tiny_models, tmp_path / "upgraded")
    shutil.rmtree(upgraded / "english")
    assert Moderator(ModelStore(upgraded)).predict([CAKE], "mr") == moderator.predict([CAKE], "mr")


def test_an_export_holds_no_post_and_works_elsewhere(moderator, exported, tiny_models, tmp_path):
    with zipfile.ZipFile(exported) as archive:
        assert archive.namelist() == ["card.json", "adapter.safetensors", "heads.safetensors"]
        assert not any(b"cake" in archive.read(name) for name in archive.namelist())
    elsewhere = ModelStore(tiny_models, tmp_path / "elsewhere")
    import_model(elsewhere, exported)
    assert Moderator(elsewhere).predict([CAKE], "mr") == moderator.predict([CAKE], "mr")


def rename_language(card):
    card["profiles"] = {"../../up": card["profiles"]["mr"]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda card: card.update(format=99), "newer Tactful"),
        (lambda card: card.update(heads_sha256="0"), "do not match its card"),
        (lambda card: card.pop("profiles"), "card in .* damaged"),
        (lambda card: card["backbone"].update(repository="someone/else"), "another backbone"),
        (lambda card: card["profiles"]["mr"]["labels"].pop(), "do not fit together"),
        (lambda card: card["backbone"].update(taps=[1, 9]), "do not fit together"),
        (rename_language, "do not fit together"),
    ],
)
def test_a_damaged_or_foreign_file_is_refused(moderator, exported, tmp_path, change, message):
    with zipfile.ZipFile(exported) as source, zipfile.ZipFile(tmp_path / "b.tactful", "w") as copy:
        card = json.loads(source.read("card.json"))
        change(card)
        for name in source.namelist():
            copy.writestr(name, json.dumps(card) if name == "card.json" else source.read(name))
    with pytest.raises(TactfulError, match=message):
        import_model(moderator.store, tmp_path / "b.tactful")
    assert moderator.refresh().own == ["mr-1"]


def test_a_model_saved_in_format_1_keeps_its_scores(moderator, home):
    with zipfile.ZipFile(Path(__file__).parent / "fixtures" / "format-1.tactful") as archive:
        archive.extractall(folder := home / "models" / "mr-1")
    card = json.loads((folder / "card.json").read_text())
    card["backbone"]["repository"] = moderator.store.cards["english"].backbone.repository
    (folder / "card.json").write_text(json.dumps(card))
    (home / "in-use").mkdir()
    (home / "in-use" / "mr.txt").write_text("mr-1\n")
    found = moderator.predict([CAKE, "@you WHAT a day", "cakes &amp; idiot"], "mr")
    assert [one.score for one in found] == pytest.approx([0.93, 0.072, 1.0], abs=0.02)


def test_a_model_keeps_its_scores_in_every_mode_and_beside_models_with_other_taps(
    moderator, exported, tiny_models, tmp_path
):
    posts = [CAKE, "what a day", "idiot"]
    scores = [one.score for one in moderator.predict(posts, "mr", mode="full")]
    assert [one.score for one in moderator.predict(posts, "mr", mode="fast")] == scores
    shipped = shutil.copytree(tiny_models, tmp_path / "shipped")
    card = json.loads((path := shipped / "multilingual" / "card.json").read_text())
    card["backbone"]["taps"] = [0, 1, 2]
    path.write_text(json.dumps(card))
    import_model(elsewhere := ModelStore(shipped, tmp_path / "elsewhere"), exported)
    assert [one.score for one in Moderator(elsewhere).predict(posts, "mr", "none")] == scores
