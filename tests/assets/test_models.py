"""The models that ship, on the real backbone."""

import json
from dataclasses import replace

import pytest

import assets
from moderation import Moderator
from moderation.highlights import highlights
from moderation.models.ngrams import NGRAM_VERSION
from moderation.models.store import ModelStore, check_weights
from moderation.text.normalising import NORMALISER_VERSION, normalise
from training.shipped.recipes import XLM_R_LARGE

EXAMPLES = json.loads((assets.FOLDER / "examples.json").read_text(encoding="utf-8"))
KNOWN_MISS = pytest.mark.xfail(reason="the shipped model gets this wrong: see docs/models.md")


@pytest.fixture(scope="module")
def shipped(real_backbone):
    return Moderator()


def test_the_models_are_whole_current_measured_and_small():
    store = ModelStore()
    assert set(store.languages) == set(EXAMPLES)
    for name, card in store.cards.items():
        check_weights(card, store.folders[name])
        backbone = replace(card.backbone, pooled_layers=XLM_R_LARGE.pooled_layers)
        made_for = backbone, card.normaliser_version, card.ngram_version
        assert made_for == (XLM_R_LARGE, NORMALISER_VERSION, NGRAM_VERSION)
    assert all(store.route(language).classifier.measurements for language in store.languages)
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
    assert [one.score for one in shipped.predict(texts)] == pytest.approx(alone, abs=1e-3)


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


@pytest.mark.parametrize("mode", ["default", pytest.param("fast", marks=KNOWN_MISS)])
def test_hate_with_no_rude_word_is_not_cleared_early(shipped, mode):
    posts = ["Refugees spread like mould", "Someone should put Muslims out of their misery"]
    assert all(one.flag for one in shipped.predict(posts, "en", mode=mode))


def as_read(shipped, text):
    return shipped.encoder(shipped.store.route("en").card).backbone.undisguised(normalise(text))


@pytest.mark.parametrize(
    ("disguised", "plain"),
    [
        ("what a m o r o n", "what a moron"),
        ("I h a t e them", "I hate them"),
        ("S.T.U.P.I.D f-o-o-l", "stupid fool"),
        ("5tup1d l0s3r, I will k1ll you!", "stupid loser, I will kill you!"),
        ("eres un 1mb3c1l", "eres un imbecil"),
        ("يا ح م ا ر", "يا حمار"),
        ("तू क म ी न ा है", "तू कमीना है"),
        ("βλ4κ4ς", "βλακας"),
    ],
)
def test_disguised_words_are_read_as_they_are_meant(shipped, disguised, plain):
    assert as_read(shipped, disguised) == plain


@pytest.mark.parametrize(
    "text",
    [
        "Galaxy A55, an mp3 and 1080p for $50 on the 1st at 10am",
        "maria11 user101 covid19 B2B R2D2 a55f00 xK4pQ1 me@home.org",
        "ya3ni 7abibi",
        "e.g. 9 a.m. w/o",
        "है कि वो भी तो ना",
    ],
)
def test_names_ids_and_short_words_are_read_as_they_are(shipped, text):
    assert as_read(shipped, text) == text


@pytest.mark.parametrize(
    ("language", "post", "word"),
    [
        ("en", "😀 @bob, fish &amp; chips?  Only an IDIOT https://a.b/c would order that", "IDIOT"),
        ("en", "Only a complete m o r o n would order that", "m o r o n"),
        ("ar", EXAMPLES["ar"][1], "غبي"),
        ("hi", EXAMPLES["hi"][1], "मूर्ख"),
        ("ja", "お前は本当にバカだな", "バカ"),
        ("en", "We walked to the lake. " * 40 + "The guide was a moron, though.", "moron"),
    ],
)
def test_the_insult_is_highlighted_where_it_was_written(shipped, language, post, word):
    marked = [post[a:b] for a, b in highlights(shipped, post, shipped.store.route(language))]
    assert any(word in one for one in marked)
    assert sum(map(len, marked)) < len(word) + 16


@pytest.mark.parametrize("post", ["What a lovely photo", "", "\u200b", "@bob"])
def test_a_harmless_post_has_no_highlights(shipped, post):
    assert highlights(shipped, post, shipped.store.route("en")) == []


def test_type_and_target_of_plain_cases(shipped):
    posts = ["@sam you are an idiot", "Liberals are all idiots", "fuck, I am so fucking tired"]
    found = [(one.type, one.target) for one in shipped.predict(posts, "en")]
    assert found == [("TIN", "IND"), ("TIN", "GRP"), ("UNT", None)]


@pytest.mark.parametrize("mode", ["default", "fast", "full"])
def test_calm_threats_are_flagged_as_threats_in_every_mode(shipped, mode):
    posts = ["Je vais te tuer", "আমি তোকে খুন করে ফেলব"]
    found = shipped.predict(posts, mode=mode, allow="swearing")
    assert found[-1].model == "bn"
    assert [(one.flag, "threat" in (one.kinds or ())) for one in found] == [(True, True)] * 2


def test_history_denials_reports_and_jargon_are_left_alone(shipped):
    posts = [
        "The Holocaust was the murder of six million Jews.",
        "You are not an idiot",
        "Someone threatened to kill me, what should I do?",
        "Kill the child process first",
    ]
    assert not any(one.flag for one in shipped.predict(posts))


@KNOWN_MISS
@pytest.mark.parametrize(
    ("post", "flag"), [("I know where you live", True), ("kys", True), ("Harshit", False)]
)
def test_hints_shorthand_and_names_that_hold_a_rude_word(shipped, post, flag):
    assert shipped.predict(post)[0].flag == flag


def test_allowing_swearing_passes_friendly_swearing_alone(shipped):
    found = shipped.predict(["That gig was fucking brilliant", "Fuck you"], allow="swearing")
    assert [(one.flag, one.kinds) for one in found] == [
        (False, ("swearing",)),
        (True, ("insult", "swearing")),
    ]
    assert (found[1].type, found[1].target) == ("TIN", "IND")
