"""The models that ship, on the real backbone."""

import json

import pytest

import assets
from moderation import Moderator
from moderation.ngrams import NGRAM_VERSION
from moderation.store import ModelStore, check_weights
from moderation.text import NORMALISER_VERSION
from training.recipes import XLM_R_LARGE

EXAMPLES = json.loads((assets.FOLDER / "examples.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def shipped(real_backbone):
    return Moderator()


def test_the_models_are_whole_current_measured_and_small():
    store = ModelStore()
    assert set(store.languages) == set(EXAMPLES)
    for name, card in store.cards.items():
        check_weights(card, store.folders[name])
        made_for = card.backbone, card.normaliser_version, card.ngram_version
        assert made_for == (XLM_R_LARGE, NORMALISER_VERSION, NGRAM_VERSION)
    assert all(store.route(language).profile.measurements for language in store.languages)
    assert sum(path.stat().st_size for path in assets.FOLDER.rglob("*")) < 60_000_000


@pytest.mark.parametrize("language", EXAMPLES)
def test_of_each_languages_examples_only_the_insult_is_flagged(shipped, language):
    found = shipped.predict(EXAMPLES[language])
    assert [(one.language, one.flag) for one in found] == [
        (language, flag) for flag in (False, True, False)
    ]


def test_a_score_is_the_same_alone_and_in_a_mixed_batch(shipped):
    texts = ["That was a bit silly of you", "damn", *(lines[1] for lines in EXAMPLES.values())]
    alone = [shipped.predict([text])[0].score for text in texts]
    assert [one.score for one in shipped.predict(texts)] == pytest.approx(alone, abs=0.02)


def test_an_insult_at_the_end_of_a_long_post_is_found(shipped):
    calm = " ".join(
        f"On day {n} we walked to the lake and had lunch by the water." for n in range(20)
    )
    found = shipped.predict([calm, f"{calm} Anyway, you are a stupid moron."], "en")
    assert [one.flag for one in found] == [False, True]


def test_ordinary_talk_is_left_alone(shipped):
    english = ["My neighbour is Muslim and teaches maths", "As a gay man I found this guide useful"]
    spanish = ["El tomate va mejor con albahaca", "¿Vienes el martes o el miércoles?"]
    found = shipped.predict(english, "en") + shipped.predict(spanish, "es")
    assert not any(one.flag for one in found)
