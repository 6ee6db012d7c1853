import os
import subprocess
import sys

from running import APP


def test_the_backbone_is_fetched_once_and_a_failure_says_what_to_do(hub, tmp_path):
    (tmp_path / "in.txt").write_text("you idiot\n")

    def score():
        command = [sys.executable, APP, "score", tmp_path / "in.txt", "-o", tmp_path / "out.csv"]
        return subprocess.run(
            command, env=os.environ | hub.environment, capture_output=True, text=True
        )

    hub.working = False
    failed = score()
    assert failed.returncode == 1
    assert "then try again" in failed.stderr.splitlines()[-1]
    assert "Traceback" not in failed.stderr

    hub.working = True
    hub.release.set()
    first = score()
    assert "(2.2 GB)" in first.stderr
    assert "Flagged 1 of 1" in first.stdout

    hub.requests.clear()
    assert score().stdout == first.stdout
    assert not hub.requests
