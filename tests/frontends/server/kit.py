"""A real `elog serve`, and a browser page that is watched."""

import http.client
import json
import re
import shutil
import subprocess
import sys
from urllib.parse import urlsplit

from tests.support import REPO

PATIENCE = 60_000


class Served:
    def __init__(self, folder, *options):
        self.folder, self._options = folder, options

    def __enter__(self):
        command = [sys.executable, "-m", "elog", "serve", "--no-browser", *self._options]
        self.process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE, text=True)
        self.address = self.process.stdout.readline().strip()
        parts = urlsplit(self.address)
        self.port, self.origin, self.token = parts.port, f"http://{parts.netloc}", parts.query.removeprefix("token=")
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def empty(self):
        for path in self.folder.iterdir():
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()

    def copy(self, example):
        """Puts the files of a folder of examples/ at the top."""
        shutil.copytree(REPO / "examples" / example, self.folder, dirs_exist_ok=True)

    def request(self, method, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE / 1000)
        connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    def call(self, route, /, **arguments):
        """The status and the answer of a route such as `studio/api/files`."""
        response = self.request("POST", f"/{route}?token={self.token}", json.dumps(arguments))
        return response.status, json.loads(response.body)


class Watched:
    """`faults` are console errors and requests to anything but the server, which are stopped."""

    def __init__(self, browser, served):
        from playwright.sync_api import expect

        expect.set_options(timeout=PATIENCE)
        self.faults, self._tolerated, self._origins = [], [], [served.origin]
        size = {"width": 1440, "height": 900}
        self._context = browser.new_context(base_url=served.origin, viewport=size, reduced_motion="reduce")
        self._context.set_default_timeout(PATIENCE)
        self._context.add_cookies([{"name": f"elog-{served.port}", "value": served.token, "url": served.origin}])
        self._context.route(re.compile(f"^(?!{re.escape(served.origin)}/)"), self._outside)
        self.page = self._context.new_page()
        self.page.on("console", lambda message: message.type == "error" and self._note(message.text))
        self.page.on("pageerror", lambda error: self._note(str(error)))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._context.close()

    def tolerate(self, text):
        """Chromium logs each refused call, as with `status of 400`."""
        self._tolerated.append(text)

    def allow(self, origin):
        """Of another server of the test's."""
        self._origins.append(origin)

    def _note(self, fault):
        if not any(text in fault for text in self._tolerated):
            self.faults.append(fault)

    def _outside(self, route):
        if any(route.request.url.startswith(f"{origin}/") for origin in self._origins):
            route.continue_()
        else:
            self._note(f"requested {route.request.url}")
            route.abort()
