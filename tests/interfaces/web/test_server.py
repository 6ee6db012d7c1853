import stat
import subprocess
import sys
import time

import pytest
from running import APP, App

FILE = {"files": ("posts.csv", b"text\nprivate words\n")}


def test_another_host_name_is_refused(app):
    assert app.http.get("/", headers={"Host": "localhost:1"}).status_code == 200
    assert app.http.get("/", headers={"Host": "rebound.example"}).status_code == 400


@pytest.mark.parametrize("origin", ["https://other.example", "http://127.0.0.1:1", "null"])
def test_another_website_cannot_upload(app, origin):
    def upload(origin):
        return app.http.post("/gradio_api/upload", files=FILE, headers={"Origin": origin})

    assert (upload(origin).status_code, upload(app.url).status_code) == (403, 200)


def test_the_server_fetches_no_address(app, hub):
    address = f"{hub.environment['HF_ENDPOINT']}/config.json"
    described = {"path": address, "meta": {"_type": "gradio.FileData"}}
    body = {"data": [[described]], "fn_index": 0, "session_hash": "s"}
    assert app.http.post("/gradio_api/queue/join", json=body).status_code == 403
    for route in ("file=", "file/", "proxy="):
        assert app.http.get(f"/gradio_api/{route}{address}").status_code == 403
    assert not hub.requests


def test_files_outside_the_apps_own_folder_are_not_served(app):
    assert app.http.get(f"/gradio_api/file={APP}").status_code == 403


def test_gradio_keeps_and_reports_nothing(app):
    config = app.http.get("/config").json()
    assert (config["analytics_enabled"], config["run_history"]) == (False, False)
    assert app.http.get("/monitoring").status_code == 403


def test_a_taken_port_gets_one_line(app):
    port = app.url.rpartition(":")[2]
    done = subprocess.run([sys.executable, APP, "--port", port], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert f"port {port}" in done.stderr


def test_a_password_guards_every_route_and_uploads_vanish_on_exit(tiny_models):
    with App(TACTFUL_MODELS=str(tiny_models), TACTFUL_PASSWORD="sé:same") as app:
        for route in ("/", "/config", "/gradio_api/info", "/theme.css"):
            assert app.http.get(route).status_code == 401
        assert app.http.get("/", auth=("me", "wrong")).status_code == 401
        app.http.post("/gradio_api/upload", files=FILE, auth=("me", "sé:same")).raise_for_status()
        [folder] = app.temporary.glob("tactful-*")
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        assert list(app.temporary.rglob("posts.csv")) == list(folder.rglob("posts.csv")) != []
        assert app.stop() == 0
        assert not list(app.temporary.rglob("posts.csv"))


def test_starting_opens_the_browser(tiny_models, tmp_path):
    opener = tmp_path / "browser"
    opener.write_text(
        f'#!/bin/sh\necho "$1" > {tmp_path}/partial\nmv {tmp_path}/partial {tmp_path}/url'
    )
    opener.chmod(0o700)
    with App("--host", "127.0.0.1", TACTFUL_MODELS=str(tiny_models), BROWSER=str(opener)) as app:
        deadline = time.monotonic() + 30
        while not (tmp_path / "url").exists() and time.monotonic() < deadline:
            time.sleep(0.1)
        assert (tmp_path / "url").read_text().strip() == app.url
