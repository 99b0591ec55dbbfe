"""`[[table]]`: which rows of which sources go into a table, and as what columns."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from elog.adapters.adapter import hint
from elog.adapters.matching import check_fields, matches, parse_condition
from elog.adapters.params import MappingError, SourceParam, parse_param
from elog.adapters.queries import Query
from elog.adapters.secrets import EnvironmentSecrets
from elog.adapters.templates import Template, plain_name
from elog.jobs.dataflow import xslt
from elog.jobs.dataflow.columns import MAX_NAME_BYTES, TYPES, converted, model_columns, sql_name, united
from elog.model import Model
from elog.output.rows import layout
from elog.output.text import plain_text
from elog.output.writer import Record
from elog.sources.files import read_bytes
from elog.sources.settings import SettingsTable

_NAME = re.compile(r"[^\W_]\w*")


@dataclass(frozen=True, slots=True)
class TableColumn:
    value: SourceParam
    type: str

    def __call__(self, fields: Mapping[str, object]) -> object:
        """Raises MappingError."""
        param = self.value
        if (name := param.value.only_name) and not param.split and param.lookup is None:
            value = param.default if fields.get(name) is None else fields[name]
        else:
            value = param({name: plain_text(fields.get(name)) for name in param.value.names}) or None
        try:
            return converted(value, self.type)
        except ValueError:
            raise MappingError(f"{plain_text(value)!r:.80} does not fit a column of type {self.type}") from None


@dataclass(frozen=True, slots=True)
class TableRoute:
    """A table as the workers of one source know it."""

    table: str
    source: str
    where: Query | None
    stylesheet: bytes | None
    columns: Mapping[str, TableColumn]

    def rows(
        self, model: Model, record: Record, inputs: Mapping[str, str], problems: list[tuple[str, str]]
    ) -> Iterator[dict[str, object]]:
        """What goes wrong is added to `problems`, with its place, and costs no more than it must."""
        given = {"source": self.source, "page_url": record["_source"]}
        given |= {sql_name(f"input_{name}"): value for name, value in inputs.items()}
        try:
            found = self._found(model, record, given)
        except xslt.XsltError as error:
            found = []
            problems.append((self.table, str(error)))
        for own in found:
            if self.where and not matches(self.where, given | own):
                continue
            fields, row = given | own, dict[str, object].fromkeys(self.columns)
            for name, column in self.columns.items():
                try:
                    row[name] = column(fields)
                except MappingError as error:
                    problems.append((f"{self.table}.{name}", str(error)))
            yield row

    def _found(self, model: Model, record: Record, given: Mapping[str, str]) -> list[dict[str, object]]:
        if self.stylesheet is not None:
            return xslt.transformed(self.stylesheet, model, record, given)
        rows = (row.values() for row in layout(model).rows(record))
        names = model_columns(model)
        return [dict(zip(names, row, strict=True)) for row in rows if any(cell not in (None, []) for cell in row)]


@dataclass(frozen=True, slots=True)
class ResultTable:
    name: str
    sources: Sequence[str]
    where: Query | None
    stylesheet: bytes | None
    columns: Mapping[str, TableColumn]
    key: Sequence[str] = ()
    """Rows that agree in these columns are fused when the run ends."""

    @property
    def arrivals(self) -> str:
        """The table that takes rows as they come."""
        return f"{self.name}_parts" if self.key else self.name

    @property
    def types(self) -> dict[str, str]:
        return {name: column.type for name, column in self.columns.items()}

    def route(self, source: str) -> TableRoute:
        return TableRoute(self.arrivals, source, self.where, self.stylesheet, self.columns)


def parse_tables(top: SettingsTable, job: str, models: Mapping[str, Model], inputs: Sequence[str]) -> list[ResultTable]:
    """Without any, there is one table for all sources, with the columns of their models."""
    usual = [replace(top, values={"name": sql_name(f"results_{job}")}, keys=("table",))] if models else []
    tables: list[ResultTable] = []
    for settings in top.tables("table") if "table" in top.values else usual:
        table = _parse_table(settings, models, {sql_name(f"input_{name}"): "text" for name in inputs})
        if any({table.name, table.arrivals} & {other.name, other.arrivals} for other in tables):
            settings.fail("name", "is that of an earlier table")
        tables.append(table)
    return tables


def table_name(settings: SettingsTable, key: str, default: str | None = None) -> str:
    name = settings.get(key, str, default)
    if not _is_name(name) or name.startswith(("elog_", "sqlite_", "pg_")):
        settings.fail(key, f"must be up to {MAX_NAME_BYTES} small letters, digits and `_`, and not start with `elog_`")
    return name


def _is_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and name == sql_name(name)


def _parse_table(table: SettingsTable, models: Mapping[str, Model], inputs: Mapping[str, str]) -> ResultTable:
    table.allow("name", "sources", "where", "xslt", "columns", "key")
    sources = table.texts("sources") if "sources" in table.values else tuple(models)
    for source in sources:
        if source not in models:
            table.fail("sources", f"names the unknown source `{source}`; {hint(source, models)}")
    own = united(model_columns(models[source]) for source in sources)
    known = {"source": "text", "page_url": "text", **inputs, **own}
    stylesheet, where = _stylesheet(table), parse_condition(table, "where")
    if stylesheet is None:
        check_fields(table, "where", where, known)
    if (listed := table.table("columns")).values:
        columns = {name: _column(listed, name, known, is_open=stylesheet is not None) for name in listed.values}
    else:
        columns = {name: TableColumn(SourceParam(name, Template.of(name)), known[name]) for name in (*inputs, *own)}
    for name in (key := table.texts("key") if "key" in table.values else ()):
        if name not in columns:
            table.fail("key", f"names the unknown column `{name}`; {hint(name, columns)}")
    return ResultTable(table_name(table, "name"), sources, where, stylesheet, columns, key)


def _stylesheet(table: SettingsTable) -> bytes | None:
    if "xslt" not in table.values:
        return None
    path = table.path("xslt")
    with table.blaming("xslt"):
        xslt.compiled(stylesheet := read_bytes(path))
    return stylesheet


def _column(columns: SettingsTable, name: str, known: Mapping[str, str], *, is_open: bool) -> TableColumn:
    """The fields that a stylesheet gives are not known beforehand."""
    if not _is_name(name):
        columns.fail(name, f"must be named by up to {MAX_NAME_BYTES} small letters, digits and `_`")
    detail = columns.table(name) if isinstance(columns.values[name], dict) else None
    if detail:
        detail.allow("value", "split", "part", "lookup", "default", "type")
        untyped = {key: value for key, value in detail.values.items() if key != "type"}
        columns = replace(columns, values={name: untyped})
    param = parse_param(columns, name, EnvironmentSecrets())
    for field in param.value.names:
        if field not in known and not is_open:
            columns.fail(name, f"uses the unknown field `{field}`; {hint(field, known)}")
    if not param.value.names and plain_name(param.value.fill({})) in known:
        columns.fail(name, "is a constant that spells a field's name; for the field, put braces around it")
    is_copy = not param.split and param.lookup is None
    usual = known.get(param.value.only_name or "", "text") if is_copy else "text"
    return TableColumn(param, detail.choice("type", TYPES, usual) if detail else usual)
