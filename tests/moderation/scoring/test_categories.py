import pytest
import tiny

from moderation import TactfulError
from moderation.prediction import KINDS
from moderation.scoring.state_cache import RecentStates

INSULT, SWEARING, THREAT, CLEAN = "you idiot", "what a moron", "see you genius", "lovely photo"
POSTS = [text for text, _ in tiny.sentences(120, {0: [], 1: [*tiny.MEANINGS]}, seed=5)]


@pytest.mark.parametrize("language", ["en", "bn", "fi"])
def test_a_flagged_post_names_its_kinds_whichever_model_flagged_it(moderator, language):
    found = moderator.predict([INSULT, SWEARING, THREAT, CLEAN], language)
    assert [one.kinds for one in found] == [("insult",), ("swearing",), ("threat",), None]
    assert found[2].threat > 0.5 > found[0].threat


@pytest.mark.parametrize("language", ["en", "bn"])
@pytest.mark.parametrize("mode", ["fast", "default", "full"])
def test_the_flag_and_the_kinds_never_disagree(moderator, language, mode):
    for one in moderator.predict(POSTS, language, "all", mode):
        assert list(one.kind_scores) == list(KINDS)
        assert 0 <= min(one.kind_scores.values()) <= max(one.kind_scores.values()) <= one.score
        assert bool(one.kinds) == one.flag


@pytest.mark.parametrize("categorize", ["flagged", "all", "none"])
def test_an_allowed_kind_alone_does_not_flag_a_post(moderator, categorize):
    posts = [SWEARING, INSULT, THREAT]
    plain = moderator.predict(posts, "en", categorize)
    found = moderator.predict(posts, "en", categorize, allow="swearing")
    assert [(one.flag, one.label) for one in found] == [(False, "NOT"), *[(True, "OFF")] * 2]
    assert [(one.score, one.kinds) for one in found] == [(one.score, one.kinds) for one in plain]
    both = moderator.predict(posts, "en", categorize, allow=["swearing", "insult"])
    assert [one.flag for one in both] == [False, False, True]


@pytest.mark.parametrize("language", ["en", "bn"])
def test_allowed_swearing_does_not_hide_a_threat_further_on(moderator, language):
    post = "moron " * 20 + "lovely photo " * 80 + THREAT
    [found] = moderator.predict([post], language, allow="swearing")
    assert found.flag
    assert {"threat", "swearing"} <= set(found.kinds)


def test_a_remembered_deeper_state_does_not_change_the_kinds(moderator):
    deep = RecentStates()
    list(moderator.stream(POSTS, "en", states=deep, mode="full"))
    fresh, again = (
        [one.insult for one in moderator.stream(POSTS, "en", states=states, mode="fast")]
        for states in (None, deep)
    )
    assert again == pytest.approx(fresh, abs=1.5e-4)


def test_an_unknown_kind_is_refused(moderator):
    with pytest.raises(TactfulError, match="no kind of harm 'spam'. Try 'threat'"):
        moderator.predict(["hello"], allow=["spam"])
