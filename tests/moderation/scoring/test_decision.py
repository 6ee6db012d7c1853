import numpy as np

from moderation.scoring.decision import decide


def test_a_flag_follows_the_score_as_it_is_shown():
    answers = decide(np.array([[0.60004, 0.39996], [0.60006, 0.39994]]), 0.4)
    assert (answers.scores.tolist(), answers.flags.tolist()) == ([0.4, 0.3999], [True, False])


def test_a_flagged_post_gets_its_likeliest_harmful_class_even_if_harmless_is_likelier():
    probs = np.array([[0.45, 0.2, 0.35], [0.45, 0.35, 0.2], [0.55, 0.05, 0.4]])
    assert decide(probs, 0.5).classes.tolist() == [2, 1, 0]
