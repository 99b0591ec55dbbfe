"""The state that a script assigns, as serialisers write it: literals, constructors, and functions that name values.

It is read as data. Nothing is evaluated, and any other expression is null.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any
from urllib.parse import unquote

from elog.engine.builtins.json_text import (
    DECODER,
    MEMBER_ENDS,
    STRING,
    CutOff,
    LiteralReader,
    end_of_code,
    parse_json,
    past_regex,
    read_strictly,
    read_string,
    skip_trivia,
)
from elog.engine.dom.references import MAX_DEPTH

_WORDS = "state|store|data|props|context|cache|payload|preloaded|initial|bootstrap|apollo|redux"
_STATE_NAME = re.compile(rf"(?:^|[.'\"])__[A-Za-z]|(?:(?<![A-Za-z])|(?=[A-Z]))(?i:{_WORDS})(?![a-z]|Layer)")
_MAY_ASSIGN = re.compile(r"=\s*+(?:[\[{\"']|\(\s*function|JSON|Object)|__sveltekit|__remix|ApolloSSR")
_NAME = r"[A-Za-z_$][\w$]*+"
_MEMBER = rf"""\.{_NAME}|\[(?:"[^"\\]*+"|'[^'\\]*+')\]"""
_CALL = (
    r"(?P<call>(?:kit\.)?start\((?:\w+,\s*\w+,)?|__sveltekit_\w+\.resolve\((?:\d+,\s*\(\w*\)\s*=>)?"
    rf"|(?:window\.)?__remixContext\.r\(\s*(?:{STRING})\s*,\s*(?P<key>{STRING})\s*,"
    r"|window\[Symbol\.for\(.ApolloSSRDataTransport.\)\][^(]{0,20}\.push\()"
)
# One that is never closed ends with its line, so that no text is searched twice.
_OPEN_STRING = r""""(?>[^"\\\n]++|\\[\s\S])*+"?|'(?>[^'\\\n]++|\\[\s\S])*+'?|`(?>[^`\\]++|\\[\s\S])*+`?"""
_SCAN = re.compile(
    rf"(?<![\w$.])(?:{_CALL}|(?P<name>{_NAME}(?>{_MEMBER})*+)\s*+=(?![=>]))|(?P<mark>[{{}}])"
    rf"|{_OPEN_STRING}|//.*|/\*[\s\S]*?(?:\*/|\Z)|(?P<slash>/)"
)
_GLOBAL = re.compile(r"(?:window|self|globalThis)\b|__")
_FUNCTION = re.compile(r"\(\s*function\s*\(([\w$,\s]*+)\)\s*(?=\{)")
_ARGUMENTS = re.compile(r"\s*(\))?\s*\(")
_CONSTRUCTOR = re.compile(
    r"(?:new\s+)?(Date|Map|Set|URL|Array|BigInt|Object\.(?:create|assign|freeze)|JSON\.parse|decodeURIComponent)\s*\("
)
_EMPTY = re.compile(r"new\s+(Map|Set)\b(?!\s*\()")
_VARIABLE = re.compile(rf"(?:({_NAME})|(-?\d{{1,600}})n)(?=\s*[,;)\]}}])")
_ASSIGNMENT = re.compile(rf"({_NAME})(?:\.({_NAME})|\[(?:(\d{{1,9}})|({STRING}))\])\s*=(?!=)")
_DECLARATION = re.compile(rf"(?:(?:let|const|var)\s+)?({_NAME})\s*=(?![=>])")
_FILLING = re.compile(r"\.(?:add|set)\(")
_FILLED = re.compile(rf"({_NAME})(?={_FILLING.pattern})")
_RETURN = re.compile(r"return\b")
_MAX_FUNCTIONS = 3
_MOST_DECODED = 50
"""The fast decoder counts a script's lines each time that it fails."""


def is_state_name(name: str) -> bool:
    """As `__NUXT__`, `initialState` and `page-data` are."""
    return _STATE_NAME.search(name) is not None


def states_in(script: str) -> Iterator[Any]:
    """The objects and lists that a script stores under such a name, or hands to a framework. They may share parts.

    Raises CutOff after them if the script ends within another.
    """
    if not _MAY_ASSIGN.search(script):
        return
    position = depth = tried = 0
    is_svelte = "__sveltekit" in script
    while token := _SCAN.search(script, position):
        position = token.end()
        if token["mark"]:
            depth += 1 if token["mark"] == "{" else -1
        elif token["slash"]:
            position = past_regex(script, position)
        elif _opens_state(token, is_top=depth <= 0, is_svelte=is_svelte):
            tried += 1
            value, position = _value_at(script, position, may_be_json=tried <= _MOST_DECODED)
            if value and isinstance(value, dict | list):
                yield {token["key"][1:-1]: value} if token["key"] else value


def _opens_state(token: re.Match[str], *, is_top: bool, is_svelte: bool) -> bool:
    """A function's own `data` is no state, except in the block that starts SvelteKit."""
    name, call = token["name"], token["call"]
    if name:
        return is_state_name(name) and (is_top or is_svelte or _GLOBAL.match(name) is not None)
    return bool(call) and (is_svelte or "start(" not in call)


def _value_at(script: str, position: int, *, may_be_json: bool) -> tuple[Any, int]:
    """With the place to read on from. Raises CutOff."""
    start = skip_trivia(script, position)
    reader = _StateReader(script, start)
    try:
        value = reader.statement(may_be_json=may_be_json)
        if isinstance(value, str) and value.startswith(("{", "[")):
            value = read_strictly(value)
    except CutOff:
        raise
    except ValueError:
        if reader.position >= len(script) and script.startswith(("{", "["), start):
            end_of_code(script, start, one_bracket=True)  # raises CutOff, unless the last token was at fault
        return None, max(position, reader.position - 1)
    return value, reader.position


def iso_time(milliseconds: Any) -> Any:
    """A JavaScript date, as its `toJSON` writes it."""
    if type(milliseconds) not in (int, Decimal):
        return milliseconds if isinstance(milliseconds, str) else None
    try:
        moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=float(milliseconds))
    except OverflowError:
        return None
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def from_pairs(pairs: Any) -> dict[str, Any]:
    """A Map, without the entries whose keys JSON cannot have."""
    entries = (pair for pair in pairs if isinstance(pair, list | tuple) and len(pair) == 2)
    return {str(key): value for key, value in entries if type(key) in (str, int, Decimal)}


