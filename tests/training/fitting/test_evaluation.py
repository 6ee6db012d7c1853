import numpy as np
import pytest
from sklearn.metrics import f1_score

from training.fitting.evaluation import Evaluation


def test_figures_match_scikit_learns():
    confusion = np.array([[50, 5, 2], [7, 20, 4], [1, 6, 12]])
    true, called = np.divmod(np.repeat(np.arange(9), confusion.ravel()), 3)
    found = Evaluation(("a", "b", "c"), confusion).measurement("")
    for estimate, average in ((found.macro_f1, "macro"), (found.weighted_f1, "weighted")):
        assert estimate.value == pytest.approx(f1_score(true, called, average=average), abs=1e-4)
        assert 0.12 < estimate.high - estimate.low < 0.24
    assert (found.caught, found.false_alarms) == pytest.approx((42 / 50, 7 / 57), abs=1e-4)
