"""JSON as pages embed it (wrapped, escaped, loosely written, or inside a script), and the paths to its values.

A JavaScript literal is read as data. Nothing is evaluated: a member that is any other expression is null.
"""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from functools import lru_cache, partial
from typing import Any
from urllib.parse import unquote

from elog.engine.builtins.registry import predicate
from elog.engine.context import remember
from elog.engine.dom.document import Document
from elog.engine.dom.objects import Element, JsonValue, WebObject, raw_of
from elog.engine.dom.paths import Path
from elog.engine.dom.text import unescape_html
from elog.engine.regexes import PathError
from elog.engine.values.urls import resolve_url

MAX_DEPTH = 200
_TOO_DEEP = f"JSON is nested more than {MAX_DEPTH} levels deep"

_STRING = r""""(?>[^"\\]++|\\[\s\S])*+"|'(?>[^'\\]++|\\[\s\S])*+'|`(?>[^`\\]++|\\[\s\S])*+`"""
# The wrappers come before line comments, since collapsed white space puts them on one line with the data.
_COMMENT = (
    # `<!--` may also wrap the data. It starts a comment if that holds no bracket, or if the data comes after it.
    r"<!--[^][{}]{0,2000}?-->|<!--(?>[\s\S]{0,20000}?-->)(?=\s*[\[{])"
    r"|(?://\s*)?(?:<!\[CDATA\[|<!--)|//[^\n\r]*+|/\*[\s\S]*?(?:\*/|\Z)"
)
_SPACE = rf"(?>[\s\ufeff]++|{_COMMENT}|\]\]>|-->)*+"

_TOKEN = re.compile(
    rf"{_SPACE}(?:(?P<mark>[][{{}}:,])|(?P<string>{_STRING})"
    r"|(?P<number>[-+]?(?:0[xX][0-9a-fA-F]{1,100}|(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?)(?![\w$]))"
    r"|(?P<word>![01]|void 0|[-+]?[\w$@]++)|(?P<other>[\s\S]|\Z))"
)
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,6})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(\r\n|[\s\S]))")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": "", "\r": "", "\r\n": ""}
_CONSTANTS = {"true": True, "false": False, "!0": True, "!1": False} | dict.fromkeys(
    ("null", "undefined", "void 0", "NaN", "Infinity", "-Infinity", "+Infinity")
)
_DECODER = json.JSONDecoder(parse_float=Decimal, parse_constant=lambda _: None, strict=False)
_CUT_OFF = "the JSON is cut off"
# An escaped quote where a string would open, before any real one.
_HTML_ESCAPED = re.compile(r"""[^"']*?[\[{]\s*+&(?:quot|#0{0,2}3[49]|#[xX]2[27]);""")
_TRIVIA = re.compile(_SPACE)
_STATEMENT_END = re.compile(rf"{_SPACE}(?:;|,?{_SPACE}\Z)")
_QUOTED = r""""(?>(?:[^"\\]+|\\[\s\S])*)"|'(?>(?:[^'\\]+|\\[\s\S])*)'"""
_IN_EXPRESSION, _IN_BRACKETS = (
    re.compile(rf"(?>(?:[^][{{}}()\"'`/<{comma}]+|{_QUOTED}|{_COMMENT}|<)*)([][{{}}()`/{comma}])")
    for comma in (",", "")
)
_IN_TEMPLATE = re.compile(r"(?>(?:[^`\\$]+|\\[\s\S]|\$(?!\{))*)\$?([`{])")
_WANTS_OPERAND = re.compile(r"(?:[=(,:\[!&|?{;>]|\breturn)\s*\Z")
_NEXT_VALUE = re.compile(rf"{_SPACE}[,;]?{_SPACE}(?=[\[{{])")
_SCRIPT_TOKEN = re.compile(
    rf"{_SPACE}(?:JSON\s*+\.\s*+parse\s*+\(\s*+(?P<decode>decodeURIComponent\s*+\(\s*+)?(?P<quoted>{_STRING})\s*+\)"
    rf"|(?P<token>{_STRING}|[\w$]++|[=!]==?|=>|[\s\S]))"
)
_REGEX_LITERAL = re.compile(r"(?>[^\\/\[\n]|\\.|\[(?>[^\\\]\n]|\\.){0,60}+\]){1,200}+/")
_BEFORE_VALUE = frozenset({"=", "(", "return", "default"})
_STEP = re.compile(r"""(\.\.|\.)?(?:([^.\[\]\s]+)|\[\s*(?:(-?\d{1,9})|(\*)|"([^"]*)"|'([^']*)')\s*\])""")
_JSON_LD = Path("descendant-or-self::script[contains(translate(@type, 'LDJSON', 'ldjson'), 'ld+json')]")
_KEYWORDS = ("@value", "@list", "@set")
Place = tuple[tuple[int, ...], Any]
_Expander = Callable[[Place], Place]


