"""Test inputs by URL. All of a library's fetching goes through here."""

from elog.library.notices import Absence
from elog.page import RawPage
from elog.sources.settings import SettingsTable
from elog.web.client import LONGEST_WAIT
from elog.web.errors import FetchError
from elog.web.settings import Web as Patience
from elog.web.urls import check_url

__all__ = ["Patience", "check_url", "fetch_page", "parse_patience"]


def parse_patience(table: SettingsTable) -> Patience:
    table.allow("timeout", "retries", "retry_delay")
    usual = Patience(retries=1, retry_delay=10)
    return Patience(
        robots=False,  # one request for a page that the user has named is no crawl
        timeout=table.number("timeout", float, usual.timeout, 0.1, 3600),
        retries=int(table.number("retries", int, usual.retries, 0, 10)),
        retry_delay=table.number("retry_delay", float, usual.retry_delay, 0, LONGEST_WAIT),
    )


def fetch_page(url: str, patience: Patience) -> RawPage | Absence:
    """Raises an ElogError where the site is not at fault, as for a page past a limit."""
    try:
        with patience.open() as client:
            return client.get(url)
    except FetchError as error:
        return Absence(error.trouble, str(error))
