"""Lets through only the user's own browser: by the Host, the Origin and a token."""

import hmac

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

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
