"""Why there is no page."""

from collections.abc import Iterator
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


def too_many_redirects(most: int) -> FetchError:
    return FetchError(f"it redirects more than {most} times (--max-redirects)", "gone")


def timed_out(seconds: float, via: str = "", *, harmless: bool = False) -> FetchError:
    return FetchError(f"no complete answer in {seconds:g} s (--timeout){via}", harmless=harmless)


def network_cause(error: BaseException) -> str:
    """In words that hold no part of the URL, which may be a secret."""
    import socket
    import ssl

    for cause in _causes(error):
        if isinstance(cause, socket.gaierror):
            return "the host name is not found"
        if isinstance(cause, ConnectionRefusedError):
            return "the connection is refused"
        if isinstance(cause, ssl.SSLCertVerificationError):
            return "the TLS certificate is not trusted"
        if isinstance(cause, ssl.SSLError):
            return "the TLS connection failed"
        if isinstance(cause, TimeoutError):
            return "no answer in time"
        if getattr(cause, "error_status_hint", None) == 431:  # how h11 marks it
            return "the answer's headers are longer than 100 kB"
    return f"the answer is missing, damaged or cut off ({type(error).__name__})"


def _causes(error: BaseException) -> Iterator[BaseException]:
    yield error
    earlier = error.__cause__ or error.__context__
    if isinstance(error, BaseExceptionGroup):
        yield from _causes(error.exceptions[0])
    elif earlier:
        yield from _causes(earlier)
    elif error.args and isinstance(error.args[0], BaseException):  # the connection pool cuts the chain of causes
        yield from _causes(error.args[0])
