"""Journeys through the page in Chromium."""

import re

import pytest
import tiny
from pages import MARKUP, choose, download, upload
from playwright.sync_api import expect
from running import App

from moderation.tables.reading import read_table


@pytest.fixture
def page(tab, app):
    tab.goto(app.url)
    return tab


def check(page, text):
    page.get_by_placeholder("Paste a post here").fill(text)
    page.get_by_role("button", name="Check", exact=True).click()


def test_checking_posts(page):
    check(page, " ")
    expect(page.get_by_role("alert")).to_have_text("Paste or type a post first.")

    choose(page, "Language", "English")
    check(page, "thanks friend\nyou are a moron")
    expect(page.locator(".verdict .badge")).to_have_text(["Offensive"])
    expect(page.locator("#verdicts")).to_contain_text("English · multilingual model")
    expect(page.locator(".meaning")).to_contain_text("an insult, a threat or swearing")

    page.get_by_label("One post per line").check()
    choose(page, "Language", "Swahili (not measured)")
    check(page, f"thanks friend\n\n{MARKUP}\n???? ???")
    expect(page.locator(".verdict .badge")).to_have_text(
        ["Not offensive", "Offensive", "Not scored: unreadable"]
    )
    expect(page.locator(".post").nth(1).locator("mark").last).to_contain_text("idiot")
    expect(page.locator(".post").nth(1)).to_have_text(MARKUP)
    expect(page.locator(".post").first.locator("mark")).to_have_count(0)
    expect(page.locator(".verdict").first).to_contain_text("not measured in this language")
    assert "moron" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")


def test_a_verdict_names_its_kinds_and_follows_what_is_allowed(page):
    page.get_by_label("One post per line").check()
    check(page, "what a moron\nsee you genius")
    expect(page.locator(".verdict .kinds")).to_contain_text(["swearing", "a threat"])
    page.get_by_role("checkbox", name="Swearing").locator("visible=true").check()
    expect(page.locator(".verdict .badge")).to_have_text(["Allowed: swearing", "Offensive"])


def test_examples_run_and_arabic_starts_from_the_right(page):
    page.get_by_role("button", name="Bengali").click()
    expect(page.locator(".chances").first).to_contain_text("Covertly aggressive")
    page.get_by_role("button", name="Arabic").click()
    expect(page.locator(".verdict").first).to_contain_text("Arabic (detected)")
    gap = page.locator(".post").first.evaluate(
        """post => {
            const text = document.createRange();
            text.selectNodeContents(post);
            return post.getBoundingClientRect().right - text.getBoundingClientRect().right;
        }"""
    )
    assert gap < 2


def test_labelling_a_file_and_downloading_it(page, tmp_path):
    source = tmp_path / "σχόλια 1.csv"
    rows = [["1234567890123456789", "=1+1", MARKUP], ["007", "thanks", ""], ["3", "x", "cake day"]]
    source.write_text("\n".join(map(";".join, [["id", "text", "<i>said</i>"], *rows])))
    upload(page, source)
    expect(page.locator("th.chosen")).to_have_text("text")
    choose(page, "Column with the posts", "<i>said</i>")
    expect(page.locator("td.chosen").first).to_have_text(MARKUP)
    page.get_by_role("button", name="Label the file").click()

    expect(page.locator(".counts b")).to_have_text(["3", "1", "1", "1"])
    expect(page.locator("#file-results")).not_to_contain_text("Fast")
    expect(page.locator(".js-plotly-plot")).to_have_count(3)
    expect(page.locator("#file-results td.wide")).to_have_text([MARKUP])
    workbook = download(page, "Download for Excel", tmp_path)
    assert workbook.name == "σχόλια 1-labelled.xlsx"
    assert [row[:4] for row in read_table(workbook)] == [
        [*row, flag] for row, flag in zip(rows, ["true", "", "false"], strict=True)
    ]
    assert read_table(download(page, "Download as CSV", tmp_path)).head(1)[0][1] == "'=1+1"


