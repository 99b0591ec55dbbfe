"""JSON as pages write it: wrapped, escaped, loosely written, or inside a script.

A JavaScript literal is read as data. Nothing is evaluated: a member that is any other expression is null.
"""

import json
import re
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from typing import Any
from urllib.parse import unquote

from elog.engine.dom.references import MAX_DEPTH
from elog.engine.dom.text import unescape_html

_TOO_DEEP = f"JSON is nested more than {MAX_DEPTH} levels deep"

STRING = r""""(?>[^"\\]++|\\[\s\S])*+"|'(?>[^'\\]++|\\[\s\S])*+'|`(?>[^`\\]++|\\[\s\S])*+`"""
# The wrappers come before line comments, since collapsed white space puts them on one line with the data.
COMMENT = (
    # `<!--` may also wrap the data. It starts a comment if that holds no bracket, or if the data comes after it.
    r"<!--[^][{}]{0,2000}?-->|<!--(?>[\s\S]{0,20000}?-->)(?=\s*[\[{])"
    r"|(?://\s*)?(?:<!\[CDATA\[|<!--)|//[^\n\r]*+|/\*[\s\S]*?(?:\*/|\Z)"
)
_SPACE = rf"(?>[\s\ufeff]++|{COMMENT}|\]\]>|-->)*+"

_TOKEN = re.compile(
    rf"{_SPACE}(?:(?P<mark>[][{{}}:,])|(?P<string>{STRING})"
    r"|(?P<number>[-+]?(?:0[xX][0-9a-fA-F]{1,100}|(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?)(?![\w$]))"
    r"|(?P<word>![01]|void 0|[-+]?[\w$@]++)|(?P<other>[\s\S]|\Z))"
)
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,6})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(\r\n|[\s\S]))")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": "", "\r": "", "\r\n": ""}
_CONSTANTS = {"true": True, "false": False, "!0": True, "!1": False} | dict.fromkeys(
    ("null", "undefined", "void 0", "NaN", "Infinity", "-Infinity", "+Infinity")
)
DECODER = json.JSONDecoder(parse_float=Decimal, parse_constant=lambda _: None, strict=False)
MEMBER_ENDS = (",", "]", "}", ")")
# An escaped quote where a string would open, before any real one.
_HTML_ESCAPED = re.compile(r"""[^"']*?[\[{]\s*+&(?:quot|#0{0,2}3[49]|#[xX]2[27]);""")
_TRIVIA = re.compile(_SPACE)
_STATEMENT_END = re.compile(rf"{_SPACE}(?:;|,?{_SPACE}\Z)")
_QUOTED = r""""(?>(?:[^"\\]+|\\[\s\S])*)"|'(?>(?:[^'\\]+|\\[\s\S])*)'"""
_IN_EXPRESSION, _IN_BRACKETS = (
    re.compile(rf"(?>(?:[^][{{}}()\"'`/<{comma}]+|{_QUOTED}|{COMMENT}|<)*)([][{{}}()`/{comma}])") for comma in (",", "")
)
_IN_TEMPLATE = re.compile(r"(?>(?:[^`\\$]+|\\[\s\S]|\$(?!\{))*)\$?([`{])")
_WANTS_OPERAND = re.compile(r"(?:[=(,:\[!&|?{;>]|\breturn)\s*\Z")
_NEXT_VALUE = re.compile(rf"{_SPACE}[,;]?{_SPACE}(?=[\[{{])")
_SCRIPT_TOKEN = re.compile(
    rf"{_SPACE}(?:JSON\s*+\.\s*+parse\s*+\(\s*+(?P<decode>decodeURIComponent\s*+\(\s*+)?(?P<quoted>{STRING})\s*+\)"
    rf"|(?P<token>{STRING}|[\w$]++|[=!]==?|=>|[\s\S]))"
)
_REGEX_LITERAL = re.compile(r"(?>[^\\/\[\n]|\\.|\[(?>[^\\\]\n]|\\.){0,60}+\]){1,200}+/")
_OPENS_JSON = re.compile(
    r"""\s*+(?:(?:(?:var|let|const)\s++)?(?P<name>[\w$.]++)\s*+=\s*+)?"""
    r"""(?P<data>(?>\[\s*+)*+\{\s*+(?:"[^"]*+"\s*+:|&q(?:uot)?;))"""
)
_ASSIGNS_JSON = re.compile(r"""=\s*+(?P<data>(?>\[\s*+)*+\{\s*+"\w++"\s*+:)""")
_BEFORE_VALUE = frozenset({"=", "(", "return", "default"})


