"""The app in a process of its own, started as a user starts it."""

import os
import re
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx
from paths import ROOT

APP = ROOT / "app.py"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class App:
    def __init__(self, *arguments, **environment):
        self.environment = environment
        self._scratch = tempfile.TemporaryDirectory()
        self.temporary = Path(self._scratch.name)
        self.process = subprocess.Popen(
            [sys.executable, APP, "--port", str(free_port()), *(arguments or ["--no-browser"])],
            env=os.environ | environment | {"TMPDIR": self._scratch.name},
            stdout=subprocess.PIPE,
            text=True,
        )
        self.url = next(m[0] for line in self.process.stdout if (m := re.search(r"http\S+", line)))
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
        self.http.get("/")

    def stop(self):
        self.http.close()
        self.process.terminate()
        self.process.communicate(timeout=60)
        return self.process.returncode

    def __enter__(self):
        return self

    def __exit__(self, *details):
        if self.process.poll() is None:
            self.stop()
        self.http.close()
        self._scratch.cleanup()
