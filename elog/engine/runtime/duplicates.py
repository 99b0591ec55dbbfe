"""Where an item of a list of unique ones, or an `xs:ID` of the document, comes a second time."""

import json
from collections.abc import Iterator, Mapping, Sequence
from hashlib import blake2b
from typing import Any

from elog.engine.model import Data, Field, located_in
from elog.engine.runtime.records import Problem

_Seen = dict[bytes, str]
"""The first path of each value, by its digest, so that a stream keeps no record."""
_Value = tuple[Field, str, Any, _Seen, Mapping[str, Field]]
"""With its path, the earlier items of its list, and the records around it."""


class Duplicates:
    """Of one document, which may come an item of one list at a time."""

    def __init__(self) -> None:
        self._ids: _Seen = {}
        self._items: _Seen = {}

    def in_data(self, fields: Sequence[Field], data: Data) -> Iterator[Problem]:
        return self._found(_values(fields, data, "", {}))

    def in_item(self, field: Field, path: str, value: Any) -> Iterator[Problem]:
        return self._found([(field, path, value, self._items, {})])

    def _found(self, pending: list[_Value]) -> Iterator[Problem]:
        for field, path, value, siblings, enclosing in pending:
            is_id = field.xml is not None and field.xml.is_id
            if is_id or field.constraints.unique:
                first = (self._ids if is_id else siblings).setdefault(_digest(value), path)
                if first != path:
                    yield Problem("constraint", path, f"it must be unique, but equals {first}")
            shape = enclosing.get(field.refers_to or "", field)
            if shape.fields:
                pending += _values(shape.fields, value, path, {**enclosing, shape.pattern: shape})


def _values(fields: Sequence[Field], record: Any, above: str, enclosing: Mapping[str, Field]) -> list[_Value]:
    found: list[_Value] = []
    for field in fields:
        siblings: _Seen = {}
        found += [(field, path, value, siblings, enclosing) for path, value in located_in(record, field.key, above)]
    return found


def _digest(value: Any) -> bytes:
    text = json.dumps(value, sort_keys=True, default=lambda amount: str(amount.normalize()))
    return blake2b(text.encode(), digest_size=16).digest()
