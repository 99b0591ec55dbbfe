"""The shape of a wrapper's output, and data in that shape seen a field at a time."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal, NamedTuple

Cardinality = Literal["", "?", "*", "+"]
WhenEmpty = Literal["kept", "omitted", "null"]
"""What the output does with a field's `null` or `[]`, which a JSON Schema may forbid."""

Keys = tuple[str, ...]
"""A field's place in the model, from the top down."""
Data = Mapping[str, Any]


class Form(NamedTuple):
    """A pattern of a schema, as it is written there and as a regular expression to search for."""

    written: str
    regex: str


@dataclass(frozen=True, slots=True)
class Constraints:
    """What a field's values must meet. `min` and `max` are inclusive."""

    min: Decimal | str | None = None
    """A number (the amount, for a price), or ISO 8601 text for a date or datetime."""
    max: Decimal | str | None = None
    pattern: str | None = None
    """A regular expression that the whole of a textual value must match."""
    min_count: int | None = None
    max_count: int | None = None
    # Only a schema gives the rest.
    above: Decimal | str | None = None
    below: Decimal | str | None = None
    choices: tuple[Any, ...] | None = None
    min_length: int | None = None
    max_length: int | None = None
    max_digits: int | None = None
    multiples: tuple[Decimal, ...] = ()
    forms: tuple[Form, ...] = ()
    whitespace: str | None = None
    """`replace` or `collapse`: what XML Schema does to a text before it checks it."""
    unique: bool = False
    """No two items of the list are equal."""
    currency: "Field | None" = None
    """What a price's currency must meet."""


@dataclass(frozen=True, slots=True)
class XmlName:
    """How the XML Schema that a field came from has it written."""

    name: str
    namespace: str = ""
    role: Literal["element", "attribute", "text"] = "element"
    nillable: bool = False
    """Without a value it is written as nil, since it must be there."""
    is_id: bool = False
    currency: "XmlName | None" = None
    """The attribute for a price's currency."""
    forms: tuple[Form, ...] = ()
    """They decide how a number is spelled."""


@dataclass(frozen=True, slots=True)
class XmlDocument:
    root: XmlName
    is_list: bool = False
    """Rules fill nothing in the root but one list of any length, so several inputs can share it."""
    attributes: tuple[tuple[XmlName, str], ...] = ()
    """The defaults of such a root's attributes."""
    schema: str = dataclasses.field(default="", compare=False)
    """The text of the XML Schema."""


@dataclass(frozen=True, slots=True, eq=False)
class Field:
    """A value (`type`), a record (`fields`), or a record in the shape of an enclosing one (`refers_to`)."""

    key: str
    """Its name in the output: any text that does not start with an underscore."""
    pattern: str
    cardinality: Cardinality = ""
    type: str | None = None
    """A built-in or registered type, or `any` in a model that was inferred from the rules."""
    fields: tuple["Field", ...] = ()
    refers_to: str | None = None
    """The pattern of the nearest enclosing record whose fields this one shares."""
    constraints: Constraints = Constraints()
    options: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """How to read the value: `locale`, `currency`, `format`, `lines`."""
    default: Any = None
    """The value where it has no instance."""
    written_as: str | None = None
    """The name of its rules, where `pattern` is one that the compiler has made up."""
    from_schema: bool = False
    is_idle: bool = False
    """It comes from a schema, has no rule, and needs none."""
    xml: XmlName | None = None
    when_empty: WhenEmpty = "kept"

    @property
    def repeats(self) -> bool:
        return self.cardinality in ("*", "+")

    @property
    def required(self) -> bool:
        return self.cardinality in ("", "+")


@dataclass(frozen=True, eq=False)
class Model:
    fields: tuple[Field, ...]
    custom_types: Mapping[str, Mapping[str, Any]] = dataclasses.field(default_factory=dict)
    """The JSON Schema of each type that a user registered; empty where any value goes."""
    inferred: bool = False
    """The wrapper has no `@model`, so this one follows its rules and never makes a failure."""
    xml: XmlDocument | None = None
    """Set if it came from an XML Schema, which its XML output then follows."""

    @cached_property
    def forbids_duplicates(self) -> bool:
        imported = fields_of(self.fields) if self.fields and self.fields[0].from_schema else ()
        return any(one.constraints.unique or (one.xml and one.xml.is_id) for _, one in imported)

    @cached_property
    def forbids_empties(self) -> bool:
        imported = fields_of(self.fields) if self.fields and self.fields[0].from_schema else ()
        return any(one.when_empty != "kept" or one.constraints.currency for _, one in imported)


