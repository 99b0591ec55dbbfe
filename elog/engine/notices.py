"""Recognises what a site shows in place of a page, with a status of success: its error page, or a check for bots.

Ask only about a page that gave no data: a book may be called "Access Denied".
"""

import re
from typing import Literal, NamedTuple

from elog.text import clean

Trouble = Literal["down", "gone", "blocked"]
"""The site does not answer properly, has no such page, or is closed to this client."""
SEARCHED = 500_000
"""How much of a page's markup counts."""
_HEADING = re.compile(r"<(?:title|h1)\b[^<>]{0,300}>([^<]{1,200})", re.IGNORECASE)
_WORDINGS: dict[Trouble, str] = {
    "blocked": r"access denied|attention required|just a moment|are you (a )?(human|robot)|robot check|captcha"
    r"|verify (that )?you are (a )?human|pardon our interruption|request (was )?(blocked|rejected)|unusual traffic"
    r"|you have been blocked|^(403 )?forbidden$",
    "down": r"(down for|under|scheduled) maintenance|(service|temporarily) unavailable|bad gateway|gateway time-?out"
    r"|internal server error|too many requests|be (right )?back (soon|shortly)",
    "gone": r"^404($| ?[^\w ]| not found)|\b((error|erreur|errore|fehler) 404|404 error)\b|^not found$"
    r"|page (was |is )?not found|page (does not|doesn.t) exist",
}
# Bot checks in any language.
_CHALLENGE = re.compile(r"_cf_chl_opt|captcha-delivery\.com|id=\"px-captcha\"|Incapsula incident ID")


class Notice(NamedTuple):
    trouble: Trouble
    heading: str | None
    """The title or heading that says so. None for a bot check that its markup gives away."""


def notice_in(markup: str) -> Notice | None:
    for heading in map(clean, _HEADING.findall(markup, 0, SEARCHED)[:3]):
        for trouble, wording in _WORDINGS.items():
            if re.search(wording, heading, re.IGNORECASE):
                return Notice(trouble, heading)
    return Notice("blocked", None) if _CHALLENGE.search(markup, 0, SEARCHED) else None
