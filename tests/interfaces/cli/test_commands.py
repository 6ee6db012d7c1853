import csv
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import tiny
from paths import LABELLED, UPLOADS
from running import APP

from interfaces.cli import main
from moderation import prediction

PLAIN = UPLOADS / "plain.csv"


@pytest.fixture
def tactful(tiny_models, monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("TACTFUL_MODELS", str(tiny_models))
    monkeypatch.setattr(signal, "signal", lambda *arguments: None)
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        return code, *capsys.readouterr()

    return run


def test_score_returns_every_row_with_its_prediction(tactful):
    code, out, err = tactful("score", PLAIN, "-o", "out.csv", "--language", "en")
    first, kinds, last = out.splitlines()
    assert (code, first, last) == (0, "Flagged 2 of 6 posts.", "Wrote out.csv")
    assert kinds.startswith("By kind: insults ")
    assert "100%" in err
    written = list(csv.reader(Path("out.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert [row[:2] for row in written] == list(csv.reader(PLAIN.read_text().splitlines()))
    assert written[0][2:] == list(prediction.COLUMNS)
    assert [row[2] for row in written[1:]] == ["false", "true", "false", "false", "false", "true"]


@pytest.mark.parametrize(("which", "filled"), [("flagged", 2), ("all", 6), ("none", 0)])
def test_categorize_chooses_the_rows_that_are_described(tactful, which, filled):
    tactful("score", PLAIN, "-o", "out.csv", "--categorize", which)
    written = csv.DictReader(Path("out.csv").read_text(encoding="utf-8-sig").splitlines())
    described = [(row["pred_type"], row["pred_threat"]) for row in written]
    assert sum(map(all, described)) == sum(map(any, described)) == filled


def test_allow_leaves_a_kind_unflagged_in_scoring_and_in_evaluating(tactful):
    Path("in.csv").write_text("text,label\nwhat a moron,NOT\nyou idiot,OFF\nlovely day,NOT\n")
    _, out, _ = tactful("score", "in.csv", "-o", "out.jsonl", "--allow", "Swearing")
    assert "Flagged 1 of 3 posts.\nBy kind: insults 1.\nAllowed: 1 post." in out
    rows = map(json.loads, Path("out.jsonl").read_text().splitlines())
    assert [(row["pred_flag"], row["pred_label"], row["pred_kinds"]) for row in rows] == [
        (False, "NOT", "swearing"), (True, "OFF", "insult"), (False, "NOT", None),
    ]  # fmt: skip
    for options, wrong in (((), 0.5), (("--allow", "swearing"), 0)):
        assert (
            json.loads(tactful("evaluate", "in.csv", "--json", *options)[1])["false_alarms"]
            == wrong
        )
    code, _, err = tactful("score", "in.csv", "-o", "out.csv", "--allow", "spam")
    assert code == 2
    assert "swearing" in err


@pytest.mark.parametrize("mode", ["fast", "full"])
def test_a_mode_reaches_the_scores(tactful, moderator, mode):
    tactful("score", PLAIN, "-o", "out.csv", f"--{mode}")
    written = list(csv.DictReader(Path("out.csv").read_text(encoding="utf-8-sig").splitlines()))
    expected = moderator.predict([row["text"] for row in written], mode=mode)
    assert [float(row["pred_score"]) for row in written] == [one.score for one in expected]


@pytest.mark.parametrize(("options", "cell"), [((), "'=1+1"), (("--exact",), "=1+1")])
def test_exact_turns_the_formula_guard_off(tactful, options, cell):
    tactful("score", PLAIN.with_name("looks-like-code.csv"), "-o", "out.csv", *options)
    assert Path("out.csv").read_text(encoding="utf-8").splitlines()[1].startswith(f"1,{cell},")


def test_a_language_without_a_model_is_called_not_measured(tactful):
    assert "not measured" in tactful("score", PLAIN, "-o", "out.jsonl", "--language", "sw")[2]


@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_score_never_replaces_its_input(tactful, link):
    Path("in.csv").write_text("text\nhello\n")
    if link:
        link("in.csv", "alias.csv")
    code, _, err = tactful("score", "in.csv", "-o", "alias.csv" if link else "./in.csv")
    assert (code, Path("in.csv").read_text()) == (1, "text\nhello\n")
    assert "replace the input" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["score", "missing.csv", "-o", "out.csv"], "no file missing.csv"),
        (["score", PLAIN], "-o/--output"),
        (["score", PLAIN, "-o", "out.pdf"], "must end in"),
        (["score", PLAIN, "-o", "nowhere/out.csv"], "no folder nowhere"),
        (["score", PLAIN, "-o", "out.csv", "--language", "elvish"], "Unknown language"),
        (["score", PLAIN, "-o", "out.csv", "--text-column", "body"], "are 'id', 'text'"),
        (["score", PLAIN, "-o", "out.csv", "--encoding", "base64"], "unknown"),
        (["evaluate", PLAIN], "--label-column"),
        (["models", "../x"], "no model"),
        (["models", "--use", "english"], "shipped model"),
        (["models", "--roll-back", "da"], "already uses its shipped model"),
        (["models", "--import", PLAIN], "not a whole model file"),
        (["train", PLAIN], "--language"),
        (["train", PLAIN, "--language", "../up"], "in letters only"),
        (["train", PLAIN, "--language", "Marati"], "Did you mean Marathi?"),
        (["train", PLAIN, "--language", "mr", "--start", "other"], "no model"),
        (["reproduce", "--corpora", "."], "is missing"),
        (["reproduce", "--corpora", ".", "--only", "joint", "--language", "hi"], "No cell"),
        (["score", PLAIN, "-o", "out.csv", "--fast", "--full"], "not allowed with"),
        (["--port", "99999"], "from 1 to 65535"),
        (["--host", "0.0.0.0"], "needs a password"),
    ],
)
def test_bad_input_gets_one_clear_line(tactful, arguments, message):
    code, out, err = tactful(*arguments)
    assert code != 0
    assert message in err
    assert (out, err.count("\n"), os.listdir()) == ("", 1, [])


def test_evaluate_counts_against_the_labels(tactful):
    rows = ["you idiot,rude", "a moron,Rude ", "thanks,rude", "lovely,fine", "cake,", ",fine"]
    Path("in.csv").write_text("\n".join(["text,label", *rows]))
    assert "--offensive" in tactful("evaluate", "in.csv")[2]
    found = json.loads(tactful("evaluate", "in.csv", "--offensive", "rude", "--json")[1])
    assert found["confusion"] == [[1, 0], [1, 2]]
    assert found["macro_f1"]["value"] == pytest.approx((2 / 3 + 4 / 5) / 2, abs=1e-4)
    assert (found["unlabelled"], found["unscored"]) == (1, 1)


def test_evaluate_blames_missing_text_and_not_the_labels(tactful):
    Path("in.csv").write_text("text,label\n,NOT\nidiot,OFF\n")
    assert "No row with readable text is labelled harmless" in tactful("evaluate", "in.csv")[2]


def test_evaluate_judges_bengali_class_by_class(tactful, tiny_models):
    path = tiny_models.parent / "corpora" / "three" / "test.csv"
    code, out, _ = tactful("evaluate", path, "--language", "bn")
    assert code == 0
    assert "Called NAG  Called CAG  Called OAG" in out


def test_models_lists_languages_and_shows_cards(tactful):
    assert "not measured" in tactful("models")[1]
    card = tactful("models", "bn")[1]
    assert "CC BY-NC-SA" in card
    assert "CAG (covertly aggressive)" in card


@pytest.mark.parametrize("arguments", [["--help"], ["score", "--help"], ["models"]])
def test_help_and_the_model_list_do_not_import_torch(tiny_models, arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", APP, *arguments],
        env=os.environ | {"TACTFUL_MODELS": str(tiny_models)},
        capture_output=True,
        text=True,
        check=True,
    )
    assert "argparse" in done.stderr
    assert "torch" not in done.stderr


def test_a_stopped_run_leaves_no_output(tiny_models, tmp_path):
    (tmp_path / "in.txt").write_text("".join(f"thanks friend {n}\n" for n in range(200_000)))
    with subprocess.Popen(
        [sys.executable, APP, "score", tmp_path / "in.txt", "-o", tmp_path / "out.csv"],
        env=os.environ | {"TACTFUL_MODELS": str(tiny_models)},
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        seen = ""
        while "Scoring" not in seen and process.poll() is None:
            seen += process.stderr.read(1)
        process.terminate()
        assert process.stderr.read().endswith("tactful: Stopped.\n")
    assert (process.returncode, os.listdir(tmp_path)) == (130, ["in.txt"])


def test_train_then_score_export_roll_back_and_import(tactful, home):
    tiny.write_labelled(Path("in.csv"))
    Path("new.txt").write_text("what a cake you are\n")

    def flagged():
        return tactful("score", "new.txt", "-o", "out.csv", "--language", "mr")[1].split()[1]

    code, out, err = tactful("train", "in.csv", "--language", "Marathi")
    assert (code, flagged()) == (0, "1")
    assert out.startswith("Better than")
    assert out.endswith("mr-1 now answers for Marathi.\n")
    assert "labelled 'yes'" in err
    tactful("models", "--export", "mr-1", "mine.tactful")
    assert tactful("models", "--roll-back", "mr")[1] == "multilingual now answers for Marathi.\n"
    assert flagged() == "0"
    assert tactful("models", "--import", "mine.tactful")[1] == "mr-2 now answers for Marathi.\n"
    assert flagged() == "1"


def test_thorough_training_shows_its_losses_and_says_whether_it_won(tactful, home):
    tiny.write_labelled(Path("in.csv"))
    code, out, err = tactful("train", "in.csv", "--language", "mr", "--thorough")
    assert code == 0
    assert "held-out loss" in err
    assert "the quick method on held-out posts" in out


def test_an_ambiguous_separator_is_named_and_can_be_chosen(tactful):
    Path("in.csv").write_text("1;a,thanks friend\n2;b,you idiot\n3;c,lovely cake\n")
    assert "--separator" in tactful("score", "in.csv", "-o", "out.csv")[2]
    tactful("score", "in.csv", "-o", "out.tsv", "--separator", "comma", "--no-header")
    assert "\n2;b\tyou idiot\ttrue\t" in Path("out.tsv").read_text(encoding="utf-8")


def test_a_bad_model_is_used_only_with_force(tactful, home):
    tiny.write_labelled(Path("in.csv"), marks={"no": [], "yes": []})
    code, out, err = tactful("train", "in.csv", "--language", "da")
    assert (code, home.exists()) == (1, False)
    assert "did not learn" in out
    assert "--force" in err
    assert "da-1 now answers" in tactful("train", "in.csv", "--language", "da", "--force")[1]


def test_a_model_judged_worse_stays_out_of_use(tactful, home, judged_worse):
    code, out, _ = tactful("train", tiny.write_labelled(Path("in.csv")), "--language", "mr")
    assert (code, out.splitlines()[0], home.exists()) == (1, "Worse than the model in use.", False)


def test_posts_in_another_language_stop_the_run(tactful, home):
    code, _, err = tactful("train", LABELLED / "spanish.csv", "--language", "Danish")
    assert (code, home.exists()) == (1, False)
    assert "These posts are in Spanish, and you chose Danish" in err


def test_a_model_with_four_classes_is_judged_on_four(tactful, home):
    marks = {"none": [], "insult": ["cake"], "threat": ["photo"], "hate": ["friend"]}
    swapped = {"none": [], "threat": ["cake"], "hate": ["photo"], "insult": ["friend"]}
    tactful("train", tiny.write_labelled(Path("a.csv"), 240, marks), "--language", "Four Kinds")
    test = tiny.write_labelled(Path("b.csv"), 80, swapped, seed=8)
    found = json.loads(tactful("evaluate", test, "--language", "Four Kinds", "--json")[1])
    assert found["classes"] == ["NOT", "HATE", "INSULT", "THREAT"]
    assert found["macro_f1"]["value"] == pytest.approx(0.25, abs=0.03)


def test_evaluate_says_when_labels_look_reversed(tactful):
    tiny.write_labelled(Path("in.csv"), marks={"yes": [], "no": tiny.RUDE})
    assert "look reversed" in tactful("evaluate", "in.csv")[2]
    assert "look reversed" not in tactful("evaluate", "in.csv", "--offensive", "no")[2]
