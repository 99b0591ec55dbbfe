"""The names in a byline."""

import re
from itertools import pairwise

from elog.engine.builtins.registry import predicate
from elog.engine.builtins.texts import split
from elog.engine.context import remember
from elog.engine.dom.objects import Element, JsonValue, WebObject, as_object
from elog.engine.regexes import compile_regex

_LONGEST = 400
# Between two credits. Most are words that belong to neither: a label, a conjunction, or a date and all after it.
_BETWEEN = r"""(?ix) \n | [;|·•、；／] | \s[-–—/&+]\s | \s(?:and|und|et|och|og|и|with)\s
    | (?<=\S\ \S+)\s(?:y|e|en)\s(?=\S+\ \S)
    | \b(?:head|director|professor|vp|president)\ of\b[^\n|]*
    | \b(?:(?:review|edit|check|illustrat|translat|sponsor|power)ed|photo\w*)\ by\b:?\s*[^\n|]*
    | \b(?:(?:written|posted|published|words|story|text|article)\ )?by\b:?
    | (?:^|\b(?:geschrieben|écrit|publié|escrito|publicado|scritto|geschreven)\ )
      (?-i:[Vv]on|[Pp]ar|[Pp]or|di|[Dd]oor|[Aa]v|af)\s
    | ^(?:about\ the\ |about\ )?(?:(?:authors?|autor(?:in|en|a)?|auteur|автор)\b/?)+\s*:?
    | (?:文|作者|著者|记者|記者|글)\s*[:：/／]
    | \s(?-i:on|in|am|le|at)\s[^\n|]* | \S*[@/]\S*
    | (?:\b(?:page\ )?(?:last\ )?(?:updated|published|posted)\b
        | \b(?:jan|feb|mar|apr|may|ju[nl]|aug|sep|oct|nov|dec)\w*\.?\ \d | (?<!\S)\d) [^\n|]*?(?=\bby\b|[\n|]|$)"""
_WITHIN = r"[,，()（）]"
_INVERTED = re.compile(r"(?:[a-z]+ )*[^\W\d][\w'’-]+, [^\W\dA-Z]*[A-Z][a-zà-ž-]+(?: [A-Z]\.?)*")
_PARTICLES = re.compile(r"\b(?:al|bin|d[aeiou]s?|del|della|de[nr]|el|for|l[ae]|of|te[nr]|the|v[ao]n|y|zu)\b")
_JOB = re.compile(
    r"\b(?:editors?|writer|reporter|correspondent|contributor|columnist|journalist|director|manager|founder|president"
    r"|officer|specialist|analyst|engineer|developer|professor|producer|consultant|expert|strategist|senior|chief"
    r"|ceo|cto|vp|redakteur(?:in)?|\w*korrespondent(?:in)?|journaliste)\b",
    re.IGNORECASE,
)
_NO_NAME = re.compile(
    r"\b(?:admin|administrator|unknown|anonymous|share|follow|twitter|facebook|linkedin|instagram|comments?|posts?|articles|profile|more|home|about|authors?"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b|[:{}<>=?!*]|^www\.|^[\W\d]*$",
    re.IGNORECASE,
)
# What may follow a name: a degree, a suffix or an employer.
_ADDITION = re.compile(
    r"^(?:(?:[A-Z]\.?){2,5}[®™]?|(?:Ph|Ed|Psy|Pharm)\.? ?D\.?|[BM]\.?Sc\.?|(?:Esq|Jr|Sr)\.?)$"
    r"|\b(?:News|Newsroom|Press|University|Institute|Inc|Ltd|GmbH|Staff)\b"
)


@predicate("byline(+X:any, -Name:object)", ordered=True)
def byline(value: object) -> list[WebObject]:
    """Name is a name in the byline X, without "By", job titles, degrees, dates and addresses."""
    return remember(_names, as_object(value))


def _names(whole: WebObject) -> list[WebObject]:
    if isinstance(whole, JsonValue) and not isinstance(whole.value, str):
        return []
    text, names = whole.text, list[WebObject]()
    if len(text) > _LONGEST:
        return []
    for credit in (credit for piece in _pieces(whole) for credit in split(piece, compile_regex(_BETWEEN))):
        is_one = credit.text == text and _INVERTED.fullmatch(text)
        parts = [credit] if is_one else split(credit, compile_regex(_WITHIN))
        for position, part in enumerate(parts):
            if _JOB.search(part.text):
                break  # an employer may follow
            # After "Jane Doe," a lone word is a job or a town.
            is_lone = position and " " in parts[0].text and " " not in part.text
            if not is_lone and _is_name(part.text, whole) and not (names and _ADDITION.search(part.text)):
                names.append(part)
    return names


def _pieces(whole: WebObject) -> list[WebObject]:
    """Only a style sheet keeps `<b>Li Wei</b><i>Editor</i>` apart."""
    text, leaves, _ = whole.read()
    pairs = ((one.data[-2:], other.data[:2]) for one, other in pairwise(leaves))
    joints = (end + start for end, start in pairs if end.isalpha() and end.islower() and start[:1].isupper())
    cuts = sorted({text.find(joint) + 2 for joint in joints if joint in text})
    return whole.spans(pairwise([0, *cuts, len(text)])) if cuts else [whole]


def _is_name(part: str, whole: WebObject) -> bool:
    words = _PARTICLES.sub("", part).split()
    if not 0 < len(words) <= 5 or len(part) > 60 or _NO_NAME.search(part):
        return False
    # Small letters make a name only where nothing else is said: an account's name, or a whole value in the page's data.
    is_alone = whole.text.lower().removeprefix("by ") == part
    is_account = is_alone and len(part.split()) <= (1 if isinstance(whole, Element) else 3)
    return is_account or not any(word[0].islower() for word in words)
