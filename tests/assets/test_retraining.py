"""Retraining the models that ship, on the real backbone."""

from paths import LABELLED

from moderation import Moderator
from moderation.scoring.state_cache import RecentStates
from moderation.tables.reading import read_table
from moderation.tables.table import Spool, Table
from training.corpora.dataset import to_dataset
from training.retrain.outcome import keep
from training.retrain.run import Plan, retrain

STATES = RecentStates()


def trained(moderator, name):
    dataset = to_dataset(read_table(LABELLED / name), 0, 1, ())
    return retrain(moderator, dataset, Plan("en"), states=STATES)


def test_hard_cases_alone_teach_a_model_and_wreck_nothing(real_backbone, home):
    outcome = trained(moderator := Moderator(), "hard-chat.csv")
    assert (outcome.verdict.finding, outcome.card.parent.name) == ("better", "multilingual")
    assert "replayed" in outcome.card.training
    keep(moderator.store, outcome)
    posts = (LABELLED / "everyday.txt").read_text(encoding="utf-8").splitlines()
    assert [one.flag for one in moderator.predict(posts, "en")] == [False] * 10 + [True] * 5


def test_reversed_labels_are_held_back_though_they_can_be_learned(real_backbone, home):
    verdict = trained(Moderator(), "labels-reversed.csv").verdict
    assert (verdict.finding, verdict.accepted) == ("reversed", False)


def test_a_new_language_keeps_the_kinds_and_still_flags_a_calm_threat(
    real_backbone, home, corpora_root
):
    table = read_table(corpora_root / "mold_mr" / "train.csv")
    sample = Table(table.columns, Spool(list(table)[::24]))
    moderator = Moderator()
    outcome = retrain(moderator, to_dataset(sample, 1, 2, ()), Plan("mr"))
    assert outcome.card.parent.name == "multilingual"
    keep(moderator.store, outcome)
    [found] = moderator.predict(["मी तुला जिवंत सोडणार नाही, तुला मारून टाकीन"], "mr")
    assert (found.model, found.flag, found.kinds[0]) == ("mr-1", True, "threat")
