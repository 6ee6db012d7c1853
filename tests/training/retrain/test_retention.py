import numpy as np
import pytest

from interfaces import verdict_wording
from moderation.models.cards import Label
from moderation.scoring.decision import decide
from training.corpora.dataset import Dataset, LabelledPost
from training.corpora.written import contrast_sentences, plain_sentences
from training.retrain import retention
from training.retrain.retention import Sentence, sentences_for


def checked(language, scores_of):
    sentences = sentences_for(language)
    scores = scores_of(np.array([one.harmful for one in sentences.check]))
    answers = decide(np.stack([1 - scores, scores], 1), 0.5)
    return retention.check(sentences, answers, np.ones(len(scores), dtype=bool))


@pytest.mark.parametrize("language", sorted({one.language for one in contrast_sentences()}))
def test_each_language_has_a_check_that_is_never_replayed(language):
    sentences = sentences_for(language)
    assert sentences.native
    assert not set(sentences.check) & set(sentences.replay)
    assert {one.group for one in sentences.check} == {"everyday", "abuse", "threat"}


def test_the_written_sentences_have_known_kinds_and_no_marathi():
    written = contrast_sentences() + plain_sentences()
    kinds = {kind for one in written for kind in one.kinds}
    assert kinds == {"threat", "hate", "insult", "sexual", "swearing"}
    assert "mr" not in {one.language for one in written}


def test_a_model_that_flags_everyday_talk_fails_and_is_quoted():
    assert checked("en", lambda harmful: 0.1 + 0.8 * harmful).passed
    found = checked("en", lambda harmful: 0.6 + 0.3 * harmful)
    assert not found.passed
    assert "50 of 50 everyday sentences, 0 of 40 abusive" in verdict_wording.check_lines(found)[0]
    assert f"It would flag: “{found.lost[0].text}”" in verdict_wording.check_lines(found)[1]


def test_in_a_language_without_sentences_only_the_order_of_scores_counts():
    assert checked("mr", lambda harmful: 0.6 + 0.3 * harmful).passed
    assert not checked("mr", lambda harmful: 0.9 - 0.8 * harmful).passed


def test_what_the_upload_speaks_to_is_not_judged():
    posts = [LabelledPost(n, f"lovely muppet {n}", 0) for n in range(6)]
    dataset = Dataset((Label("NOT", ""), Label("OFF", "")), {}, posts, {})
    sentences = [Sentence("you muppet", "abuse"), Sentence("you fool", "abuse")]
    sentences.append(Sentence("lovely day", "everyday"))
    assert retention.untouched(sentences, dataset).tolist() == [False, True, True]


def test_a_model_that_still_forgets_is_held_back(train, monkeypatch):
    monkeypatch.setattr(retention, "check", lambda *given: retention.Check({}, [], passed=False))
    outcome = train()
    assert (outcome.verdict.finding, outcome.verdict.accepted) == ("forgets", False)
    assert "replayed" in outcome.card.training
    assert outcome.confusion.sum() == len(outcome.dataset.posts), "no sentence counts as a post"
    assert verdict_wording.verdict_lines(outcome)[-1].startswith("Add ordinary harmless posts")