def _read_literal(text: str, position: int) -> tuple[Any, int]:
    """The value of the literal at the position, and its end."""
    reader = _Reader(text, position)
    value = reader.value(reader.next_token(), 0)
    if reader.met_code and not reader.met_data:
        raise ValueError("the literal holds only code")
    return value, reader.position


def _read_string(literal: str) -> str:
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
            return _read_string(text)
        if kind == "number":
            return _read_number(text)
        if kind in ("{", "["):
            if depth >= MAX_DEPTH:
                raise ValueError(_TOO_DEEP)
            return self._object(depth + 1) if kind == "{" else self._array(depth + 1)
        if text in _CONSTANTS:
            return _CONSTANTS[text]
        raise self._unexpected(text, "a value")

    def _member(self, depth: int) -> Any:
        """None for code. A literal that only starts an expression, as in `2 * n`, is code too."""
        start, token = self.position, self.next_token()
        kind, text = token
        if kind in ("}", "]", ",", ":") or not text:
            raise self._unexpected(text, "a value")
        is_template = kind == "string" and text[0] == "`" and "${" in text
        if not is_template and (kind in ("string", "number", "{", "[") or text in _CONSTANTS):
            value = self.value(token, depth)
            following, text = self._peek()
            if following in (",", "]", "}"):
                self.met_data = True
                return value
            # No operator, so the data is broken, as by a quote within a string.
            if following in ("string", "number", "word", "{", ":") and text[0] not in "+-":
                raise self._unexpected(text, "','")
        self._skip_code(start)
        return None

    def _skip_code(self, start: int) -> None:
        self.position, self.met_code = _end_of_code(self._text, start), True

    def _peek(self) -> tuple[str, str]:
        start, token = self.position, self.next_token()
        self.position = start
        return token

    def _array(self, depth: int) -> list[Any]:
        items = []
        while self._peek()[0] != "]":
            items.append(self._member(depth))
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
                members[_read_string(key) if kind == "string" else key] = self._member(depth)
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
    start = _skip_trivia(text, 0)
    if text.startswith(("{", "["), start):
        spans = [(start, _end_of_code(text, start, one_bracket=True))]
        while gap := _NEXT_VALUE.match(text, spans[-1][1]):
            spans.append((gap.end(), _end_of_code(text, gap.end(), one_bracket=True)))
        is_whole = _STATEMENT_END.match(text, spans[-1][1]) is not None
    else:
        spans = [(start, _read_literal(text, start)[1])]
        # A script may open with a string, as with "use strict".
        end_of_statement = _skip_trivia(text, spans[0][1])
        is_whole = _skip_trivia(text, end_of_statement + text.startswith(";", end_of_statement)) == len(text)
    if not is_whole:
        raise ValueError("the JSON is followed by other text")
    values = [_read_either_way(text[start:end]) for start, end in spans]
    return values if len(values) > 1 else values[0]


def _read_either_way(literal: str) -> Any:
    try:
        return _read_strictly(literal)
    except ValueError:
        return _read_literal(literal, 0)[0]