def test_the_fast_switch_is_kept_with_its_batch(page, tmp_path):
    (source := tmp_path / "quick.csv").write_text("text\nthanks friend\nyou idiot\n")
    upload(page, source)
    page.get_by_label("Fast", exact=True).check()
    page.get_by_role("button", name="Label the file").click()
    expect(page.locator("#file-results")).to_contain_text("Labelled with Fast on.")


def test_results_stand_beside_the_published_ones(page):
    page.get_by_role("tab", name="Results").click()
    expect(page.locator("#tab-Results h2").first).to_have_text("Transfer from English")
    danish = page.locator("#tab-Results tr", has_text="Danish").first
    expect(danish.locator("td").last).to_have_text(re.compile(r"0\.8\d? \[0\.\d+\]"))


def test_a_bad_file_is_explained_and_the_reading_can_be_corrected(page, tmp_path):
    (tmp_path / "posts.csv").write_text("text\n")
    upload(page, tmp_path / "posts.csv")
    expect(page.get_by_role("alert")).to_contain_text("no rows")
    expect(page.get_by_role("button", name="Label the file")).to_be_hidden()
    page.get_by_label("No", exact=True).check()
    expect(page.locator("td.chosen")).to_have_text(["text"])


def test_a_long_job_shows_progress_survives_a_reload_and_can_be_paused(page, tmp_path):
    (tmp_path / "many.txt").write_text("".join(f"thanks friend {n}\n" for n in range(100_000)))
    upload(page, tmp_path / "many.txt")
    page.get_by_role("button", name="Label the file").click()
    expect(page.locator("#file-status")).to_contain_text("of 100,000 rows, about")

    page.reload()
    check(page, "idiot")
    expect(page.locator(".verdict .badge")).to_have_text("Offensive")
    page.get_by_role("tab", name="Label a file").click()
    page.get_by_role("button", name="Pause").click()
    expect(page.locator("#file-status")).to_contain_text("Scoring is paused")
    expect(page.locator(".counts")).to_contain_text("waiting")
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("#file-status")).to_contain_text("Labelling")
    page.get_by_role("button", name="Delete", exact=True).click()
    page.get_by_role("button", name="Delete for good").click()
    expect(page.locator("#batch-list")).not_to_contain_text("many")


def test_the_first_start_shows_its_download_and_recovers_from_a_failure(tab, hub):
    hub.working = False
    with App(**hub.environment) as app:
        tab.goto(app.url)
        expect(tab.get_by_role("alert")).to_contain_text("could not be downloaded")
        hub.working = True
        tab.get_by_role("button", name="Try again").click()
        note = tab.get_by_text("Downloading the language model, 2.2 GB")
        expect(note).to_be_visible()
        check(tab, "idiot")
        expect(tab.locator("#verdicts")).to_contain_text("not been downloaded yet")
        hub.release.set()
        expect(note).to_be_hidden()
        check(tab, "idiot")
        expect(tab.locator(".verdict .badge")).to_have_text("Offensive")
        tab.goto("about:blank")


