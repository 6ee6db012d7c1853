import numpy as np
import pytest
import tiny
import torch
from tiny import CAKE

from moderation import Moderator
from moderation.encoder.backbone import Backbone
from moderation.models.heads import Probe
from moderation.models.store import ModelStore
from moderation.models.tasks import Task
from moderation.scoring.state_cache import RecentStates
from moderation.tables.reading import read_table
from moderation.text import languages
from training.retrain import thorough
from training.retrain.outcome import keep
from training.retrain.preparation import read_ahead
from training.retrain.quick import QuickFit
from training.retrain.run import Plan, retrain


def test_a_new_model_serves_its_language_alone_and_after_a_restart(own, train, tiny_models):
    before = own.predict([CAKE], "da")
    outcome = train()
    assert outcome.verdict.finding == "better"
    assert not own.predict([CAKE], "mr")[0].flag, "nothing changes until it is kept"
    keep(own.store, outcome)
    for one in (own, Moderator(ModelStore(tiny_models))):
        assert [found.flag for found in one.predict([CAKE, "what a day"], "mr")] == [True, False]
        assert one.predict(["मला हे पुस्तक खूप आवडले आहे"])[0].model == "mr-1"
        assert one.predict([CAKE], "da") == before


@pytest.mark.parametrize("start", ["english", "multilingual", "bn"])
def test_the_stored_model_is_as_good_as_its_verdict_says(own, train, tmp_path, start):
    marks = {"no": [], "yes": ["cake", "idiot"]}
    outcome = train("da", start, marks=marks)
    keep(own.store, outcome)
    texts, labels = zip(
        *read_table(tiny.write_labelled(tmp_path / "b.csv", 300, marks, 8)), strict=True
    )
    flags = [found.flag for found in own.predict(texts, "da")]
    accuracy = np.mean(np.array(flags) == (np.array(labels) == "yes"))
    assert accuracy == pytest.approx(outcome.verdict.new.macro_f1.value, abs=0.05)
    assert accuracy > 0.9


def test_three_classes_get_a_three_way_head(own, train):
    marks = {"none": [], "insult": ["cake"], "threat": ["photo"]}
    keep(own.store, train(marks=marks, count=180))
    found = own.predict([CAKE, "what a photo you are", "what a day you are"], "mr")
    assert [one.label for one in found] == ["INSULT", "THREAT", "NOT"]


def test_a_language_on_no_list_is_reached_by_its_name(own, train):
    keep(own.store, train(languages.resolve_new("Harbour Slang")))
    assert own.predict([CAKE], "harbour slang")[0].model == "x-harbour-slang-1"


@pytest.mark.parametrize("thorough", [False, True])
def test_the_same_file_gives_the_same_model(train, thorough):
    assert train(thorough=thorough).files == train(thorough=thorough).files


@pytest.mark.parametrize("won", [False, True])
def test_fine_tuning_is_kept_only_if_it_wins(own, train, monkeypatch, won):
    monkeypatch.setattr("training.retrain.run.wins", lambda *compared: won)
    outcome = train(thorough=True)
    assert outcome.tuning_won == won
    assert (outcome.files == train().files) != won
    assert (outcome.card.adapter_sha256 == outcome.card.parent.adapter_sha256) != won
    keep(own.store, outcome)
    assert [one.flag for one in own.predict([CAKE, "what a day"], "mr")] == [True, False]


@pytest.mark.parametrize(("losses", "checks", "epochs"), [((4, 3, 2, 1), 4, 4), ((4, 3, 5), 3, 2)])
def test_fine_tuning_stops_when_the_held_out_loss_rises(own, monkeypatch, losses, checks, epochs):
    scripted, reported = iter(losses), []
    monkeypatch.setattr(thorough, "_calibrated_losses", lambda *_: np.full(40, next(scripted)))
    texts, labels = zip(*tiny.sentences(40, {0: [], 1: ["cake"]}), strict=True)
    card, head = own.store.card("english"), Probe(torch.zeros(1, 2, 32), torch.zeros(1, 2))
    parent = own.model(card)
    tuned = thorough.tune(
        own.encoder(card),
        parent,
        Task("tuned", ("NOT", "OFF")),
        head,
        texts,
        labels,
        0,
        lambda share: None,
        reported.append,
    )
    assert (sum(loss.held_out for loss in reported), tuned.epochs) == (checks, epochs)
    changed = {n[0] for n, tensor in tuned.adapter.items() if not tensor.equal(parent.adapter[n])}
    assert changed == {"1"}, "the layer below the early exit keeps its states"


def test_posts_read_ahead_are_not_read_again(own, train, tmp_path, monkeypatch):
    outcome, states = train(), RecentStates()
    read_ahead(own, outcome.dataset, states, lambda share: None)
    monkeypatch.delattr(Backbone, "embed")
    assert retrain(own, outcome.dataset, Plan("mr"), states=states).files == outcome.files


def test_held_out_answers_know_nothing_of_their_own_labels():
    torch.manual_seed(0)
    texts = [f"{n * 7919:x} {n * 104729:x}" for n in range(300)]
    labels = torch.randint(2, (300,)).tolist()
    fit = QuickFit(torch.randn(300, 2, 400), texts, np.zeros((300, 2)), labels, seed=0)
    assert np.mean(fit.held_out().flags == labels) < 0.65, "a leak would let it learn the noise"
