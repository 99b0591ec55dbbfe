"""The pages of a sitemap as a job's inputs, so that each is a tuple that any worker can take."""

from collections.abc import Iterator

from elog.engine.diagnostics import Source
from elog.engine.regexes import compile_regex
from elog.engine.values.urls import is_url, without_credentials
from elog.errors import InputError
from elog.io.http.urls import url_or_none
from elog.io.settings import SettingsTable
from elog.io.web import Web
from elog.wrappers.wrapper import build

COLUMNS = ("url", "modified")
_LISTER = """
@param url
@model { entry*: text }
entry(S, E) :- root(S), sitemap($url, U, M), E = concat(U, " ", M).
"""


def check_sitemap(table: SettingsTable) -> None:
    if not is_url(table.get("sitemap", str)):
        table.fail("sitemap", "must be the URL of a sitemap or of a site, such as https://example.com/")
    with table.blaming("match"):
        compile_regex(table.get("match", str, ""))


def sitemap_rows(table: SettingsTable, web: Web) -> Iterator[tuple[str, str, str | None]]:
    """Each page with its date, and the reason why it may not be fetched, if there is one."""
    url, wanted = table.get("sitemap", str), compile_regex(table.get("match", str, ""))
    with table.blaming("sitemap"):
        result = build(Source("sitemap", _LISTER), {}).extract("<p>", url, params={"url": url}, pages=web)
        # Half a sitemap would make a run that looks complete.
        failures = [problem for problem in result.problems if problem.code != "barren"]
        if failures:
            raise InputError(str(failures[0]))
    entries = [entry.partition(" ")[::2] for entry in result.data["entry"]]
    chosen = [(page, date) for page, date in entries if wanted.search(page)]
    if not chosen:
        table.fail(
            *(("match", f"fits none of its {len(entries):,} pages") if entries else ("sitemap", "lists no page"))
        )
    # A tuple's URL gets the source's credentials and passes the address guard, so a site must not choose its host.
    home = _origin(url)
    refusal = f"is not on {home}; give `sitemap` the scheme and host of its pages, or leave it out with `match`"
    return ((page, date, None if _origin(page) == home else f"{page} {refusal}") for page, date in chosen)


def _origin(url: str) -> str | None:
    parsed = url_or_none(without_credentials(url))
    return parsed.origin if parsed else None
