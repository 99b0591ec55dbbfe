import gc
import os
import signal

import pytest
from hypothesis import HealthCheck, settings
from webshop import Shop

from elog.errors import UsageError
from elog.io.browser.chromium import find_chromium

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
gc.set_threshold(50_000)  # as commands do: this process grows large, and searching it for cycles is slow
# A shell starts a background job with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, as many tests wait for a server, a browser or a time limit."""
    return (os.cpu_count() or 1) + 1


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"chromium", "postgres_server", "remote"} & set(item.fixturenames):
            item.add_marker("services")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _unskipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _unskipped((yield))


def _unskipped(report):
    """With ELOG_NO_SKIPS, as in .ci/run, a test or a module that would be skipped fails."""
    if report.skipped and os.environ.get("ELOG_NO_SKIPS") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"ELOG_NO_SKIPS is set. {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def chromium():
    """The path of a Chromium for Playwright. Without one, the test is skipped."""
    pytest.importorskip("playwright", reason='browser tests need: pip install ".[browser]"')
    try:
        return find_chromium()
    except UsageError:
        pytest.skip("browser tests need Chromium: run `apt-get install chromium`, or set ELOG_CHROMIUM to its path")


@pytest.fixture(params=["turbohtml", "lxml"])
def parser(request):
    return request.param


@pytest.fixture
def webshop():
    """The example shop, freshly started on a free port of loopback: see examples/webshop/README.md."""
    with Shop() as shop:
        yield shop


@pytest.fixture(scope="session")
def postgres_server():
    """The URL of a PostgreSQL server that runs on loopback until the tests end."""
    from tests.postgres import running_server

    with running_server() as url:
        yield url


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.services)])
def database(request, tmp_path):
    """The path or the URL of an empty database of each kind."""
    from tests.postgres import new_database

    if request.param == "sqlite":
        return str(tmp_path / "test.db")
    return new_database(request.getfixturevalue("postgres_server"))


def pytest_make_parametrize_id(val, argname):
    """Bytes may hold the time, as gzip's do, and workers must all collect the same ids."""
    return argname if isinstance(val, bytes) else None
