"""Why there is no page."""

from typing import TYPE_CHECKING

from elog.engine.notices import Trouble
from elog.errors import InputError

if TYPE_CHECKING:
    from elog.io.http.session import HttpResponse


class FetchError(InputError):
    """Its message holds neither the URL nor a credential."""

    code = "fetch"

    def __init__(
        self, message: str, trouble: Trouble = "down", *, retry_after: float | None = None, harmless: bool = False
    ) -> None:
        super().__init__(message)
        self.trouble, self.retry_after = trouble, retry_after
        self.harmless = harmless
        """The site has certainly not acted on the request, so even a form can be sent again."""
        self.answer: HttpResponse | None = None
        """What the site sent in place of the page."""


class FetchTimeoutError(FetchError):
    """The request's deadline has passed."""


def too_many_redirects(most: int) -> FetchError:
    return FetchError(f"it redirects more than {most} times (--max-redirects)", "gone")


def timed_out(seconds: float, via: str = "", *, harmless: bool = False) -> FetchError:
    return FetchTimeoutError(f"no complete answer in {seconds:g} s (--timeout){via}", harmless=harmless)
