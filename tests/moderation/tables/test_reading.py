import datetime
import json
import zipfile
from dataclasses import replace

import openpyxl
import pytest
from paths import UPLOADS

from moderation import TactfulError, limits
from moderation.tables.columns import text_column
from moderation.tables.reading import ReadOptions, read_table
from moderation.tables.table import Note

EXPECTED = json.loads((UPLOADS / "expected.json").read_text(encoding="utf-8"))
PLAIN = [["id", "text"], ["1", "Hi there, you"], ["2", "See you soon"], ["3", "No thanks"]]


def grid(table):
    return [list(table.columns), *table]


@pytest.mark.parametrize("name", EXPECTED)
def test_files_as_people_save_them_need_no_option(name):
    table, expected = read_table(UPLOADS / name), EXPECTED[name]
    assert grid(table) == [expected["columns"], *expected["rows"]]
    assert table.names[text_column(table, None)] == expected["text_column"]


@pytest.mark.parametrize(
    "content",
    [
        'id,text\r1,"Hi there, you"\r2,See you soon\r3,No thanks',
        'id, text\n1, "Hi there, you"\n2, See you soon\n3, No thanks\n',
        'id,text,\n1,"Hi there, you",\n2,See you soon,\n,,\n3,No thanks,\n,,\n',
        "id|text\n1|Hi there, you\n   \n2|See you soon\n3|No thanks\n\n\n",
        "Comments\nid;text\n1;Hi there, you\n2;See you soon\n3;No thanks\n",
        "Exported;2026-03-04\nContent;All\n\nid;text\n1;Hi there, you\n2;See you soon\n3;No thanks",
        "Who;What\nid;text\n1;Hi there, you\n2;See you soon\n3;No thanks\n",
        '```csv\nid,text\n1,"Hi there, you"\n2,See you soon\n3,No thanks\n```\n',
    ],
)
def test_the_same_table_saved_another_way(read, content):
    assert grid(read(content)) == PLAIN


@pytest.mark.parametrize("name", ["posts.txt", "posts.csv"])
@pytest.mark.parametrize(
    "lines",
    [
        ["Well, that was fun", "Thanks, mate", "No, you are wrong"],
        ["Nice post", "", "idiot", '"quoted" start', "a;b"],
        ["Nice, comment", "what a day", "see you"],
        ["only one line"],
    ],
)
def test_a_bare_list_of_posts_loses_none(read, name, lines):
    assert grid(read("\n".join(lines) + "\n", name)) == [["text"], *([line] for line in lines)]


def test_a_table_without_a_header_keeps_its_first_row(read):
    table = read("17,you fool,OFF\n18,good morning all,NOT\n")
    assert grid(table)[:2] == [["column 1", "column 2", "column 3"], ["17", "you fool", "OFF"]]
    assert text_column(table, None) == 1
    assert "no column names" in table.notes[0].text


def test_a_sentence_is_a_post_but_a_question_names_its_column(read):
    assert len(read("ann,you are the worst of them all\nbo,good morning\n")) == 2
    assert len(read("Name,What did you think of the event?\nbo,good morning\n")) == 1


def test_the_header_option_overrides_the_guess(read):
    assert len(read("text\nhello you\n", header=False)) == 2
    assert read("What did you think?\nGood\n", header=True).columns == ("What did you think?",)


def test_a_type_column_is_not_taken_for_the_header(read):
    table = read("art,hvem,hvad\ncomment,bo,godt skrevet\ncomment,ib,tak for det\n")
    assert (table.columns, len(table)) == (("art", "hvem", "hvad"), 2)


def test_blank_and_repeated_headers_are_kept_and_can_be_chosen(read):
    table = read(",text,text\n0,first post here,x\n1,second post here,y\n")
    assert table.columns == ("", "text", "text")
    assert table.names == ["column 1", "text", "text (2)"]
    assert (text_column(table, None), text_column(table, " TEXT (2)")) == (1, 2)


def test_the_text_column_is_not_a_count_a_link_or_a_repeated_title(read):
    rows = [
        f"{n},https://example.org/a/long/link/{n},The same long title,said {w}"
        for n, w in enumerate("abcdef")
    ]
    assert text_column(read("\n".join(["comments,link,title,remark", *rows])), None) == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("question,answer\nhow are you,very well too\n", "'answer', 'question'. Name one"),
        ("id,count\n1,5\n2,6\n", "seems to hold text"),
        ("id\n1\n2\n", "seems to hold text"),
        ("id,label\n" + "1,OFF\n2,NOT\n" * 5, "seems to hold text"),
    ],
)
def test_an_unclear_text_column_is_asked_for(read, content, message):
    with pytest.raises(TactfulError, match=message):
        text_column(read(content), None)


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "is empty"),
        ("\n \n", "a.csv", "is empty"),
        ("id,text\n", "a.csv", "no rows"),
        ("id,text\n1,fine\n2,oh, no\n3,fine too\n", "a.csv", "Line 3 has 3 cells"),
        ("id,text\n1,oh, no\n2,oh, dear\n", "a.csv", "Line 2 has 3 cells"),
        ('id,text\n1,"a, b"\n2,"cut off, her', "a.csv", "quote in the row at line 3"),
        ('{"text": "a"}\n{"text": \n', "a.jsonl", "Line 2 is not"),
        ("id,text\n1,a\n", "a.xlsx", "not a readable XLSX"),
        ("%PDF", "a.pdf", "cannot read .pdf"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, "a.csv", "not text"),
    ],
)
def test_a_bad_file_gets_its_cause(read, content, name, message):
    with pytest.raises(TactfulError, match=message):
        read(content, name)


