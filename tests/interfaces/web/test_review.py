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
from moderation.models.store import ModelStore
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
    expect(part(tab, "origin")).to_contain_text("Row 2 and 1 identical row")
    tab.get_by_label("Blur flagged posts").check()
    expect(part(tab, "text")).to_have_class(re.compile("blurred"))
    in_file_order(tab)
    tab.keyboard.press("Space")
    expect(part(tab, "text")).not_to_have_class(re.compile("blurred"))

    tab.keyboard.type("n=2 sus\n2")
    expect(part(tab, "last")).to_have_text("Row 2, with 1 identical row: offensive.")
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
    assert [(row[-5], row[-3]) for row in table] == [
        ("OFF", "=2 sus"), ("NOT", ""), ("", ""), ("OFF", "=2 sus"), ("", ""),
    ]  # fmt: skip
    download(tab, "Download as CSV", tmp_path)
    tab.get_by_role("tab", name="Label a file").click()
    tab.get_by_role("button", name="Delete", exact=True).click()
    tab.get_by_role("button", name="Delete for good").click()
    expect(tab.locator("#batch-list")).not_to_contain_text(tmp_path.name)
    files = [path for root in (app.home, app.temporary) for path in root.rglob("*")]
    assert not [path for path in files if path.is_file() and b"privately" in path.read_bytes()]


def test_kinds_order_and_filter_the_queue_and_can_be_allowed(tab, app, tmp_path):
    start(tab, app, tmp_path, ["lovely day", "moron", "you idiot", "see you genius"], "Danish")
    expect(part(tab, "flagged")).to_contain_text("flags 3 rows")
    expect(part(tab, "missed")).to_contain_text("too few to sample")
    tab.get_by_label("Queue").select_option("worst")
    expect(part(tab, "kind")).to_contain_text("Probably a threat")
    for choice, post in (("Insults", "you idiot"), ("Swearing", "moron")):
        tab.get_by_label("Kind of harm").select_option(label=choice)
        expect(part(tab, "text")).to_have_text(post)
    part(tab, "allow").get_by_label("Swearing").check()
    expect(part(tab, "answer")).to_have_text("Allowed: swearing")
    expect(part(tab, "flagged")).to_contain_text("flags 2 rows")
    tab.reload()
    tab.get_by_role("tab", name="Review").click()
    expect(part(tab, "allow").get_by_label("Swearing")).to_be_checked()
    tab.get_by_label("Kind of harm").select_option(label="Aimed at a person")
    expect(part(tab, "kind")).to_have_text("Probably an insult, aimed at a person.")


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
    expect(part(other, "conflicts")).to_contain_text("Row 2 was saved as OFF in another tab")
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


def test_decisions_retrain_the_model_and_reorder_the_unread_posts(tab, app, tiny_models, tmp_path):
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
    expect(tab.locator("#loop-verdict")).to_contain_text("mr-1 now scores this batch")
    assert ModelStore(tiny_models, app.home).route("mr").card.name == "multilingual"
    tab.get_by_role("button", name="Use it for every post in this language").click()
    expect(tab.locator("#loop-verdict")).to_contain_text("mr-1 now answers for Marathi")
    expect(part(tab, "flagged")).to_contain_text(re.compile(r"flags \d{2,3} rows"))
    tab.get_by_label("Queue").select_option("worst")
    expect(part(tab, "origin")).to_contain_text("mr-1 model")
    expect(part(tab, "text")).to_contain_text("cake")
    assert stored(app) == decided

    (other := tmp_path / "other").mkdir()
    start(tab, app, other, numbered(3))
    expect(tab.get_by_role("button", name="Retrain and rescore")).to_be_enabled()
    expect(tab.locator("#loop-verdict")).to_be_hidden()


def scored(page):
    expect(part(page, "flagged")).to_contain_text(re.compile(r"flags \d+ rows?\.$"))


def second_tab(tab, app, first=1):
    other = tab.context.new_page()
    other.goto(app.url)
    in_file_order(other, first)
    return other


def test_letters_typed_in_a_list_stay_in_the_list(tab, app, tmp_path):
    start(tab, app, tmp_path, numbered(5))
    tab.keyboard.type("2")
    for label, letters, value in (("Kind of harm", "Unt", "UNT"), ("Status", "sus", "skipped")):
        tab.get_by_label(label).focus()
        tab.keyboard.type(letters, delay=30)
        expect(tab.get_by_label(label)).to_have_value(value)
        expect(tab.get_by_label(label)).to_be_focused()
    expect(tab.get_by_text("Press Enter to go back")).to_be_visible()
    saved(tab)
    assert stored(app) == {1: "OFF"}
    tab.keyboard.type("\nu")
    saved(tab)
    assert stored(app) == {}


