"""The public corpora: their files, credits and terms.

No one quoting rule reads them all, and the wrong one drops rows silently, so each file names its
own.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from moderation.models.cards import DataCredit


@dataclass(frozen=True)
class Post:
    text: str
    label: str
    cells: Mapping[str, str] = field(default_factory=dict, compare=False)  # Its row, by column.


@dataclass(frozen=True)
class Source:
    """A file whose first columns are id and text. `labels` may name a file of ids and labels."""

    path: str
    rows: int | None  # None where releases differ.
    quoted: bool = True
    labels: str | None = None
    label_column: int = 2
    language: str | None = None  # Of the `rows`, only those with this in their `language` column.


@dataclass(frozen=True)
class Corpus:
    folder: str
    title: str
    credit: str
    terms: str
    harmless: str
    train: Source | None = None
    dev: Source | int = 0  # The official split, or how many training rows to hold out.
    test: Source | None = None

    @property
    def languages(self) -> list[str]:
        """Of its training rows. A folder's name ends in its language, except for these."""
        named = {"olid": ["en"], "solid_b_sample": ["en"], "jigsaw2020_multi": ["es", "it", "tr"]}
        return named.get(self.folder, re.findall(r"_([a-z]{2})(?:-Latn)?$", self.folder))


_OFFENSEVAL = "original/offenseval-"
OLID = Corpus(
    "olid", "OLID", "Zampieri, Malmasi, Nakov, Rosenthal, Farra and Kumar 2019",
    "none stated; cite the paper", "NOT",
    Source("original/olid-training-v1.0.tsv", 13_240), 900,
    Source("original/testset-levela.tsv", 860, labels="original/labels-levela.csv"),
)  # fmt: skip
ENGLISH_2020 = Corpus(
    "offenseval2020_en", "OffensEval 2020 English",
    "Rosenthal, Atanasova, Karadzhov, Zampieri and Nakov 2021", "CC BY 4.0", "NOT",
    test=Source("original/test_a_tweets.tsv", 3_887, False, "original/test_a_labels.csv"),
)  # fmt: skip
ARABIC = Corpus(
    "offenseval2020_ar", "OffensEval 2020 Arabic",
    "Mubarak, Rashed, Darwish, Samih and Abdelali 2020", "CC BY 4.0", "NOT",
    Source(f"{_OFFENSEVAL}ar-training-v1.tsv", 7_000, False),
    Source(f"{_OFFENSEVAL}ar-dev-v1.tsv", 1_000, False),
    Source(f"{_OFFENSEVAL}ar-test-v1.tsv", 2_000, False, f"{_OFFENSEVAL}ar-labela-v1.csv"),
)  # fmt: skip
DANISH = Corpus(
    "offenseval2020_da", "OffensEval 2020 Danish", "Sigurbergsson and Derczynski 2020",
    "CC BY 4.0", "NOT",
    Source(f"{_OFFENSEVAL}da-training-v1.tsv", 2_960, False), 450,
    Source(f"{_OFFENSEVAL}da-test-v1.tsv", 329, False),
)  # fmt: skip
GREEK = Corpus(
    "offenseval2020_el", "OffensEval 2020 Greek", "Pitenis, Zampieri and Ranasinghe 2020",
    "CC BY 4.0", "NOT",
    Source(f"{_OFFENSEVAL}greek-training-v1.tsv", 8_743), 800,
    Source(f"{_OFFENSEVAL}gr-test-v1.tsv", 1_544, labels=f"{_OFFENSEVAL}gr-labela-v1.csv"),
)  # fmt: skip
TURKISH = Corpus(
    "offenseval2020_tr", "OffensEval 2020 Turkish", "Çöltekin 2020", "CC BY", "NOT",
    Source(f"{_OFFENSEVAL}tr-training-v1.tsv", 31_756, False), 1_200,
    Source(f"{_OFFENSEVAL}tr-testset-v1.tsv", 3_528, False, "original/turkish-goldlabels.tsv"),
)  # fmt: skip
HINDI = Corpus(
    "hasoc2019_hi", "HASOC 2019 Hindi", "Mandl, Modha, Majumder, Patel et al. 2019",
    "none stated", "NOT",
    Source("original/hindi_dataset.tsv", 4_665), 550,
    Source("original/hasoc2019_hi_test_gold_2919.tsv", 1_318),
)  # fmt: skip
BENGALI = Corpus(
    "trac2_bn", "TRAC-2 Bengali",
    "Bhattacharya et al. 2020; Kumar, Ojha, Malmasi and Zampieri 2020", "CC BY-NC-SA 4.0", "NAG",
    Source("original/trac2_iben_train.csv", 3_826),
    Source("original/trac2_iben_dev.csv", 957),
    Source("original/trac2_iben_test.csv", 1_188),
)  # fmt: skip
SPANISH = Corpus(
    "clandestino_es", "CLANDESTINO", "Microsoft 2023",
    "MIT; for toxic-language detection only, never surveillance", "not toxic",
    Source("train.csv", 8_365), 600, Source("test.csv", 1_600),
)  # fmt: skip
# For the papers' experiments only, and only if the user has it.
HATEVAL = Corpus(
    "hateval_es", "HatEval Spanish", "Basile et al. 2019", "CC BY-NC 4.0", "0",
    Source("original/train_es.tsv", None, False), Source("original/dev_es.tsv", None, False),
    Source("original/test_es.tsv", None, False),
)  # fmt: skip
HATEXPLAIN = Corpus(
    "hatexplain_en", "HateXplain", "Mathew et al. 2021", "MIT", "normal",
    Source("train.csv", 15_381),
)  # fmt: skip
IDENTITY_TEMPLATES = Corpus(
    "jigsaw_templates_en", "Identity sentence templates", "Jigsaw, Conversation AI 2018",
    "CC BY 4.0", "nontoxic", Source("train.csv", 4_964),
)  # fmt: skip
CONVABUSE = Corpus(
    "convabuse_en", "ConvAbuse", "Cercas Curry, Abercrombie and Rieser 2021", "CC BY 4.0",
    "not_abusive", Source("train.csv", 1_764),
)  # fmt: skip


