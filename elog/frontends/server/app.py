"""The application: a page and routes for each section, and the static files, behind a guard.

A section named N is served at /N. Its routes lie under /N/, and static/N holds its style.css and its main.js, which
exports `mount(root)`.
"""

import hmac
import mimetypes
import secrets
import socket
from collections.abc import Callable, Sequence
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from elog.engine.builtins.registry import Registry
from elog.errors import UsageError
from elog.frontends.server.api import api_routes
from elog.frontends.server.market import market_routes
from elog.frontends.server.search import search_routes
from elog.frontends.server.studio import frame
from elog.frontends.server.studio_labels import LabellingStudioApi
from elog.io.inputs.workspace import Workspace
from elog.wrappers.output.html import render

MAX_REQUEST_BYTES = 20_000_000
_HERE = Path(__file__).parent
# A response that sets one of these itself keeps its own.
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "frame-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class RequestGuard:
    """Lets through only the user's own browser: by the Host, the Origin and a token."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token = app, token
        self._hosts = {name + end for name in ("127.0.0.1", "localhost") for end in (f":{port}", *[""] * (port == 80))}
        # Browsers share cookies among a host's ports, so two servers need two names.
        self._cookie = f"elog-{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope)
        has_token = self._is_token(request.query_params.get("token"))
        refusal = self._refusal(request, has_token)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                if has_token and not refusal:
                    headers.append("Set-Cookie", f"{self._cookie}={self._token}; HttpOnly; SameSite=Strict; Path=/")
            await send(message)

        await (refusal or self._app)(scope, receive, send_guarded)

    def _refusal(self, request: HTTPConnection, has_token: bool) -> PlainTextResponse | None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if host not in self._hosts:
            return PlainTextResponse("This server answers only to 127.0.0.1 and localhost.", 403)
        # SameSite does not tell ports apart: a page on another port of this host would be sent the cookie.
        is_foreign = request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        if origin not in (None, f"http://{host}") or (is_foreign and not has_token):
            return PlainTextResponse("This server answers only to its own pages.", 403)
        if has_token:
            return None
        if not self._is_token(request.cookies.get(self._cookie)):
            return PlainTextResponse("Open the address that `elog serve` printed, with its token.", 401)
        if origin is None and request.scope["method"] not in ("GET", "HEAD"):
            return PlainTextResponse("A request that changes something needs an Origin, or the token.", 403)
        return None

    def _is_token(self, given: str | None) -> bool:
        return hmac.compare_digest((given or "").encode(errors="replace"), self._token.encode())


def create_app(workspace: Workspace, registries: Sequence[Registry], token: str, port: int) -> ASGIApp:
    # Some Windows registries call scripts plain text, which browsers refuse as modules.
    mimetypes.add_type("text/javascript", ".js")
    sections = {
        "studio": [Route("/frame", frame), *api_routes(workspace, LabellingStudioApi(workspace, registries))],
        "console": console_routes(workspace),
        "market": market_routes(workspace),
        "search": search_routes(workspace, registries),
    }
    folder = workspace.root.name.encode(errors="replace").decode()

    def page(path: str, section: str) -> Route:
        markup = render("frontends/server/shell.html", section=section, sections=sections, folder=folder)
        return Route(path, lambda _: HTMLResponse(markup))

    routes: list[BaseRoute] = [page("/", "studio"), Mount("/static", StaticFiles(directory=_HERE / "static"))]
    for name, own in sections.items():
        routes += [page(f"/{name}", name), Mount(f"/{name}", routes=own)]
    return RequestGuard(Starlette(routes=routes, max_body_size=MAX_REQUEST_BYTES), token, port)


def console_routes(workspace: Workspace) -> list[BaseRoute]:
    try:
        from elog.frontends.server.console import routes
    except UsageError as error:  # the extra is not installed
        answer = {"error": str(error)}
        return [Route("/api/{name}", lambda _: JSONResponse(answer, 501), methods=["POST"])]
    return routes(workspace)


def serve(workspace: Workspace, registries: Sequence[Registry], port: int, announce: Callable[[str], None]) -> None:
    """Serve on loopback until interrupted. Port 0 is any free one. `announce` gets the address once it listens."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise UsageError(f"cannot listen on port {port}: {error.strerror}; choose another with --port") from None
    with listener:
        # Without this, each answer on a kept connection waits for a delayed acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port, token = listener.getsockname()[1], secrets.token_urlsafe(32)
        config = uvicorn.Config(
            create_app(workspace, registries, token, port),
            log_level="warning",
            access_log=False,  # it would hold the token
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        announce(f"http://127.0.0.1:{port}/?token={token}")
        uvicorn.Server(config).run([listener])