class _StateReader(LiteralReader):
    def __init__(self, text: str, position: int) -> None:
        super().__init__(text, position)
        self._variables: dict[str, Any] = {}
        self._functions = 0

    def statement(self, *, may_be_json: bool) -> Any:
        if may_be_json:
            with suppress(ValueError, ArithmeticError, RecursionError):
                value, self.position = DECODER.raw_decode(self._text, self.position)
                return value
        value = self.expression(0)
        return None if self.met_code and not self.met_data else value

    def member(self, depth: int) -> Any:
        is_known, value = self._special(depth)
        if not is_known:
            return super().member(depth)
        if self._peek()[1] in MEMBER_ENDS:
            return value
        self._skip_code(self.position)
        return None

    def expression(self, depth: int) -> Any:
        is_known, value = self._special(depth)
        return value if is_known else self.value(self.next_token(), depth)

    def _special(self, depth: int) -> tuple[bool, Any]:
        """Whether what comes next is a variable, a constructor or a function that is called at once, and its value."""
        if depth >= MAX_DEPTH:
            raise ValueError("the state is nested too deeply")
        self.position = skip_trivia(self._text, self.position)
        variable = _VARIABLE.match(self._text, self.position)
        if variable and (variable[2] or variable[1] in self._variables):
            self.position, self.met_data = variable.end(), True
            return True, int(variable[2]) if variable[2] else self._variables[variable[1]]
        if empty := self._take(_EMPTY):
            return True, _constructed(empty[1], [])
        if call := self._take(_CONSTRUCTOR):
            self.met_data = True
            return True, _constructed(call[1], self._arguments(depth + 1))
        function = self._take(_FUNCTION) if self._functions < _MAX_FUNCTIONS else None
        return (True, self._call(function, depth + 1)) if function else (False, None)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self._text, skip_trivia(self._text, self.position))
        self.position = match.end() if match else self.position
        return match

    def _arguments(self, depth: int) -> list[Any]:
        found = []
        while self._peek()[1] != ")":
            found.append(self.member(depth))
            if self._peek()[1] != ")":
                self._expect(",")
        self.next_token()
        return found

    def _call(self, function: re.Match[str], depth: int) -> Any:
        """Its arguments are the values that it uses several times, so they are read first."""
        self.position = end_of_code(self._text, function.end(), one_bracket=True)
        opening = self._take(_ARGUMENTS)
        if opening is None:
            raise ValueError("the function is not called")
        self._functions += 1
        names = [name.strip() for name in function[1].split(",")]
        given = dict.fromkeys(names) | dict(zip(names, self._arguments(depth), strict=False))
        if not opening[1]:
            self.next_token()
        end, outer = self.position, self._variables
        self.position, self._variables = function.end() + 1, outer | given
        try:
            return self._body(depth)
        except ValueError:
            return None
        finally:
            self.position, self._variables = end, outer
            self._functions -= 1

    def _body(self, depth: int) -> Any:
        """Before it returns, it names objects and fills them, so that they can hold one another."""
        while not self._take(_RETURN):
            if declaration := self._take(_DECLARATION):
                self._variables[declaration[1]] = self.expression(depth)
            elif assignment := self._take(_ASSIGNMENT):
                name, key, index, quoted = assignment.groups()
                holder, value = self._variables.get(name), self.expression(depth)
                if isinstance(holder, dict):
                    holder[key or index or read_string(quoted)] = value
                elif isinstance(holder, list) and index:
                    holder[int(index) : int(index) + 1] = [value]
            elif start := self._take(_FILLED):
                self._fill(self._variables.get(start[1]), depth)
            if self.next_token()[1] not in (";", ","):
                raise ValueError("the function holds code")
        return self.expression(depth)

    def _fill(self, holder: Any, depth: int) -> None:
        """A Map or a Set."""
        while self._take(_FILLING):
            arguments = self._arguments(depth)
            if isinstance(holder, dict):
                holder.update(from_pairs([arguments]))
            elif isinstance(holder, list):
                holder += arguments


def _constructed(name: str, arguments: list[Any]) -> Any:
    first = arguments[0] if arguments else None
    match name, first:
        case "Date", _ if len(arguments) == 1:
            return iso_time(first)
        case "Map", list() | None:
            return from_pairs(first or ())
        case "Set", list() | None:
            return first or []
        case "Array", _:
            return [] if len(arguments) == 1 and type(first) is int else arguments
        case "BigInt", str() if re.fullmatch(r"-?[0-9]{1,600}", first):
            return int(first)
        case "Object.create", _:
            return {}
        case "Object.assign", _:
            return {key: value for part in arguments if isinstance(part, dict) for key, value in part.items()}
        case "JSON.parse", str():
            with suppress(ValueError):
                return parse_json(first)
        case "decodeURIComponent", str():
            return unquote(first)
        case "URL" | "Object.freeze", _:
            return first
    return None