def fields_of(fields: Sequence[Field], above: Keys = ()) -> Iterator[tuple[Keys, Field]]:
    """Parents before their children."""
    for field in fields:
        yield (*above, field.key), field
        yield from fields_of(field.fields, (*above, field.key))


def record_fields(fields: Sequence[Field]) -> Sequence[Field]:
    """Those that a page is read for: its lists of records, or else its lists, or else all."""
    lists = [field for field in fields if field.repeats]
    return [field for field in lists if field.fields] or lists or [one for one in fields if one.default is None]


def dotted(keys: Keys) -> str:
    return ".".join(keys)


def field_at(path: str | None, fields: Iterable[Keys]) -> Keys:
    """The innermost of these fields that a path in the data, such as `book[2].price`, leads into; empty if none."""
    plain = re.sub(r"\[\d+\]", "", path or "") + "."
    return max((keys for keys in fields if plain.startswith(f"{dotted(keys)}.")), key=len, default=())


def as_list(value: Any) -> list[Any]:
    return [item for item in (value if isinstance(value, list) else [value]) if item is not None]


def located(data: Data, keys: Keys) -> list[tuple[str, Any]]:
    """A field's values, each with its path, as in `book[2].price`. Without keys, the data itself."""
    found: list[tuple[str, Any]] = [("", data)]
    for key in keys:
        found = [pair for path, record in found for pair in located_in(record, key, path)]
    return found


def located_in(record: Any, key: str, above: str) -> list[tuple[str, Any]]:
    value = record.get(key) if isinstance(record, Mapping) else None
    path = f"{above}.{key}" if above else key
    pairs = [(f"{path}[{n}]", item) for n, item in enumerate(value)] if isinstance(value, list) else [(path, value)]
    return [pair for pair in pairs if pair[1] is not None]


def column(data: Data, keys: Keys) -> list[Any]:
    return [value for _, value in located(data, keys)]


def has_any(data: Data, keys: Keys) -> bool:
    """Stops at the first value, since every successful run asks."""
    value = data.get(keys[0])
    for item in value if isinstance(value, list) else (value,):
        if item is not None and (len(keys) == 1 or (isinstance(item, dict) and has_any(item, keys[1:]))):
            return True
    return False


def without_defaults(fields: Sequence[Field], data: Data) -> dict[str, Any]:
    """With null for each value that equals its field's default, since that is no sign that the page has the field."""
    found = dict(data)
    for field in (field for field in fields if data.get(field.key) is not None):
        value = data[field.key]
        if field.default is not None and value == field.default:
            found[field.key] = None
        elif any(inner.default is not None for _, inner in fields_of(field.fields)):
            records = [without_defaults(field.fields, one) for one in as_list(value) if isinstance(one, Mapping)]
            found[field.key] = records if isinstance(value, list) else next(iter(records), value)
    return found


def as_written(model: Model, data: Data) -> Data:
    """Without each `null` and `[]` that the model's JSON Schema forbids."""
    if not model.forbids_empties:
        return data
    top = dict(data)
    # A list of work, as a thread may be deeper than Python's stack.
    pending: list[tuple[Sequence[Field], dict[str, Any], Mapping[str, Field]]] = [(model.fields, top, {})]
    for fields, record, enclosing in pending:
        for field in (field for field in fields if field.key in record):
            value, shape = record[field.key], enclosing.get(field.refers_to or "", field)
            inner = [field.constraints.currency] if field.constraints.currency else shape.fields
            if value is None or value == []:
                if field.when_empty == "omitted":
                    del record[field.key]
                elif field.when_empty == "null":
                    record[field.key] = None
            elif inner:
                items = [one and dict(one) for one in (value if field.repeats else [value])]
                record[field.key] = items if field.repeats else items[0]
                pending += [(inner, one, {**enclosing, shape.pattern: shape}) for one in items if one]
    return top


def holds_data(value: Any) -> bool:
    """Whether a record has any value, at any depth. Keys such as `_status` do not count."""
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending += [inner for key, inner in item.items() if not key.startswith("_")]
        elif isinstance(item, list):
            pending += item
        elif item is not None:
            return True
    return False


def own_part(data: Data, keys: Keys, field: Field) -> list[tuple[str, Any]]:
    """What one field decides: its values in their places, or for records the places alone. An empty text is none."""
    return [(path, None if field.fields else value) for path, value in located(data, keys) if value != ""]


def count_values(fields: Sequence[Field], data: Data) -> int:
    return sum(len(column(data, keys)) for keys, field in fields_of(fields) if not field.fields)


def is_surprising_gap(fill: float, parents: int, odds: float) -> bool:
    """Whether it is rarer than `odds` that none of so many parents has a field of which `fill` usually do."""
    return parents > 0 and (1 - fill) ** parents <= odds