class CutOff(ValueError):
    def __str__(self) -> str:
        return "the JSON is cut off"


def _read_literal(text: str, position: int) -> tuple[Any, int]:
    """The value of the literal at the position, and its end."""
    reader = LiteralReader(text, position)
    value = reader.value(reader.next_token(), 0)
    if reader.met_code and not reader.met_data:
        raise ValueError("the literal holds only code")
    return value, reader.position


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


class LiteralReader:
    def __init__(self, text: str, position: int) -> None:
        self._text = text
        self.position = position
        self.met_code = self.met_data = False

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
                raise ValueError(_TOO_DEEP)
            return self._object(depth + 1) if kind == "{" else self._array(depth + 1)
        if text in _CONSTANTS:
            return _CONSTANTS[text]
        raise self._unexpected(text, "a value")

    def member(self, depth: int) -> Any:
        """None for code. A literal that only starts an expression, as in `2 * n`, is code too."""
        start, token = self.position, self.next_token()
        kind, text = token
        if kind in ("}", "]", ",", ":") or not text:
            raise self._unexpected(text, "a value")
        is_template = kind == "string" and text[0] == "`" and "${" in text
        if not is_template and (kind in ("string", "number", "{", "[") or text in _CONSTANTS):
            value = self.value(token, depth)
            following, text = self._peek()
            if text in MEMBER_ENDS:
                self.met_data = True
                return value
            # No operator, so the data is broken, as by a quote within a string.
            if following in ("string", "number", "word", "{", ":") and text[0] not in "+-":
                raise self._unexpected(text, "','")
        self._skip_code(start)
        return None

    def _skip_code(self, start: int) -> None:
        self.position, self.met_code = end_of_code(self._text, start), True

    def _peek(self) -> tuple[str, str]:
        start, token = self.position, self.next_token()
        self.position = start
        return token

    def _array(self, depth: int) -> list[Any]:
        items = []
        while self._peek()[0] != "]":
            items.append(self.member(depth))
            if self._expect(",", "]") == "]":
                return items
        self.next_token()
        return items

    def _object(self, depth: int) -> dict[str, Any]:
        members: dict[str, Any] = {}
        while True:
            start, (kind, key) = self.position, self.next_token()
            if kind == "}":
                return members
            following, after_key = self._peek()
            if kind in ("string", "word", "number") and following == ":":
                self.next_token()
                members[read_string(key) if kind == "string" else key] = self.member(depth)
            elif kind == "word" or key in ("[", ".", "*") or after_key == "(":
                self._skip_code(start)  # a method, a shorthand, a computed key or a spread
            else:
                raise self._unexpected(key, "a key and ':'")
            if self._expect(",", "}") == "}":
                return members

    def _expect(self, *marks: str) -> str:
        kind, text = self.next_token()
        if kind not in marks:
            raise self._unexpected(text, " or ".join(map(repr, marks)))
        return kind

    def _unexpected(self, found: str, expected: str) -> ValueError:
        return ValueError(f"JSON needs {expected}, but has {repr(found[:20]) if found else 'ended'}")


def parse_json(text: str) -> Any:
    """The JSON value in the text, with fractions as Decimal. Of several literals in a script, the longest.

    Values that follow one another make a list. Raises ValueError if there is none, or if it is cut off, is all code
    or is nested too deeply.
    """
    try:
        return read_strictly(text)
    except ValueError:
        pass
    if _HTML_ESCAPED.match(text) or ("&quot;" in text and '"' not in text and "'" not in text):
        text = unescape_html(text)
    try:
        return _read_document(text)
    except ValueError:
        # A document that starts as data is not searched further: what lies inside it is only a part.
        if text.startswith(("{", "["), skip_trivia(text, 0)):
            raise
    longest = max(_literals_in_script(text), key=len, default=None)
    if longest is None:
        raise ValueError("the text holds no JSON")
    return _read_document(longest)


def fault_in(text: str, *, is_declared: bool) -> str | None:
    """What is wrong with a text that plainly is JSON, or with a script that assigns some. None for any other text."""
    opening = _OPENS_JSON.match(text)
    try:
        if opening and opening["name"]:
            start = opening.start("data")
            end = end_of_code(text, start, one_bracket=True)
            _read_either_way(text[start:end])
        elif opening or (is_declared and text.lstrip().startswith(("{", "["))):
            parse_json(text)
        position = 0
        while later := _ASSIGNS_JSON.search(text, position):
            position = end_of_code(text, later.start("data"), one_bracket=True)
    except ValueError as error:
        return str(error)
    return None


