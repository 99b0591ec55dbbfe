"""Recognises what a site says in place of data, with a status of success: an error, a check for bots, or "no results".

Ask only about a page that gave no data: a book may be called "Access Denied".
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from elog.text import clean

Trouble = Literal["down", "gone", "blocked"]
"""The site does not answer properly, has no such page, or is closed to this client."""
SEARCHED = 500_000
"""How much of a page's markup counts."""
_HEADING = re.compile(r"<(?:title|h1)\b[^<>]{0,300}>([^<]{1,200})", re.IGNORECASE)
_WORDINGS: dict[Trouble, str] = {
    "blocked": r"access (to this page )?(has been |is )?denied|attention required|just a moment|robot check|captcha"
    r"|are you (a )?(human|robot)|(verify|confirm) (that )?you( are|.re) (a )?human|human verification|not a (ro)?bot\b"
    r"|checking your browser|pardon our interruption|request (was )?(blocked|rejected)|unusual traffic|ddos-guard"
    r"|you have been blocked|^(403 )?forbidden$|zugriff verweigert|accès refusé|acceso denegado",
    "down": r"(down for|under|scheduled) maintenance|(service|temporarily) unavailable|bad gateway|gateway time-?out"
    r"|internal server error|too many requests|rate limit (exceeded|reached)|be (right )?back (soon|shortly)"
    r"|something went wrong|an error (has )?occurred|^fatal error:|^database error$|error establishing a database"
    r"|wartungsarbeiten|fehler (ist )?aufgetreten|une erreur (est survenue|s.est produite)",
    "gone": r"^404($| ?[^\w ]| not found)|\b((error|erreur|errore|fehler) 404|404 error)\b|^not found$"
    r"|page (was |is )?not found|page (does not|doesn.t) exist|page (cannot|can.t|could not) be found"
    r"|seite (wurde )?nicht gefunden|page (introuvable|non trouvée)|p[aá]gina (no encontrada|não encontrada)"
    r"|pagina (non trovata|niet gevonden)|nie znaleziono strony|страница не найдена|ページが見つかりません",
}
# Bot checks in any language.
_CHALLENGE = re.compile(r"_cf_chl_opt|captcha-delivery\.com|id=\"px-captcha\"|Incapsula incident ID")
_COMPLAINT = re.compile(
    r"\berror\b|try again (later|in)|(could not|couldn.t|failed to|unable to) (be )?load|session (has )?expired"
    r"|(sign|log) ?in to (see|view|continue)",
    re.IGNORECASE,
)
_TOTAL = re.compile(r"total(count|results?|items|records|hits|elements)?|count|numfound|nbhits|odatacount")
_EMPTINESS = re.compile(
    r"\b(no|0) (\w+ ){0,2}(results?|products?|items?|matches|entries|posts|articles|records|offers|listings|jobs"
    r"|positions|vacancies|events|orders|reviews)\b|\bnothing (was )?(found|here|match)|\bis (currently )?empty"
    r"|(can.t|couldn.t|could not|did not|didn.t) find (any|products)|did not match any"
    r"|\bkeine (\w+ )?(produkte|artikel|ergebnisse|treffer|einträge)|\baucun (produit|résultat|article)"
    r"|\bno (hay|se (han )?encontr\w+) (productos|resultados)|\bnessun (prodotto|risultato)"
    r"|\bgeen (producten|resultaten)|\bnenhum (produto|resultado)|\bbrak (produktów|wyników)|ничего не найдено",
    re.IGNORECASE,
)


class Notice(NamedTuple):
    trouble: Trouble
    heading: str | None
    """The title or heading that says so. None for a bot check that its markup gives away."""
    words: str = ""
    """The part of the heading that does."""


def notice_in(markup: str) -> Notice | None:
    notice = notice_among(map(clean, _HEADING.findall(markup, 0, SEARCHED)[:3]))
    return notice or (Notice("blocked", None) if _CHALLENGE.search(markup, 0, SEARCHED) else None)


def notice_among(headings: Iterable[str]) -> Notice | None:
    for heading in headings:
        for trouble, wording in _WORDINGS.items():
            found = re.search(wording, heading, re.IGNORECASE)
            if found:
                return Notice(trouble, heading, found[0])
    return None


def is_complaint(remark: str) -> bool:
    """Whether a short text that stands in the place of a list says that it could not be shown."""
    return bool(_COMPLAINT.search(remark) or notice_among([remark]))


def says_empty(remark: str) -> bool:
    return bool(_EMPTINESS.search(remark))


def answer_members(value: object, depth: int = 3) -> Iterator[tuple[str, object]]:
    """Those of an API's JSON that lie in no list, each object's own first, by keys without case and separators."""
    if isinstance(value, dict) and depth:
        yield from ((re.sub(r"[\W_]", "", key.lower()), item) for key, item in value.items())
        for item in value.values():
            yield from answer_members(item, depth - 1)


def stated_total(value: object) -> int | None:
    """How many records an API's JSON says that there are."""
    return next((item for key, item in answer_members(value) if _TOTAL.fullmatch(key) and type(item) is int), None)


def is_error_answer(value: Any) -> bool:
    """Whether an API's JSON says that the call failed."""
    if not isinstance(value, dict):
        return False
    status = str(value.get("status")).lower()
    has_failed = any(value.get(key) is False for key in ("success", "ok"))
    return has_failed or bool(
        value.get("error") or value.get("errors") or re.fullmatch(r"error|fail\w*|[45]\d\d", status)
    )
