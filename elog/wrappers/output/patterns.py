"""A field's regular expression in the dialects of JSON Schema and XML Schema."""

import re
import warnings

from elog.wrappers.output.xml import NOT_IN_XML

# The syntax that all three dialects share, or that has a simple translation.
_TOKEN = re.compile(
    r"""
      (?P<quantifier> (?: [*+?] | \{[0-9]+(?:,[0-9]*)?\} ) ) \??
    | (?P<group> \( (?: \?: | (?![?*]) ) )
    | (?P<set> \[ \^? (?: [^\[\]\\] | \\. )+ \] )
    | (?P<other> \\. | [^\[\]{}(\\] )
    """,
    re.VERBOSE | re.DOTALL,
)
_SET_MEMBER = re.compile(r"(\\.|[^\\])(?:-(\\.|[^\\]))?", re.DOTALL)
_NOT_IN_ECMASCRIPT = re.compile(r"\(\?(?![:=!]|<[=!])|\\[AZzGKNXUamMhRLpP]|[*+?}]\+|\{(?![0-9])|\[:|\[\^?\]")
# XML Schema's \w lacks the underscore, and its \s knows only ASCII.
_WIDER_CLASSES = {r"\d": r"\d", r"\w": "\\w\\p{Pc}\u200c\u200d", r"\s": "\\s\\p{Z}\x85\ufffd"}
_CONTROLS = {r"\n": "\n", r"\r": "\r", r"\t": "\t"}


class _Inexpressible(Exception):
    pass


def json_schema_pattern(pattern: str) -> str | None:
    """A regular expression in this dialect, or None if it might reject a text that the original accepts."""
    anchored = f"^(?:{pattern})$"
    # Escaped punctuation is a literal, whatever follows it.
    syntax = re.sub(r"\\[^A-Za-z]", "x", pattern)
    return anchored if not _NOT_IN_ECMASCRIPT.search(syntax) and _compiles(anchored) else None


def xml_schema_pattern(pattern: str) -> str | None:
    """As `json_schema_pattern`, for XML Schema 1.0."""
    tokens = list(_TOKEN.finditer(pattern))
    if "".join(token[0] for token in tokens) != pattern or not _compiles(pattern):
        return None
    # An XML Schema pattern always covers the whole text.
    if tokens and tokens[0][0] == "^":
        del tokens[0]
    if tokens and tokens[-1][0] == "$":
        del tokens[-1]
    parts = []
    previous = None
    try:
        for token in tokens:
            if token.lastgroup == previous == "quantifier":
                return None
            parts.append(_translate(token))
            previous = token.lastgroup
    except _Inexpressible:
        return None
    return "".join(parts)


def _compiles(pattern: str) -> bool:
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            re.compile(pattern)
        except (re.error, OverflowError, Warning):
            return False
    return True


def _translate(token: re.Match[str]) -> str:
    text = token[0]
    if token["quantifier"]:
        return token["quantifier"]
    if token["group"]:
        return "("
    if token["set"]:
        return _translate_set(text[1:-1])
    if text in ("^", "$"):
        raise _Inexpressible
    if text in (")", "|", r"\d", r"\D", r"\S"):
        return text
    if text == ".":
        return _all_but(r"\n")
    if text in _WIDER_CLASSES:
        return f"[{_WIDER_CLASSES[text]}]"
    return _escape(_literal(text))


def _translate_set(members: str) -> str:
    negated = members.startswith("^")
    parts = []
    for first, last in _SET_MEMBER.findall(members.removeprefix("^")):
        if last:
            low, high = _literal(first), _literal(last)
            # Not every validator reads an escape as the end of a range.
            if _escape(low) != low or _escape(high) != high:
                raise _Inexpressible
            parts.append(f"{low}-{high}")
        elif negated and first in (r"\d", r"\s"):
            parts.append(first)
        elif not negated and first in _WIDER_CLASSES:
            parts.append(_WIDER_CLASSES[first])
        else:
            parts.append(_escape(_literal(first)))
    if not parts:
        raise _Inexpressible
    return _all_but("".join(parts)) if negated else f"[{''.join(parts)}]"


def _all_but(members: str) -> str:
    # libxml2 takes two sets of the form [^…] to have nothing in common, and then rejects texts that match.
    return rf"[\s\S-[{members}]]"


def _literal(text: str) -> str:
    if text in _CONTROLS:
        return _CONTROLS[text]
    if (len(text) == 2 and text[1].isalnum()) or NOT_IN_XML.match(text[-1]):
        raise _Inexpressible
    return text[-1]


def _escape(character: str) -> str:
    return f"\\{character}" if character in r"\|.-^?*+{}()[]" else character
