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
    COMMENT,
    DECODER,
    MEMBER_ENDS,
    STRING,
    LiteralReader,
    end_of_code,
    parse_json,
    past_regex,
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
_SCAN = re.compile(
    rf"(?<![\w$.])(?:{_CALL}|(?P<name>{_NAME}(?:{_MEMBER})*+)\s*+=(?![=>]))|(?P<mark>[{{}}])|{STRING}|{COMMENT}|(?P<slash>/)"
)
_GLOBAL = re.compile(r"(?:window|self|globalThis)\b|__")
_FUNCTION = re.compile(r"\(\s*function\s*\(([\w$,\s]*+)\)\s*(?=\{)")
_ARGUMENTS = re.compile(r"\s*(\))?\s*\(")
_CONSTRUCTOR = re.compile(
    r"(?:new\s+)?(Date|Map|Set|URL|Array|BigInt|Object\.(?:create|assign|freeze)|JSON\.parse|decodeURIComponent)\s*\("
)
_VARIABLE = re.compile(rf"(?:({_NAME})|(-?\d{{1,600}})n)(?=\s*[,;)\]}}])")
_ASSIGNMENT = re.compile(rf"({_NAME})(?:\.({_NAME})|\[(?:(\d{{1,9}})|({STRING}))\])\s*=(?!=)")
_RETURN = re.compile(r"return\b")
_MAX_FUNCTIONS = 3


def is_state_name(name: str) -> bool:
    """As `__NUXT__`, `initialState` and `page-data` are."""
    return _STATE_NAME.search(name) is not None


def states_in(script: str) -> Iterator[Any]:
    """The objects and lists that a script stores under such a name, or hands to a framework. They may share parts."""
    position = depth = 0
    if not _MAY_ASSIGN.search(script):
        return
    is_svelte = "__sveltekit" in script
    while token := _SCAN.search(script, position):
        position, name = token.end(), token["name"]
        if token["mark"]:
            depth += 1 if token["mark"] == "{" else -1
        elif token["slash"]:
            position = past_regex(script, position)
        elif name or token["call"]:
            if name:
                is_state = is_state_name(name) and (depth <= 0 or is_svelte or _GLOBAL.match(name))
            else:
                is_state = is_svelte or "start(" not in token["call"]
            if is_state:
                value, position = _value_at(script, position)
                if value and isinstance(value, dict | list):
                    yield {read_string(token["key"]): value} if token["key"] else value


def _value_at(script: str, position: int) -> tuple[Any, int]:
    """With the place to read on from."""
    position = skip_trivia(script, position)
    try:
        value, end = DECODER.raw_decode(script, position)
    except (ValueError, ArithmeticError, RecursionError):
        reader = _StateReader(script, position)
        try:
            value, end = reader.expression(0), reader.position
        except ValueError:
            return None, max(position, reader.position - 1)
        value = value if reader.met_data else None
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError):
            value = parse_json(value)
    return value, end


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
        while not self._take(_RETURN):
            assignment = self._take(_ASSIGNMENT)
            if assignment is None:
                raise ValueError("the function holds code")
            name, key, index, quoted = assignment.groups()
            holder, value = self._variables.get(name), self.expression(depth)
            if isinstance(holder, dict):
                holder[key or index or read_string(quoted)] = value
            elif isinstance(holder, list) and index:
                holder[int(index) : int(index) + 1] = [value]
            if self.next_token()[1] not in (";", ","):
                raise ValueError("the function holds code")
        return self.expression(depth)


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
