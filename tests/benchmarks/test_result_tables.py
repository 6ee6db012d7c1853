import json

import pytest

from benchmarks import result_tables
from benchmarks.support import recording


@pytest.mark.parametrize("path", result_tables.DOCS, ids=lambda path: path.name)
def test_the_docs_show_the_recorded_results(path):
    doc = path.read_text(encoding="utf-8")
    assert result_tables.renewed(doc) == doc


def test_every_result_file_is_shown_once():
    docs = "".join(path.read_text(encoding="utf-8") for path in result_tables.DOCS)
    names = [path.stem for path in recording.FOLDER.iterdir()]
    names += ["transfer", "progress", "joint", "distillation", "test-scores"]
    assert [name for name in names if docs.count(f"<!-- table: {name} -->") != 1] == []


def test_a_partial_run_changes_only_its_own_cells(tmp_path, monkeypatch):
    for module in (recording, result_tables):
        monkeypatch.setattr(module, "FOLDER", tmp_path)
    recording.record("t", {"Posts": "10"}, {"Quick": "1 s", "Thorough": "9 s"})
    recording.record("t", {"Posts": "20"}, {"Quick": "2 s"})
    recording.record("t", {"Posts": "10"}, {"Quick": "3 s"})
    machine = json.loads((tmp_path / "t.json").read_text())["machine"]
    assert result_tables.renewed("<!-- table: t -->\n\n| stale |\n\nText\n").splitlines()[2:] == [
        "| Posts | Quick | Thorough |",
        "| --- | --- | --- |",
        "| 10 | 3 s | 9 s |",
        "| 20 | 2 s |  |",
        "",
        f"*Measured on {machine}.*",
        "",
        "Text",
    ]
