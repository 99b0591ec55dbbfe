"""Runs the application on loopback."""

import secrets
import socket
from collections.abc import Callable

import uvicorn

from elog.errors import UsageError
from elog.ui.app import create_app
from elog.ui.sections import Site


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
