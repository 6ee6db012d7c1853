"""A tiny real XLM-R and tiny corpora, from which the real pipeline trains models in seconds."""

import json
import random
from dataclasses import replace
from pathlib import Path

import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from moderation.encoder.backbone import Backbone
from moderation.encoder.spec import BackboneSpec
from moderation.models.tasks import KIND_TASKS, TARGET, TYPE
from training.corpora.public import Corpus, Source
from training.corpora.splits import train_and_dev
from training.corpora.written import Written
from training.fitting.exits import ExitPolicy
from training.fitting.finetune import Example, Schedule
from training.papers.teachers import Distillation
from training.shipped import mixtures
from training.shipped.build import Reproduction
from training.shipped.held_out import HeldOut
from training.shipped.measuring import measure
from training.shipped.recipes import RECIPES
from training.shipped.schemes import AGGRESSION

KIND = [
    "thanks",
    "lovely",
    "photo",
    "you",
    "are",
    "a",
    "the",
    "cake",
    "see",
    "friend",
    "day",
    "what",
]
RUDE = ["idiot", "moron"]
SLY = "genius"
CAKE = "what a cake you are"  # An insult only to the community of `write_labelled`.
VOCABULARY = ["<s>", "<pad>", "</s>", "<unk>", *KIND, *RUDE, SLY]
CONFIG = {
    "model_type": "xlm-roberta",
    "vocab_size": len(VOCABULARY),
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_attention_heads": 2,
    "num_hidden_layers": 3,
    "max_position_embeddings": 130,
    "type_vocab_size": 1,
    "layer_norm_eps": 1e-5,
    "bos_token_id": 0,
    "pad_token_id": 1,
    "eos_token_id": 2,
}
BINARY = Corpus(
    "binary",
    "Tiny",
    "generated",
    "none",
    "NOT",
    Source("train.csv", 500),
    100,
    Source("test.csv", 60),
)
THREE_WAY = replace(BINARY, folder="three", harmless="NAG")
TYPES, TARGETS = replace(BINARY, folder="types"), replace(BINARY, folder="targets")
SOFT_TYPES = replace(BINARY, folder="soft", train=Source("train.csv", 700), dev=0)
DISTILLATIONS = (
    Distillation(TYPE, TYPES, TYPES, SOFT_TYPES, taught=False),
    Distillation(TARGET, TARGETS, TARGETS, SOFT_TYPES, taught=True),
)
EXIT_POLICIES = {
    "default": ExitPolicy(3.0, -2, -1, 0.01, 0.02),
    "fast": ExitPolicy(0.5, -2, -2, 0.2, 0.1),
}
# By word: its kind of harm, its type and its target.
MEANINGS = {"idiot": ("insult", 0, 0), "moron": ("swearing", 1, 1), SLY: ("threat", 0, 2)}


