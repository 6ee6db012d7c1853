"""What stands between the network and Gradio, whose defaults suit public demos.

It keeps out other websites that the user has open, and keeps both the server and the page from
fetching anything from elsewhere.
"""

import base64
import json
import re
import secrets
from collections.abc import Collection

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "frame-ancestors 'none'; form-action 'self'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_UPLOAD_ROUTE = "/gradio_api/upload"
_FETCHING_ROUTE = re.compile(r"/(?:proxy=|file[=/]\s*https?:)", re.IGNORECASE)
_URL = re.compile(r"\s*https?:", re.IGNORECASE)
_MOST_BODY_BYTES = 20_000_000


class Privacy:
    def __init__(self, app: ASGIApp, hosts: Collection[str] | None, password: str | None) -> None:
        """`hosts` are the names the app answers to. None, for use with a password, allows any."""
        self._app, self._hosts, self._password = app, hosts, password

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        request = Request(scope, receive)
        refusal = self._refuse_sender(request)
        if not refusal and request.method not in ("GET", "HEAD") and scope["path"] != _UPLOAD_ROUTE:
            body = await _read(request)
            refusal, receive = _refuse_body(body), _replaying(body, receive)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if scope["path"].startswith(("/gradio_api/", "/batches/", "/highlights")):
                    headers["Cache-Control"] = "no-store"
            await send(message)

        return await (refusal or self._app)(scope, receive, send_with_headers)

    def _refuse_sender(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        name = re.sub(r":\d+$", "", host).strip("[]").lower()
        # Another site can point its own name at 127.0.0.1, and so pass as the same origin.
        if self._hosts is not None and name not in self._hosts:
            return PlainTextResponse("Unknown host name.", 400)
        if origin is not None and origin.partition("://")[2] != host:
            return PlainTextResponse("Other websites may not use Tactful.", 403)
        if self._password and not secrets.compare_digest(
            _password(request), self._password.encode()
        ):
            challenge = {"WWW-Authenticate": 'Basic realm="Tactful", charset="UTF-8"'}
            return PlainTextResponse("Enter the password, with any user name.", 401, challenge)
        if _FETCHING_ROUTE.search(request.scope["path"]):
            return PlainTextResponse("Tactful does not fetch addresses.", 403)
        return None


def _password(request: Request) -> bytes:
    try:
        pair = base64.b64decode(request.headers.get("authorization", "").partition(" ")[2])
    except ValueError:
        return b""
    return pair.partition(b":")[2]


async def _read(request: Request) -> bytes:
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > _MOST_BODY_BYTES:
            break
    return bytes(body)


def _refuse_body(body: bytes) -> Response | None:
    """Gradio downloads any input, to any component, that describes a file by a URL."""
    if len(body) > _MOST_BODY_BYTES:
        return PlainTextResponse("Too much text. Upload it as a file.", 413)

    def check(record: dict[str, object]) -> None:
        if _URL.match(str(record.get("path", ""))):
            raise ValueError

    try:
        json.loads(body or b"{}", object_hook=check)
    except ValueError, RecursionError:
        return PlainTextResponse("Tactful takes uploaded files, and does not fetch addresses.", 403)
    return None


def _replaying(body: bytes, receive: Receive) -> Receive:
    waiting = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return waiting.pop() if waiting else await receive()

    return replay
