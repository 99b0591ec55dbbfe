"""JSON with references, as frameworks write it: an object may stand in many places, and even within itself.

It is kept as a tree, so that any walk ends. Each object stands once, and a Reference takes its other places.
"""

from collections import deque
from typing import Any

from elog.engine.context import current_context
from elog.errors import ExtractionError, LimitError

MAX_DEPTH = 200
"""How deep JSON may nest."""
_OUTLINE_VALUES, _OUTLINE_CHARACTERS = 10_000, 10_000_000


class Reference(dict[str, Any]):
    """To code that does not follow it, an empty object."""

    __slots__ = ("target",)

    def __init__(self, target: Any) -> None:
        self.target = target


def followed(value: Any) -> Any:
    return value.target if type(value) is Reference else value


def as_tree(graph: Any) -> Any:
    """Changes linked objects and lists in place, so that each stands only where it is nearest to the top."""
    seen, pending = {id(graph)}, deque([(graph, 1)] if isinstance(graph, dict | list) else [])
    while pending:
        holder, depth = pending.popleft()
        if depth > MAX_DEPTH:
            raise _too_deep()
        for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
            if type(value) in (dict, list):
                if id(value) in seen:
                    holder[key] = Reference(value)
                else:
                    seen.add(id(value))
                    pending.append((value, depth + 1))
    return graph


def unfolded(value: Any) -> Any:
    """A copy as plain JSON. A reference to an object that it lies in is null. Raises ExtractionError."""
    limits = current_context().limits
    return _Copy(limits.max_facts, limits.max_bytes).of(value)


def outlined(value: Any) -> Any:
    """The same for a text that shows it. Where that would be huge, each reference is null."""
    try:
        return _Copy(_OUTLINE_VALUES, _OUTLINE_CHARACTERS).of(value)
    except ExtractionError:
        limits = current_context().limits
        return _Copy(limits.max_facts, limits.max_bytes, follows=False).of(value)


class _Copy:
    def __init__(self, values: int, characters: int, *, follows: bool = True) -> None:
        self._values, self._characters, self._follows = values, characters, follows
        self._above: set[int] = set()
        self._within_references = 0

    def of(self, value: Any) -> Any:
        if type(value) is Reference:
            if not self._follows or id(value.target) in self._above:
                return None
            self._within_references += 1
            copy = self.of(value.target)
            self._within_references -= 1
            return copy
        self._count(value)
        if not isinstance(value, dict | list):
            return value
        if id(value) in self._above:
            return None
        if len(self._above) > MAX_DEPTH:
            raise _too_deep()
        self._above.add(id(value))
        items = list(map(self.of, value.values() if isinstance(value, dict) else value))
        self._above.remove(id(value))
        return dict(zip(value, items, strict=True)) if isinstance(value, dict) else items

    def _count(self, value: Any) -> None:
        # What lies in the tree itself is bounded by the page. A text may be shared without a Reference.
        self._values -= bool(self._within_references)
        self._characters -= len(value) if isinstance(value, str) else sum(map(len, value)) if type(value) is dict else 0
        if self._values < 0 or self._characters < 0:
            limit = "max_facts" if self._values < 0 else "max_bytes"
            raise LimitError("a JSON value is too large with its references written out; select a part of it", limit)


def _too_deep() -> ExtractionError:
    return ExtractionError(f"with its references, the page's data nests more than {MAX_DEPTH} levels deep")
