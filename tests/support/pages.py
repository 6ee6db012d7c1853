"""Steps that the browser journeys share."""

from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)> ${7*7} {{7*7}} `a` \\n idiot"
expect.set_options(timeout=60_000)


def choose(page, label, option):
    page.get_by_label(label, exact=True).locator("visible=true").click()
    page.get_by_role("option", name=option, exact=True).click()


def upload(page, path):
    page.get_by_role("tab", name="Label a file").click()
    page.locator("#file-upload input[type=file]").set_input_files(path)


def download(page, name, folder):
    with page.expect_download() as started:
        page.get_by_text(name).locator("visible=true").click()
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path
