"""What is typed or chosen under Check text and Label a file is what gets used."""

import openpyxl
from pages import choose, download, upload
from playwright.sync_api import expect


def check(page, text):
    page.get_by_placeholder("Paste a post here").fill(text)
    page.get_by_role("button", name="Check", exact=True).click()


def test_each_verdict_names_its_line(tab, app):
    tab.goto(app.url)
    check(tab, "thanks")
    expect(tab.locator(".verdict")).not_to_contain_text("Line")
    tab.get_by_label("One post per line").check()
    check(tab, "\nthanks\n\n \n???? ???\nthanks")
    expect(tab.locator(".verdict .line")).to_have_text(["Line 2", "Line 5", "Line 6"])


def test_a_press_of_check_during_another_is_answered(tab, app):
    held = []
    tab.goto(app.url)
    tab.route(
        "**/gradio_api/**",
        lambda route: (
            held.append(route)
            if "old words" in (route.request.post_data or "")
            else route.fallback()
        ),
    )
    with tab.expect_request(lambda sent: "old words" in (sent.post_data or "")):
        check(tab, "old words")
    check(tab, "new words")
    held[0].fallback()
    expect(tab.locator("#verdicts .post")).to_have_text("new words")


def test_the_chosen_column_outlasts_a_new_reading(tab, app, tmp_path):
    (source := tmp_path / "posts.csv").write_text(
        "text,réponse\nthanks my friend,you idiot\nwhat a lovely day,a moron\n", encoding="utf-8"
    )
    tab.goto(app.url)
    upload(tab, source)
    choose(tab, "Column with the posts", "réponse")
    expect(tab.locator("th.chosen")).to_have_text("réponse")
    tab.get_by_text("Does the preview look wrong?").click()
    tab.get_by_label("Text encoding").click()
    with tab.expect_response("**/gradio_api/**"):
        tab.get_by_role("heading", name="Tactful").click()
    choose(tab, "Text encoding", "Western European (Windows)")
    expect(tab.locator("th.chosen")).to_have_text("rÃ©ponse")
    choose(tab, "Text encoding", "Detect")
    expect(tab.locator("th.chosen")).to_have_text("réponse")
    expect(tab.get_by_label("Text encoding")).to_be_visible()
    tab.get_by_role("button", name="Label the file").click()
    expect(tab.locator("#file-results")).to_contain_text("you idiot")


def test_a_download_says_how_many_cells_it_guarded(tab, app, tmp_path):
    (source := tmp_path / "guard.csv").write_text("author,text\n@ann,=thanks friend\n")
    tab.goto(app.url)
    upload(tab, source)
    tab.get_by_role("button", name="Label the file").click()
    expect(tab.locator("#file-results h2").first).to_contain_text("guard")
    download(tab, "Download as CSV", tmp_path)
    expect(tab.locator("#file-download")).to_contain_text("in front of 2 cells")


def test_a_workbook_that_fails_offers_its_own_sheets_by_the_pages_name_for_them(tab, app, tmp_path):
    book = openpyxl.Workbook()
    for name in ("Spring", "Summer"):
        book.create_sheet(name).append(["id", "text"])
    book.save(tmp_path / "empty.xlsx")
    tab.goto(app.url)
    upload(tab, tmp_path / "empty.xlsx")
    expect(tab.get_by_role("alert")).to_contain_text("Choose another (under “Sheet”)")
    choose(tab, "Sheet", "Summer")
    expect(tab.get_by_role("alert")).to_contain_text("Read the sheet 'Summer'")
