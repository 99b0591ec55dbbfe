"""Paths to the values in JSON: Elog's short keys and indexes, mixed with the selectors of RFC 9535."""

import json
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, islice, product, starmap
from typing import Any, NamedTuple

from elog.engine.context import current_context
from elog.engine.dom.references import Reference, followed
from elog.engine.regexes import JsonPathError
from elog.errors import LimitError

Place = tuple[tuple[int, ...], Any]
"""A value, after its trail: its position in each container on the way down."""
Expander = Callable[[Place], Place]
Condition = Callable[[Any, "Walk"], bool]

_START = re.compile(r"\s*(?:\$(?![\w$])|\.\s*\Z)?")
_STEP = re.compile(r"""(\.\.|\.)?(?:([^.\[\]\s]+)|\[\s*(?:(-?\d{1,9})|(\*)|"([^"]*)"|'([^']*)')\s*\])""")
_BRACKET = re.compile(r"(\.\.|\.)?(?=\[)")
_IN_BRACKET = re.compile(r""""(?>[^"\\]|\\.)*+"|'(?>[^'\\]|\\.)*+'|[][]""", re.DOTALL)
_FEW = 10_000


class Comparison(NamedTuple):
    """Within a filter, of a member of the candidate with a constant. It serves to say why nothing passed."""

    text: str
    """The path to the member."""
    key: str | None
    """Its first key."""
    query: Callable[[Any, "Walk"], list[Place]]
    constant: Any
    holds: Condition


@dataclass(frozen=True, slots=True)
class Filter:
    passes: Condition
    comparisons: tuple[Comparison, ...] = ()


Selector = str | int | slice | Filter | None
"""A key, an index, a slice, a filter, or None for all."""


class Step(NamedTuple):
    anywhere: bool
    """Whether it looks at any depth."""
    selectors: tuple[Selector, ...]
    text: str = ""


@dataclass(frozen=True, slots=True)
class JsonPath:
    source: str
    steps: tuple[Step, ...] = field(compare=False)

    def __str__(self) -> str:
        return self.source


@lru_cache(maxsize=1024)
def compile_json_path(source: str) -> JsonPath:
    """Raises JsonPathError."""
    text, steps = source.rstrip(), list[Step]()
    start = _START.match(text)
    position = start.end() if start else 0
    while position < len(text):
        step = _STEP.match(text, position)
        selectors: tuple[Selector, ...]
        if step and not (steps and step[2] and not step[1]):
            selectors, end = (_plain_selector(step),), step.end()
        elif step := _BRACKET.match(text, position):
            # Imported late, as most wrappers have no use for it.
            from elog.engine.builtins.json_filters import parse_selectors

            end = _end_of_bracket(text, step.end())
            selectors = parse_selectors(text, step.end(), end)
        else:
            hint = 'write it as in `offers[0].price`, and a key with a space or a dot as in `["a key"]`'
            raise JsonPathError(f"bad JSON path `{source}` at `{text[position:]}`", position, len(text), hint)
        steps.append(Step(step[1] == "..", selectors, text[position:end]))
        position = end
    return JsonPath(source, tuple(steps))


def written_key(key: str) -> str:
    """The step to a key, as it follows another."""
    if re.fullmatch(r"[\w@$-]+", key):
        return f".{key}"
    if "'" not in key or '"' not in key:
        return f'["{key}"]' if "'" in key else f"['{key}']"
    return f"[{json.dumps(key, ensure_ascii=False)}]"


def _plain_selector(step: re.Match[str]) -> Selector:
    word, index, star, *quoted = step.groups()[1:]
    if index:
        return int(index)
    return None if star or word == "*" else word or quoted[0] or quoted[1] or ""


def _end_of_bracket(text: str, start: int) -> int:
    depth = 0
    for token in _IN_BRACKET.finditer(text, start):
        depth += {"[": 1, "]": -1}.get(token[0], 0)
        if not depth:
            return token.end()
    raise JsonPathError(f"bad JSON path `{text}`: this `[` is never closed", start, len(text))


def inside(place: Place) -> list[Place]:
    trail, data = place
    items = data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()
    return [((*trail, n), item.target if type(item) is Reference else item) for n, item in enumerate(items)]


def containers(places: Iterable[Place]) -> Iterator[Place]:
    """The objects and lists at or below these places. Each comes once, however many references lead to it."""
    seen, starts = set[int](), deque(places)
    while starts:
        pending = [starts.popleft()]
        while pending:
            trail, data = place = pending.pop()
            if not isinstance(data, dict | list) or id(data) in seen:
                continue
            seen.add(id(data))
            yield place
            below = []
            for n, item in enumerate(data.values() if isinstance(data, dict) else data):
                if type(item) is Reference:
                    _check_depth(trail)
                    starts.append(((*trail, n), item.target))
                elif isinstance(item, dict | list):
                    below.append(((*trail, n), item))
            pending += reversed(below)


