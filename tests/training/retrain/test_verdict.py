import numpy as np
import pytest
import tiny

from moderation.scoring.decision import Answers
from training.retrain.outcome import keep
from training.retrain.verdict import judge, wins


def test_a_winner_has_truer_probabilities_and_flags_no_worse():
    labels, rows = np.array([0, 1] * 20), np.ones(40, dtype=bool)

    def answers(sureness, mistakes=0):
        flags = (labels > 0) ^ (np.arange(40) < mistakes)
        return Answers(np.where(np.eye(2)[labels], sureness, 1 - sureness), flags)

    assert wins(labels, answers(0.9), answers(0.8), rows)
    assert not wins(labels, answers(0.7), answers(0.8), rows)
    assert not wins(labels, answers(0.9, mistakes=3), answers(0.8), rows)


def test_a_large_upload_is_compared_on_a_sample(train, monkeypatch):
    monkeypatch.setattr("training.retrain.run.MOST_COMPARED", 60)
    outcome = train(count=200)
    assert (outcome.verdict.finding, outcome.verdict.new.rows) == ("better", 60)
    assert outcome.confusion.sum() == len(outcome.dataset.posts) > 190


def test_reversed_labels_are_not_accepted(train):
    verdict = train(marks={"no": [], "yes": tiny.RUDE}, offensive=["no"]).verdict
    assert (verdict.finding, verdict.accepted) == ("reversed", False)


def test_labels_are_not_called_reversed_by_a_model_that_flags_nothing():
    harmful, every = np.arange(60) < 30, np.ones(60, dtype=bool)
    new = Answers(np.eye(2)[harmful.astype(int)], harmful)
    old = Answers(np.where(harmful[:, None], [0.999, 0.001], [0.99, 0.01]), ~every)
    assert judge(harmful, new, old, every, every).finding == "better"


def test_the_model_in_use_is_not_judged_on_its_own_rows(own, train):
    keep(own.store, train())
    verdict = train().verdict
    assert (verdict.finding, verdict.accepted) == ("no comparison", False)
    assert 50 < train(count=180).verdict.new.rows <= 60


def judged(new_mistakes, old_mistakes):
    """On 400 posts, where each mistake costs 0.0025 of macro-F1. The two err on different posts."""
    harmful, every, rows = np.arange(400) % 2 == 1, np.ones(400, dtype=bool), np.arange(400)
    new, old = (
        Answers(np.eye(2)[flags.astype(int)], flags)
        for flags in (harmful ^ (rows < new_mistakes), harmful ^ (rows[::-1] < old_mistakes))
    )
    return judge(harmful, new, old, every, every)


@pytest.mark.parametrize(
    ("mistakes", "gain", "finding", "accepted"),
    [
        (10, 0.075, "better", True),
        (47, -0.0175, "too close", True),
        (48, -0.02, "too close", False),
        (90, -0.125, "worse", False),
    ],
)
def test_a_model_may_trail_by_less_than_two_points(mistakes, gain, finding, accepted):
    verdict = judged(mistakes, 40)
    assert verdict.gain.value == pytest.approx(gain, abs=1e-4)
    assert (verdict.finding, verdict.accepted) == (finding, accepted)
