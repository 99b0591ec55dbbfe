"""Recognises a page that stands in for the real one, although the server called it a success."""

import re

from elog.dom.decoding import decode
from elog.page import Page
from elog.sources.fetching import FetchError, Trouble

_HEADING = re.compile(r"<(?:title|h1)\b[^<>]{0,300}>([^<]{1,200})", re.IGNORECASE)
_WORDINGS: dict[Trouble, str] = {
    "blocked": r"access denied|attention required|just a moment|are you (a )?(human|robot)|robot check|captcha"
    r"|verify (that )?you are (a )?human|pardon our interruption|request (was )?(blocked|rejected)|unusual traffic"
    r"|you have been blocked|^(403 )?forbidden$",
    "down": r"(down for|under|scheduled) maintenance|(service|temporarily) unavailable|bad gateway|gateway time-?out"
    r"|internal server error|too many requests|be (right )?back (soon|shortly)",
    "gone": r"^404\b|\b(error 404|404 error)\b|^not found$|page (was |is )?not found|page (does not|doesn.t) exist",
}
# Bot checks in any language.
_CHALLENGE = re.compile(r"_cf_chl_opt|captcha-delivery\.com|id=\"px-captcha\"|Incapsula incident ID")


def notice_in(page: Page) -> FetchError | None:
    """Ask only about a page that gave no data: a book may be called "Access Denied"."""
    markup = decode(page.content[:500_000], page.content_type, is_xml=False)
    if not markup.strip():
        return FetchError("the page is empty", "down")
    for heading in _HEADING.findall(markup)[:3]:
        text = " ".join(heading.split())
        for trouble, wording in _WORDINGS.items():
            if re.search(wording, text, re.IGNORECASE):
                return FetchError(f'the page says "{text}"', trouble)
    return FetchError("the page is a check for bots", "blocked") if _CHALLENGE.search(markup) else None
