from dataclasses import replace

import numpy as np
import pytest
import tiny

from moderation import TactfulError
from moderation.models.cards import Calibration, Classifier, Exit, Label
from moderation.models.logits import Logits
from moderation.scoring.exits import early_probs
from moderation.scoring.state_cache import RecentStates
from training.fitting.exits import ExitPolicy, HardCases, fit_exits

WHOLE = Calibration((0.0, 1.0), 0.0, (0.0, 0.0), 0.5)
EARLY = Exit(
    Calibration((1.0,), 0.0, (0.0, 0.0), 0.5),
    {"default": (0.1, 0.9), "fast": (0.5, 0.5)},
    {"default": -3.0, "fast": -2.0},
)
CLASSIFIER = Classifier("h", (Label("NOT", ""), Label("OFF", "")), "", WHOLE, exits=(EARLY,))
POSTS = [text for text, _ in tiny.sentences(150, {0: [], 1: tiny.RUDE}, seed=3)]


def logits_of(log_odds):
    """From each row's log-odds at each layer."""
    return Logits(np.stack([np.zeros_like(log_odds), log_odds], 2), np.zeros((len(log_odds), 2)))


def scores(log_odds, mode, classifier=CLASSIFIER, threat=-9.0):
    threat_odds = np.full(log_odds.shape, threat)
    probs, needed = early_probs(classifier, logits_of(log_odds), threat_odds, mode)
    return probs[:, 1], needed > 0


def test_only_a_sure_answer_is_final_early():
    first = np.array([[-4.0], [-1.0], [1.0], [4.0]])
    assert scores(first, "default")[1].tolist() == [True, False, False, True]
    assert scores(first, "fast")[1].all()
    assert not scores(first, "full")[1].any()


@pytest.mark.parametrize("mode", ["default", "fast"])
def test_no_exit_clears_a_post_that_may_be_a_threat(mode):
    logits = np.array([[-4.0, 2.0]])
    assert not scores(logits[:, :1], mode, threat=-1.0)[1]
    assert scores(logits, mode, threat=-1.0)[0] == scores(logits, "full")[0]
    assert scores(-logits[:, :1], mode, threat=-1.0)[1], "it may still be flagged early"


def test_layers_read_beyond_an_exit_do_not_change_its_answer():
    assert scores(np.array([[-4.0, 5.0]]), "default")[0] == scores(np.array([[-4.0]]), "default")[0]


def test_a_score_does_not_jump_at_an_exits_bound():
    first = np.linspace(-4, 4, 8_001)
    found, final = scores(np.stack([first, -first], 1), "default")
    assert final.all()
    assert np.abs(np.diff(found)).max() < 0.005


def fitted(hard_first):
    """The exits for ordinary posts and for hard cases, which the first layer judges as given."""
    draw = np.random.default_rng(0)
    last = draw.normal(-2, 3, 4_000)
    posts = np.stack([last + draw.normal(0, 1, 4_000), last], 1)
    hard = np.stack([hard_first + draw.normal(0, 0.5, 400), np.tile([3.0, -3.0], 200)], 1)
    cases = HardCases(logits_of(hard), np.arange(400) < 50, draw.normal(1, 1, (100, 2)))
    policies = {"default": ExitPolicy(2.0, -2, -2, 0.01, 0.02)}
    return (
        replace(CLASSIFIER, exits=fit_exits(logits_of(posts), cases, WHOLE, policies)),
        posts,
        hard,
    )


def test_fitted_exits_spare_most_rows_and_change_few_verdicts():
    classifier, posts, _ = fitted(np.tile([1.0, -1.0], 200))
    assert scores(posts[:, :1], "default", classifier)[1].mean() > 0.5
    assert ((scores(posts, "default", classifier)[0] > 0.5) != (posts[:, 1] > 0)).mean() < 0.005


def test_exits_do_not_clear_hard_cases_that_look_harmless_at_first():
    classifier, posts, hard = fitted(-3.0)
    assert (scores(hard[::2], "default", classifier)[0] > 0.5).mean() > 0.95
    assert scores(posts[:, :1], "default", classifier)[1].mean() > 0.2


@pytest.mark.parametrize("mode", ["default", "fast"])
def test_an_answer_depends_on_neither_neighbours_nor_memory_nor_categories(moderator, mode):
    def answered(posts, **options):
        found = moderator.stream(posts, "en", mode=mode, **options)
        return [one.score for one in found]

    together, deep, shallow = answered(POSTS), RecentStates(), RecentStates()
    full = [one.score for one in moderator.stream(POSTS, "en", states=deep, mode="full")]
    list(moderator.stream(POSTS, "en", states=shallow, mode="fast", categorize="none"))
    assert together != full, "some posts leave early"
    for found in (
        [answered([post])[0] for post in POSTS],
        answered(POSTS, states=deep),
        answered(POSTS, states=shallow),
        answered(POSTS, categorize="all"),
        answered(POSTS, categorize="none"),
    ):
        assert found == pytest.approx(together, abs=1.5e-4)


def test_an_unknown_mode_is_refused(moderator):
    with pytest.raises(TactfulError, match="mode is 'quick'"):
        moderator.predict(["hello"], mode="quick")