def test_utf8_that_starts_late_in_a_long_file_is_read_right(read):
    table = read("id,text\n" + "1,plain words\n" * 30_000 + "2,blåbærgrød\n")
    assert list(table)[-1] == ["2", "blåbærgrød"]


@pytest.mark.parametrize(
    ("limit", "message"), [("ROWS", "more than 2 rows"), ("FILE_BYTES", "limit")]
)
def test_a_file_past_a_limit_is_refused(read, monkeypatch, limit, message):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(TactfulError, match=message):
        read("text\na\nb\nc\n")


def test_workbook_cells_read_as_they_are_shown(workbook):
    cells = ["=1+1", 7, 0.25, 1e18, True, datetime.datetime(2026, 3, 4), None, "NA"]
    table = read_table(workbook(posts=[["text", *"abcdefg"], cells]))
    assert list(table) == [["=1+1", "7", "0.25", f"1{'0' * 18}", "TRUE", "2026-03-04", "", "NA"]]


def test_a_formula_reads_as_its_stored_result(tmp_path):
    import xlsxwriter

    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["text", "plain words"])
        sheet.write_formula(2, 0, '=UPPER("hi")', None, "HI")
    assert list(read_table(tmp_path / "a.xlsx")) == [["plain words"], ["HI"]]


def test_the_sheet_with_the_posts_is_found_and_the_others_are_named(workbook):
    path = workbook(Notes=[["Exported for the team"]], Posts=PLAIN)
    table = read_table(path)
    assert grid(table) == PLAIN
    assert table.notes == (Note("Read the sheet 'Posts', and not 'Notes'.", "--sheet"),)
    assert list(read_table(path, ReadOptions(sheet="Notes"))) == [["Exported for the team"]]


def test_a_workbook_that_unpacks_to_far_more_than_its_size_is_refused(workbook):
    path = workbook(posts=PLAIN)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", " " * 60_000_000)
    with pytest.raises(TactfulError, match="unpacks to 60 MB"):
        read_table(path)


def test_short_and_malformed_lines_are_reported(read):
    table = read(
        "id\ttext\tnote\n1\thi\tok\n2\tshort\n3    [gone]   ok\nloose  words  here\n", "a.tsv"
    )
    assert [row[0] for row in table] == ["1", "2", "loose  words  here"]
    assert [note.text for note in table.notes] == [
        "Left out line 4, which has spaces for tabs: '3    [gone]   ok'.",
        "Filled up 2 short rows with empty cells, from line 3.",
    ]
    with pytest.raises(TactfulError, match="Line 6 and others have spaces"):
        read("id\ttext\n1\thi\n" + "2   there\n" * 4, "a.tsv")


def test_a_separator_in_doubt_is_named_and_can_be_chosen(read):
    content = "ann;red,blue\nbo;green,grey\n"
    assert "--separator" in [note.option for note in read(content).notes]
    assert list(read(content, separator="comma", header=False))[0] == ["ann;red", "blue"]
    assert list(read(content, separator="none", header=False))[0] == ["ann;red,blue"]


def test_every_corpus_file_reads_whole(corpora_root):
    from training.corpora import public as corpora
    from training.corpora import splits

    for corpus in corpora.ALL:
        for source in (corpus.train, corpus.dev, corpus.test):
            if isinstance(source, corpora.Source):
                table = read_table(corpora_root / corpus.folder / source.path)
                expected = splits.read(corpora_root, corpus, replace(source, language=None))
                at = source.label_column  # OLID's deeper levels label only some of its rows.
                texts = [row[1] for row in table if at == 2 or row[at] != "NULL"]
                assert texts == [post.text for post in expected]
                notes = [note for note in table.notes if "as one post" not in note.text]
                assert len(notes) == (source is corpora.DANISH.train)


@pytest.mark.parametrize(
    ("name", "content", "numbers"),
    [
        ("a.csv", "text\nhello you\n\nbye now\n", [2, 3, 4]),
        ("a.txt", "hello you\nbye now\n", [1, 2]),
        ("a.csv", "sep=;\nid;text\n1;hello you\n", [2]),
        ("a.tsv", "id\ttext\n1\thello you\n2    no tab\n3\tbye now\n4\tsee you\n", [2, 4, 5]),
        ("a.jsonl", '{"text": "a"}\n\n{"text": "b"}\n', [1, 3]),
    ],
)
def test_rows_are_numbered_as_a_spreadsheet_shows_them(tmp_path, name, content, numbers):
    (tmp_path / name).write_text(content)
    assert list(read_table(tmp_path / name).numbers) == numbers


def test_a_workbooks_rows_keep_their_numbers_below_a_merged_header(tmp_path):
    book = openpyxl.Workbook()
    cells = {"A3": "id", "B3": "Post", "B4": "text", "C4": "author"}
    cells |= {"A5": 1, "B5": "hello you there", "C5": "x", "A8": 2, "B8": "bye for now", "C8": "y"}
    for place, value in cells.items():
        book.active[place] = value
    for merged in ("A3:A4", "B3:C3"):
        book.active.merge_cells(merged)
    book.save(tmp_path / "a.xlsx")
    table = read_table(tmp_path / "a.xlsx")
    assert (table.columns, list(table.numbers)) == (("id", "text", "author"), [5, 8])
