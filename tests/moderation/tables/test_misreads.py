"""Delimited and JSON files that invite a wrong reading."""

import csv
import io
import tracemalloc

import pytest
from paths import UPLOADS

from moderation import TactfulError, limits
from moderation.tables.columns import text_column
from moderation.tables.reading import ReadOptions, read_table

POSTS = ["What a lovely photo", "You are a complete idiot", "The bus was late", "See you all soon"]


def said(table):
    return " ".join(note.text for note in table.notes)


def as_csv(*rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("encoding", [None, "utf-8-sig"])
@pytest.mark.parametrize("name", ["greek", "arabic", "bom"])
def test_a_cut_letter_costs_only_that_letter(name, encoding):
    path = UPLOADS / f"bad-byte-{name}.csv"
    table = read_table(path, ReadOptions(encoding=encoding))
    lines = path.read_text("utf-8-sig", "replace").splitlines()
    assert [",".join(row) for row in (table.columns, *table)] == lines
    assert "line 5," in said(table)


def test_a_byte_order_mark_settles_the_encoding_of_english_too(read):
    table = read(
        b"\xef\xbb\xbftext\n" + b"The weather is nice in the morning\n" * 50 + b"caf\xc3\n"
    )
    assert (table.columns, list(table)[-1]) == (("text",), ["caf\ufffd"])


def test_a_wrong_choice_of_encoding_is_refused_with_the_line():
    with pytest.raises(TactfulError, match="UTF-8, from line 2"):
        read_table(UPLOADS / "windows-el.csv", ReadOptions(encoding="utf-8-sig"))


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("comment-is-status.csv", "what_they_wrote"),
        ("message-is-status.jsonl", "description"),
        ("text-is-flag.csv", "comment"),
    ],
)
def test_a_status_is_not_taken_for_the_posts(name, column):
    table = read_table(UPLOADS / f"column-{name}")
    assert table.names[text_column(table, None)] == column


@pytest.mark.parametrize(
    "cells", [["Request completed without errors"] * 4, ["approved", "pending", "spam", "new"]]
)
def test_what_may_be_a_status_is_asked_about(read, cells):
    with pytest.raises(TactfulError, match="could be in 'message', 'said'"):
        text_column(read(as_csv(["message", "said"], *zip(cells, POSTS, strict=True))), None)


def test_terse_posts_win_over_names_and_a_repeated_title(read):
    rows = [[f"Ann {name}", "A film about cats", "lol"] for name in ("Ek", "Li", "Wu", "Roy")]
    assert text_column(read(as_csv(["who", "title", "text"], *rows)), None) == 2


def test_a_post_and_its_reply_are_asked_about():
    with pytest.raises(TactfulError, match="could be in 'reply', 'post'"):
        text_column(read_table(UPLOADS / "column-parent-post.csv"), None)


@pytest.mark.parametrize("name", ["stray-quotes.csv", "stray-quotes-short-row.tsv"])
def test_stray_quotes_swallow_no_row(name):
    table = read_table(UPLOADS / name)
    rows = list(table)
    assert [row[0] for row in rows] == list("123456")
    assert (rows[1][1], rows[4][1]) == ('"Best day ever said nobody', 'My new screen is 27"')
    assert "lines 3 to 6" in said(table)


@pytest.mark.parametrize(
    ("content", "posts"),
    [
        ('id,text\n1,"a, b"\n2,"so\n3,it is 2"\n', ["a, b", '"so', 'it is 2"']),
        ('who;text\nann;"so\nbo;you fool\ncy;it is 2"\n', ['"so', "you fool", 'it is 2"']),
        ('text,id\nhi,1\n"so,2\nit is 2",3\n', ["hi", '"so', 'it is 2"']),
        ('id,text\n1,"Hi\nWell, fine"\n2,ok\n', ["Hi\nWell, fine", "ok"]),
        ('id,text\n1,"It costs\n2,50 kr"\n2,ok\n', ["It costs\n2,50 kr", "ok"]),
    ],
)
def test_lines_between_quotes_are_rows_only_if_they_fit_the_table(read, content, posts):
    table = read(content)
    assert [row[table.find("text")] for row in table] == posts


def test_lines_that_quotes_may_have_joined_are_noted(read):
    assert "lines 3 to 6 as one post" in said(read_table(UPLOADS / "stray-quotes-one-column.csv"))
    assert "lines 2 to 4 as one post" in said(read('id,text\n1,"so\n2,oh, no\n3,it is 2"\n'))


@pytest.mark.parametrize("header", [None, True])
@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("one-column", ("text",)),
        ("one-column-sentence", ("text",)),
        ("two-columns", ("author", "remark")),
        ("two-columns-date", ("author", "text")),
    ],
)
def test_a_title_as_wide_as_the_table_is_left_out(name, columns, header):
    table = read_table(UPLOADS / f"title-{name}.csv", ReadOptions(header=header))
    assert (table.columns, len(table)) == (columns, 6)
    assert "1 title row" in said(table)


@pytest.mark.parametrize(
    "titles",
    [
        [["Comments", "March"]],
        [["Exported", "2026-03-14"], ["Forum", "Main hall"]],
        [["Export date", "14 March 2026"]],
    ],
)
def test_other_titles_are_left_out(read, titles):
    rows = list(map(list, zip(["ann", "bo", "cy", "di"], POSTS, strict=True)))
    table = read(as_csv(*titles, ["author", "text"], *rows))
    assert (table.columns, list(table)) == (("author", "text"), rows)


@pytest.mark.parametrize(
    "top",
    [
        "text\ncomment\n",
        "You are a fool\nreply\n",
        "author,remark\nanon,idiot\n",
        "Written by,Their words\nanon,idiot\n",
    ],
)
def test_a_short_first_post_is_not_taken_for_a_header(read, top):
    rest = [f"user{n}," * ("," in top) + post for n, post in enumerate(POSTS)]
    assert top.splitlines()[1].split(",") in list(read(top + "\n".join(rest)))


@pytest.mark.parametrize("depth", [1_001, 30_000, 60_000])
def test_deep_json_is_refused_with_its_line(read, depth):
    with pytest.raises(TactfulError, match="Line 1 is nested too deeply"):
        read('{"text":"hello","x":' + "[" * depth + "]" * depth + "}\n", "a.jsonl")


def test_json_lines_with_ever_new_keys_are_read_up_to_a_limit(read, monkeypatch):
    content = "".join(f'{{"text":"hello","k{n}":1}}\n' for n in range(500))
    assert list(read(content, "a.jsonl"))[2][:5] == ["hello", "", "", "1", ""]
    monkeypatch.setattr(limits, "JSON_GAPS", 1_000)
    with pytest.raises(TactfulError, match="Give the lines the same keys"):
        read(content, "a.jsonl")


def test_blank_lines_take_no_memory(read):
    content = "id,text\n1,hello there\n" + "\n" * 300_000 + "2,goodbye now\n"
    tracemalloc.start()
    try:
        table = read(content, encoding="utf-8")
        assert tracemalloc.get_traced_memory()[1] < 3_000_000
    finally:
        tracemalloc.stop()
    assert (len(table), said(table)) == (2, "Left out 300,000 empty rows.")
