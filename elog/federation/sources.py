"""The search file: its sources, and what each can be asked."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from elog.io.inputs.files import read_bytes
from elog.io.settings import SettingsTable
from elog.io.web import Web
from elog.wrappers.output.rows import layout
from elog.wrappers.sites.adapter import Adapter, hint, load_adapter, load_registries, source_tables
from elog.wrappers.sites.params import plain_name

FORMAT = 1
_USUAL_WEB = Web(retries=1, retry_delay=0.5, max_pages=10)
"""Someone is waiting."""
_USUAL_KEYS = ("ean", "gtin", "upc", "isbn", "doi", "url", "link")


@dataclass(frozen=True, slots=True)
class Abilities:
    """`[source.search]`. Each name that a field maps to is a value for the source's URL and parameters."""

    text: str | None
    covers: Sequence[str]
    """The fields in which the words of `text` are looked for."""
    has_phrases: bool
    or_word: str | None
    not_word: str | None
    exact: Mapping[str, str]
    ranges: Mapping[str, tuple[str | None, str | None]]
    """The names of the lower and the upper bound. One of them may be lacking."""
    required: Sequence[str]

    @property
    def names(self) -> list[str]:
        bounds = (name for pair in self.ranges.values() for name in pair)
        return list(dict.fromkeys(filter(None, (self.text, *self.exact.values(), *bounds))))


@dataclass(frozen=True, slots=True)
class SearchSource:
    adapter: Adapter
    abilities: Abilities
    fields: Mapping[str, str]
    """The common name of each of the wrapper's flat columns."""


@dataclass(frozen=True, slots=True)
class Federation:
    sources: Mapping[str, SearchSource]
    timeout: float
    keys: Sequence[Sequence[str]]
    """Two records are one if they agree in all the fields of any of these."""
    max_requests: int

    @property
    def fields(self) -> list[str]:
        """All that a query can name."""
        own = ((*s.fields.values(), *s.abilities.exact, *s.abilities.ranges) for s in self.sources.values())
        return list(dict.fromkeys(name for names in own for name in names))


def read_federation(path: str | os.PathLike[str]) -> Federation:
    """Read a search file and load its sources. A wrong setting raises UsageError, which names its key and line."""
    top = SettingsTable.parse(read_bytes(Path(path)), Path(path), FORMAT, assumed=FORMAT)
    top.allow("source", "plugins", "timeout", "duplicates", "max_requests")
    tables = source_tables(top, "search", "fields")
    if not tables:
        top.fail("source", "is missing; a search needs a [[source]]")
    registries, sources = load_registries(top), {}
    for name, table in tables.items():
        adapter = load_adapter(table, registries, _USUAL_WEB)
        sources[name] = SearchSource(adapter, _abilities(table, adapter), _fields(table.table("fields"), adapter))
    timeout = top.seconds("timeout", 10)
    if not timeout:
        top.fail("timeout", "must be above 0")
    federation = Federation(sources, timeout, (), top.number("max_requests", int, 16, 1, 1000))
    return replace(federation, keys=_keys(top, federation.fields))


def _keys(top: SettingsTable, fields: Sequence[str]) -> list[list[str]]:
    if "duplicates" not in top.values:
        return [[name] for name in _USUAL_KEYS if name in fields]
    keys = [list(map(plain_name, key.split("+"))) for key in top.texts("duplicates")]
    for name in (name for key in keys for name in key if name not in fields):
        top.fail("duplicates", f"names the unknown field `{name}`; {hint(name, fields)}")
    return keys


def _fields(table: SettingsTable, adapter: Adapter) -> dict[str, str]:
    own = {column: plain_name(column) for column in layout(adapter.wrapper.model).types}
    renamed = {}
    for common in table.values:
        name = plain_name(table.get(common, str))
        if name not in own.values():
            table.fail(common, f"names no field of the wrapper; {hint(name, own.values())}")
        renamed[name] = plain_name(common)
    renamed = {f"{old}_currency": f"{new}_currency" for old, new in renamed.items()} | renamed
    taken = {renamed[name] for name in own.values() if name in renamed}
    return {column: renamed.get(name, name) for column, name in own.items() if name in renamed or name not in taken}


def _abilities(source: SettingsTable, adapter: Adapter) -> Abilities:
    table, reads = source.table("search"), adapter.reads
    table.allow("text", "covers", "phrases", "or", "not", "fields", "required")
    usable = [*reads, *map(plain_name, adapter.declared)]

    def named(owner: SettingsTable, key: str) -> str | None:
        name = plain_name(owner.get(key, str)) if key in owner.values else None
        if name is not None and name not in usable:
            owner.fail(key, f"names neither a {{value}} of the source nor a @param; {hint(name, usable)}")
        return name

    fields, exact, ranges = table.table("fields"), {}, {}
    for key, value in fields.values.items():
        if isinstance(value, dict):
            bounds = fields.table(key)
            bounds.allow("min", "max")
            ranges[plain_name(key)] = named(bounds, "min"), named(bounds, "max")
        else:
            exact[plain_name(key)] = str(named(fields, key))
    # A source that says nothing, and takes one value, is a plain search box.
    text = reads[0] if not table.values and len(reads) == 1 else named(table, "text")
    abilities = Abilities(
        text,
        list(map(plain_name, table.texts("covers", ()))),
        table.get("phrases", bool, False),
        table.get("or", str, "") or None,
        table.get("not", str, "") or None,
        exact,
        ranges,
        list(map(plain_name, table.texts("required", ()))),
    )
    adapter.check_inputs(source, abilities.names, "the values that [source.search] gives")
    for name in abilities.required:
        if name not in abilities.names:
            table.fail("required", f"names the unknown value `{name}`; {hint(name, abilities.names)}")
    return abilities
