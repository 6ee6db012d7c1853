"""The public corpora: their files, credits and terms.

No one quoting rule reads them all, and the wrong one drops rows silently, so each file names its
own.
"""

from dataclasses import dataclass, replace

from moderation.models.cards import DataCredit


@dataclass(frozen=True)
class Post:
    text: str
    label: str


@dataclass(frozen=True)
class Source:
    """A file whose first columns are id and text. `labels` may name a file of ids and labels."""

    path: str
    rows: int | None  # None where releases differ.
    quoted: bool = True
    labels: str | None = None
    label_column: int = 2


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
ALL = (
    OLID, ENGLISH_2020, ARABIC, DANISH, GREEK, TURKISH, HINDI, BENGALI, SPANISH, HATEXPLAIN,
    IDENTITY_TEMPLATES, CONVABUSE, OLID_TYPE, OLID_TARGET, ENGLISH_2020_TYPE, ENGLISH_2020_TARGET,
    SOLID_TYPE,
)  # fmt: skip


def credited(corpus: Corpus, rows: int) -> DataCredit:
    return DataCredit(corpus.title, corpus.credit, corpus.terms, rows)
