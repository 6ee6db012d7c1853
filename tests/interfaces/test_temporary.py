import subprocess
import sys
import tempfile

from paths import ROOT

from interfaces.temporary import private_folder

HOLD = """
import tempfile
from interfaces.temporary import private_folder
with private_folder():
    print(tempfile.mkstemp()[1], flush=True)
    input()
"""


def test_only_a_killed_runs_folder_is_removed(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", None)
    (notes := tmp_path / "tactful-mynotes1" / "lock").parent.mkdir()
    notes.touch()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", HOLD], cwd=ROOT, **pipes) as other:
        left = tmp_path / other.stdout.readline().strip()
        with private_folder():
            assert left.exists(), "its run goes on"
        other.kill()
    assert left.exists()
    with private_folder():
        assert not left.exists()
    assert list(tmp_path.rglob("*")) == [notes.parent, notes]
