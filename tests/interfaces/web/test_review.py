"""An annotator's journeys through the Review tab in Chromium."""

import re
import time

import pytest
import tiny
from pages import MARKUP, choose, download, upload
from playwright.sync_api import expect
from running import App

from moderation.batches.queues import View, next_posts
from moderation.batches.store import BatchStore
from moderation.tables.reading import read_table

LABELS = {"1": "NOT", "2": "OFF"}


@pytest.fixture(scope="module")
def app(tiny_models, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with App(TACTFUL_MODELS=str(tiny_models), TACTFUL_HOME=str(home)) as running:
        running.home = home
        yield running


def part(page, name):
    return page.locator(f"#desk [data-part={name}]")


def start(page, app, folder, posts, language="English"):
    """Upload the posts, and open them for review."""
    (folder / "posts.tsv").write_text(
        "id\ttext\n" + "".join(f"{n}\t{post}\n" for n, post in enumerate(posts, 1)),
        encoding="utf-8",
    )
    page.goto(app.url)
    upload(page, folder / "posts.tsv")
    expect(page.locator("td.chosen").first).to_have_text(posts[0])
    page.get_by_label("Name of the batch").fill(folder.name)
    choose(page, "Language", language)
    page.get_by_role("button", name="Label the file").click()
    expect(page.locator("#batch-list")).to_contain_text(folder.name)
    page.get_by_role("button", name="Review", exact=True).locator("visible=true").last.click()
    in_file_order(page)


def in_file_order(page, first=1):
    page.get_by_role("tab", name="Review").click()
    page.get_by_label("Queue").select_option("file")
    expect(part(page, "card")).to_have_attribute("data-row", str(first))
    expect(part(page, "card")).to_be_visible()


def stored(app):
    batch = BatchStore(app.home / "batches").batches()[0]
    return {p.row: p.decision.label for p in next_posts(batch, View("file", "decided"), 9_999)}


def saved(page):
    expect(part(page, "saving")).to_have_text("All saved")


def numbered(count):
    return [f"thanks friend {n}" for n in range(1, count + 1)]


def test_reviewing_by_keyboard_exporting_and_deleting(tab, app, tmp_path):
    start(tab, app, tmp_path, [MARKUP, "thanks privately", "a photo", MARKUP, "the cake"])
    expect(part(tab, "flagged")).to_have_text("Each model's own threshold flags 2 rows.")
    tab.get_by_label("Queue").select_option("worst")
    expect(part(tab, "answer")).to_contain_text("Offensive")
    expect(part(tab, "text").locator("mark").last).to_contain_text("idiot")
    expect(part(tab, "text")).to_have_text(MARKUP)
    expect(part(tab, "origin")).to_contain_text("Row 1 and 1 identical row")
    tab.get_by_label("Blur flagged posts").check()
    expect(part(tab, "text")).to_have_class(re.compile("blurred"))
    in_file_order(tab)
    tab.keyboard.press("Space")
    expect(part(tab, "text")).not_to_have_class(re.compile("blurred"))

    tab.keyboard.type("n=2 sus\n2")
    expect(part(tab, "last")).to_have_text("Row 1, with 1 identical row: offensive.")
    tab.keyboard.type("2u1s")
    expect(part(tab, "card")).to_have_attribute("data-row", "5")
    saved(tab)
    tab.get_by_label("Status").select_option("skipped")
    expect(part(tab, "text")).to_have_text("a photo")
    tab.get_by_label("Status").select_option("any")
    tab.keyboard.type("/CAKE\n")
    expect(part(tab, "text")).to_have_text("the cake")
    tab.get_by_label("Threshold").fill("99")
    expect(part(tab, "flagged")).to_contain_text("A chance of 99% or more flags")

    table = read_table(download(tab, "Download for Excel", tmp_path))
    assert [(row[-4], row[-2]) for row in table] == [
        ("OFF", "=2 sus"), ("NOT", ""), ("", ""), ("OFF", "=2 sus"), ("", ""),
    ]  # fmt: skip
    download(tab, "Download as CSV", tmp_path)
    tab.get_by_role("tab", name="Label a file").click()
    tab.get_by_role("button", name="Delete", exact=True).click()
    tab.get_by_role("button", name="Delete for good").click()
    expect(tab.locator("#batch-list")).not_to_contain_text(tmp_path.name)
    files = [path for root in (app.home, app.temporary) for path in root.rglob("*")]
    assert not [path for path in files if path.is_file() and b"privately" in path.read_bytes()]


def test_type_and_target_are_shown_and_filter_the_queue(tab, app, moderator, tmp_path):
    start(tab, app, tmp_path, ["lovely day", "you idiot"], "Danish")
    [found] = moderator.predict("you idiot", "da")
    expect(part(tab, "flagged")).to_contain_text("flags 1 row")
    expect(part(tab, "missed")).to_contain_text("too few to sample")
    tab.get_by_label("Type and target").select_option(found.target or found.type)
    expect(part(tab, "text")).to_have_text("you idiot")
    expect(part(tab, "kind")).to_contain_text("not measured outside English")
    tab.get_by_label("Type and target").select_option("UNT" if found.target else "TIN")
    expect(part(tab, "none")).to_contain_text("No more posts")


def test_fast_typing_puts_every_key_on_the_row_that_was_on_show(tab, app, tmp_path):
    start(tab, app, tmp_path, numbered(900))
    tab.evaluate(
        """() => {
            window.pressed = [];
            const card = document.querySelector("[data-part=card]");
            const note = (event) => card.hidden || pressed.push([+card.dataset.row, event.key]);
            window.addEventListener("keydown", note, true);
        }"""
    )
    tab.keyboard.type("1221211122" * 30, delay=5)
    saved(tab)
    pressed = tab.evaluate("pressed")
    assert len(pressed) >= 60
    assert [row for row, _ in pressed] == list(range(1, len(pressed) + 1))
    assert stored(app) == {row: LABELS[key] for row, key in pressed}


def test_two_tabs_never_overwrite_each_other_unasked(tab, app, tmp_path):
    start(tab, app, tmp_path, numbered(5))
    expect(part(tab, "flagged")).to_contain_text("flags 0 rows")
    other = tab.context.new_page()
    other.goto(app.url)
    in_file_order(other)
    other.route("**/posts", lambda route: None)  # It goes on with the posts that it holds.
    tab.keyboard.type("22")
    saved(tab)
    other.keyboard.type("12")
    expect(part(other, "conflicts")).to_contain_text("Row 1 was saved as OFF in another tab")
    saved(other)
    assert stored(app) == {1: "OFF", 2: "OFF"}
    part(other, "conflicts").get_by_role("button", name="Use mine").click()
    saved(other)
    tab.keyboard.type("uu")
    saved(tab)
    assert stored(app) == {1: "NOT"}, "an undo takes back only one's own decision"


def test_a_full_disk_is_reported_and_loses_no_decision(tab, app, tmp_path):
    resource = pytest.importorskip("resource")
    if not hasattr(resource, "prlimit"):
        pytest.skip("needs Linux, to stop another process from writing")
    start(tab, app, tmp_path, numbered(9))
    expect(part(tab, "reviewed")).to_contain_text("0 of 9")
    expect(part(tab, "scoring")).to_be_hidden()
    tab.keyboard.type("2")
    saved(tab)
    limits = resource.prlimit(app.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(app.process.pid, resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        tab.keyboard.type("1")
        expect(part(tab, "unsaved")).to_contain_text("1 change not saved yet. The disk is full")
        tab.keyboard.type("222")
        expect(part(tab, "card")).to_have_attribute("data-row", "3")
    finally:
        resource.prlimit(app.process.pid, resource.RLIMIT_FSIZE, limits)
    saved(tab)
    assert stored(app) == {1: "OFF", 2: "NOT"}


def test_a_killed_app_keeps_its_decisions_and_goes_on_scoring(tab, tiny_models, home, tmp_path):
    with App(TACTFUL_MODELS=str(tiny_models)) as first:
        first.home = home
        start(tab, first, tmp_path, numbered(60_000))
        tab.keyboard.type("212")
        saved(tab)
        first.process.kill()
        first.process.communicate()
        assert stored(first) == {1: "OFF", 2: "NOT", 3: "OFF"}
        [batch] = BatchStore().batches()
        waiting = batch.pending()
        assert waiting, "the kill came while it was scoring"
        tab.keyboard.type("1")
        expect(part(tab, "unsaved")).to_contain_text("Tactful is not answering")
        tab.evaluate("location.reload()")  # As Gradio may, once the server is back.
        with App("--port", first.url.rpartition(":")[2], "--no-browser", **first.environment):
            expect(part(tab, "unsaved")).to_be_hidden()
            deadline = time.monotonic() + 60
            while batch.pending() == waiting and time.monotonic() < deadline:
                time.sleep(0.1)
            assert batch.pending() < waiting
            assert stored(first)[4] == "NOT"
            tab.close()


def test_decisions_retrain_the_model_and_reorder_the_unread_posts(tab, app, tmp_path):
    posts = [row[0] for row in read_table(tiny.write_labelled(tmp_path / "cake.csv", 300))]
    start(tab, app, tmp_path, posts, "Marathi (not measured)")
    tab.get_by_role("button", name="Retrain and rescore").click()
    expect(tab.locator("#loop-status")).to_contain_text("Decide some posts")
    expect(part(tab, "scoring")).to_be_hidden()
    tab.get_by_label("Queue").select_option("audit")
    for _ in range(80):
        expect(part(tab, "card")).to_be_visible()
        tab.keyboard.press("2" if "cake" in part(tab, "text").inner_text() else "1")
    saved(tab)
    expect(part(tab, "missed")).to_contain_text(re.compile(r"about \d+ are offensive: between"))
    decided = stored(app)

    tab.get_by_role("button", name="Retrain and rescore").click()
    expect(tab.locator("#loop-verdict")).to_contain_text("mr-1 now answers for Marathi")
    expect(part(tab, "flagged")).to_contain_text(re.compile(r"flags \d{2,3} rows"))
    tab.get_by_label("Queue").select_option("worst")
    expect(part(tab, "origin")).to_contain_text("mr-1 model")
    expect(part(tab, "text")).to_contain_text("cake")
    assert stored(app) == decided
