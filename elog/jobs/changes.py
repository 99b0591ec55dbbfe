"""What was added, changed and removed between two runs, by a key that the user names.

Each run is read more than once, so that memory holds only keys, digests and the earlier values of what has changed.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from functools import cached_property
from hashlib import blake2b
from typing import Any

from elog.engine.model import Field, Model, dotted
from elog.errors import UsageError
from elog.jobs.dataflow import ResultTable, given_fields, has_data
from elog.jobs.ledger.reader import Ledger, Run, StoredResult
from elog.wrappers.output.rows import ShapeNode, resolve, walk
from elog.wrappers.output.serialization import decimal_text, to_json
from elog.wrappers.output.writers import Record
from elog.wrappers.sites.adapter import hint
from elog.wrappers.sites.params import plain_name

CHANGE_FIELDS = tuple(
    Field(key, key, "?", kind) for key, kind in (("_change", "text"), ("_key", "json"), ("_previous", "json"))
)
_EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)
Keys = tuple[str, ...]


@dataclass(frozen=True)
class KeyedRecord:
    key: Record
    values: Record
    origin: Record
    """Where it was found, which is written but not compared."""
    run: int
    number: int
    """Of its tuple."""

    @cached_property
    def identity(self) -> bytes:
        return _digest(self.key)

    def change(self, kind: str, previous: Record | None = None) -> Record:
        return {**self.values, "_change": kind, "_key": self.key, "_previous": previous, **self.origin}


Reader = Callable[[], Iterable[KeyedRecord]]


def compare(before: Reader, after: Reader, *, is_complete: bool) -> Iterator[Record]:
    """Added and changed records in their order, then the removed ones, which only a complete run can tell.

    Raises UsageError, before it gives any, if two different records of a run have one key, or one has none.
    """
    new, old = _index(after()), _index(before())
    changed = {key for key, digest in new.items() if old.get(key, digest) != digest}
    earlier = {one.identity: one.values for one in (before() if changed else ()) if one.identity in changed}
    due = changed | (new.keys() - old.keys())
    gone = old.keys() - new.keys() if is_complete else set()

    def changes() -> Iterator[Record]:
        for one in _first_of_each(after, due):
            if one.identity in changed:
                yield one.change("changed", _differences(earlier[one.identity], one.values))
            else:
                yield one.change("added")
        yield from (one.change("removed") for one in _first_of_each(before, gone))

    return changes()


def _index(records: Iterable[KeyedRecord]) -> dict[bytes, bytes]:
    """A record that only repeats another, as when two searches find one product, is that record."""
    found: dict[bytes, tuple[bytes, int]] = {}
    for record in records:
        own = _digest(record.values)
        digest, first = found.setdefault(record.identity, (own, record.number))
        if digest != own:
            place = f"tuple {first}" if first == record.number else f"tuples {first} and {record.number}"
            raise UsageError(
                f"run {record.run} has different records with the key {to_json(record.key):.200}, in {place}; "
                "add a field or an input that tells them apart to the key"
            )
    return {key: digest for key, (digest, _) in found.items()}


def _first_of_each(read: Reader, wanted: set[bytes]) -> Iterator[KeyedRecord]:
    for record in read() if wanted else ():
        if record.identity in wanted:
            wanted.remove(record.identity)
            yield record


def _differences(old: Record, new: Record) -> Record:
    names = {**new, **old}
    return {name: old.get(name) for name in names if _digest({name: old.get(name)}) != _digest({name: new.get(name)})}


def _digest(values: Record) -> bytes:
    """10 is 10.00, and a field that a wrapper does not have is one without a value."""
    plain = json.loads(to_json(values), parse_int=_number, parse_float=_number, object_hook=_filled)
    return blake2b(json.dumps(plain, sort_keys=True).encode(), digest_size=16).digest()


def _number(text: str) -> str:
    return decimal_text(Decimal(text).normalize(_EXACT))


def _filled(values: Record) -> Record:
    return {name: value for name, value in values.items() if value not in (None, [])}


def _check_whole(key: Record, run: int, number: int) -> None:
    for name, value in key.items():
        if value in (None, ""):
            raise UsageError(
                f"run {run} has a record without `{name}`, in tuple {number}; choose a key that every record has"
            )


def check_columns(table: ResultTable, key: Sequence[str]) -> None:
    for name in key:
        if name not in table.columns:
            raise UsageError(f"the table {table.name} has no column `{name}`; {hint(name, table.columns)}")


def keyed_rows(table: ResultTable, key: Sequence[str], rows: Iterable[Record], run: int) -> Iterator[KeyedRecord]:
    """Each source has keys of its own, unless the table merges them."""
    for row in rows:
        own = {name: row[name] for name in key}
        _check_whole(own, run, row["_tuple"])
        scope = {} if table.key else {"_source": row["_source"]}
        origin = {"_source": row["_source"], "_status": row["_status"]}
        yield KeyedRecord(scope | own, {name: row[name] for name in table.columns}, origin, run, row["_tuple"])


class KeyedRun:
    """The records of the tuples that succeeded in a run. Each source has keys of its own."""

    def __init__(self, ledger: Ledger, run: Run, source: str | None, key: Sequence[str], *, with_inputs: bool) -> None:
        self._ledger, self._run, self._source, self._with_inputs = ledger, run, source, with_inputs
        self._keys = {
            name: RecordKey(model, key, run.input_names, f"{name} in run {run.id}")
            for name, model in ledger.models(run.id, source).items()
        }
        self.models = [own.model for own in self._keys.values()]

    def __call__(self) -> Iterator[KeyedRecord]:
        for result in self._ledger.results(self._run.id, self._source):
            if result.record["_status"] == "success":
                yield from self._records(result)

    def _records(self, result: StoredResult) -> Iterator[KeyedRecord]:
        origin = {"_source": result.record["_source"], "_status": "success"}
        if self._with_inputs:
            origin["_tuple"] = result.origin
        record_key = self._keys[result.source]
        inputs = {name: result.inputs[name] for name in self._run.input_names}
        given = given_fields(result.source, result.record, inputs)
        scope = {"_source": result.source} | {name: given[plain_name(name)] for name in record_key.given}
        for key, values in record_key.split(result.record):
            _check_whole(key, self._run.id, result.number)
            yield KeyedRecord({**scope, **key}, values, origin, self._run.id, result.number)


class RecordKey:
    """A key in a model. The innermost list that holds one of its fields has the records to compare.

    Raises UsageError if `names` are no key of the model, which messages call `whose`.
    """

    def __init__(self, model: Model, names: Sequence[str], input_names: Sequence[str], whose: str) -> None:
        self._top = resolve(model)
        nodes = {node.path: node for node in walk(self._top)}
        given = given_fields("", {"_source": ""}, dict.fromkeys(input_names, ""))
        found = {name: _field_named(name, nodes, given, whose) for name in names}
        self.given = [name for name, path in found.items() if not path]
        """The parts that are the same for all of a tuple's records."""
        self._paths = {name: path for name, path in found.items() if path}
        self._lists = {name: _list_around(path, nodes) for name, path in self._paths.items()}
        self._path = max(self._lists.values(), key=len, default=())
        for name, path in self._lists.items():
            if path != self._path[: len(path)]:
                raise UsageError(
                    f"`{name}` is not in or around the list `{dotted(self._path)}`, as a key's parts must be"
                )
        node = nodes.get(self._path)
        self._own = self._top if node is None else node.children
        is_value = node is not None and node.kind == "value"
        fields = (replace(nodes[self._path].field, cardinality=""),) if is_value else self._fields(self._own)
        self.model = Model((*fields, *CHANGE_FIELDS), model.custom_types)
        """Of the changes."""

    def split(self, data: Record) -> Iterator[tuple[Record, Record]]:
        """Each record's key and values."""
        # A stack, as a thread may be deeper than Python's own.
        pending: list[tuple[Keys, Sequence[ShapeNode], Any, dict[str, Any]]] = [((), self._top, data, {})]
        while pending:
            path, nodes, item, outer = pending.pop()
            own = (name for name, place in self._lists.items() if place == path)
            key = outer | {name: _value_at(item, self._paths[name][len(path) :]) for name in own}
            if path == self._path and (path or has_data(item)):
                yield key, self._values(nodes, item or {}) if nodes else {path[-1]: item}
            inner = [(node.path, node.children, one, key) for node, one in _items(nodes, item)]
            pending += reversed(inner)

    def _is_apart(self, node: ShapeNode) -> bool:
        """The replies of a thread are records of their own, and no part of their parent."""
        return node.target is not None and len(node.target.path) <= len(self._path)

    def _fields(self, nodes: Sequence[ShapeNode]) -> tuple[Field, ...]:
        own = (node for node in nodes if not self._is_apart(node))
        return tuple(replace(node.field, fields=self._fields(node.children)) for node in own)

    def _values(self, nodes: Sequence[ShapeNode], data: Record) -> Record:
        values = {node.key: data.get(node.key) for node in nodes if not self._is_apart(node)}
        for node in nodes:
            value = values.get(node.key)
            if value and node.children and node.field.repeats:
                values[node.key] = [self._values(node.children, item or {}) for item in value]
            elif value and node.children:
                values[node.key] = self._values(node.children, value)
        return values


