"""Reads a JavaScript literal as data. Nothing is evaluated: any other expression is an error."""

import re
from decimal import Decimal, InvalidOperation
from typing import Any

MAX_DEPTH = 200
TOO_DEEP = f"JSON is nested more than {MAX_DEPTH} levels deep"

STRING = r""""(?:[^"\\]++|\\[\s\S])*+"|'(?:[^'\\]++|\\[\s\S])*+'|`(?:[^`\\]++|\\[\s\S])*+`"""
# The wrappers come before line comments, since collapsed white space puts them on one line with the data.
COMMENT = r"(?://\s*+)?(?:<!\[CDATA\[|<!--)|//[^\n\r]*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/|\Z)"
TRIVIA = rf"(?:[\s\ufeff]++|{COMMENT}|\]\]>|-->)*+"

_TOKEN = re.compile(
    rf"{TRIVIA}(?:(?P<mark>[][{{}}:,])|(?P<string>{STRING})"
    r"|(?P<number>[-+]?(?:0[xX][0-9a-fA-F]{1,100}|(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?)(?![\w$]))"
    r"|(?P<word>![01]|void 0|[-+]?[\w$@]++)|(?P<other>[\s\S]|\Z))"
)
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,6})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(\r\n|[\s\S]))")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": "", "\r": "", "\r\n": ""}
_CONSTANTS = {"true": True, "false": False, "!0": True, "!1": False} | dict.fromkeys(
    ("null", "undefined", "void 0", "NaN", "Infinity", "-Infinity", "+Infinity")
)


def read_literal(text: str, position: int) -> tuple[Any, int]:
    """The value of the literal at the position, and its end."""
    reader = _Reader(text, position)
    return reader.value(reader.next_token(), 0), reader.position


def read_string(literal: str) -> str:
    """The value of a string literal, given with its quotes."""
    body = literal[1:-1]
    if literal[0] == "`" and "${" in body:
        raise ValueError("a template string holds code")
    if "\\" not in body:
        return body
    # The round trip joins the two halves of an escaped surrogate pair.
    return _ESCAPE.sub(_unescape, body).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescape(escape: re.Match[str]) -> str:
    if escape[4] is not None:
        return _ESCAPED.get(escape[4], escape[4])
    return chr(int(escape[1] or escape[2] or escape[3], 16))


def _read_number(literal: str) -> int | Decimal:
    if "x" in literal or "X" in literal:
        return int(literal, 16)
    # A longer integer stays a Decimal: int() takes quadratic time, and Python may refuse it.
    if len(literal) <= 600 and literal.lstrip("+-").isdigit():
        return int(literal)
    try:
        return Decimal(literal)
    except InvalidOperation:
        raise ValueError("a number is out of range") from None


class _Reader:
    def __init__(self, text: str, position: int) -> None:
        self._text = text
        self.position = position

    def next_token(self) -> tuple[str, str]:
        """The kind and text of the next token. A mark is its own kind."""
        match = _TOKEN.match(self._text, self.position)
        assert match is not None and match.lastgroup is not None
        self.position = match.end()
        text = match[match.lastgroup]
        return text if match.lastgroup == "mark" else match.lastgroup, text

    def value(self, token: tuple[str, str], depth: int) -> Any:
        kind, text = token
        if kind == "string":
            return read_string(text)
        if kind == "number":
            return _read_number(text)
        if kind in ("{", "["):
            if depth >= MAX_DEPTH:
                raise ValueError(TOO_DEEP)
            return self._object(depth + 1) if kind == "{" else self._array(depth + 1)
        if text in _CONSTANTS:
            return _CONSTANTS[text]
        raise self._unexpected(text, "a value")

    def _array(self, depth: int) -> list[Any]:
        items = []
        while (token := self.next_token())[0] != "]":
            items.append(self.value(token, depth))
            if self._expect(",", "]") == "]":
                break
        return items

    def _object(self, depth: int) -> dict[str, Any]:
        members = {}
        while (token := self.next_token())[0] != "}":
            kind, key = token
            if kind not in ("string", "word", "number"):
                raise self._unexpected(key, "a key")
            self._expect(":")
            members[read_string(key) if kind == "string" else key] = self.value(self.next_token(), depth)
            if self._expect(",", "}") == "}":
                break
        return members

    def _expect(self, *marks: str) -> str:
        kind, text = self.next_token()
        if kind not in marks:
            raise self._unexpected(text, " or ".join(map(repr, marks)))
        return kind

    def _unexpected(self, found: str, expected: str) -> ValueError:
        return ValueError(f"JSON needs {expected}, but has {repr(found[:20]) if found else 'ended'}")
