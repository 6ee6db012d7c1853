import csv
import json
import os
from unittest.mock import ANY

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from paths import UPLOADS

from moderation import TactfulError, prediction
from moderation.batches.export import as_table
from moderation.batches.store import BatchStore
from moderation.scoring.labelling import label_table
from moderation.tables.added_columns import kept_columns
from moderation.tables.reading import ReadOptions, read_table
from moderation.tables.table import Spool, Table
from moderation.tables.writing import write_table

AWKWARD = st.sampled_from(
    [*",;|\t\n\r\" =@'\x07\x00", "<r>", "</r>", "_x0041_", "NA", "007", "غ", "😀"]
)
CELLS = st.lists(AWKWARD | st.text(max_size=4), max_size=6).map("".join)


def table_of(rows, columns=("id", "text")):
    return Table(columns, Spool(rows))


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx", "jsonl"])
@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck), database=None)
@given(cells=st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5))
def test_any_cell_survives_writing_and_reading(tmp_path, ending, cells):
    rows = [[str(number), *pair] for number, pair in enumerate(cells)]
    path = tmp_path / f"out.{ending}"
    write_table(table_of(rows, ("id", "text", "note")), path, exact=True)
    assert list(read_table(path, ReadOptions(encoding="utf-8-sig"))) == rows


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck), database=None)
@given(
    cells=st.lists(CELLS.filter(lambda cell: "\0" not in cell), min_size=1, max_size=5),
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8-sig", "utf-16"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    title=st.sampled_from([[], [["Exported comments"], []]]),
)
def test_any_cell_saved_by_a_spreadsheet_is_read_with_no_option(
    tmp_path, cells, separator, encoding, quoting, title
):
    rows = [[str(10**18 + number), cell] for number, cell in enumerate(cells)]
    with (tmp_path / "in.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator, quoting=quoting).writerows(
            [*title, ["id", "text"], *rows]
        )
    assert list(read_table(tmp_path / "in.csv")) == rows


