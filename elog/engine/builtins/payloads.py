"""The formats in which frameworks write linked data: React's flight, devalue, turbo-stream and normalised caches.

Each reader gives objects and lists that may share parts, or hold themselves. A reference to nothing is null.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

from elog.engine.builtins.json_text import read_strictly
from elog.engine.builtins.script_state import from_pairs, iso_time
from elog.engine.dom.references import MAX_DEPTH

_ROW = re.compile(rb"([0-9a-f]{0,16}):(?:([TAOoUSsLlGgMmVb])([0-9a-f]{1,16}),|([A-Zrx])?)")
_FLIGHT_REFERENCE = re.compile(r"\$([L@QW]?)([0-9a-f]{1,16})(?::(.*))?", re.DOTALL)
_ELEMENT_PARTS = {"type": "1", "key": "2", "props": "3"}
_INTEGER = re.compile(r"-?[0-9]{1,600}")
_LATER_LINE = re.compile(r"([PE])(\d{1,9}):")


def _json_or_none(text: str) -> Any:
    try:
        return read_strictly(text)
    except ValueError:
        return None


def _integer(text: Any) -> int | None:
    return int(text) if isinstance(text, str) and _INTEGER.fullmatch(text) else None


def _entries(holder: Any) -> list[tuple[Any, Any]]:
    return list(holder.items() if isinstance(holder, dict) else enumerate(holder))


def read_flight(stream: bytes) -> Any:
    """The rows that no other row holds, as a list if there are several."""
    return _Flight(dict(_flight_rows(stream))).tops()


class _Text(str):
    """What needs no decoding, even if it starts with a dollar sign."""

    __slots__ = ()


def _flight_rows(stream: bytes) -> Iterator[tuple[str, Any]]:
    position = 0
    while position < len(stream):
        row = _ROW.match(stream, position)
        if row and row[2]:
            position = row.end() + int(row[3], 16)
            if row[2] == b"T" and position <= len(stream):
                yield row[1].decode(), _Text(stream[row.end() : position].decode(errors="replace"))
            continue
        end = stream.find(b"\n", position)
        position = len(stream) if end < 0 else end + 1
        # A row with a tag is a module, a hint or an error.
        if row and not row[4]:
            yield row[1].decode(), _json_or_none(stream[row.end() : position].decode(errors="replace"))


class _Flight:
    def __init__(self, rows: dict[str, Any]) -> None:
        self._rows = rows
        self._decoded: dict[str, Any] = {}
        self._maps: list[tuple[dict[str, Any], Any]] = []

    def tops(self) -> Any:
        held: dict[str, set[str]] = {name: set() for name in self._rows}
        changes = []
        for name in self._rows:
            pending: list[tuple[Any, Any, Any]] = [(self._rows, name, self._rows[name])]
            while pending:
                holder, key, value = pending.pop()
                if isinstance(value, dict | list):
                    pending += ((value, *entry) for entry in _entries(value))
                elif isinstance(value, str) and (value.startswith("$") or type(value) is _Text):
                    changes.append((holder, key, self._value(value)))
                    reference = _FLIGHT_REFERENCE.fullmatch(value) if type(value) is str else None
                    if reference and not reference[3] and reference[2] in held:
                        held[name].add(reference[2])
        # Only now, as a decoded text may look like a reference.
        for holder, key, value in changes:
            holder[key] = str(value) if isinstance(value, str) else value
        for mapping, pairs in self._maps:
            mapping.update(from_pairs(pairs))
        tops = [self._rows[name] for name in _outermost(held) if self._rows[name] is not None]
        return tops[0] if len(tops) == 1 else tops

    def _value(self, value: Any) -> Any:
        if type(value) is not str or len(value) < 2 or value[0] != "$":
            return value
        if value not in self._decoded:
            self._decoded[value] = None  # what it is within itself
            self._decoded[value] = self._decode(value)
        return self._decoded[value]

    def _decode(self, text: str) -> Any:
        reference = _FLIGHT_REFERENCE.fullmatch(text)
        if reference is None:
            if text[1] in "$D":
                return _Text(text[1:] if text[1] == "$" else text[2:])
            return _integer(text[2:]) if text[1] == "n" else 0 if text == "$-0" else None
        value = self._value(self._rows.get(reference[2]))
        for key in reference[3].split(":") if reference[3] else ():
            if isinstance(value, list):
                index = _integer(_ELEMENT_PARTS.get(key, key))
                value = self._value(value[index]) if index is not None and 0 <= index < len(value) else None
            else:
                value = self._value(value.get(key)) if isinstance(value, dict) else None
        if reference[1] == "Q" and isinstance(value, list):
            self._maps.append(({}, value))
            return self._maps[-1][0]
        return value


def _outermost(held: dict[str, set[str]]) -> list[str]:
    """The rows that none holds, and the first of each ring of rows that only hold one another."""
    inner, reached, tops = set().union(*held.values()), set[str](), set[str]()
    for name in sorted(held, key=inner.__contains__):
        if name not in reached:
            tops.add(name)
            pending = [name]
            while pending:
                new = held[pending.pop()] - reached
                reached |= new
                pending += new
    return [name for name in held if name in tops]


class _Table:
    """A flat list of values, in which objects and lists give their members by index."""

    def __init__(self, values: list[Any]) -> None:
        self.values = values
        self._built: dict[int, Any] = {}
        self._unfilled: list[Callable[[], object]] = []

    def read(self) -> Any:
        top = self.at(0)
        while self._unfilled:
            self._unfilled.pop()()
        return top

    def at(self, index: Any) -> Any:
        """A negative index stands for undefined, NaN or the like."""
        if type(index) is not int or not 0 <= index < len(self.values):
            return None
        if index not in self._built:
            self._built[index] = None  # what a wrapper is within itself
            self._built[index] = self._build(self.values[index])
        return self._built[index]

    def _build(self, value: Any) -> Any:
        if isinstance(value, dict):
            return self.object_of(value)
        if isinstance(value, list):
            return self.tagged(value[0], value[1:]) if value and isinstance(value[0], str) else self.list_of(value)
        return value

    def tagged(self, tag: str, rest: list[Any]) -> Any:
        raise NotImplementedError

    def object_of(self, members: dict[str, Any]) -> dict[str, Any]:
        return self.map_of(list(members.items()), str)

    def list_of(self, indexes: list[Any]) -> list[Any]:
        items: list[Any] = []
        self._unfilled.append(lambda: items.extend(map(self.at, indexes)))
        return items

    def map_of(self, pairs: list[tuple[Any, Any]], key_of: Callable[[Any], Any]) -> dict[str, Any]:
        members: dict[str, Any] = {}
        self._unfilled.append(lambda: members.update(from_pairs((key_of(key), self.at(n)) for key, n in pairs)))
        return members


def _in_pairs(items: list[Any]) -> list[tuple[Any, Any]]:
    return list(zip(items[::2], items[1::2], strict=False))


class _Devalue(_Table):
    def tagged(self, tag: str, rest: list[Any]) -> Any:
        first = rest[0] if rest else None
        if tag == "Set":
            return self.list_of(rest)
        if tag in ("Map", "null"):
            return self.map_of(_in_pairs(rest), self.at if tag == "Map" else lambda key: key)
        if tag == "BigInt":
            return _integer(first)
        if tag in ("EmptyRef", "EmptyShallowRef"):
            text = self.at(first)
            return _json_or_none(text) if isinstance(text, str) and len(text) < 10 else None
        # A date or a URL has its text in place. Anything else wraps a value, as Nuxt's `Reactive` does.
        return first if isinstance(first, str) else self.at(first)


def read_devalue(values: Any) -> Any:
    """Nuxt 3's payload."""
    return _Devalue(values).read() if isinstance(values, list) else values