def _literals_in_script(script: str) -> Iterator[str]:
    """The source of each outermost object or array that a script assigns, passes or returns, or gives to JSON.parse."""
    position, previous = 0, ""
    open_brackets: list[str] = []
    while match := _SCRIPT_TOKEN.match(script, position):
        position, token = match.end(), match["token"]
        if token is None:
            argument = _read_string(match["quoted"])
            yield unquote(argument) if match["decode"] else argument
            token = ")"
            open_brackets += "(" if match["decode"] else ""
        elif token in ("{", "[") and (previous in _BEFORE_VALUE or (previous == "," and open_brackets[-1:] == ["("])):
            position = _end_of_code(script, match.start("token"), one_bracket=True)
            yield script[match.start("token") : position]
            token = "}"
        elif token in ("(", "[", "{"):
            open_brackets.append(token)
        elif token in (")", "]", "}"):
            del open_brackets[-1:]
        elif token in ('"', "'", "`"):
            raise ValueError(_CUT_OFF)
        elif token == "/":
            position = _past_regex(script, position)
        previous = token


def _end_of_code(text: str, position: int, *, one_bracket: bool = False) -> int:
    """Where the member of a literal that starts at the position ends, or else the bracket that opens there."""
    opened: list[str] = []
    pattern = _IN_EXPRESSION
    while match := pattern.match(text, position):
        mark, position = match[1], match.end()
        if mark == "/":
            position = _past_regex(text, position)
        elif mark in "{[(" or (mark == "`" and pattern is not _IN_TEMPLATE):
            opened.append(mark)
        elif not opened:
            return position - 1
        else:
            opened.pop()
            if one_bracket and not opened:
                return position
        pattern = _IN_EXPRESSION if not opened else _IN_TEMPLATE if opened[-1] == "`" else _IN_BRACKETS
    raise ValueError(_CUT_OFF)


def _past_regex(text: str, position: int) -> int:
    """From just after a slash: the end of the regular expression that it opens, unless it divides."""
    opens = _WANTS_OPERAND.search(text, max(0, position - 80), position - 1)
    regex = _REGEX_LITERAL.match(text, position) if opens else None
    return regex.end() if regex else position


def _skip_trivia(text: str, position: int) -> int:
    match = _TRIVIA.match(text, position)
    assert match is not None
    return match.end()


@dataclass(frozen=True, slots=True)
class JsonPath:
    source: str
    steps: tuple[tuple[bool, str | int | None], ...]
    """For each: whether it looks at any depth, and a key, an index, or None for all."""

    def __str__(self) -> str:
        return self.source


@lru_cache(maxsize=1024)
def compile_json_path(source: str) -> JsonPath:
    text = re.sub(r"^\$(?![\w$])|^\.$", "", source.strip())
    steps: list[tuple[bool, str | int | None]] = []
    position = 0
    while position < len(text):
        step = _STEP.match(text, position)
        if step is None or (position and step[2] and not step[1]):
            raise PathError(f"bad JSON path `{source}` at `{text[position:]}`; write it as in `offers[0].price`")
        word, index, _, *quoted = step.groups()[1:]
        key: str | int | None = None if word == "*" else word
        if index:
            key = int(index)
        elif quoted != [None, None]:
            key = quoted[0] or quoted[1] or ""
        steps.append((step[1] == "..", key))
        position = step.end()
    return JsonPath(source, tuple(steps))


def json_in(value: object) -> Any:
    """The JSON data in an object's text, or None."""
    return remember(_parse, value)


def _parse(value: object) -> Any:
    try:
        return parse_json(raw_of(value))
    except ValueError:
        return None


def _inside(place: Place) -> list[Place]:
    trail, data = place
    items = data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()
    return [((*trail, position), item) for position, item in enumerate(items)]


def _with_descendants(place: Place) -> Iterator[Place]:
    pending = [place]
    while pending:
        place = pending.pop()
        yield place
        pending += reversed(_inside(place))


