"""Recognises a page that stands in for the real one, although the server called it a success."""

import re
from typing import Literal, NamedTuple

from elog.dom.decoding import decode
from elog.page import RawPage

Trouble = Literal["down", "blocked", "gone"]


class Absence(NamedTuple):
    """Why a site gave no page to judge a wrapper by."""

    state: Trouble
    reason: str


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


def notice_in(page: RawPage) -> Absence | None:
    """Ask only about a page that gave no data: a book may be called "Access Denied"."""
    markup = decode(page.content[:500_000], page.content_type, is_xml=False)
    if not markup.strip():
        return Absence("down", "the page is empty")
    for heading in _HEADING.findall(markup)[:3]:
        text = " ".join(heading.split())
        for trouble, wording in _WORDINGS.items():
            if re.search(wording, text, re.IGNORECASE):
                return Absence(trouble, f'the page says "{text}"')
    return Absence("blocked", "the page is a check for bots") if _CHALLENGE.search(markup) else None