def test_flagged_text_stays_blurred_everywhere_until_it_is_asked_for(tab, app, tmp_path):
    def expect_blurred(text, blurred=True):
        expect(text).to_have_css("filter", "blur(9px)" if blurred else "none")

    start(tab, app, tmp_path, ["you idiot", "you moron", "thanks friend"])
    scored(tab)
    tab.get_by_label("Blur flagged posts").check()
    tab.keyboard.type("2 ")
    expect_blurred(part(tab, "text"), False)
    tab.keyboard.type("u")
    expect(part(tab, "text")).to_have_text("you idiot")
    expect_blurred(part(tab, "text"))
    saved(tab)

    tab.reload()
    tab.get_by_placeholder("Paste a post here").fill("you idiot")
    tab.get_by_role("button", name="Check", exact=True).click()
    expect_blurred(tab.locator("#verdicts .post"))
    tab.get_by_role("tab", name="Label a file").click()
    first, second = (tab.locator("td.wide").nth(at) for at in range(2))
    expect_blurred(first)
    first.click()
    expect_blurred(first, False)
    expect_blurred(second)


def test_the_threshold_rules_the_types_and_every_open_tab(tab, app, moderator, tmp_path):
    posts = ["what a day", "you idiot", "zzz"]
    start(tab, app, tmp_path, posts)
    scored(tab)
    other = second_tab(tab, app)
    batch = BatchStore(app.home / "batches").batches()[0]
    with batch.open(write=True) as db:
        db.execute("UPDATE posts SET score = iif(flag, 0.7, 0.2)")
    kind = moderator.predict(posts[1], "en")[0].type
    tab.get_by_label("Kind of harm").select_option(kind)
    expect(part(tab, "text")).to_have_text("you idiot")
    tab.get_by_label("Threshold").fill("95")
    expect(part(tab, "none")).to_have_text("No more posts here.")
    expect(part(other, "flagged")).to_have_text("A chance of 95% or more flags 0 rows.")

    tab.get_by_label("Threshold").fill("5")
    expect(part(tab, "caveat")).to_contain_text("Not in this list: 2 flagged posts")
    tab.get_by_label("Kind of harm").select_option(label="Kind not known")
    for page in (tab, other):
        expect(part(page, "text")).to_have_text(posts[0])
        expect(part(page, "kind")).to_contain_text("Kind not known")
        expect(part(page, "flagged")).to_have_text("A chance of 5% or more flags 3 rows.")
        expect(page.get_by_label("Threshold")).to_have_value("5")


def test_the_estimate_stays_while_the_worst_unflagged_posts_are_read(tab, app, tmp_path):
    start(tab, app, tmp_path, numbered(80))
    scored(tab)
    with BatchStore(app.home / "batches").batches()[0].open(write=True) as db:
        # The audit's first posts are also the worst, and so score above every unread one.
        db.execute("UPDATE posts SET score = row / 1000.0, flag = 0")
        db.execute(
            "UPDATE posts SET score = 0.3 WHERE id IN (SELECT id FROM posts ORDER BY id LIMIT 5)"
        )
    for queue, keys, decided in (("audit", "1" * 20, 20), ("worst", "1" * 5, 25)):
        tab.get_by_label("Queue").select_option(queue)
        expect(part(tab, "card")).to_be_visible()
        tab.keyboard.type(keys)
        expect(part(tab, "reviewed")).to_contain_text(f"{decided} of 80")
        expect(part(tab, "missed")).to_contain_text("are offensive: between")


def test_a_download_link_gives_the_decisions_made_since(tab, app, tmp_path):
    start(tab, app, tmp_path, numbered(4))
    download(tab, "Download as CSV", tmp_path)
    tab.keyboard.type("212")
    saved(tab)
    table = read_table(download(tab, "-labelled.csv", tmp_path))
    assert [row[-5] for row in table] == ["OFF", "NOT", "OFF", ""]


def test_a_download_waits_for_decisions_that_are_on_their_way(tab, app, tmp_path):
    start(tab, app, tmp_path, numbered(2))
    tab.route("**/changes", lambda route: route.abort(), times=2)
    tab.keyboard.type("2")
    table = read_table(download(tab, "Download as CSV", tmp_path))
    assert [row[-5] for row in table] == ["OFF", ""]


