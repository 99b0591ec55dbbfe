import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ELOG_LIBRARY", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server
        answer = site.answers.pop(0) if len(site.answers) > 1 else site.answers[0]
        if isinstance(answer, float):
            return time.sleep(answer)
        return self.reply(*((answer, "") if isinstance(answer, int) else (200, answer)))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.hook_status == 200:
            self.server.posts.append(body)
        self.reply(self.server.hook_status, "")

    def reply(self, status, text):
        self.send_response(status)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    """Serves a page, and receives webhooks."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.answers, self.posts, self.hook_status = (
            f"http://127.0.0.1:{self.server_port}/list",
            [404],
            [],
            200,
        )

    def serves(self, *answers):
        """Each a page, a status, or seconds of silence. The last one stays."""
        self.answers = list(answers)
        return self.url


@pytest.fixture
def site():
    with Site() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def closed_port():
    """Ours for the whole test, with nothing that listens on it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