def _plain(
    folder: str,
    title: str,
    credit: str,
    terms: str,
    rows: tuple[int, int, int],
    harmless: str = "NOT",
) -> Corpus:
    """It comes as train.csv, dev.csv and test.csv, with so many rows. 0 means no such file."""
    train, dev, test = (
        Source(f"{name}.csv", count) if count else None
        for name, count in zip(("train", "dev", "test"), rows, strict=True)
    )
    return Corpus(folder, title, credit, terms, harmless, train, dev or 0, test)


_WIKIPEDIA = "CC0; the text CC BY-SA 3.0"
JIGSAW = _plain(
    "jigsaw2018_en",
    "Jigsaw 2018",
    "Jigsaw, Conversation AI 2018",
    _WIKIPEDIA,
    (17_788, 1_976, 3_000),
)
JIGSAW_MULTI = _plain(
    "jigsaw2020_multi", "Jigsaw 2020", "Jigsaw 2020", _WIKIPEDIA, (6_397, 1_599, 2_769)
)
DYNAHATE = _plain(
    "dynahate_en", "DynaHate", "Vidgen, Thrush, Waseem and Kiela 2021",
    "none stated; cite the paper", (32_844, 4_095, 0), "nothate",
)  # fmt: skip
EDOS = _plain(
    "edos_en", "EDOS", "Kirk, Yin, Vidgen and Röttger 2023", "CC0", (14_000, 2_000, 0), "not sexist"
)
HATEMOJI = _plain(
    "hatemoji_en", "Hatemoji", "Kirk, Vidgen, Röttger, Thrush and Hale 2021", "CC BY 4.0",
    (4_715, 590, 0), "non-hateful",
)  # fmt: skip
GERMAN = Corpus(
    "germeval2018_de", "GermEval 2018", "Wiegand, Siegel and Ruppenhofer 2018", "CC BY 4.0",
    "OTHER", Source("train.csv", 5_009), 500, Source("test.csv", 3_532),
)  # fmt: skip
_SAMPLE = 4_000, 500, 1_000
PORTUGUESE = _plain("tupy_pt", "TuPy", "Oliveira et al. 2023", "MIT", _SAMPLE)
FRENCH = _plain("ftr_fr", "FTR (racism only)", "Vanetik and Mimoun 2022", "MIT", (1_950, 279, 557))
RUSSIAN = _plain(
    "distorted_ru", "Russian distorted toxicity", "Gorbunova 2022", "MIT", (1_976, 282, 565)
)
KOREAN = _plain("curse_ko", "Korean curse detection", "2runo 2020", "MIT", _SAMPLE)
ROMAN_URDU = _plain(
    "ruhsold_ur-Latn", "RUHSOLD (Latin letters)", "Rizwan, Shakeel and Karim 2020", "MIT", _SAMPLE
)
ROMANIAN = _plain("rooffense_ro", "RO-Offense", "ReaderBench 2023", "Apache-2.0", _SAMPLE)
TAMIL = _plain("uli_ta", "Uli", "Tattle 2023", "CC BY 4.0", _SAMPLE)


def _level(corpus: Corpus, level: str, train: Source | None, test: Source) -> Corpus:
    title = f"{corpus.title}, level {level}"
    return replace(corpus, title=title, harmless="", train=train, dev=800, test=test)


