"""The commands and options of `tactful`."""

import argparse
import codecs
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn, get_args

from moderation.prediction import KINDS, Categorize
from training.papers.experiments import RECIPES

_PARTS = ("models", *RECIPES)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"tactful: {message}. See '{self.prog} --help'.\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="tactful",
        description="Find offensive posts in many languages. With no command, starts the app.",
    )
    parser.add_argument("--version", action="version", version=f"tactful {version('tactful')}")
    parser.add_argument("--port", type=_port, metavar="N", help="default: first free from 7860")
    parser.add_argument("--no-browser", action="store_true", help="do not open the browser")
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="address to listen on; any but this computer's own needs TACTFUL_PASSWORD",
    )
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=f"{purpose.capitalize()}.")

    score = command("score", "add predictions to every row of a file")
    _add_input(score, "IN")
    score.add_argument(
        "-o", "--output", type=Path, required=True, metavar="OUT",
        help="the file to write: .csv, .tsv, .xlsx or .jsonl",
    )  # fmt: skip
    score.add_argument(
        "--exact", action="store_true", help="do not guard CSV cells that look like formulas"
    )
    score.add_argument(
        "--categorize", choices=get_args(Categorize), default="flagged",
        help="which posts get kinds of harm, a type and a target; default: flagged",
    )  # fmt: skip
    _add_allow(score)
    _add_mode(score)

    evaluate = command("evaluate", "measure the models on a labelled file")
    _add_input(evaluate, "FILE")
    _add_labels(evaluate)
    _add_allow(evaluate)
    _add_mode(evaluate)
    evaluate.add_argument("--json", action="store_true", help="print the figures as JSON")

    train = command("train", "retrain one language from a labelled file")
    _add_input(train, "FILE", language_is_new=True)
    _add_labels(train)
    train.add_argument(
        "--start", metavar="MODEL", help="default: english, or multilingual if clearly better"
    )
    train.add_argument(
        "--thorough", action="store_true", help="also fine-tune the encoder, in minutes"
    )
    train.add_argument("--seed", type=_seed, default=0, metavar="N", help="default: 0")
    train.add_argument("--force", action="store_true", help="use the model despite any objection")

    models = command("models", "list the models, show one's card, or change which are in use")
    action = models.add_mutually_exclusive_group()
    action.add_argument("name", nargs="?", metavar="NAME", help="a model to show in full")
    action.add_argument("--use", metavar="NAME", help="put one of your models into use")
    action.add_argument("--roll-back", metavar="CODE", help="return a language to its last model")
    action.add_argument("--rename", nargs=2, metavar=("NAME", "TITLE"), help="give it a title")
    action.add_argument("--delete", metavar="NAME", help="remove one that is not in use")
    action.add_argument("--export", nargs=2, metavar=("NAME", "FILE"), help="FILE ends in .tactful")
    action.add_argument(
        "--import", dest="import_", type=Path, metavar="FILE", help="add a model and use it"
    )

    _add_reproduce(command("reproduce", "rebuild our models and the papers' tables, in some hours"))
    return parser


def _add_reproduce(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--corpora", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--only", action="append", choices=_PARTS, metavar="PART",
        help=f"one of {', '.join(_PARTS)}; may be repeated",
    )  # fmt: skip
    parser.add_argument(
        "-o", "--output", type=Path, metavar="DIR",
        help="for the models; default: TACTFUL_HOME/reproduced",
    )  # fmt: skip
    parser.add_argument(
        "--checkpoints", type=Path, metavar="DIR", help="default: TACTFUL_HOME/checkpoints"
    )
    papers = parser.add_argument_group("the papers' experiments")
    papers.add_argument("--results", type=Path, metavar="DIR", help="default: assets/results")
    for option, metavar, purpose in (
        ("--backbone", "NAME", "any Hugging Face encoder"),
        ("--language", "CODE", "run only this language's cells"),
        ("--variant", "NAME", "run only such cells, as in transfer or scratch"),
    ):
        papers.add_argument(
            option, action="append", default=[], metavar=metavar, help=f"{purpose}; may be repeated"
        )
    papers.add_argument(
        "--exact", action="store_true", help="the first paper's recipe on all weights, not adapters"
    )
    papers.add_argument(
        "--rows",
        type=_rows,
        default=1_000,
        metavar="N",
        help="of a language, or all; default: 1000",
    )
    papers.add_argument("--every-cell", action="store_true", help="not only what two cores can do")


def _add_allow(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--allow", action="append", default=[], type=str.lower, choices=KINDS, metavar="KIND",
        help=f"do not flag a post that has only this: {', '.join(KINDS)}; may be repeated",
    )  # fmt: skip


def _add_mode(parser: argparse.ArgumentParser) -> None:
    modes = parser.add_mutually_exclusive_group()
    for mode, effect in (
        ("fast", "finish sooner, and be wrong more often"),
        ("full", "read every post through all layers, which takes longer"),
    ):
        modes.add_argument(f"--{mode}", dest="mode", action="store_const", const=mode, help=effect)
    parser.set_defaults(mode="default")


def _add_labels(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--label-column", metavar="NAME", help="default: guessed")
    parser.add_argument(
        "--offensive", action="append", default=[], metavar="VALUE",
        help="a further label that means offensive; may be repeated",
    )  # fmt: skip
    parser.add_argument(
        "--harmless", action="append", default=[], metavar="VALUE",
        help="a label that does not, whatever it says; may be repeated",
    )  # fmt: skip


def _add_input(
    parser: argparse.ArgumentParser, metavar: str, language_is_new: bool = False
) -> None:
    parser.add_argument(
        "input", type=Path, metavar=metavar, help="CSV, TSV, TXT, XLSX or JSON Lines"
    )
    parser.add_argument(
        "--language", default="auto", required=language_is_new, metavar="CODE",
        help="a code or a name" + ("" if language_is_new else "; default: auto, detected per row"),
    )  # fmt: skip
    parser.add_argument("--text-column", metavar="NAME", help="default: guessed")
    parser.add_argument("--sheet", metavar="NAME", help="of a workbook; default: guessed")
    parser.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether a row names the columns; default: guessed",
    )
    parser.add_argument(
        "--separator",
        choices=("comma", "semicolon", "tab", "bar", "none"),
        help="between the cells of a row; default: detected",
    )
    parser.add_argument("--encoding", type=_encoding, metavar="NAME", help="default: detected")


def _port(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 65_535):
        raise argparse.ArgumentTypeError(f"'{text}' is not a number from 1 to 65535")
    return int(text)


def _seed(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**32):
        raise argparse.ArgumentTypeError(f"'{text}' is not a number from 0 to {2**32 - 1}")
    return int(text)


def _rows(text: str) -> int | None:
    if text != "all" and not (text.isdecimal() and int(text) >= 10):
        raise argparse.ArgumentTypeError(f"'{text}' is neither a number from 10 nor all")
    return None if text == "all" else int(text)


def _encoding(name: str) -> str:
    try:
        "text".encode(name)
    except LookupError:
        raise argparse.ArgumentTypeError(f"'{name}' is unknown; try utf-8 or cp1252") from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name