def _field_named(name: str, nodes: Mapping[Keys, ShapeNode], given: Mapping[str, str], whose: str) -> Keys:
    """By its path, or the end of that. The path is empty for an input or the page's URL."""
    paths = {dotted(path): path for path, node in nodes.items() if node.kind == "value"}
    fitting = [name] if name in paths else [text for text in paths if text.endswith(f".{name}")]
    if len(fitting) > 1:
        raise UsageError(f"{whose} has several fields `{name}`; write {' or '.join(fitting)}")
    if not fitting and plain_name(name) not in given:
        known = dict.fromkeys([*(path[-1] for path in paths.values()), *given])
        raise UsageError(f"{whose} has no field `{name}` for the key; {hint(name, known)}")
    return paths[fitting[0]] if fitting else ()


def _is_list(node: ShapeNode) -> bool:
    return node.field.repeats or node.references > 0 or node.target is not None


def _list_around(path: Keys, nodes: Mapping[Keys, ShapeNode]) -> Keys:
    return next((path[:end] for end in range(len(path), 0, -1) if _is_list(nodes[path[:end]])), ())


def _items(nodes: Sequence[ShapeNode], data: Any) -> Iterator[tuple[ShapeNode, Any]]:
    """Those of the lists in a record, and of the lists in the single records in it."""
    for node in nodes:
        value = _value_at(data, (node.key,))
        if value is not None and _is_list(node):
            yield from ((node.target or node, item) for item in (value if node.field.repeats else [value]))
        else:
            yield from _items(node.children, value)


def _value_at(data: Any, path: Keys) -> Any:
    for key in path:
        data = None if data is None else data.get(key)
    return data
