import shutil

import pandas as pd
import pytest
import tiny

from moderation import Moderator, Prediction, TactfulError, limits
from moderation.encoder.backbone import Backbone
from moderation.models.store import ModelStore


def test_predictions_come_in_order_with_their_chances(moderator):
    rude, kind = moderator.predict(["you are a moron", "what a lovely photo"], "en")
    assert (rude.flag, rude.label, rude.language, rude.model) == (True, "OFF", "en", "multilingual")
    assert (kind.flag, kind.label, kind.status) == (False, "NOT", "ok")
    assert rude.probabilities["OFF"] == pytest.approx(rude.score, abs=2e-4)


def test_a_three_way_score_is_the_chance_of_either_harmful_class(moderator):
    [found] = moderator.predict(["what a genius you are"], "Bengali")
    assert (found.label, found.flag, found.model) == ("CAG", True, "bn")
    assert found.score == pytest.approx(1 - found.probabilities["NAG"], abs=2e-4)


def test_auto_sends_each_row_to_its_languages_model(moderator):
    found = moderator.predict(["খুব সুন্দর হয়েছে ধন্যবাদ", "Das ist wirklich sehr schön", "idiot"])
    assert [(one.language, one.model) for one in found] == [
        ("bn", "bn"),
        ("de", "multilingual"),
        ("und", "multilingual"),
    ]
    assert found[2].flag


def test_an_empty_or_ruined_row_is_never_called_harmless(moderator):
    found = moderator.predict(["", " \n", None, float("nan"), pd.NA, "\u200b", "???? ???"])
    assert found == [Prediction("empty")] * 6 + [Prediction("unreadable")]


def test_anything_that_holds_texts_will_do(moderator):
    assert moderator.predict("idiot") == moderator.predict(pd.Series(["idiot"], index=[7]))
    assert moderator.predict(iter([12345, "half an emoji \ud83d"]))[1].status == "ok"
    assert moderator.predict([]) == []


@pytest.mark.parametrize("texts", [None, pd.DataFrame({"text": ["a"]}), [["a"]], [b"a"]])
def test_other_things_are_refused(moderator, texts):
    with pytest.raises(TactfulError, match="Expected"):
        moderator.predict(texts)


@pytest.mark.parametrize("at", [0, 93, 500, 1000])
def test_a_long_post_gets_its_worst_windows_score(moderator, at):
    words = [tiny.KIND[n * n % 11] for n in range(1000)]
    rude = " ".join([*words[:at], "idiot moron idiot", *words[at:]])
    assert [found.flag for found in moderator.predict([" ".join(words), rude], "en")] == [
        False,
        True,
    ]


def test_a_post_past_the_limit_is_refused_by_number(moderator):
    with pytest.raises(TactfulError, match="Post 2 has 100,001 characters"):
        moderator.predict(["ok", "a" * (limits.POST_CHARACTERS + 1)])


def test_a_score_is_the_same_alone_and_in_a_batch(moderator):
    texts = [text for text, _ in tiny.sentences(40, {"NOT": [], "OFF": tiny.RUDE}, seed=5)]
    alone = [moderator.predict([text], "da")[0].score for text in texts]
    assert [one.score for one in moderator.predict(texts, "da")] == pytest.approx(alone, abs=0.02)


def test_duplicates_are_read_once_even_far_apart(moderator, monkeypatch):
    read, embed = [], Backbone.embed
    monkeypatch.setattr(
        Backbone, "embed", lambda self, rows: read.extend(rows) or embed(self, rows)
    )
    found = moderator.predict(["@a idiot", "thanks", "@b  idiot"] * 1_000, "en")
    assert len(read) == 2
    assert [one.flag for one in found] == [True, False, True] * 1_000


def test_a_stream_answers_before_its_input_ends_and_progress_only_grows(moderator):
    posts, reports = iter([f"thanks {n}" for n in range(3_000)]), []
    stream = moderator.stream(posts, "en", reports.append)
    next(stream)
    assert next(posts) == "thanks 1024"
    assert len(list(stream)) == 2_998
    assert reports == sorted(reports)
    assert reports[-1] == 2_999


@pytest.mark.parametrize("name", ["adapter.safetensors", "heads.safetensors", "card.json"])
def test_a_damaged_model_is_named(tiny_models, tmp_path, name):
    folder = shutil.copytree(tiny_models, tmp_path / "models")
    path = folder / "multilingual" / name
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(TactfulError, match=f"{name} is .*damaged"):
        Moderator(ModelStore(folder)).predict(["hello"])


def test_flagged_posts_get_the_same_type_and_target_whichever_model_flags_them(moderator):
    posts = ["you idiot", "a moron", "what a lovely day you idiot", "see the moron", "lovely day"]
    every = [(one.type, one.target) for one in moderator.predict(posts, "en", "all")]
    assert all(kind and target for kind, target in every)
    expected = [(kind, target if kind == "TIN" else None) for kind, target in every[:-1]]
    for language in ("en", "bn"):
        found = [(one.type, one.target) for one in moderator.predict(posts, language)]
        assert found == [*expected, (None, None)]
    with pytest.raises(TactfulError, match="Use 'flagged', 'all' or 'none'"):
        moderator.predict(posts, "en", "some")


def test_a_stream_takes_and_refuses_what_predict_does(moderator):
    for texts in ("you idiot", ["hello", float("nan"), None, 7]):
        assert list(moderator.stream(texts)) == moderator.predict(texts)
    for texts in (pd.DataFrame({"text": ["a"]}), {"text": "a"}, [b"a"], ["a" * 100_001]):
        with pytest.raises(TactfulError):
            list(moderator.stream(texts))
