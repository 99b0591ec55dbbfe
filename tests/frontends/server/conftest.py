import pytest

from elog.io.browser.chromium import LEAN_FLAG
from tests.frontends.server.kit import Served, Watched


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    """One real `elog serve` for all tests."""
    with Served(tmp_path_factory.mktemp("served")) as served:
        yield served


@pytest.fixture
def served(server):
    """That server, with its folder emptied."""
    server.empty()
    return server


@pytest.fixture(scope="module")
def browser(chromium):
    """Playwright keeps an event loop running in this thread, which must not outlast these tests."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[LEAN_FLAG])


@pytest.fixture
def watched(browser, served):
    with Watched(browser, served) as watcher:
        yield watcher
    assert watcher.faults == []


@pytest.fixture
def page(watched):
    """A Chromium page that has the cookie: `page.goto("/console")`. A console error or an outside request fails the test."""
    return watched.page


@pytest.fixture
def studio(page, served):
    from tests.frontends.server.studio_kit import Studio

    return Studio(page, served.folder)
