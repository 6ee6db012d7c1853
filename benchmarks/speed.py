"""Time what users call, on inputs of several shapes: python -m benchmarks.speed CORPORA"""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd
from playwright.sync_api import Page, sync_playwright

from benchmarks.support.draws import draw
from benchmarks.support.recording import record
from benchmarks.support.timing import APP, duration, mixed_posts, timed
from moderation import Moderator
from moderation.highlights import highlights

_SHORT = 80  # Characters.
_CLICK = """async post => {
  const box = document.querySelector("#posts textarea");
  const shown = () => document.querySelector("#verdicts .post")?.textContent;
  box.value = post;
  box.dispatchEvent(new Event("input", {bubbles: true}));
  await new Promise(done => setTimeout(done, 50));
  const before = shown(), began = performance.now();
  [...document.querySelectorAll("button")].find(one => one.textContent.trim() == "Check").click();
  while (shown() == before) await new Promise(requestAnimationFrame);
  return (performance.now() - began) / 1000;
}"""


def time_commands(posts: pd.DataFrame, comments: list[str], folder: Path) -> None:
    words = [word for word in dict.fromkeys(" ".join(posts.text).split()) if word.isalpha()]
    source, target = folder / "in.csv", folder / "out.csv"
    for name, texts in {
        "1 post": posts.text[:1],
        "2,000 one-word lines": words[:2_000],
        f"{len(comments)} long comments": comments,
        "500,000 rows that repeat 400 posts": list(posts.text[:400]) * 1_250,
    }.items():
        pd.DataFrame({"text": texts}).to_csv(source, index_label="id")
        _command(name, "score", source, "-o", target)
    posts[:200].to_csv(source, index=False)
    labelled = source, "--label-column", "offensive"
    _command("200 posts", "evaluate", *labelled)
    _command("200 posts", "train", *labelled, "--language", "az", "--force")
    _command("an export", "models", "--export", "az-1", folder / "az.tactful")


def _command(name: str, *arguments: object) -> None:
    run = timed(APP, *arguments)
    cells = {"Time": duration(run.seconds), "Peak memory": f"{run.peak_gb:.1f} GB"}
    record("command-speed", {"The command line": f"`{arguments[0]}`, {name}"}, cells)


def time_python(posts: list[str], short: list[str], comments: list[str]) -> None:
    """`posts` starts with `short`."""
    moderator = Moderator()
    moderator.predict(["Hello"], "bn", mode="full")
    moderator.warm_up()
    began = time.perf_counter()
    together = moderator.predict(posts)
    rate = len(together) / (time.perf_counter() - began)
    _record("Python", f"{len(together)} mixed posts", f"{rate:.0f} rows/s")
    _report("Python", "One short post", _seconds(lambda post: moderator.predict(post), short))
    changed = sum(moderator.predict(p) != [one] for p, one in zip(short, together, strict=False))
    _record("Python", "Predictions that differ alone and in a batch", f"{changed} of {len(short)}")
    route = moderator.store.route("en")
    for name, texts in (("short post", short[:10]), ("long comment", comments[:5])):
        seconds = _seconds(lambda post: highlights(moderator, post, route), texts)
        _report("Python", f"Highlights of a {name}", seconds)


def time_page(posts: list[str], short: list[str], labelled: list[list[str]], folder: Path) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        began, command = time.perf_counter(), [sys.executable, str(APP), "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as app:
            try:
                page.goto(
                    next(m[0] for line in app.stdout or () if (m := re.search(r"http\S+", line)))
                )
                page.get_by_role("button", name="Check", exact=True).wait_for()
                page.evaluate(_CLICK, short[0])
                _record("Page", "Start to first verdict", duration(time.perf_counter() - began))
                seconds = []
                for post in short[1:]:
                    time.sleep(0.6)  # The last post's highlights finish while a person reads it.
                    seconds.append(page.evaluate(_CLICK, post))
                _report("Page", "Click to verdict on a short post", seconds)
                _time_file(page, posts, folder / "upload.csv")
                _time_training(page, labelled, folder / "labelled.csv")
            finally:
                app.terminate()


def _time_file(page: Page, posts: list[str], path: Path) -> None:
    pd.DataFrame({"text": posts}).to_csv(path, index_label="id")
    page.get_by_role("tab", name="Label a file").click()
    page.locator("#file-upload input[type=file]").set_input_files(path)
    page.get_by_role("button", name="Label the file").click()
    began = time.perf_counter()
    page.locator(".counts").wait_for(timeout=0)
    rate = len(posts) / (time.perf_counter() - began)
    _record("Page", f"A file of {len(posts):,} mixed posts, to the charts", f"{rate:.0f} rows/s")


def _time_training(page: Page, posts: list[list[str]], path: Path) -> None:
    pd.DataFrame(posts, columns=["text", "label"]).to_csv(path, index=False)
    page.get_by_role("tab", name="Retrain").click()
    page.locator("#training-upload input[type=file]").set_input_files(path)
    page.locator("#survey .card").wait_for()
    page.get_by_label("Language of the posts").fill("Marathi")
    page.get_by_role("button", name="Train", exact=True).click()
    began = time.perf_counter()
    page.locator("#training-verdict h2").wait_for(timeout=0)
    step = f"Quick retraining on {len(posts)} Marathi posts, pressed at once"
    _record("Page", step, duration(time.perf_counter() - began))


def _seconds(work: Callable[[str], object], texts: Iterable[str]) -> list[float]:
    found = []
    for text in texts:
        began = time.perf_counter()
        work(text)
        found.append(time.perf_counter() - began)
    return found


def _report(interface: str, step: str, seconds: list[float]) -> None:
    median, most = duration(statistics.median(seconds)), duration(max(seconds))
    _record(interface, step, f"Median {median}, at most {most}")


def _record(interface: str, step: str, figure: str) -> None:
    record(f"{interface.lower()}-speed", {interface: step}, {"Figure": figure})


if __name__ == "__main__":
    corpora = Path(sys.argv[1])
    mixed = mixed_posts(corpora, 3_000)
    brief = [text for text in dict.fromkeys(mixed.text) if len(text) <= _SHORT][:30]
    forum = pd.read_csv(corpora / "toxicspans_en" / "dev.csv").text
    long = [text for text in forum if len(text) > 500][:50]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TACTFUL_HOME"] = scratch
        time_page(list(mixed.text[:1_000]), brief, draw(corpora / "mold_mr", 200, 0), Path(scratch))
        time_commands(mixed, long, Path(scratch))
        # Last, since a child's peak memory starts at its parent's.
        time_python(brief + list(mixed.text[-270:]), brief, long)