@pytest.mark.parametrize("status", ["unread", "any"])
def test_a_refused_undo_says_so(tab, app, tmp_path, status):
    start(tab, app, tmp_path, numbered(3))
    tab.keyboard.type("2")
    saved(tab)
    other = second_tab(tab, app, 2)
    other.get_by_label("Status").select_option("decided")
    expect(part(other, "card")).to_have_attribute("data-row", "1")
    other.keyboard.type("1")
    saved(other)
    expect(part(tab, "reviewed")).to_contain_text("Offensive rows found: 0")
    tab.get_by_label("Status").select_option(status)  # With "any" it learns of the other's change.
    expect(part(tab, "card")).to_be_visible()
    tab.keyboard.type("u")
    expect(part(tab, "conflicts")).to_contain_text("so your undo was refused")
    expect(part(tab, "last")).to_have_text("Row 2: not undone.")
    expect(part(tab, "choices").locator("[aria-pressed=true]")).to_contain_text("Not offensive")
    assert stored(app) == {1: "NOT"}
    part(tab, "conflicts").get_by_role("button", name="Use mine").click()
    saved(tab)
    assert stored(app) == {}


def test_leaving_with_a_note_half_typed_warns_and_keeps_it(tab, app, tmp_path):
    start(tab, app, tmp_path, numbered(2))
    other = second_tab(tab, app)
    other.keyboard.type("nask Sam")
    expect(part(other, "saving")).to_have_text("Enter saves the note")
    other.on("dialog", lambda dialog: dialog.dismiss())
    with other.expect_event("dialog"):
        other.close(run_before_unload=True)
    saved(other)
    other.keyboard.type(" first")
    with other.expect_event("load"):
        other.evaluate("location.reload()")
    in_file_order(other)
    expect(part(other, "note")).to_have_value("ask Sam first")


def test_the_desk_says_that_scoring_is_not_finished(tab, app, tmp_path):
    start(tab, app, tmp_path, numbered(30))
    scored(tab)
    with BatchStore(app.home / "batches").batches()[0].open(write=True) as db:
        db.execute("UPDATE posts SET pending = 1, status = NULL, score = NULL, flag = NULL")
        db.execute("UPDATE posts SET pending = 0, status = 'ok', score = 0, flag = 0 WHERE row = 1")
    expect(part(tab, "caveat")).to_contain_text("worse ones, may still come")
    expect(part(tab, "missed")).to_have_text(
        "It is too early to say, with 29 posts still to score."
    )
    expect(part(tab, "flagged")).to_contain_text("flags 0 rows so far")
    tab.get_by_label("The model's label").select_option("flagged")
    expect(part(tab, "none")).to_contain_text("No more posts here yet. Scoring is not finished")
    tab.get_by_role("tab", name="Label a file").click()
    tab.get_by_role("button", name="Resume").click()
    tab.get_by_role("tab", name="Review").click()
    expect(part(tab, "none")).to_have_text("No more posts here.")


def test_the_models_labels_are_listed_by_the_names_on_the_buttons(tab, app, tmp_path):
    start(tab, app, tmp_path, ["you are a genius", "you idiot"], "Bengali")
    expect(tab.get_by_label("The model's label").locator("option")).to_have_text(
        ["Any", "Flagged", "Not flagged", "Covertly aggressive", "Overtly aggressive"]
    )


def test_a_handle_does_not_set_a_posts_direction(tab, app, tmp_path):
    def expect_from_the_right(post):
        expect(post).to_have_text(text)
        expect(post).to_be_visible()
        # In one step, since the highlights replace the handle's element when they arrive.
        gap = post.evaluate(
            """post => post.getBoundingClientRect().right
                - post.querySelector("bdi").getBoundingClientRect().right"""
        )
        assert abs(gap) < 20

    start(tab, app, tmp_path, [text := "@user1 شكرا idiot جزيلا"])
    expect_from_the_right(part(tab, "text"))
    tab.get_by_role("tab", name="Label a file").click()
    expect_from_the_right(tab.locator("td.wide"))
    tab.get_by_role("tab", name="Check text").click()
    tab.get_by_placeholder("Paste a post here").fill(text)
    tab.get_by_role("button", name="Check", exact=True).click()
    expect(tab.locator("#verdicts mark").first).to_be_visible()
    expect_from_the_right(tab.locator("#verdicts .post"))