def assigned_name(text: str) -> str:
    """The variable to which a script starts by assigning JSON, or ""."""
    opening = _OPENS_JSON.match(text)
    return (opening["name"] or "").rpartition(".")[2] if opening else ""


def read_strictly(text: str) -> Any:
    try:
        value = DECODER.decode(text)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    except ArithmeticError:
        raise ValueError("a number is out of range") from None
    if len(text) > 2 * MAX_DEPTH and text.count("{") + text.count("[") > MAX_DEPTH:
        _check_depth(value)
    return value


def _check_depth(value: Any) -> None:
    """The decoder's own limit varies with the Python version, and leaves no stack for whoever walks the value."""
    level: list[Any] = [[value]]
    for _ in range(MAX_DEPTH + 1):
        contents = (parent.values() if isinstance(parent, dict) else parent for parent in level)
        level = [child for children in contents for child in children if isinstance(child, (dict, list))]
        if not level:
            return
    raise ValueError(_TOO_DEEP)


def _read_document(text: str) -> Any:
    """The value of the literal that makes up the text's first statement, or a list of several in a row."""
    start = skip_trivia(text, 0)
    if text.startswith(("{", "["), start):
        spans = [(start, end_of_code(text, start, one_bracket=True))]
        while gap := _NEXT_VALUE.match(text, spans[-1][1]):
            spans.append((gap.end(), end_of_code(text, gap.end(), one_bracket=True)))
        is_whole = _STATEMENT_END.match(text, spans[-1][1]) is not None
    else:
        spans = [(start, _read_literal(text, start)[1])]
        # A script may open with a string, as with "use strict".
        end_of_statement = skip_trivia(text, spans[0][1])
        is_whole = skip_trivia(text, end_of_statement + text.startswith(";", end_of_statement)) == len(text)
    if not is_whole:
        raise ValueError("the JSON is followed by other text")
    values = [_read_either_way(text[start:end]) for start, end in spans]
    return values if len(values) > 1 else values[0]


def _read_either_way(literal: str) -> Any:
    try:
        return read_strictly(literal)
    except ValueError:
        return _read_literal(literal, 0)[0]


def _literals_in_script(script: str) -> Iterator[str]:
    """The source of each outermost object or array that a script assigns, passes or returns, or gives to JSON.parse."""
    position, previous = 0, ""
    open_brackets: list[str] = []
    while match := _SCRIPT_TOKEN.match(script, position):
        position, token = match.end(), match["token"]
        if token is None:
            argument = read_string(match["quoted"])
            yield unquote(argument) if match["decode"] else argument
            token = ")"
            open_brackets += "(" if match["decode"] else ""
        elif token in ("{", "[") and (previous in _BEFORE_VALUE or (previous == "," and open_brackets[-1:] == ["("])):
            position = end_of_code(script, match.start("token"), one_bracket=True)
            yield script[match.start("token") : position]
            token = "}"
        elif token in ("(", "[", "{"):
            open_brackets.append(token)
        elif token in (")", "]", "}"):
            del open_brackets[-1:]
        elif token in ('"', "'", "`"):
            raise CutOff
        elif token == "/":
            position = past_regex(script, position)
        previous = token


def end_of_code(text: str, position: int, *, one_bracket: bool = False) -> int:
    """Where the member of a literal that starts at the position ends, or else the bracket that opens there."""
    opened: list[str] = []
    pattern = _IN_EXPRESSION
    while match := pattern.match(text, position):
        mark, position = match[1], match.end()
        if mark == "/":
            position = past_regex(text, position)
        elif mark in "{[(" or (mark == "`" and pattern is not _IN_TEMPLATE):
            opened.append(mark)
        elif not opened:
            return position - 1
        else:
            opened.pop()
            if one_bracket and not opened:
                return position
        pattern = _IN_EXPRESSION if not opened else _IN_TEMPLATE if opened[-1] == "`" else _IN_BRACKETS
    raise CutOff


def past_regex(text: str, position: int) -> int:
    """From just after a slash: the end of the regular expression that it opens, unless it divides."""
    opens = _WANTS_OPERAND.search(text, max(0, position - 80), position - 1)
    regex = _REGEX_LITERAL.match(text, position) if opens else None
    return regex.end() if regex else position


def skip_trivia(text: str, position: int) -> int:
    match = _TRIVIA.match(text, position)
    assert match is not None
    return match.end()
