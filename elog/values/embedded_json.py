"""JSON as pages embed it: wrapped, escaped, loosely written, or inside a script."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from elog.values.js_literals import COMMENT, MAX_DEPTH, STRING, TOO_DEEP, TRIVIA, read_literal, read_string

_DECODER = json.JSONDecoder(parse_float=Decimal, parse_constant=lambda _: None, strict=False)
_CUT_OFF = "the JSON is cut off"

# An escaped quote where a string would open, before any real one.
_HTML_ESCAPED = re.compile(r"""[^"']*?[\[{]\s*+&(?:quot|#0{0,2}3[49]|#[xX]2[27]);""")
_ENTITY = re.compile(r"&#?\w{1,32};")
_TRIVIA = re.compile(TRIVIA)
_STATEMENT_END = re.compile(rf"{TRIVIA}(?:;|,?{TRIVIA}\Z)")
_NEXT_BRACKET = re.compile(rf"(?:[^][{{}}\"'`/]++|{STRING}|{COMMENT}|/)*+([][{{}}])")
_SCRIPT_TOKEN = re.compile(
    rf"{TRIVIA}(?:JSON\s*+\.\s*+parse\s*+\(\s*+(?P<decode>decodeURIComponent\s*+\(\s*+)?(?P<quoted>{STRING})\s*+\)"
    rf"|(?P<token>{STRING}|[\w$]++|[=!]==?|=>|[\s\S]))"
)
_REGEX_LITERAL = re.compile(r"(?:[^\\/\[\n]|\\.|\[(?:[^\\\]\n]|\\.){0,60}+\]){1,200}+/")
_BEFORE_REGEX = frozenset({"=", "(", ",", ":", "[", "!", "&", "|", "?", "return"})


def parse_json(text: str) -> Any:
    """The JSON value in the text, with fractions as Decimal. Of several literals in a script, the longest.

    Raises ValueError if there is none, or if it is cut off, holds code or is nested too deeply.
    """
    try:
        return _read_strictly(text)
    except ValueError:
        pass
    if _HTML_ESCAPED.match(text) or ("&quot;" in text and '"' not in text and "'" not in text):
        text = unescape_html(text)
    try:
        return _read_document(text)
    except ValueError:
        # A document that starts as data is not searched further: what lies inside it is only a part.
        if text.startswith(("{", "["), _skip_trivia(text, 0)):
            raise
    longest = max(_literals_in_script(text), key=len, default=None)
    if longest is None:
        raise ValueError("the text holds no JSON")
    return _read_document(longest)


def _read_strictly(text: str) -> Any:
    try:
        value = _DECODER.decode(text)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    except ArithmeticError:
        raise ValueError("a number is out of range") from None
    if len(text) > 2 * MAX_DEPTH and text.count("{") + text.count("[") > MAX_DEPTH:
        _check_depth(value)
    return value


def _check_depth(value: Any) -> None:
    """The decoder's own limit varies with the Python version, and leaves no stack for whoever walks the value."""
    level: list[Any] = [[value]]
    for _ in range(MAX_DEPTH + 1):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (dict, list))
        ]
        if not level:
            return
    raise ValueError(TOO_DEEP)


def _read_document(text: str) -> Any:
    """The value of the literal that makes up the text's first statement."""
    start = _skip_trivia(text, 0)
    is_container = text.startswith(("{", "["), start)
    end = _closing_end(text, start) if is_container else read_literal(text, start)[1]
    if is_container:
        is_whole = _STATEMENT_END.match(text, end) is not None
    else:
        # A script may open with a string, as with "use strict".
        end_of_statement = _skip_trivia(text, end)
        is_whole = _skip_trivia(text, end_of_statement + text.startswith(";", end_of_statement)) == len(text)
    if not is_whole:
        raise ValueError("the JSON is followed by other text")
    try:
        return _read_strictly(text[start:end])
    except ValueError:
        return read_literal(text, start)[0]


def _literals_in_script(script: str) -> Iterator[str]:
    """The source of each outermost object or array that a script assigns, passes or returns, or gives to JSON.parse."""
    position, previous = 0, ""
    open_brackets: list[str] = []
    while match := _SCRIPT_TOKEN.match(script, position):
        position, token = match.end(), match["token"]
        if token is None:
            yield _parse_argument(match)
            token = ")"
            open_brackets += "(" if match["decode"] else ""
        elif token in ("{", "[") and _starts_value(previous, open_brackets):
            position = _closing_end(script, match.start("token"))
            yield script[match.start("token") : position]
            token = "}"
        elif token in ("(", "[", "{"):
            open_brackets.append(token)
        elif token in (")", "]", "}"):
            del open_brackets[-1:]
        elif token in ('"', "'", "`"):
            raise ValueError(_CUT_OFF)
        elif token == "/" and previous in _BEFORE_REGEX and (regex := _REGEX_LITERAL.match(script, position)):
            position = regex.end()
        previous = token


def _starts_value(previous: str, open_brackets: list[str]) -> bool:
    return previous in ("=", "(", "return", "default") or (previous == "," and open_brackets[-1:] == ["("])


def _parse_argument(call: re.Match[str]) -> str:
    from urllib.parse import unquote

    argument = read_string(call["quoted"])
    return unquote(argument) if call["decode"] else argument


def _closing_end(text: str, position: int) -> int:
    """The end of the bracket that closes the one at the position."""
    depth = 0
    while match := _NEXT_BRACKET.match(text, position):
        position = match.end()
        depth += 1 if match[1] in "{[" else -1
        if depth == 0:
            return position
    raise ValueError(_CUT_OFF)


def _skip_trivia(text: str, position: int) -> int:
    match = _TRIVIA.match(text, position)
    assert match is not None
    return match.end()


def unescape_html(text: str) -> str:
    from html import unescape

    # Only references with their semicolon, so that "&copy=1" in a URL stays.
    return _ENTITY.sub(lambda entity: unescape(entity[0]), text)