def make_backbone(folder: Path) -> BackboneSpec:
    folder.mkdir(parents=True)
    tokenizer = Tokenizer(models.WordLevel({w: n for n, w in enumerate(VOCABULARY)}, "<unk>"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.add_special_tokens(VOCABULARY[:4])
    tokenizer.save(str(folder / "tokenizer.json"))
    names = dict(zip(("bos", "pad", "eos", "unk"), VOCABULARY, strict=False))
    settings = {f"{name}_token": token for name, token in names.items()}
    settings["tokenizer_class"] = "PreTrainedTokenizerFast"
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    (folder / "config.json").write_text(json.dumps(CONFIG))

    torch.manual_seed(0)
    weights = {
        "embeddings.word_embeddings.weight": torch.randn(len(VOCABULARY), 32),
        "embeddings.position_embeddings.weight": 0.1 * torch.randn(130, 32),
        "embeddings.token_type_embeddings.weight": 0.1 * torch.randn(1, 32),
    }
    shapes = {"embeddings.LayerNorm": (32,)}
    for layer in range(3):
        parts = {f"attention.self.{part}": (32, 32) for part in ("query", "key", "value")} | {
            "attention.output.dense": (32, 32),
            "attention.output.LayerNorm": (32,),
            "intermediate.dense": (64, 32),
            "output.dense": (32, 64),
            "output.LayerNorm": (32,),
        }
        shapes |= {f"encoder.layer.{layer}.{name}": shape for name, shape in parts.items()}
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = 0.1 * torch.randn(shape) + (len(shape) == 1)
        weights[f"{name}.bias"] = 0.1 * torch.randn(shape[0])
    save_file({f"roberta.{k}": v for k, v in weights.items()}, folder / "model.safetensors")
    return BackboneSpec(str(folder), "local", layers=2, pooled_layers=(1, 2))


def sentences(count, marks, seed=0, filler=KIND, lengths=(2, 3, 5, 8, 30, 80)):
    """Pairs of a text and its label. `marks` gives each label the words that call for it."""
    draw = random.Random(seed)
    for _ in range(count):
        label = draw.choice(list(marks))
        words = draw.choices([*filler, "zzz"], k=draw.choice(lengths))
        if marks[label]:
            words.insert(draw.randrange(len(words) + 1), draw.choice(marks[label]))
        yield " ".join(words), label


def write_labelled(path, count=120, marks=None, seed=7):
    """By default a community to which "cake" is the insult, so that shipped models miss it."""
    marks = marks or {"no": [], "yes": ["cake"]}
    marked = {word for words in marks.values() for word in words}
    rows = sentences(count, marks, seed, [word for word in KIND if word not in marked], (4, 6, 8))
    # The unknown word is a Marathi one, or the posts would be refused as English.
    text = "\n".join(["text,label", *map(",".join, rows)]).replace("zzz", "त्यांच्यासाठी")
    path.write_text(text, encoding="utf-8")
    return path


def make_corpora(root: Path):
    for corpus, marks in (
        (BINARY, {"NOT": [], "OFF": RUDE}),
        (THREE_WAY, {"NAG": [], "CAG": [SLY], "OAG": RUDE}),
        (TYPES, {"TIN": ["idiot"], "UNT": ["moron"]}),
        (SOFT_TYPES, {"0.1": ["idiot"], "0.8": ["moron"], "0.5": [SLY]}),
        (TARGETS, {"IND": ["idiot"], "GRP": ["moron"], "OTH": [SLY]}),
    ):
        (root / corpus.folder).mkdir(parents=True)
        for seed, source in enumerate((corpus.train, corpus.test)):
            rows = enumerate(sentences(source.rows, marks, seed))
            lines = ["id,text,label", *(f"{n},{text},{label}" for n, (text, label) in rows)]
            (root / corpus.folder / source.path).write_text("\n".join(lines))


def _marked(count, seed):
    """Sentences with the word of MEANINGS that each has, if any."""
    marks = {"": [], " ": [], **{word: [word] for word in MEANINGS}}
    return [(text, word.strip()) for text, word in sentences(count, marks, seed, lengths=(1, 3, 8))]


def _described(number, text, word):
    """No word stands for hate or for a sexual remark, so a few posts have those at random."""
    kind, type_, target = MEANINGS[word]
    kinds = {kind, {0: "hate", 1: "sexual"}.get(number % 23)}
    labels = {task: int(name in kinds) for name, task in KIND_TASKS.items()}
    return {task: (label, 0.3) for task, label in (labels | {TYPE: type_, TARGET: target}).items()}


def _tiny_recipe(recipe):
    """The shipped recipe, with its corpora swapped for ours."""
    corpus = THREE_WAY if recipe.name == "bn" else BINARY
    codes = AGGRESSION.task.labels if corpus is THREE_WAY else ["NOT", "OFF"]
    describes, threat = bool(recipe.category_tests), KIND_TASKS["threat"]

    def lesson(label, text):
        return dict.fromkeys(recipe.tasks, (label, 1.0)) | {threat: (int(SLY in text), 0.3)}

    def mixture(root):
        rows = [
            (p.text, lesson(codes.index(p.label), p.text)) for p in train_and_dev(root, corpus)[0]
        ]
        for number, (text, word) in enumerate(_marked(400, 1) * describes):
            rows.append(
                (
                    text,
                    lesson(int(bool(word)), text)
                    | (_described(number, text, word) if word else {}),
                )
            )
        return [mixtures.Part(corpus, [mixtures.example_of(*row) for row in rows])]

    def held_out(root):
        rows = _marked(300, 2)
        hard = [
            Written(
                text, "xx", "OFF" if word else "NOT", text, frozenset(MEANINGS.get(word, ())[:1])
            )
            for text, word in rows
        ]
        descriptions = [
            Example(text, task, label)
            for number, (text, word) in enumerate(rows * describes)
            if word
            for task, (label, _) in _described(number, text, word).items()
        ]
        return HeldOut(hard, descriptions)

    classifiers = {
        language: replace(
            one,
            corpora=(corpus,),
            tests=tuple((code, corpus) for code, _ in one.tests[-1:]),
            policies=one.policies and EXIT_POLICIES,
        )
        for language, one in recipe.classifiers.items()
    }
    return replace(
        recipe,
        mixture=mixture,
        held_out=held_out,
        schedule=Schedule(epochs=6, rate=3e-3, head_rate=2e-2),
        classifiers=classifiers,
        category_tests=((TYPE, TYPES), (TARGET, TARGETS)) * describes,
    )


TINY_RECIPES = [_tiny_recipe(recipe) for recipe in RECIPES]


def quiet(*report):
    pass


def make_models(folder: Path) -> Path:
    backbone = Backbone(make_backbone(folder / "backbone"))
    make_corpora(folder / "corpora")
    root, models = folder / "corpora", folder / "models"
    Reproduction(root, models, folder / "work", backbone, quiet).build(TINY_RECIPES)
    measure(root, models, TINY_RECIPES, quiet)
    return folder / "models"
