"""What an answer's status and headers mean for the one who asked."""

from datetime import UTC, datetime

from elog.web.errors import FetchError
from elog.web.exchange import HttpResponse

REDIRECTS = (301, 302, 303, 307, 308)


def refusal(answer: HttpResponse) -> FetchError | None:
    """None for a page or a redirect."""
    status = answer.status
    if 200 <= status < 300 or (status in REDIRECTS and "location" in answer.headers):
        return None
    if status in (401, 402, 403, 406, 407, 418, 451) or answer.headers.get("cf-mitigated") == "challenge":
        return FetchError(f"HTTP {status}", "blocked")
    if status >= 500 or status in (408, 425, 429):
        return FetchError(f"HTTP {status}", "down", retry_after=_retry_after(answer), harmless=status < 500)
    return FetchError(f"HTTP {status}", "gone")


def _retry_after(answer: HttpResponse) -> float | None:
    """A date counts from the server's own clock, where it says what that shows."""
    text = answer.headers.get("retry-after", "").strip()
    if text.isascii() and text.isdecimal():
        return float(text[:12])
    until, now = _moment(text), _moment(answer.headers.get("date", "")) or datetime.now(UTC)
    return max(0.0, (until - now).total_seconds()) if until else None


def _moment(text: str) -> datetime | None:
    from email.utils import parsedate_to_datetime

    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
