"""The files of a JSON Schema, and the places in them: their values, base URIs and spans."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any
from urllib.parse import urljoin

from elog.engine.diagnostics import Source, Span
from elog.engine.schemas.declarations import (
    SchemaError,
)

Pointer = tuple[str, ...]
_TOKEN = re.compile(r'("(?>[^"\\]|\\.)*+")(\s*:)?|[\[\]{},]')


class JsonFile:
    def __init__(self, source: Source) -> None:
        self.source = source
        try:
            self.data = json.loads(source.text, parse_float=_number)
        except json.JSONDecodeError as error:
            raise SchemaError(f"this is not valid JSON: {error.msg}", Span(source, error.pos, error.pos + 1)) from None
        except (RecursionError, ValueError, ArithmeticError):
            raise SchemaError("this JSON nests too deep, or has too long a number", Span(source, 0, 0)) from None

    @cached_property
    def keys(self) -> dict[Pointer, Span]:
        """Where each member's key stands."""
        found, path = {}, list[str | int]()
        for token in _TOKEN.finditer(self.source.text):
            if token[2]:
                path[-1] = json.loads(token[1])
                found[tuple(map(str, path))] = Span(self.source, token.start(1), token.end(1))
            elif token[0] in ("{", "["):
                path.append(0 if token[0] == "[" else "")
            elif token[0] in ("}", "]"):
                path.pop()
            elif token[0] == "," and isinstance(path[-1], int):
                path[-1] += 1
        return found

    @cached_property
    def names(self) -> dict[str, Pointer]:
        """The parts that have an `$id` or an `$anchor`, by their URIs."""
        places = (SchemaNode(self, key[:-1]) for key in self.keys if key[-1] in ("$id", "id", "$anchor"))
        named = [(place, place.value) for place in places if isinstance(place.value, dict)]
        found = {f"{place.base}#{data['$anchor']}": place.pointer for place, data in named if "$anchor" in data}
        return {"": ()} | found | {place.base + _anchor(data): place.pointer for place, data in named if _id(data)}


def _number(text: str) -> int | Decimal:
    """To JSON Schema, 1.0 is an integer."""
    whole = re.fullmatch(r"(-?\d+)\.0+", text)
    return int(whole[1]) if whole else Decimal(text)


def _id(data: Any) -> str:
    name = data.get("$id", data.get("id")) if isinstance(data, dict) else None
    return name if isinstance(name, str) else ""


def _anchor(data: Any) -> str:
    return _id(data) if _id(data).startswith("#") else ""


@dataclass(frozen=True)
class SchemaNode:
    document: JsonFile
    pointer: Pointer

    def __truediv__(self, step: str | int) -> "SchemaNode":
        return SchemaNode(self.document, (*self.pointer, str(step)))

    @cached_property
    def value(self) -> Any:
        data = self.document.data
        try:
            for step in self.pointer:
                data = data[int(step) if isinstance(data, list) else step]
        except (LookupError, ValueError, TypeError):
            return None
        return data

    @property
    def base(self) -> str:
        above = SchemaNode(self.document, self.pointer[:-1]).base if self.pointer else ""
        return joined(above, _id(self.value)).partition("#")[0]

    @property
    def span(self) -> Span:
        around = (self.document.keys.get(self.pointer[:end]) for end in range(len(self.pointer), 0, -1))
        return next(filter(None, around), Span(self.document.source, 0, 1))


def joined(base: str, reference: str) -> str:
    if not reference or reference.startswith("#"):
        return base + reference  # `urljoin` leaves a URN out
    with suppress(ValueError):
        return urljoin(base, reference)
    return reference
