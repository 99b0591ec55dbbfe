"""The search file: its sources, and what holds for all of them."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from elog.engine.builtins.registry import Registry
from elog.federation.adapters import Source
from elog.federation.adapters.folder import FolderSource, index_path
from elog.federation.adapters.web import WebSource
from elog.federation.hits import Hit, SourceRecord, merged
from elog.io.inputs.files import read_bytes
from elog.io.settings import SettingsTable
from elog.wrappers.sites.adapter import hint, load_registries, source_tables
from elog.wrappers.sites.params import plain_name

FORMAT = 1
_USUAL_KEYS = ("ean", "gtin", "upc", "isbn", "doi", "url", "link")
_SQL_KEYS = ("database", "database_env", "table", "schema", "columns")
_OTHER_KEYS = ("search", "fields", "key", "total", "max_hits", "folder", "index", "exclude")


@dataclass(frozen=True, slots=True)
class Federation:
    sources: Mapping[str, Source]
    timeout: float
    keys: Sequence[Sequence[str]]
    """Two records are one if they agree in all the fields of any of these."""
    max_requests: int
    settings: SettingsTable

    @property
    def files(self) -> list[Path]:
        return [path for table in tables_of(self.settings).values() for _, path in files_of(table)]

    @property
    def heeds_own_keys(self) -> bool:
        """The usual keys are a guess, and what a source knows of its own records is not."""
        return "duplicates" not in self.settings.values

    def merged(self, records: Sequence[SourceRecord]) -> list[Hit]:
        return merged(records, self.keys, heeds_own_keys=self.heeds_own_keys)

    def check_keys(self, fields: Collection[str]) -> None:
        for name in (name for key in self.keys for name in key):
            if name not in fields and "duplicates" in self.settings.values:
                self.settings.fail("duplicates", f"names the unknown field `{name}`; {hint(name, fields)}")


def read_federation(path: str | os.PathLike[str]) -> Federation:
    """Read a search file and load its sources. A wrong setting raises UsageError, which names its key and line."""
    top = read_settings(Path(path))
    tables_of(top)
    return load_federation(top, load_registries(top))


def read_settings(path: Path) -> SettingsTable:
    return SettingsTable.parse(read_bytes(path), path, FORMAT, assumed=FORMAT)


def tables_of(top: SettingsTable) -> dict[str, SettingsTable]:
    """Each `[[source]]` by its name. Nothing that they name is opened."""
    top.allow("source", "plugins", "timeout", "duplicates", "max_requests")
    return source_tables(top, *_SQL_KEYS, *_OTHER_KEYS) or top.fail("source", "is missing; a search needs a [[source]]")


def kind_of(table: SettingsTable) -> str:
    """`wrapper`, `folder` or `table`."""
    kind = next((key for key in ("wrapper", "folder") if key in table.values), None)
    if not kind and not table.values.keys() & _SQL_KEYS:
        table.fail("wrapper", "is missing; a source needs a `wrapper`, a `folder`, or a `database` and its `table`")
    return kind or "table"


def files_of(table: SettingsTable) -> Iterator[tuple[str, Path]]:
    """The files and folders that a source names, each with its key. None is opened."""
    kind = kind_of(table)
    if kind == "folder":
        yield "folder", table.path("folder")
        yield "index", index_path(table)
    elif kind == "table":
        _need_sqlalchemy(table)
        from elog.federation.adapters.sql import url_of

        url = url_of(table)
        if url.get_backend_name() == "sqlite":
            yield "database" if "database" in table.values else "database_env", Path(str(url.database))
    else:
        relations, params = table.table("relations"), table.table("params")
        lookups = (params.table(name).table("lookup") for name, own in params.values.items() if isinstance(own, dict))
        yield "wrapper", table.path("wrapper")
        yield from (("relations", relations.path(name)) for name in relations.values)
        yield from (("params", lookup.path("file")) for lookup in lookups if "file" in lookup.values)


def load_federation(top: SettingsTable, registries: Sequence[Registry]) -> Federation:
    sources = {name: _source(table, registries) for name, table in tables_of(top).items()}
    timeout = top.seconds("timeout", 10)
    if not timeout:
        top.fail("timeout", "must be above 0")
    keys = [list(map(plain_name, key.split("+"))) for key in top.texts("duplicates", _USUAL_KEYS)]
    federation = Federation(sources, timeout, keys, top.number("max_requests", int, 16, 1, 1000), top)
    if all(source.is_described for source in sources.values()):
        federation.check_keys([name for source in sources.values() for name in source.askable])
    return federation


def _source(table: SettingsTable, registries: Sequence[Registry]) -> Source:
    kind = kind_of(table)
    if kind != "table":
        return FolderSource(table) if kind == "folder" else WebSource(table, registries)
    _need_sqlalchemy(table)
    from elog.federation.adapters.sql import SqlSource

    return SqlSource(table)


def _need_sqlalchemy(table: SettingsTable) -> None:
    if find_spec("sqlalchemy") is None:
        table.fail("table", 'needs SQLAlchemy: pip install ".[sql]"')
