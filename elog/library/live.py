"""Test inputs by URL. All of a library's fetching goes through here."""

from elog.library.notices import Absence
from elog.limits import Limits
from elog.page import Page
from elog.sources.fetching import FetchError, Patience, check_url, fetch
from elog.sources.settings import Table

__all__ = ["Patience", "check_url", "fetch_page", "parse_patience"]


def parse_patience(table: Table) -> Patience:
    table.allow("timeout", "retries", "retry_delay")
    usual = Patience()
    return Patience(
        timeout=table.number("timeout", float, usual.timeout, 0.1, 3600),
        retries=int(table.number("retries", int, usual.retries, 0, 10)),
        retry_delay=table.number("retry_delay", float, usual.retry_delay, 0, usual.max_delay),
    )


def fetch_page(url: str, patience: Patience) -> Page | Absence:
    """Raises an ElogError where the site is not at fault, as for a page past a limit."""
    try:
        return fetch(url, Limits(), patience)
    except FetchError as error:
        return Absence(error.trouble, str(error))