class _TurboStream(_Table):
    def __init__(self, stream: str) -> None:
        super().__init__([])
        self._promises: dict[int, Any] = {}
        for line in stream.split("\n"):
            head = _LATER_LINE.match(line)
            more = _json_or_none(line[head.end() :] if head else line)
            if head and head[1] == "P":
                self._promises[int(head[2])] = len(self.values) if isinstance(more, list) else more
            if isinstance(more, list):
                self.values += more

    def object_of(self, members: dict[str, Any]) -> dict[str, Any]:
        return self.map_of(list(members.items()), lambda key: self.at(_integer(key[1:])))

    def tagged(self, tag: str, rest: list[Any]) -> Any:
        match tag, rest:
            case "S", _:
                return self.list_of(rest)
            case "M", _:
                return self.map_of(_in_pairs(rest), self.at)
            case "N", [dict(members)]:
                return self.object_of(members)
            case "D", [time]:
                return iso_time(time)
            case "B", [digits]:
                return _integer(digits)
            case "U", [str(url)]:
                return url
            case "P", [int(name)]:
                return self.at(self._promises.get(name))
            case "Z" | "SingleFetchClassInstance", [index]:
                return self.at(index)
        return None


def read_turbo_stream(stream: str) -> Any:
    """What Remix and React Router send: a table, and a further line for each promise that was kept."""
    return _TurboStream(stream).read()


def link_caches(top: Any) -> None:
    """Puts records in place of the references in Apollo's and Relay's caches, wherever in the value those lie."""
    seen = {id(top)}
    pending: list[tuple[Any, Any]] = [(top, None)]
    while pending:
        holder, above = pending.pop()
        around = (holder, above) if isinstance(holder, dict) else above
        for key, value in _entries(holder):
            match value:
                case {"__ref": str(name)} | {"type": "id", "id": str(name), "generated": _}:
                    holder[key] = _record(name, around)
                case {"__refs": list(names)}:
                    holder[key] = [_record(name, around) for name in names if isinstance(name, str)]
                case dict() | list() if id(value) not in seen:
                    seen.add(id(value))
                    pending.append((value, around))
                    if isinstance(value, dict) and value.keys() == {"type", "json"} and value["type"] == "json":
                        holder[key] = value["json"]


def _record(name: str, around: Any) -> Any:
    """From the nearest object around the reference that has one of this name."""
    for _ in range(MAX_DEPTH):
        if around is None:
            break
        cache, around = around
        if isinstance(cache.get(name), dict):
            return cache[name]
    return None
