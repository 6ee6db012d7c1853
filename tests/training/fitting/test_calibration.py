import numpy as np
import pytest
import torch
from scipy.special import expit
from sklearn.metrics import f1_score

from moderation import TactfulError
from moderation.models.logits import Logits
from training.fitting.calibration import best_threshold, calibrate


def logits_of(log_odds):
    by_layer = np.zeros((len(log_odds), 1, 2))
    by_layer[:, 0, 1] = log_odds.numpy()
    return Logits(by_layer, np.zeros((len(log_odds), 2)))


def test_calibration_recovers_the_true_probabilities():
    torch.manual_seed(0)
    true = 2 * torch.randn(5_000) - 2
    logits = logits_of(3 * true + 4)
    calibration = calibrate(logits, true.sigmoid().bernoulli().long().tolist())
    assert np.abs(logits.probs(calibration)[:, 1] - true.sigmoid().numpy()).max() < 0.03
    assert 0.3 < calibration.threshold < 0.5, "macro-F1 favours the rarer class"


def test_a_collapsed_model_is_refused():
    with pytest.raises(TactfulError, match="collapsed"):
        calibrate(logits_of(torch.zeros(100)), [0, 1] * 50)


@pytest.mark.parametrize("mean", [-3.0, -1.5, 1.5])
def test_the_threshold_is_the_one_that_real_labels_would_favour(mean):
    draw = np.random.default_rng(0)
    scores = expit(draw.normal(mean, 1.5, 200_000))
    harmful = draw.random(len(scores)) < scores
    chosen = best_threshold(scores)
    f1 = {
        threshold: f1_score(harmful, scores >= threshold, average="macro")
        for threshold in (*np.arange(0.1, 0.9, 0.05), 0.5, chosen)
    }
    assert f1[chosen] > max(f1.values()) - 0.002
    assert f1[chosen] > f1[0.5] + 0.01


def test_between_two_clusters_the_threshold_is_in_the_middle():
    assert best_threshold(np.array([0.1] * 50 + [0.7] * 50)) == pytest.approx(0.4, abs=0.011)
