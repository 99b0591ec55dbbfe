"""Puts a companion's data into the written model's shape and types, and holds data against that model."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from elog.ambient import Context, entered
from elog.builtins.types import as_inferred
from elog.columns import Data, Keys, fields_of, listed, located, located_in
from elog.compiler.program import Program
from elog.model import Field
from elog.ocer.learned import LearnedField
from elog.output.records import Problem, breach, miscount
from elog.result import Result

LEARNED_TYPES = ("url", "price", "date", "datetime", "int", "number", "bool")
"""Those that a learned field can have, besides text."""


def learned_by_keys(fields: Sequence[LearnedField], above: Keys = ()) -> dict[Keys, LearnedField]:
    found: dict[Keys, LearnedField] = {}
    for field in fields:
        found |= {(*above, field.key): field} | learned_by_keys(field.fields, (*above, field.key))
    return found


def read_as(program: Program, field: Field, instance: object) -> Any:
    """In the current ambient."""
    if program.model.inferred or field.type is None:
        return as_inferred(instance)
    return program.catalog.types[field.type].read(instance, **field.options)


class Retyped:
    """`data` has the fields that the companion knows, and no others. `shared` is the written wrapper's ambient."""

    def __init__(self, program: Program, known: Mapping[Keys, LearnedField], guess: Result, shared: Context) -> None:
        self._program, self._known, self._guess = program, known, guess
        self.problems: list[Problem] = []
        with entered(shared):
            self.data = self._record(program.model.fields, guess.data, (), "")

    def _record(self, fields: Sequence[Field], record: Data, above: Keys, path: str) -> dict[str, Any]:
        data: dict[str, Any] = {}
        for field in (field for field in fields if (*above, field.key) in self._known):
            keys = (*above, field.key)
            values = [
                self._record(field.fields, value, keys, place)
                if field.fields
                else self._value(field, keys, place, value)
                for place, value in located_in(record, field.key, path)
            ]
            data[field.key] = values if field.repeats else next(iter(values), None)
        return data

    def _value(self, field: Field, keys: Keys, path: str, value: Any) -> Any:
        is_same_type = self._known[keys].type == field.type
        if is_same_type and (field.type == "text" or not (field.options or self._program.directives.locale)):
            return value
        typed = read_as(self._program, field, self._instances.get(path, value))
        if typed is None and is_same_type:  # as from the page's JSON-LD, which follows no `format`
            return value
        if typed is None:
            self.problems.append(Problem("type", path, f'"{value!s:.40}" does not read as {field.type}'))
        return typed

    @cached_property
    def _instances(self) -> Mapping[str, Any]:
        return self._guess._extraction().records.instances


def violations(fields: Sequence[Field], data: Data) -> Iterator[Problem]:
    """Of cardinalities and constraints."""
    for keys, field in fields_of(fields):
        for above, record in located(data, keys[:-1]):
            value = record.get(field.key)
            count = len(listed(value)) if field.repeats else int(value is not None)
            if wrong := miscount(field, count):
                yield Problem(wrong[0], f"{above}.{field.key}" if above else field.key, wrong[1])
            for path, item in located_in(record, field.key, above) if field.type not in (None, "json") else ():
                if wrong_value := breach(field, item):
                    yield Problem("constraint", path, wrong_value)