def _check_depth(trail: tuple[int, ...]) -> None:
    most = current_context().limits.max_depth
    if len(trail) > most:
        raise LimitError(f"references in the page's data nest more than {most:,} deep", "max_depth")


class Walk:
    """Follows paths from one value. `expand` gives what an object of JSON-LD stands for."""

    def __init__(self, start: Place, expand: Expander | None = None, *, has_references: bool = False) -> None:
        self.start, self.expand, self._has_references = start, expand, has_references
        self.memo: dict[object, Any] = {}
        """What filters have worked out from the start, which is the same for each candidate."""

    def values(self, steps: tuple[Step, ...]) -> list[Place]:
        """In document order. A list that a key leads to gives its items, and null gives nothing."""
        places = self._expanded(self.places(steps))
        if len(places) == 1 and type(places[0][1]) is not list:
            return [] if places[0][1] is None else places
        if not steps or str in map(type, steps[-1].selectors):
            places = _bounded(self._items(places))
        return [place for place in sorted(dict(places).items()) if place[1] is not None]

    def holders(self, steps: tuple[Step, ...]) -> dict[tuple[Any, ...], Any]:
        """By their trails, the values to which the last step applies."""
        if id(steps) not in self.memo:
            self.memo[id(steps)] = dict(self._items(self._expanded(self.places(steps[:-1]))))
        return self.memo[id(steps)]  # type: ignore[no-any-return]

    def places(self, steps: Iterable[Step]) -> list[Place]:
        places = [self.start]
        for anywhere, selectors, _ in steps:
            if len(places) == len(selectors) == 1 and not anywhere:
                places = self._step(places[0], selectors[0])  # most steps, from a record to its fields
            elif anywhere:
                starts = [places] if self._has_references else [[place] for place in dict(places).items()]
                holders = chain.from_iterable(map(containers, starts))
                places = _bounded(one for place in holders for key in selectors for one in self.select(place, key))
                places = _without_repeats(places) if self._has_references else places
            else:
                places = _bounded(chain.from_iterable(starmap(self._step, product(places, selectors))))
        return places

    def select(self, place: Place, selector: Selector) -> list[Place]:
        """What RFC 9535 selects."""
        trail, data = place
        if isinstance(selector, str):
            has_key = isinstance(data, dict) and selector in data
            return [((*trail, list(data).index(selector)), followed(data[selector]))] if has_key else []
        if selector is None:
            return inside(place)
        if isinstance(selector, Filter):
            return [item for item in inside(place) if selector.passes(item[1], self)]
        if not isinstance(data, list):
            return []
        if isinstance(selector, slice):
            return [
                ((*trail, n), followed(data[n])) for n in (range(len(data))[selector] if selector.step != 0 else ())
            ]
        is_there = -len(data) <= selector < len(data)
        return [((*trail, selector % len(data)), followed(data[selector]))] if is_there else []

    def _step(self, place: Place, selector: Selector, seen: set[int] | None = None) -> list[Place]:
        """The same, but a key also applies to each item of a list, and a single value counts as a list of one."""
        trail, data = place
        if type(data) is dict and type(selector) is str and selector in data:
            value = data[selector]
            return [((*trail, list(data).index(selector)), value.target if type(value) is Reference else value)]
        if self.expand:
            trail, data = place = self.expand(place)
        if isinstance(data, list):
            if not isinstance(selector, str):
                return self.select(place, selector)
            seen = seen or set()
            if id(data) in seen:
                return []
            seen.add(id(data))
            return [found for item in inside(place) for found in self._step(item, selector, seen)]
        if isinstance(selector, int | slice):
            return [place] * len(self.select(((), [data]), selector))
        # JSON-LD writes one item without its list, and has no objects whose members are the items.
        if isinstance(selector, Filter) and self.expand and trail != self.start[0]:
            return [place] if selector.passes(data, self) else []
        return self.select(place, selector)

    def _expanded(self, places: list[Place]) -> list[Place]:
        return list(map(self.expand, places)) if self.expand else places

    def _items(self, places: list[Place]) -> Iterator[Place]:
        for place in places:
            yield from self._expanded(inside(place)) if isinstance(place[1], list) else (place,)


def _bounded(places: Iterator[Place]) -> list[Place]:
    """References can multiply what each step finds."""
    found = list(islice(places, _FEW))
    if len(found) == _FEW:
        most = current_context().limits.max_facts
        found += islice(places, most)
        if len(found) > most:
            raise LimitError(f"a JSON path selects more than {most:,} values", "max_facts")
    return found


def _without_repeats(places: list[Place]) -> list[Place]:
    """Of the places of one object, the first."""
    firsts: dict[object, Place] = {}
    for trail, data in sorted(places, key=lambda place: place[0]):
        firsts.setdefault(id(data) if isinstance(data, dict | list) else trail, (trail, data))
    return list(firsts.values())
