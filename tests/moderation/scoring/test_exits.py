from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch

from moderation import TactfulError
from moderation.models.cards import Calibration, Classifier, Exit, Label
from moderation.models.heads import Head, Probe
from moderation.models.logits import Logits
from moderation.models.tasks import GATE, lift_of
from moderation.scoring.exits import early_probs
from moderation.scoring.state_cache import RecentStates
from training.fitting.exits import ExitPolicy, fit_exits

WHOLE = Calibration((0.0, 1.0), 0.0, (0.0, 0.0), 0.5)
EARLY = Exit(Calibration((1.0,), 0.0, (0.0, 0.0), 0.5), {"default": (0.1, 0.9), "fast": (1.0, 0.0)})
CLASSIFIER = Classifier("h", (Label("NOT", ""), Label("OFF", "")), "", WHOLE, exits=(EARLY,))
POSTS = [text for text, _ in tiny.sentences(150, {0: [], 1: tiny.RUDE}, seed=3)]


def logits_of(log_odds):
    """From each row's log-odds at each layer."""
    return Logits(np.stack([np.zeros_like(log_odds), log_odds], 2), np.zeros((len(log_odds), 2)))


def scores(log_odds, mode, classifier=CLASSIFIER, gate=-9.0):
    probs, final = early_probs(classifier, logits_of(log_odds), mode, gate)
    return probs[:, 1], final


def test_only_a_sure_answer_is_final_early():
    first = np.array([[-4.0], [-1.0], [1.0], [4.0]])
    assert scores(first, "default")[1].tolist() == [True, False, False, True]
    assert scores(first, "fast")[1].all()
    assert not scores(first, "full")[1].any()


@pytest.mark.parametrize("mode", ["default", "fast"])
def test_a_gated_row_is_left_to_the_whole_model(mode):
    logits = np.array([[-4.0, 2.0]])
    assert not scores(logits[:, :1], mode, gate=0.1)[1]
    assert scores(logits, mode, gate=0.1)[0] == scores(logits, "full")[0]


def test_layers_read_beyond_an_exit_do_not_change_its_answer():
    assert scores(np.array([[-4.0, 5.0]]), "default")[0] == scores(np.array([[-4.0]]), "default")[0]


def test_a_score_does_not_jump_at_an_exits_bound():
    first = np.linspace(-4, 4, 8_001)
    found, final = scores(np.stack([first, -first], 1), "default")
    assert final.all()
    assert np.abs(np.diff(found)).max() < 0.005


def fitted(policy):
    """The share of rows that leave early, and the share whose flag changes."""
    draw = np.random.default_rng(0)
    last = draw.normal(-2, 3, 4_000)
    logits = np.stack([2 * (last + draw.normal(0, 1, 4_000)) + 1, last], 1)
    classifier = replace(CLASSIFIER, exits=fit_exits(logits_of(logits), WHOLE, {"default": policy}))
    changed = (scores(logits, "default", classifier)[0] > 0.5) != (last > 0)
    return scores(logits[:, :1], "default", classifier)[1].mean(), changed.mean()


def test_fitted_exits_spare_most_rows_and_change_few_verdicts():
    early, changed = fitted(ExitPolicy(2.0, -2, -2))
    assert early > 0.5
    assert changed < 0.005


def test_a_margin_widens_until_the_flags_agree():
    early, changed = fitted(ExitPolicy(0.1, -2, -2, agreement=0.99))
    assert early > 0.5
    assert changed < 0.01 < fitted(ExitPolicy(0.1, -2, -2))[1]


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


def test_only_a_gated_post_is_lifted(moderator):
    model = moderator.model(moderator.store.cards["multilingual"])
    states, first = torch.zeros(2, 2, 32), torch.eye(32)[None, :1]
    states[:, 0, 0] = torch.tensor([-1.0, 2.0])
    lift = lift_of(model.card.classifiers["en"].task)
    added = [
        Head(GATE, (1,), Probe(first, torch.zeros(1, 1))),
        Head(lift, (2,), Probe(0 * first, torch.full((1, 1), 3.0))),
    ]
    lifted, plain = (
        one.logits("en", states, ["", ""], one.gate(states)).by_layer
        for one in (replace(model, heads=[*model.heads, *added]), model)
    )
    assert (lifted - plain)[:, -1, 1] == pytest.approx([0, 3])


def test_an_unknown_mode_is_refused(moderator):
    with pytest.raises(TactfulError, match="mode is 'quick'"):
        moderator.predict(["hello"], mode="quick")
