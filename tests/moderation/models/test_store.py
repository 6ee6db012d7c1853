import itertools
import json
import os
import shutil
import signal
import sys
import zipfile

import pytest
from paths import FIXTURES
from tiny import CAKE

from moderation import Moderator, TactfulError
from moderation.batches.export import as_table
from moderation.batches.scoring import score_pending
from moderation.batches.store import BatchStore
from moderation.models import own_models
from moderation.models.heads import Head
from moderation.models.store import ModelStore, read_card, write_card
from moderation.models.tasks import TARGET, TYPE
from moderation.models.weights import heads_bytes, load_model
from moderation.scoring.labelling import label_table
from moderation.scoring.state_cache import RecentStates
from moderation.tables.table import Spool, Table
from training.retrain.outcome import keep


def test_a_run_keeps_the_model_that_it_started_with(own, train):
    outcome = train()
    stream = own.stream((f"cake {n}" for n in range(1_500)), "mr")
    next(stream)
    keep(own.store, outcome)
    own.refresh()
    assert {found.model for found in stream} == {"multilingual"}


def test_rolling_back_goes_through_the_versions_that_were_in_use(own, train):
    store, outcome = own.store, train("da")
    assert [keep(store, outcome, threshold) for threshold in (None, 0.9)] == ["da-1", "da-2"]
    assert store.again().route("da").classifier.threshold == 0.9
    assert [own_models.roll_back(store, "da") for _ in range(2)] == ["da-1", "multilingual"]
    own_models.use(store, "da-2")
    assert own.predict([CAKE], "da")[0].model == "da-2"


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
def test_a_kill_at_any_file_operation_leaves_the_old_model_or_the_new(own, train, home):
    outcome, serving = train(), []
    keep(own.store, outcome)
    while killed_at(len(serving) + 1, lambda: keep(own.store, outcome)):
        assert not own.refresh().problems
        serving.append(own.predict([CAKE], "mr")[0].model)
        if (home / "models" / "mr-2").exists():
            shutil.rmtree(home / "models" / "mr-2")
    assert len(serving) > 20
    assert set(serving[:-1]) == {"mr-1"}
    assert own.predict([CAKE], "mr")[0].model == "mr-2"


@pytest.mark.parametrize("name", ["card.json", "heads.safetensors", "adapter.safetensors"])
def test_a_damaged_model_is_reported_and_stops_nothing(own, train, home, name):
    keep(own.store, train())
    (home / "models" / "mr-1" / name).write_bytes(b"broken")
    assert own.predict([CAKE], "mr")[0].model == "multilingual"
    assert f"{name} is missing or damaged" in own.store.problems[0]


def test_a_model_scores_the_same_without_its_parent(own, train, tiny_models, tmp_path):
    keep(own.store, train())
    upgraded = shutil.copytree(tiny_models, tmp_path / "upgraded")
    shutil.rmtree(upgraded / "english")
    assert Moderator(ModelStore(upgraded)).predict([CAKE], "mr") == own.predict([CAKE], "mr")


def test_a_model_saved_in_format_1_keeps_its_scores(own, home):
    with zipfile.ZipFile(FIXTURES / "format-1.tactful") as archive:
        archive.extractall(folder := home / "models" / "mr-1")
    card = json.loads((folder / "card.json").read_text())
    card["backbone"]["repository"] = own.store.cards["english"].backbone.repository
    (folder / "card.json").write_text(json.dumps(card))
    (home / "in-use").mkdir()
    (home / "in-use" / "mr.txt").write_text("mr-1\n")
    found = own.predict([CAKE, "@you WHAT a day", "cakes &amp; idiot"], "mr")
    assert [one.score for one in found] == pytest.approx([0.93, 0.072, 1.0], abs=0.02)


@pytest.mark.parametrize("version", ["normaliser_version", "ngram_version"])
def test_a_model_for_other_text_or_buckets_is_never_loaded(
    own, train, home, tiny_models, tmp_path, version
):
    keep(own.store, train())
    shipped = shutil.copytree(tiny_models, tmp_path / "shipped")
    for path in (home / "models" / "mr-1" / "card.json", shipped / "bn" / "card.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {version: 2}))
    assert own.predict([CAKE], "mr")[0].model == "multilingual"
    assert "prepares text in another way" in own.store.problems[0]
    with pytest.raises(TactfulError, match="prepares text in another way"):
        ModelStore(shipped)


def test_a_card_and_its_heads_are_written_as_they_were_read(tmp_path):
    store = ModelStore()
    for name, card in store.cards.items():
        folder, model = store.folders[name], load_model(card, store.folders[name])
        write_card(card, tmp_path)
        assert read_card(tmp_path) == card
        ours, theirs = (json.loads((f / "card.json").read_bytes()) for f in (tmp_path, folder))
        assert ours.keys() >= theirs.keys()
        written = heads_bytes(card, model.heads, model.ngrams)
        assert written == (folder / "heads.safetensors").read_bytes()


def test_each_head_knows_its_task_layers_and_labels():
    store = ModelStore()
    model = load_model(store.cards["multilingual"], store.folders["multilingual"])
    assert {head.layers[-1] for head in model.heads if head.task == TARGET} == {9, 17}
    assert model.head(store.route("hi").classifier.task).task.labels == ("NOT", "HOF")
    with pytest.raises(ValueError, match="do not fit"):
        Head(TYPE, model.head(TARGET).layers, model.head(TARGET).probe)


def test_rolling_one_version_back_twice_is_one_step(own, train):
    outcome = train()
    names = [keep(own.store, outcome) for _ in range(3)]
    for _ in range(2):
        own_models.take_out_of_use(own.store, names[-1])
    assert own.refresh().route("mr").card.name == "mr-2"


def test_a_deleted_models_name_is_never_given_again(own, train, home):
    name = keep(own.store, outcome := train())
    with pytest.raises(TactfulError, match="Roll its language back first"):
        own_models.delete(own.store, name)
    own_models.roll_back(own.store, "mr")
    own_models.delete(own.store, name)
    assert not [path for path in (home / "models").rglob("*") if path.is_file()]
    assert keep(own.store, outcome) == "mr-2"
    own_models.describe(own.refresh(), "mr-2", " Forum\nrules ")
    assert (own.refresh().card("mr-2").summary, own.store.problems) == ("Forum rules", [])


def test_short_posts_go_to_the_users_model_for_a_files_main_language(own, train):
    long = [f"मला हे पुस्तक खूप आवडले आहे आणि मी ते पुन्हा वाचणार आहे {n}" for n in range(12)]
    german = [f"Das ist wirklich ein sehr schönes Buch {n}" for n in range(12)]

    def answers_on_cake(others):
        table = Table(("text",), Spool([post] for post in [*others, "cake"]))
        batch = BatchStore().add("Posts", table, 0, "auto", own.refresh())
        score_pending(batch, own, RecentStates())
        rows = [
            list(one)[-1] for one in (label_table(own, table, 0, "auto").table, as_table(batch))
        ]
        return {tuple(row[4:6]) for row in rows}

    assert answers_on_cake(long) == {("und", "multilingual")}
    keep(own.store, train())
    assert answers_on_cake(long) == {("und", "mr-1")}
    assert answers_on_cake(long + german) == answers_on_cake([]) == {("und", "multilingual")}