OLID_TYPE = _level(
    OLID, "B", Source("original/olid-training-v1.0.tsv", 4_400, label_column=3),
    Source("original/testset-levelb.tsv", 240, labels="original/labels-levelb.csv"),
)  # fmt: skip
OLID_TARGET = _level(
    OLID, "C", Source("original/olid-training-v1.0.tsv", 3_876, label_column=4),
    Source("original/testset-levelc.tsv", 213, labels="original/labels-levelc.csv"),
)  # fmt: skip
ENGLISH_2020_TYPE = _level(
    ENGLISH_2020, "B", None,
    Source("original/test_b_tweets.tsv", 1_422, False, "original/englishB-goldlabels.csv"),
)  # fmt: skip
ENGLISH_2020_TARGET = _level(
    ENGLISH_2020, "C", None,
    Source("original/test_c_tweets.tsv", 850, False, "original/englishC-goldlabels.csv"),
)  # fmt: skip
# Its label here is the chance, by an ensemble of models, that a post is untargeted.
SOLID_TYPE = Corpus(
    "solid_b_sample", "SOLID, level B (model-labelled)", ENGLISH_2020.credit, "none stated", "",
    Source("train.csv", 56_489, label_column=3),
)  # fmt: skip


def _test_only(folder: str, title: str, credit: str, rows: int, harmless: str = "NOT") -> Corpus:
    return _plain(folder, title, credit, "for measuring only", (0, 0, rows), harmless)


def _jigsaw_in(language: str, name: str) -> Corpus:
    test = Source("test.csv", 2_769, language=language)
    return replace(JIGSAW_MULTI, title=f"Jigsaw 2020 {name}", test=test)


_XHATE = "Glavaš, Karan and Vulić 2020"
# The tests of the languages that the general classifier answers for. Each one's main test is last.
FURTHER_TESTS = {
    "am": (_test_only("ayele_am", "Amharic hate speech", "Ayele et al. 2023", 1_000),),
    "de": (GERMAN,),
    "fa": (_test_only("parsoffensive_fa", "ParsOffensive", "Nazarizadeh et al. 2025", 1_000),),
    "fr": (FRENCH, _jigsaw_in("fr", "French")),
    "he": (_test_only("sinalab_he", "Offensive Hebrew", "SinaLab 2023", 496),),
    "hr": (_test_only("xhate_hr", "XHate Croatian", _XHATE, 999),),
    "id": (_test_only("ibrohim_id", "Indonesian hate and abuse", "Ibrohim and Budi 2019", 1_000),),
    "it": (_jigsaw_in("it", "Italian"),),
    "kn": (
        _test_only("dravidian_kn", "DravidianCodeMix Kannada", "Chakravarthi et al. 2022", 1_000),
    ),
    "ko": (_test_only("apeach_ko", "APEACH", "Yang, Jang and Cho 2022", 753), KOREAN),
    "mr": (
        _test_only(
            "mold_mr", "MOLD", "Gaikwad, Ranasinghe, Zampieri and Homan 2021", 613, "not offensive"
        ),
    ),
    "pt": (_test_only("hatebr_pt", "HateBR", "Vargas et al. 2022", 1_000), PORTUGUESE),
    "ro": (ROMANIAN,),
    "ru": (RUSSIAN,),
    "sq": (_test_only("xhate_sq", "XHate Albanian", _XHATE, 999),),
    "ta": (TAMIL,),
    "ur": (ROMAN_URDU,),
}
BENGALI_SCRIPT = _test_only("bdshs_bn", "BD-SHS", "Romim et al. 2022", 1_000)
OFFENDES = _test_only("offendes_es", "OffendES", "Plaza-del-Arco et al. 2021", 1_000)
GAME_CHAT = _test_only(
    "gametox_en", "GameTox", "Naseem, Shiwakoti, Shah, Thapa and Zhang 2025", 3_000
)
ALL = (
    OLID, ENGLISH_2020, ARABIC, DANISH, GREEK, TURKISH, HINDI, BENGALI, SPANISH, HATEXPLAIN,
    IDENTITY_TEMPLATES, CONVABUSE, OLID_TYPE, OLID_TARGET, ENGLISH_2020_TYPE, ENGLISH_2020_TARGET,
    SOLID_TYPE, JIGSAW, JIGSAW_MULTI, DYNAHATE, EDOS, HATEMOJI, BENGALI_SCRIPT, OFFENDES, GAME_CHAT,
    *(corpus for tests in FURTHER_TESTS.values() for corpus in tests),
)  # fmt: skip


def credited(corpus: Corpus, rows: int) -> DataCredit:
    return DataCredit(corpus.title, corpus.credit, corpus.terms, rows)
