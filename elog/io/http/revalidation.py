"""Asks a site whether a stored page has changed, by its `ETag` and `Last-Modified` (RFC 9110, section 13)."""

from dataclasses import replace

from elog.engine.secrets import HIDDEN
from elog.io.http.session import HttpResponse, Visit, parse_http_date

_CONDITIONS = {"etag": "if-none-match", "last-modified": "if-modified-since"}


def validators(answer: HttpResponse) -> dict[str, str]:
    """The headers by which the site can tell this version of a page from any later one."""
    stated = {name: answer.headers.get(name, "") for name in _CONDITIONS}
    modified, sent = parse_http_date(stated["last-modified"]), parse_http_date(answer.headers.get("date", ""))
    # A page may change again within the second in which it was sent.
    if modified is None or (sent and modified >= sent):
        del stated["last-modified"]
    return {name: value for name, value in stated.items() if value and value.isascii() and value.isprintable()}


def can_revalidate(visit: Visit, stored: HttpResponse) -> bool:
    """A 304 says nothing of what a page's scripts load, and need not set the cookies that go with its forms."""
    is_plain = visit.method == "GET" and not (visit.is_rendered or visit.relayed or visit.is_fresh)
    # Nor need it bring the headers that the cache has left out.
    is_whole = not stored.lacks_headers and HIDDEN not in stored.headers.values()
    return is_plain and is_whole and stored.status == 200 and not stored.sets_cookies


def conditions(visit: Visit) -> dict[str, str]:
    """A validator holds only for the URL that gave it, which a redirect may no longer lead to."""
    if visit.stored is None or visit.stored.url != str(visit.url):
        return {}
    return {_CONDITIONS[name]: value for name, value in validators(visit.stored).items()}


def completed(visit: Visit, answer: HttpResponse) -> HttpResponse:
    """The stored page, with its new headers, if the answer says that it still holds. Otherwise the answer."""
    stored = visit.stored
    if stored is None or answer.status != 304 or not conditions(visit):
        return answer
    renewed = {name: value for name, value in answer.headers.items() if not name.startswith("content-")}
    # A server that weakens the tag of a compressed body gives the strong one in a 304.
    if f"W/{renewed.get('etag')}" == stored.headers.get("etag"):
        del renewed["etag"]
    return replace(stored, headers={**stored.headers, **renewed}, cookies=answer.cookies)
