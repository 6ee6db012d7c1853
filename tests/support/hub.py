"""A stand-in for Hugging Face on this computer, which serves the tiny backbone."""

import hashlib
import shutil
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from moderation.encoder.spec import BackboneSpec
from moderation.models.store import ModelStore, write_card

SPEC = BackboneSpec("tiny/backbone", "a" * 40, 2, (1, 2), download_bytes=2_200_000_000)


class Hub:
    """Refuses everything while `working` is false, and holds the weights until `release` is set."""

    def __init__(self, tiny_models: Path, folder: Path):
        self.working, self.release, self.requests = True, threading.Event(), []
        hub, files = self, tiny_models.parent / "backbone"

        class Handler(BaseHTTPRequestHandler):
            def do_HEAD(self):
                hub.requests.append(self.path)
                path = files / self.path.rpartition("/")[2]
                found = hub.working and path.is_file()
                data = path.read_bytes() if found else b""
                self.send_response(200 if found else 403)
                self.send_header("Content-Length", str(len(data)))
                self.send_header("ETag", hashlib.sha256(data).hexdigest())
                self.send_header("X-Repo-Commit", SPEC.revision)
                self.end_headers()
                return data

            def do_GET(self):
                data = self.do_HEAD()
                if self.path.endswith(".safetensors"):
                    hub.release.wait(120)
                self.wfile.write(data)

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        models = shutil.copytree(tiny_models, folder / "models")
        for name, card in ModelStore(models).cards.items():
            write_card(replace(card, backbone=SPEC), models / name)
        self.environment = {
            "TACTFUL_MODELS": str(models),
            "HF_ENDPOINT": f"http://127.0.0.1:{self._server.server_port}",
            "HF_HUB_CACHE": str(folder / "cache"),
            "HF_HUB_OFFLINE": "0",
            "NO_PROXY": "127.0.0.1",
        }

    def close(self):
        self.release.set()
        self._server.shutdown()
        self._server.server_close()