def test_retraining_scoring_with_the_new_model_and_rolling_back(tab, tiny_models, home, tmp_path):
    source = tiny.write_labelled(tmp_path / "labelled.csv", marks={"ठीक": [], "<b>": ["cake"]})

    def verdict_on_cake(option):
        tab.get_by_role("tab", name="Check text").click()
        choose(tab, "Language", option)
        check(tab, "what a cake you are")
        return tab.locator("#verdicts")

    with App(TACTFUL_MODELS=str(tiny_models)) as app:
        tab.goto(app.url)
        tab.get_by_role("tab", name="Retrain").click()
        assert read_table(download(tab, "Download a template", tmp_path)).columns == (
            "text",
            "label",
        )
        tab.locator("#training-upload input[type=file]").set_input_files(source)
        expect(tab.locator("#survey")).to_contain_text("Tick each label that means offensive")
        tab.get_by_role("checkbox", name="<b>").check()
        expect(tab.locator("#survey")).to_contain_text("labelled '<b>'")
        tab.get_by_label("Language of the posts").fill("Marathi")
        tab.get_by_label("Thorough", exact=True).check()
        tab.get_by_role("button", name="Train", exact=True).click()
        expect(tab.locator("#training-chart")).to_contain_text("On posts held out")
        tab.reload()
        tab.get_by_role("tab", name="Retrain").click()
        expect(tab.locator("#training-verdict")).to_contain_text("mr-1 now answers for Marathi")
        expect(tab.locator("#training-results .js-plotly-plot")).to_have_count(2)
        tab.get_by_role("slider").fill("30")
        expect(tab.locator("#training-effect")).to_contain_text("At 30%")
        tab.get_by_role("button", name="Use this threshold").click()
        expect(tab.locator("#training-verdict")).to_contain_text("mr-2 now answers")
        expect(tab.locator("#training-verdict")).to_contain_text("flagging from 30%")

        expect(verdict_on_cake("Marathi")).to_contain_text("mr-2 model")
        expect(tab.locator("#verdicts .badge")).to_have_text("Offensive")

        tab.get_by_role("tab", name="Models").click()
        with tab.expect_download() as started:
            tab.get_by_role("button", name="Export").click()
        started.value.save_as(tmp_path / "mine.tactful")
        tab.get_by_role("button", name="Roll back").dblclick(delay=150)
        expect(tab.locator("#models-message")).to_have_text("mr-1 now answers for Marathi.")
        tab.get_by_label("Its title").fill("<b>Strict</b>")
        tab.get_by_role("button", name="Rename").click()
        expect(tab.locator("#tab-Models tr", has_text="<b>Strict</b>")).to_contain_text("30%")
        tab.get_by_role("tab", name="Retrain").click()
        expect(tab.locator("#training-verdict")).to_contain_text("mr-2 is kept, but no longer")
        tab.locator("#training-upload input[type=file]").set_input_files(source)
        expect(tab.locator("#training-verdict")).to_be_hidden()
        tab.get_by_role("tab", name="Models").click()
        expect(tab.get_by_label("Your model")).to_have_value("mr-1")
        tab.get_by_role("button", name="Roll back").click()
        expect(tab.locator("#models-message")).to_have_text("multilingual now answers for Marathi.")
        expect(verdict_on_cake("Marathi (not measured)")).to_contain_text("multilingual model")

        tab.get_by_role("tab", name="Models").click()
        with tab.expect_file_chooser() as chooser:
            tab.get_by_role("button", name="Import a model file").click()
        chooser.value.set_files(tmp_path / "mine.tactful")
        expect(tab.locator("#models-message")).to_have_text("mr-3 now answers for Marathi.")
        choose(tab, "Your model", "mr-1")
        tab.get_by_role("button", name="Delete", exact=True).click()
        tab.get_by_role("button", name="Delete for good").click()
        expect(tab.locator("#models-message")).to_have_text("mr-1 is deleted.")
        tab.goto("about:blank")


def test_training_leaves_scoring_usable_and_can_be_cancelled(page, tmp_path):
    page.get_by_role("tab", name="Retrain").click()
    source = tiny.write_labelled(tmp_path / "labelled.csv", 20_000)
    page.locator("#training-upload input[type=file]").set_input_files(source)
    expect(page.locator("#survey")).to_contain_text("and Thorough about")
    page.get_by_label("Language of the posts").fill("Marathi")
    page.get_by_label("Thorough", exact=True).check()
    page.get_by_role("button", name="Train", exact=True).click()
    expect(page.locator("#training-status")).to_contain_text("% done")

    page.reload()
    check(page, "idiot")
    expect(page.locator(".verdict .badge")).to_have_text("Offensive")
    page.get_by_role("tab", name="Retrain").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#training-status")).to_contain_text("Cancelled")
    page.get_by_role("tab", name="Models").click()
    expect(page.get_by_text("None yet.")).to_be_visible()
