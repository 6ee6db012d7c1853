import pytest

from moderation import TactfulError
from moderation.text import languages
from moderation.text.normalising import is_ruined, normalise

SERVED = ["ar", "bn", "da", "el", "en", "es", "hi", "tr"]


@pytest.mark.parametrize(
    ("real", "corpus"),
    [
        ("@maria_92 @j.doe hello https://t.co/x?a=1", "@USER @USER @USER hello URL"),
        ("RT @someone: look www.example.org/a", "RT @USER: look URL"),
        ("fish & chips > soup", "fish &amp;amp; chips &gt; soup"),
        ("one\r\ntwo\tthree", "one<LF>two |LBR| three"),
        ("cafe\u0301\u00a0ｏｋ", "café ok"),
        ("id\u200bio\u00adt\x00", "idiot"),
        ("\x1b[31midiot\x1b[0m", "idiot"),
        ("STUPID nooooooo", "stupid nooo"),
        ("i\u0336d\u0336\u3164iot ɪᴅɪᴏᴛ", "idiot idiot"),
        ("you \u0456d\u0456\u03bft, you \u0430\u0455\u0455", "you idiot, you ass"),
        ("ты д\u0079\u0070\u0061к", "ты дурак"),
        ("είσαι βλάκ\u0061ς", "είσαι βλάκας"),
    ],
)
def test_real_posts_and_corpus_spellings_come_out_the_same(real, corpus):
    assert normalise(real) == normalise(corpus)


@pytest.mark.parametrize(
    "text",
    ["mail a@b.org", "R&D; 1000000", "x &not y", "أنت غبي", "In Russian, сор means litter", "5 μm"],
)
def test_ordinary_text_is_left_alone(text):
    assert normalise(text) == text


@pytest.mark.parametrize(
    ("text", "ruined"),
    [
        ("???? ??? ?????!", True),
        ("@USER ???? ??", True),
        ("\ufffd\ufffd\ufffd \ufffd\ufffd", True),
        ("what??????", False),
        ("really ????", False),
        ("?", False),
        ("idiot ?? ??", False),
        ("stupid bitch ?? ?? ?? ??", False),
        ("?? ?? idiot", False),
        ("idiot ???? ??????", False),
        ("idiot \ufffd\ufffd \ufffd\ufffd", False),
        ("????? ???? iPhone ?? ?????", True),
        pytest.param("??!" * 33_000 + "a", False, id="long run of punctuation"),
    ],
)
def test_text_lost_to_a_wrong_encoding_is_told_from_punctuation(text, ruined):
    assert is_ruined(normalise(text)) is ruined


@pytest.mark.parametrize("typed", ["da", "DA ", "da-DK", "da_DK", "danish"])
def test_a_language_is_found_by_code_or_name(typed):
    assert languages.resolve(typed) == "da"


def test_an_unknown_language_is_refused():
    with pytest.raises(TactfulError, match="Unknown language 'xx'"):
        languages.resolve("xx")


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("@user Du er så dum at høre på URL", "da"),
        ("তুমি খুব বোকা", "bn"),
        ("انت عامل ايه النهارده يا عم", "ar"),
        ("Vielen Dank für die schnelle Antwort", "de"),
        ("मला हे पुस्तक खूप आवडले आहे", "mr"),
        ("ok", "und"),
        ("😀 123", "und"),
        ("@user URL", "und"),
    ],
)
def test_only_a_confident_detection_names_a_language(text, code):
    assert languages.detect(text, SERVED) == code


@pytest.mark.parametrize(
    ("typed", "code"),
    [("मराठी", "mr"), ("Mar", "mr"), ("my-forum", "x-my-forum"), ("zh_Hant_TW", "zh")],
)
def test_a_language_to_train_is_the_one_that_was_meant(typed, code):
    assert languages.resolve_new(typed) == code
    assert languages.resolve_new(typed, served=[code]) == code


def test_a_language_that_was_stored_under_an_odd_code_is_still_reached():
    assert languages.resolve("Mar", ["mar"]) == "mar"
    assert languages.resolve("मराठी", ["x-मराठी"]) == "x-मराठी"