def _step(place: Place, key: str | int | None, *, through_lists: bool, expand: _Expander) -> Iterator[Place]:
    trail, data = place
    if isinstance(data, dict) and key not in data:
        trail, data = place = expand(place)
    if key is None:
        yield from _inside(place)
    elif isinstance(key, int):
        # JSON-LD writes one item without its list, so a lone value is its own first and last.
        items = _inside(place) if isinstance(data, list) else [place]
        if (through_lists or isinstance(data, list)) and -len(items) <= key < len(items):
            yield items[key]
    elif isinstance(data, dict):
        if key in data:
            yield (*trail, list(data).index(key)), data[key]
    elif through_lists:
        for item in _inside(place):
            yield from _step(item, key, through_lists=True, expand=expand)


def _as_it_is(place: Place) -> Place:
    return place


def _expanded(script: WebObject, start: tuple[int, ...], place: Place) -> Place:
    """What a JSON-LD object stands for: its `@value` or `@list`, or all that the page says under its `@id`.

    It goes one level deep, so a cycle does no harm. The object that a path starts from stays as it is: `jsonld` gives
    a typed reference as well as its target, and their values would come twice.
    """
    trail, data = place
    if not isinstance(data, dict) or trail == start:
        return place
    for keyword in _KEYWORDS:
        if keyword in data:
            return (*trail, list(data).index(keyword)), data[keyword]
    node = remember(_nodes_by_id, script.doc).get(_id_of(script, data), {}) if "@id" in data else {}
    return trail, data | {key: value for key, value in node.items() if key not in data}


def _id_of(script: WebObject, data: Any) -> object:
    name = data.get("@id") if isinstance(data, dict) else None
    if not name or not isinstance(name, str):
        return None
    # A blank node's name holds only within its script.
    return (script.node, name) if name.startswith("_:") else resolve_url(name, script.doc.base_url)


def _nodes_by_id(doc: Document) -> dict[object, dict[str, Any]]:
    nodes: dict[object, dict[str, Any]] = {}
    for script in _JSON_LD.select(Element(doc.top, doc)):
        for _, data in _with_descendants(((), json_in(script))):
            name = _id_of(script, data)
            if name:
                nodes[name] = data | nodes.get(name, {})
    return nodes


@predicate("json(+S:object, +Path:jsonpath, -X:object)", ordered=True)
def json_values(scope: WebObject, path: JsonPath) -> list[JsonValue]:
    """X is a value at Path in the JSON that S holds. A list gives each of its items, and null gives nothing."""
    if isinstance(scope, JsonValue) and not isinstance(scope.value, str):
        source, places = scope.source, [(scope.trail, scope.value)]
    else:
        source, places = scope, [((), json_in(scope))]
    is_linked_data = "ld+json" in (source.get("type") or "").lower()
    expand: _Expander = partial(_expanded, source, places[0][0]) if is_linked_data else _as_it_is
    for anywhere, key in path.steps:
        if anywhere:
            places = [inner for place in places for inner in _with_descendants(place)]
        # At any depth, what is referred to is met anyway.
        follow = _as_it_is if anywhere else expand
        places = [found for place in places for found in _step(place, key, through_lists=not anywhere, expand=follow)]
    places = list(map(expand, places))
    names_items = bool(path.steps) and not isinstance(path.steps[-1][1], str)
    if not names_items:
        lists = (map(expand, _inside(place)) if isinstance(place[1], list) else [place] for place in places)
        places = [item for items in lists for item in items]
    return [JsonValue(source, trail, data) for trail, data in sorted(dict(places).items()) if data is not None]


@predicate("jsonld(+S:object, -Type, -X:object)")
def json_ld(scope: WebObject) -> Iterator[tuple[str, JsonValue]]:
    """X is an object of this `@type`, at any depth, in the JSON-LD scripts within S."""
    for script in _JSON_LD.select(scope):
        for trail, data in _with_descendants(((), json_in(script))):
            types = data.get("@type") if isinstance(data, dict) else None
            for name in types if isinstance(types, list) else [types]:
                if isinstance(name, str):
                    yield re.split("[/:#]", name)[-1], JsonValue(script, trail, data)
