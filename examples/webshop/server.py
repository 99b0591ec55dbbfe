"""Serves the shop from a thread, with a log of requests and switches for faults."""

import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

from .catalogue import Product, catalogue
from .routes import Reply, Request, Site

FAULTS = ("429", "500", "slow", "cut")


@dataclass
class _Fault:
    kind: str
    path: str | None
    times: int | None
    every: int
    seconds: float
    seen: int = 0

    def hits(self, request: Request) -> bool:
        if self.path not in (request.path, request.target) and (self.path or request.path == "/robots.txt"):
            return False
        self.seen += 1
        return self.seen % self.every == 0 and (self.times is None or self.seen <= self.times * self.every)


class Shop(Site):
    """Serves for the length of a `with` block, at `url`."""

    def __init__(
        self,
        products: list[Product] | None = None,
        *,
        port: int = 0,
        name: str = "Corner Shop",
        currency: str = "USD",
        per_page: int = 10,
        layout: int = 1,
    ) -> None:
        super().__init__(catalogue() if products is None else products, name, currency, per_page, layout)
        self.log: list[Request] = []
        self.most_at_once = 0
        """The largest number of requests that were being answered at one time."""
        self.faults: list[_Fault] = []
        self.extra: dict[str, Callable[[Request], Reply]] = {}
        self._at_once, self._lock, self._closing = 0, threading.Lock(), threading.Event()
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.shop = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def fail(
        self, kind: str, path: str | None = None, *, times: int | None = 1, every: int = 1, seconds: float = 1
    ) -> None:
        """Spoils answers at a path, or at all but robots.txt. `seconds` is the delay of `slow`, or Retry-After."""
        if kind not in FAULTS:
            raise ValueError(f"unknown fault {kind!r}; there are: {', '.join(FAULTS)}")
        self.faults.append(_Fault(kind, path, times, every, seconds))

    def serve(self, path: str, body: str | bytes = "", status: int = 200, headers: dict[str, str] | None = None) -> str:
        """Adds a page of your own, and gives its URL."""
        self.extra[path] = lambda _: Reply(body, status, dict(headers or {}))
        return self.url + path

    def requested(self) -> list[str]:
        """The log as paths with their queries, without robots.txt."""
        return [request.target for request in self.log if request.path != "/robots.txt"]

    def respond(self, request: Request) -> tuple[Reply, bool]:
        """The reply, and whether to cut it off."""
        with self._lock:
            self.log.append(request)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
            faults = {fault.kind: fault for fault in self.faults if fault.hits(request)}
        try:
            if "slow" in faults:
                self._closing.wait(faults["slow"].seconds)
            if "429" in faults:
                return Reply("Too many requests", 429, {"Retry-After": str(round(faults["429"].seconds))}), False
            if "500" in faults:
                return Reply("Something broke", 500), False
            return self.extra.get(request.path, self.answer)(request), "cut" in faults
        finally:
            with self._lock:
                self._at_once -= 1


class _Server(ThreadingHTTPServer):
    shop: Shop
    request_queue_size = 256

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a client may hang up
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        sent, target = self.rfile.read(int(self.headers.get("Content-Length", 0))), urlsplit(self.path)
        fields = dict(parse_qsl(f"{target.query}&{sent.decode(errors='replace')}", keep_blank_values=True))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, self.path, target.path, fields, headers, sent, time.monotonic())
        reply, self.close_connection = self.server.shop.respond(request)
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        head = {"Content-Type": "text/html; charset=utf-8", "Content-Length": len(body), **reply.headers}
        lines = [f"HTTP/1.1 {reply.status} {HTTPStatus(reply.status).phrase}", *(f"{n}: {v}" for n, v in head.items())]
        body = body[: len(body) // 2] if self.close_connection else body
        self.wfile.write("\r\n".join([*lines, "", ""]).encode() + body)
        self.close_connection |= headers.get("connection", "").lower() == "close"

    do_POST = do_GET