def test_csv_guards_formulas_and_leaves_numbers(tmp_path):
    cells = ["=1+1", "@you", "+45 is it", "-- hi", " =A1", "\t=1", "-5", "+1.5", "a=b"]
    write_table(table_of([[cell] for cell in cells], ("=head",)), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        written = [row[0] for row in csv.reader(file)]
    assert written == ["'=head", *(f"'{cell}" for cell in cells[:6]), *cells[6:]]


def test_a_workbook_holds_text_and_no_formula(tmp_path):
    cells = ["=1+1", "{=A1}", "1234567890123456789", "https://example.org", "<r><t>x</t></r>"]
    write_table(table_of([[cell] for cell in cells], ("text",)), tmp_path / "out.xlsx")
    column = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"][1:]
    assert [(one.value, one.data_type, one.hyperlink) for one in column] == [
        (cell, "s", None) for cell in cells
    ]


def test_a_cell_too_long_for_excel_points_to_csv(tmp_path):
    with pytest.raises(TactfulError, match="Save as CSV"):
        write_table(table_of([["1", "a" * 32_768]]), tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", fail)
    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(OSError, match="No space"):
        write_table(table_of([["1", "a"]]), tmp_path / "out.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_json_lines_keep_their_types_and_their_missing_keys(tmp_path, moderator):
    records = [
        {"id": 1234567890123456789, "text": "idiot \ud83d", "tags": ["a", {"b": 1.5}]},
        {"id": "2", "text": None, "seen": False},
    ]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
    labelled = label_table(moderator, read_table(tmp_path / "in.jsonl"), 1, "en")
    write_table(labelled.table, tmp_path / "out.jsonl")
    written = [json.loads(line) for line in (tmp_path / "out.jsonl").read_bytes().splitlines()]
    added = [[record.pop(name) for name in prediction.COLUMNS] for record in written]
    assert written == records
    assert added == [
        [True, pytest.approx(1, abs=0.3), "OFF", "en", "multilingual", "ok", "TIN", "IND"]
        + [ANY, ANY, pytest.approx(1, abs=0.3), ANY, ANY, "insult"],
        [None] * 5 + ["empty"] + [None] * 8,
    ]


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_labelling_an_export_again_replaces_its_columns_with_the_same(tmp_path, moderator, ending):
    first = label_table(moderator, table_of([["1", "@a idiot"], ["2", "-- thanks"]]), 1, "da").table
    write_table(first, tmp_path / f"out.{ending}")
    second = label_table(moderator, read_table(tmp_path / f"out.{ending}"), 1, "da").table
    assert second.columns == first.columns == ("id", "text", *prediction.COLUMNS)
    assert [row[2:] for row in second] == [row[2:] for row in first]


def test_a_users_own_pred_columns_are_kept_under_another_name(tmp_path, moderator):
    table = read_table(UPLOADS / "own-pred-columns.csv")
    assert "'pred_score_original'" in table.notes[0].text
    first = label_table(moderator, table, 1, "en").table
    write_table(first, tmp_path / "out.csv")
    again = label_table(moderator, read_table(tmp_path / "out.csv"), 1, "en").table
    batch = BatchStore(tmp_path / "batches").add("Posts", table, 1, "en", moderator.store)
    for found in (first, again, as_table(batch)):
        assert found.columns[2:5] == ("pred_score_original", "pred_label_original", "pred_flag")
        assert [row[:4] for row in found] == list(table)


@pytest.mark.parametrize(
    ("cells", "own"),
    [
        ({"pred_score": "0.8712"}, [0]),
        ({"pred_score": "0.8712", "pred_label": "OFF"}, [0, 1]),
        ({"pred_score": "0.87", "pred_flag": "true", "pred_label": "OFF"}, [0, 1, 2]),
        ({"pred_score": "0.87", "pred_status": "ok"}, [0, 1]),
        ({"pred_score": "87", "pred_status": "ok", "pred_model": "english"}, [0]),
        ({"pred_score": "0.8712", "pred_flag": "true"}, []),
        ({"pred_status": "ok", "pred_label": "OFF", "pred_mine": "a"}, [2]),
        ({"pred_model": "da-1", "pred_score": "0,8712", "pred_flag": "TRUE"}, []),
    ],
)
def test_earlier_answers_are_told_from_the_users_by_their_values(cells, own):
    assert list(kept_columns(list(cells), [list(cells.values())])) == own


@pytest.mark.parametrize(
    ("ending", "exact", "changed"), [("csv", False, 2), ("csv", True, 0), ("xlsx", False, 0)]
)
def test_guarded_cells_are_counted(tmp_path, ending, exact, changed):
    table = table_of([["@ann", "- hi"], ["-5", "fine"]])
    assert write_table(table, tmp_path / f"out.{ending}", exact) == changed


@pytest.mark.parametrize("ending", ["xlsx", "jsonl", "tsv"])
def test_the_guard_comes_off_an_export_that_is_labelled_again(tmp_path, moderator, ending):
    rows = [["@ann", "@bo hello there"], ["'tis", "=) nice one"]]
    write_table(label_table(moderator, table_of(rows), 1, "en").table, tmp_path / "out.csv")
    again = label_table(moderator, read_table(tmp_path / "out.csv"), 1, "en").table
    write_table(again, tmp_path / f"again.{ending}", exact=True)
    assert [row[:2] for row in read_table(tmp_path / f"again.{ending}")] == rows


def test_a_mark_in_a_users_own_file_stays(tmp_path, read):
    write_table(read("id,text\n1,'@bo' she said\n"), tmp_path / "out.xlsx")
    assert list(read_table(tmp_path / "out.xlsx")) == [["1", "'@bo' she said"]]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_writing_again_follows_a_link_and_keeps_the_permissions(tmp_path, mode):
    (real := tmp_path / "real.csv").touch()
    real.chmod(mode)
    (link := tmp_path / "out.csv").symlink_to(real)
    write_table(table_of([["1", "hello"]]), link)
    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, mode)
    assert list(read_table(real)) == [["1", "hello"]]


def test_another_tools_column_for_one_kind_stays_the_users_own():
    columns = ["text", "pred_threat", "pred_flag", "pred_score", "pred_model", "pred_status"]
    rows = [["hello", "0.5", "false", "0.0123", "multilingual", "ok"]]
    assert kept_columns(columns, rows) == {0: "text", 1: "pred_threat_original"}
