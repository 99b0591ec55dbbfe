"""The application: the shell's page for each section, the static files and the sections' routes, behind the guard."""

import mimetypes
import secrets
import socket
from collections.abc import Callable
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.responses import HTMLResponse
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from elog.errors import UsageError
from elog.frontends.server import console, market, studio
from elog.frontends.server.guard import RequestGuard
from elog.frontends.server.sections import Section, Site
from elog.wrappers.output.html import render

SECTIONS = (studio.SECTION, console.SECTION, market.SECTION)
MAX_REQUEST_BYTES = 20_000_000
_HERE = Path(__file__).parent


def create_app(site: Site, token: str, port: int) -> ASGIApp:
    # Some Windows registries call scripts plain text, which browsers refuse as modules.
    mimetypes.add_type("text/javascript", ".js")
    routes: list[BaseRoute] = [_page("/", site, SECTIONS[0]), Mount("/static", StaticFiles(directory=_HERE / "static"))]
    for section in SECTIONS:
        routes += [_page(f"/{section.name}", site, section), Mount(f"/{section.name}", routes=section.routes(site))]
    return RequestGuard(Starlette(routes=routes, max_body_size=MAX_REQUEST_BYTES), token, port)


def _page(path: str, site: Site, section: Section) -> Route:
    folder = site.workspace.root.name.encode(errors="replace").decode()
    markup = render("frontends/server/shell.html", section=section, sections=SECTIONS, folder=folder)
    return Route(path, lambda _: HTMLResponse(markup))


# Runs the application on loopback.


def serve(site: Site, port: int, announce: Callable[[str], None]) -> None:
    """Until it is interrupted. Port 0 is any free one. `announce` gets the address once connections are taken."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise UsageError(f"cannot listen on port {port}: {error.strerror}; choose another with --port") from None
    with listener:
        # Without this, each answer on a kept connection waits for a delayed acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port, token = listener.getsockname()[1], secrets.token_urlsafe(32)
        config = uvicorn.Config(
            create_app(site, token, port),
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
