"""The shape of JSON: its values, gathered by the path that leads to them, so that the items of a list count as one."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from elog.engine.dom.references import followed

ANY_KEY = "*"
_PLAIN_KEY = re.compile(r"[\w@$:#-]+")
_IDENTIFIER = re.compile(r"^\d+$|^[A-Z]\w*:.|\d{4}|[({]|^https?:|^/")
_MANY = 8
_MOST_PLACES = 12


class Shape:
    """All the values at one path. Lists are taken apart, and null is left out."""

    def __init__(self, found: Iterable[Any], key: str | None = None, parent: "Shape | None" = None) -> None:
        self.key, self.parent = key, parent
        self.keys: list[str] = []
        """The identifiers that `*` stands for, if this is the shape of an object's members."""
        self.objects: list[dict[str, Any]] = []
        self.plain: list[Any] = []
        self.lengths: list[int] = []
        """Of the outermost lists."""
        self.nesting = self.count = self.widest = 0
        seen = set[int]()
        pending = deque((value, 0) for value in found)
        while pending:
            value, depth = pending.popleft()
            value = followed(value)
            self.count += value is not None and not depth
            if not isinstance(value, dict | list):
                self.plain += () if value is None else (value,)
            elif id(value) not in seen:
                seen.add(id(value))
                if isinstance(value, dict):
                    self.objects.append(value)
                else:
                    self.lengths += () if depth else (len(value),)
                    self.widest = max(self.widest, len(value))
                    self.nesting = max(self.nesting, depth + 1)
                    pending.extendleft((item, depth + 1) for item in reversed(value))

    @cached_property
    def children(self) -> list["Shape"]:
        """One for each key. Keys that are data themselves, such as product numbers, share one."""
        members: dict[str | None, list[Any]] = {}
        identifiers: list[str] = []
        for holder in self.objects:
            is_table = _is_table(holder)
            for key, value in holder.items():
                is_identifier = is_table or _IDENTIFIER.search(key)
                identifiers += (key,) if is_identifier else ()
                members.setdefault(None if is_identifier else key, []).append(value)
        shapes = {key: Shape(values, ANY_KEY if key is None else key, self) for key, values in members.items()}
        if identifiers:
            shapes[None].keys = list(dict.fromkeys(identifiers))
        return list(shapes.values())

    @property
    def steps(self) -> list[str]:
        """Those of the path from the top, each with its dot or its brackets."""
        if self.parent is None or self.key is None:
            return []
        # A key looks through lists, but `*` would take their items.
        return [*self.parent.steps, "[*]" * self.parent.nesting + ".*" if self.keys else step_to(self.key)]

    @property
    def items(self) -> str:
        """What follows the path, to get the values out of their lists. After a key, one list is opened anyway."""
        return "[*]" * self.nesting if self.keys or self.nesting > 1 else ""

    def variants(self) -> Iterator[list[str]]:
        """Its path with one step changed, the last first: a key as `*` among its like, or a list's items as one."""
        steps, shape = [*self.steps, self.items], self
        key = None
        while True:
            depth, parent = len(shape.steps), shape.parent
            above, below = steps[:depth], steps[depth:] if shape is not self else []
            for position in (*range(min(shape.widest, _MOST_PLACES)), -1) if shape.widest > 1 else ():
                yield [*above, "[*]" * (shape.nesting - 1) + f"[{position}]", *below]
            if parent is None:
                return
            members = (followed(member) for holder in parent.objects for member in holder.values())
            if not shape.keys and shape.objects and all(isinstance(one, dict) and key in one for one in members):
                yield [*above[:-1], "[*]" * parent.nesting + ".*", *below]
            shape, key = parent, shape.key

    def opens(self, seen: set[int]) -> bool:
        """Whether it has an object that is not in `seen` yet. References may lead to one many times, or in a circle."""
        before = len(seen)
        seen.update(map(id, self.objects))
        return len(seen) > before

    def walk(self) -> Iterator["Shape"]:
        """This one and all below it, the nearest first."""
        pending, seen = deque([self]), set[int]()
        while pending:
            yield pending[0]
            shape = pending.popleft()
            pending += shape.children if shape.opens(seen) else ()


def _is_table(holder: dict[str, Any]) -> bool:
    """Whether its members are many, and all objects with the same keys."""
    if len(holder) < _MANY:
        return False
    first, *others = map(followed, holder.values())
    return (
        isinstance(first, dict)
        and len(first) > 1
        and all(isinstance(o, dict) and o.keys() == first.keys() for o in others)
    )


def step_to(key: str, mark: str = "'") -> str:
    return f".{key}" if _PLAIN_KEY.fullmatch(key) and key != "$" else f"[{quoted_key(key, mark)}]"


def quoted_key(key: str, mark: str) -> str:
    """A key takes escapes only if it needs one for its quote."""
    return json_string(key, mark) if mark in key else mark + key + mark


def json_string(text: str, mark: str = "'") -> str:
    return mark + text.replace("\\", "\\\\").replace(mark, f"\\{mark}") + mark


def path_of(steps: Iterable[str]) -> str:
    path = "".join(steps)
    return (path if path.startswith("..") else path.removeprefix(".")) or "$"
