"""Serve the page, privately, until the user stops it."""

import ipaddress
import os
import socket
import threading
import webbrowser
from contextlib import closing, suppress
from pathlib import Path

lazy import uvicorn

from moderation.errors import TactfulError
lazy from interfaces.web.page import build_app
lazy from interfaces.web.privacy import Privacy
lazy from interfaces.web.workspace import Workspace

_PORTS = range(7860, 7960)


def serve(host: str, port: int | None, open_browser: bool, folder: Path) -> None:
    """`folder` is private, and takes the uploads."""
    password = os.environ.get("TACTFUL_PASSWORD") or None
    if not _is_loopback(host) and not password:
        raise TactfulError(
            f"Listening on {host} lets other computers in, so it needs a password. "
            "Set TACTFUL_PASSWORD to one."
        )
    with _listen(host, port) as listener:
        # Gradio reads these on import, which is lazy. Its default cache is shared by every app.
        os.environ.update(GRADIO_TEMP_DIR=str(folder), GRADIO_ANALYTICS_ENABLED="False")
        print("Starting Tactful...", flush=True)
        # The models load in a thread from here on, while the page's libraries are imported.
        with closing(Workspace(folder)) as workspace, suppress(KeyboardInterrupt):
            _run(workspace, listener, host, password, open_browser)


def _run(
    workspace: Workspace,
    listener: socket.socket,
    host: str,
    password: str | None,
    open_browser: bool,
) -> None:
    shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    url = f"http://{shown}:{listener.getsockname()[1]}"
    hosts = {"localhost", "127.0.0.1", "::1", host} if _is_loopback(host) else None
    app = Privacy(build_app(workspace), hosts, password)
    config = uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=1)
    print(f"Tactful is running at {url} (Ctrl+C stops it).", flush=True)
    if open_browser:  # In a thread, because opening a text-mode browser waits for it to end.
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    uvicorn.Server(config).run([listener])


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in [port] if port else _PORTS:
        try:
            return socket.create_server((host, candidate), family=family)
        except OSError as error:
            reason = (error.strerror or str(error)).partition(" (")[0]
    raise TactfulError(
        f"Cannot listen on {host}, port {candidate}: {reason}. Try another --port or --host."
    )
