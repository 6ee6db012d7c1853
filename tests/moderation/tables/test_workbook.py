import datetime

import pytest
import xlsxwriter
from paths import UPLOADS

from moderation import TactfulError
from moderation.tables.reading import ReadOptions, read_table

ROWS = [["1", "You are a complete idiot"], ["2", "The bus was late"]]


@pytest.mark.parametrize(
    ("name", "sheet"),
    [
        ("hidden-first-sheet", "Posts"),
        ("cover-first", "Posts"),
        ("template-first", "March"),
        ("template-numbered-first", "March"),
        ("index-error", "Posts"),
        ("index-error-no-named-styles", "Posts"),
        ("empty-chart-sheet", "Posts"),
    ],
)
def test_the_posts_are_found_past_other_sheets_and_flaws(name, sheet, capsys):
    table = read_table(UPLOADS / f"{name}.xlsx")
    assert (table.sheets[0], len(table), list(table)[1][1]) == (sheet, 6, ROWS[0][1])
    assert capsys.readouterr().out == ""


def test_a_hidden_sheet_is_called_so_and_can_be_chosen():
    path = UPLOADS / "hidden-first-sheet.xlsx"
    assert "Hidden: 'Old'" in read_table(path).notes[0].text
    assert "hidden sheet 'Old'" in read_table(path, ReadOptions(sheet="Old")).notes[0].text


def test_a_list_headed_content_loses_to_a_table(workbook):
    cover = [["Content"], ["The posts are on sheet two"]]
    assert list(read_table(workbook(One=cover, Two=[["id", "remark"], *ROWS]))) == ROWS


def test_of_two_tables_of_posts_the_first_is_read(workbook):
    path = workbook(March=[["id", "text"], *ROWS], April=[["id", "text"], *ROWS * 5])
    assert read_table(path).sheets == ("March", "April")


def test_a_refusal_names_the_sheets():
    with pytest.raises(TactfulError, match="no rows.*'Template', and not 'March'"):
        read_table(UPLOADS / "template-first.xlsx", ReadOptions(sheet="Template"))


def test_a_post_that_excel_took_for_a_formula_keeps_its_words():
    posts = [row[1] for row in read_table(UPLOADS / "name-error.xlsx")]
    assert posts[1:3] == ["=-you stupid idiot", "=total moron"]


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("merged-header", ("id", "name", "country", "text")),
        ("merged-header-group", ("id", "author", "text")),
    ],
)
def test_two_header_rows_become_one(name, columns):
    table = read_table(UPLOADS / f"{name}.xlsx")
    assert (table.columns, len(table)) == (columns, 6)


def test_a_group_merged_only_sideways_gives_way_to_its_members(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range("A1:D1", "Forum export")
        sheet.write_row("A2", ["id", "text"])
        sheet.merge_range("C2:D2", "author")
        sheet.write_row("C3", ["name", "country"])
        sheet.write_row("A4", [*ROWS[0], "ann", "DK"])
        sheet.write_row("A5", [*ROWS[1], "bo", "SE"])
    table = read_table(tmp_path / "a.xlsx")
    assert (table.columns, len(table)) == (("id", "text", "name", "country"), 2)


def test_a_remark_merged_down_beside_the_table_swallows_no_row(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([["id", "text"], *ROWS * 2]):
            sheet.write_row(at, 0, row)
        sheet.merge_range("C1:D3", "Draft")
    assert [row[:2] for row in read_table(tmp_path / "a.xlsx")] == ROWS * 2


def test_numbers_and_dates_read_as_their_formats_show_them():
    assert read_table(UPLOADS / "number-formats.xlsx").head(1)[0][1:] == [
        "00123", "000-1234", "+00 20123456", "7%", "12.50",
        "2026-03-04", "Mar 2026", "2026-03-04 09:05", "25:30",
    ]  # fmt: skip


@pytest.mark.parametrize("date_1904", [False, True])
@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (-1234.5, "#,##0.00;(#,##0.00)", "(1,234.50)"),
        (5, '0 "days of my year"', "5 days of my year"),
        (5, ";;;", "5"),
        (1234567890123, "0", "1234567890123"),
        (1e12, "yyyy-mm-dd", "1000000000000"),
        (datetime.time(14, 5), "h:mm AM/PM", "2:05 PM"),
        (datetime.datetime(2026, 3, 4, 9, 5, 7), "m/d/yy h:mm:ss", "2026-03-04 09:05:07"),
        (datetime.datetime(2026, 3, 4), "mmmm yyyy", "March 2026"),
    ],
)
def test_other_formats(tmp_path, date_1904, value, code, shown):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"date_1904": date_1904}) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "text")
        sheet.write("A2", value, book.add_format({"num_format": code}))
    assert list(read_table(tmp_path / "a.xlsx")) == [[shown]]


def test_text_that_looks_like_an_escape_is_kept():
    assert [row[1] for row in read_table(UPLOADS / "literal-x000d.xlsx")] == [
        "My export shows _x000D_ after every line",
        "The file is named scan_x0041_final",
        "A real break\r\nsits in this post",
    ]
