import textwrap

import pytest

import elog

HEAD = "from elog.flows import *\n"


@pytest.fixture(scope="package")
def client(chromium):
    """One browser for all tests, each of which gets a context of its own."""
    with elog.Web(retry_delay=0, retries=1, concurrency=2, timeout=60).open() as opened:
        yield opened


@pytest.fixture
def flow(tmp_path):
    """Loads a flow. Its text starts at line 2."""

    def load(text, **options):
        (path := tmp_path / "flow.py").write_text(HEAD + textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return elog.load(path, **options)

    return load


@pytest.fixture
def play(flow, client, webshop):
    """Runs the body of a `start`, from line 4, at a path of the shop. `see(x)` adds to the result's `seen`."""

    def run(path, body, **options):
        head = 'MODEL = "@model { seen*: json }"\ndef start(page):\n'
        body = textwrap.indent(textwrap.dedent(body).lstrip("\n"), "    ").replace("see(", "page.emit(seen=")
        return flow(head + body).crawl(webshop.url + path, client, **options)

    return run
