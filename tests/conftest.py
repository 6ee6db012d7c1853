import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import tiny
from hub import Hub
from paths import ROOT
from running import App

from moderation import Moderator, TactfulError
from moderation.encoder import download
from moderation.models.store import ModelStore
from moderation.scoring.decision import Answers
from moderation.tables.reading import read_table
from training.corpora.dataset import to_dataset
from training.retrain.run import Plan, retrain
from training.retrain.verdict import judge
from training.shipped.recipes import XLM_R_LARGE


@pytest.fixture(autouse=True, scope="session")
def own_settings(tmp_path_factory, pytestconfig):
    with pytest.MonkeyPatch.context() as patch:
        # Warnings are errors in the processes that tests start, too. There, Gradio's unclosed
        # event loops could not fail a test, and would only fill its log.
        filters = *pytestconfig.getini("filterwarnings"), "ignore::ResourceWarning"
        patch.setenv("PYTHONWARNINGS", ",".join(filters))
        for name in ("TACTFUL_MODELS", "TACTFUL_PASSWORD", "TACTFUL_PRECISION"):
            patch.delenv(name, raising=False)
        patch.setenv("TACTFUL_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory):
    return tiny.make_models(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def moderator(tiny_models):
    return Moderator(ModelStore(tiny_models))


@pytest.fixture(scope="session")
def app(tiny_models):
    with App(TACTFUL_MODELS=str(tiny_models)) as running:
        yield running


@pytest.fixture(scope="session")
def real_backbone():
    try:
        return download.fetch(XLM_R_LARGE)
    except TactfulError as error:
        pytest.skip(f"needs the backbone: {error}")


@pytest.fixture(scope="session")
def corpora_root():
    root = Path(os.environ.get("TACTFUL_CORPORA", ROOT.parent / "shared" / "corpora"))
    if not root.is_dir():
        pytest.skip("needs the corpora: set TACTFUL_CORPORA to their folder")
    return root


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome")
    path = os.environ.get("TACTFUL_CHROMIUM") or next(filter(None, map(shutil.which, names)), None)
    if not path:
        pytest.skip("needs Chromium on PATH, or its path in TACTFUL_CHROMIUM")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path)
        yield chromium
        chromium.close()


@pytest.fixture
def tab(browser):
    """A fresh tab. Its test fails if the page raises an error or asks another host for anything."""
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(60_000)
        local = ("http://127.0.0.1:", "data:", "blob:")
        page.on("request", lambda sent: sent.url.startswith(local) or faults.append(sent.url))
        page.on("request", lambda sent: "/queue/" in sent.url and faults.append("can lose clicks"))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        yield page
        assert not faults


@pytest.fixture
def home(tmp_path, monkeypatch):
    """For a test that changes the user's own models."""
    monkeypatch.setenv("TACTFUL_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def hub(tiny_models, tmp_path):
    server = Hub(tiny_models, tmp_path)
    yield server
    server.close()


@pytest.fixture
def own(tiny_models, home):
    """A moderator whose user has no model and no batch yet."""
    return Moderator(ModelStore(tiny_models))


@pytest.fixture
def train(own, tmp_path):
    def run(language="mr", start="english", offensive=(), thorough=False, **rows):
        table = read_table(tiny.write_labelled(tmp_path / "in.csv", **rows))
        return retrain(own, to_dataset(table, 0, 1, offensive), Plan(language, start, thorough))

    return run


@pytest.fixture
def judged_worse(monkeypatch):
    """Every new model meets one in use that is never wrong, and errs on a fifth of the posts."""

    def against_a_flawless_model(harmful, new, old, *rows):
        slips = np.arange(len(harmful)) % 5 == 0
        flawless = Answers(np.eye(2)[harmful.astype(int)], harmful)
        return judge(harmful, Answers(new.probs, new.flags ^ slips), flawless, *rows)

    monkeypatch.setattr("training.retrain.run.judge", against_a_flawless_model)
