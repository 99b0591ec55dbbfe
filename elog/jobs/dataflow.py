"""`[[table]]`: which rows of which sources go into a table, and as what columns.

A record's rows are those of its model, flattened, or those that an XSLT 1.0 stylesheet makes of it. A stylesheet can
read no file, write none, and reach no network.
"""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from functools import lru_cache

from lxml import etree

from elog.engine.model import Model
from elog.engine.values.numbers import parse_bool
from elog.errors import ExtractionError
from elog.io.inputs.files import read_bytes
from elog.io.settings import SettingsTable
from elog.wrappers.output.rows import distinct_names, layout
from elog.wrappers.output.serialization import plain_text
from elog.wrappers.output.writers import Record, open_writer
from elog.wrappers.sites.adapter import hint
from elog.wrappers.sites.params import EnvironmentSecrets, MappingError, SourceParam, Template, parse_param, plain_name
from elog.wrappers.sites.queries import Query, check_fields, matches, number_in, parse_condition

TYPES = ("text", "int", "number", "bool", "date")
MAX_NAME_BYTES = 56
"""PostgreSQL cuts names at 63, and a suffix may be added."""
_BY_MODEL_TYPE: dict[str | None, str] = {"price": "number", **{name: name for name in TYPES}}
_MAX_EXPONENT = 300
_NAME = re.compile(r"[^\W_]\w*")
_XSL = "{http://www.w3.org/1999/XSL/Transform}"


@lru_cache(maxsize=64)
def _model_columns(model: Model) -> dict[str, str]:
    """The type of each of the model's flat columns, in their order, by its plain name."""
    flat = layout(model)
    names = [(sql_name(name), sql_name(name) == name) for name in flat.types]
    kinds = ("text" if name in flat.lists else _BY_MODEL_TYPE.get(kind, "text") for name, kind in flat.types.items())
    return dict(zip(distinct_names(names, "_"), kinds, strict=True))


@lru_cache(maxsize=64)
def _input_columns(names: tuple[str, ...]) -> list[str]:
    """Long names may differ only in the part that is cut off."""
    return distinct_names([(sql_name(f"input_{name}"), False) for name in names], "_")


def given_fields(source: str, record: Record, inputs: Mapping[str, str]) -> dict[str, str]:
    """Those that all of a tuple's rows have."""
    own = dict(zip(_input_columns(tuple(inputs)), inputs.values(), strict=True))
    return {"source": source, "page_url": record["_source"], **own}


def has_data(record: Record) -> bool:
    return any(_is_filled(value) for key, value in record.items() if key[:1] != "_")


def _is_filled(value: object) -> bool:
    if isinstance(value, dict | list):
        return any(map(_is_filled, value.values() if isinstance(value, dict) else value))
    return value not in (None, "")


def sql_name(name: str) -> str:
    return plain_name(name).encode()[:MAX_NAME_BYTES].decode(errors="ignore") or "column"


def storable(text: str) -> str:
    """PostgreSQL takes no NUL, and no database a lone surrogate."""
    return plain_text(text).replace("\0", "\ufffd")


def _convert(value: object, kind: str) -> object:
    """Raises ValueError. No value that passes can make a database refuse its row, and with it the others."""
    if value is None or (value == "" and kind != "text"):
        return None
    if kind == "text":
        return storable(plain_text(value))
    if kind == "date":
        return date.fromisoformat(str(value)[:10])
    if kind == "bool":
        truth = value if isinstance(value, bool) else parse_bool(str(value))
        if truth is None:
            raise ValueError
        return truth
    number = number_in(value)
    if number is None or abs(number.adjusted()) > _MAX_EXPONENT or len(number.as_tuple().digits) > _MAX_EXPONENT:
        raise ValueError
    if kind == "int" and (number != number.to_integral_value() or abs(number) >= Decimal(2**63)):
        raise ValueError
    return int(number) if kind == "int" else number


class XsltError(ExtractionError):
    code = "dataflow"


@lru_cache(maxsize=32)
def _compile(stylesheet: bytes) -> etree.XSLT:
    try:
        root = etree.fromstring(stylesheet, _parser())
        if root.getroottree().docinfo.doctype:
            raise XsltError("the stylesheet may not have a DOCTYPE")
        # Access control holds while a stylesheet runs, not while it is compiled.
        if next(root.iter(f"{_XSL}include", f"{_XSL}import"), None) is not None:
            raise XsltError("the stylesheet may not include or import another, as file access is off")
        return etree.XSLT(root, access_control=etree.XSLTAccessControl.DENY_ALL)
    except etree.Error as error:
        raise XsltError(f"the stylesheet is not valid XSLT 1.0: {error}") from None


def transform(stylesheet: bytes, model: Model, record: Record, given: Mapping[str, str]) -> list[dict[str, object]]:
    """Each `<row>` of the output, with its attributes and children as fields. `given` fills `<xsl:param>`."""
    stream = io.BytesIO()
    with open_writer("xml", model, stream) as writer:
        writer.write(record)
    try:
        params = {name: etree.XSLT.strparam(value) for name, value in given.items()}
        root = _compile(stylesheet)(etree.fromstring(stream.getvalue(), _parser()), **params).getroot()  # type: ignore[arg-type]
    except (etree.Error, ValueError) as error:
        raise XsltError(f"the stylesheet failed: {error}") from None
    if root is None:
        return []
    if root.getnext() is not None:
        raise XsltError("the stylesheet must put its <row> elements inside one element")
    return [_fields(row) for row in root.iter("{*}row")]


def _fields(row: etree._Element) -> dict[str, object]:
    cells = [(etree.QName(cell).localname, "".join(cell.itertext())) for cell in row.iterchildren("*")]
    return {plain_name(name): text.strip() or None for name, text in (*row.items(), *cells)}


def _parser() -> etree.XMLParser:
    return etree.XMLParser(resolve_entities=False, no_network=True, huge_tree=True)


@dataclass(frozen=True, slots=True)
class TableColumn:
    param: SourceParam
    type: str

    def __call__(self, fields: Mapping[str, object]) -> object:
        """Raises MappingError."""
        param = self.param
        name = _copied_field(param)
        if name:
            value = param.default if fields.get(name) is None else fields[name]
        else:
            value = param({name: plain_text(fields.get(name)) for name in param.value.names}) or None
        try:
            return _convert(value, self.type)
        except ValueError:
            raise MappingError(f"{plain_text(value)!r:.80} does not fit a column of type {self.type}") from None


@dataclass(frozen=True, slots=True)
class ResultTable:
    name: str
    sources: Sequence[str]
    where: Query | None
    stylesheet: bytes | None
    columns: Mapping[str, TableColumn]
    key: Sequence[str] = ()
    """Rows that agree in these columns are fused when the run ends."""
    takes_all_fields: bool = False

    @property
    def staging_name(self) -> str:
        """The table that takes rows as they come."""
        return f"{self.name}_parts" if self.key else self.name

    @property
    def types(self) -> dict[str, str]:
        return {name: column.type for name, column in self.columns.items()}

    def with_columns(self, types: Mapping[str, str]) -> "ResultTable":
        more = {name: TableColumn(SourceParam(name, Template.of(name)), kind) for name, kind in types.items()}
        return replace(self, columns={**self.columns, **more})

    def with_fields_of(self, model: Model) -> "ResultTable":
        """For records of an earlier version of a wrapper."""
        lacking = {name: kind for name, kind in _model_columns(model).items() if name not in self.columns}
        return self.with_columns(lacking) if self.takes_all_fields else self

    def rows(
        self, source: str, model: Model, record: Record, inputs: Mapping[str, str], problems: list[tuple[str, str]]
    ) -> Iterator[dict[str, object]]:
        """What goes wrong is added to `problems`, with its place. A bad value costs only its own cell."""
        given = given_fields(source, record, inputs)
        try:
            found = self._found(model, record, given)
        except XsltError as error:
            problems.append((self.staging_name, str(error)))
            return
        for own in found:
            fields = given | own
            if self.where and not matches(self.where, fields):
                continue
            row = dict[str, object].fromkeys(self.columns)
            for name, column in self.columns.items():
                try:
                    row[name] = column(fields)
                except MappingError as error:
                    problems.append((f"{self.staging_name}.{name}", str(error)))
            yield row

    def _found(self, model: Model, record: Record, given: Mapping[str, str]) -> list[dict[str, object]]:
        if self.stylesheet is not None:
            return transform(self.stylesheet, model, record, given)
        rows = (row.values() for row in layout(model).rows(record))
        names = _model_columns(model)
        return [dict(zip(names, row, strict=True)) for row in rows if any(cell not in (None, []) for cell in row)]


def parse_tables(top: SettingsTable, job: str, models: Mapping[str, Model], inputs: Sequence[str]) -> list[ResultTable]:
    """Without any, there is one table for all sources, with the columns of their models."""
    default = [replace(top, values={"name": sql_name(f"results_{job}")}, keys=("table",))] if models else []
    tables: list[ResultTable] = []
    for settings in top.tables("table") if "table" in top.values else default:
        table = _parse_table(settings, models, dict.fromkeys(_input_columns(tuple(inputs)), "text"))
        if any({table.name, table.staging_name} & {other.name, other.staging_name} for other in tables):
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
    sources = table.texts("sources", list(models))
    own: dict[str, str] = {}
    for source in sources:
        if source not in models:
            table.fail("sources", f"names the unknown source `{source}`; {hint(source, models)}")
        for name, kind in _model_columns(models[source]).items():
            # Where sources disagree on a column's type, it gets one that holds both.
            if own.setdefault(name, kind) != kind:
                own[name] = "number" if {own[name], kind} == {"int", "number"} else "text"
    known = {"source": "text", "page_url": "text", **inputs, **own}
    stylesheet, where = _stylesheet(table), parse_condition(table, "where")
    if stylesheet is None:
        check_fields(table, "where", where, known)
    listed = table.table("columns")
    if listed.values:
        columns = {name: _column(listed, name, known, is_open=stylesheet is not None) for name in listed.values}
    else:
        columns = {name: TableColumn(SourceParam(name, Template.of(name)), known[name]) for name in (*inputs, *own)}
    key = table.texts("key", ())
    for name in key:
        if name not in columns:
            table.fail("key", f"names the unknown column `{name}`; {hint(name, columns)}")
    return ResultTable(table_name(table, "name"), sources, where, stylesheet, columns, key, not listed.values)


def _stylesheet(table: SettingsTable) -> bytes | None:
    if "xslt" not in table.values:
        return None
    path = table.path("xslt")
    with table.blaming("xslt"):
        stylesheet = read_bytes(path)
        _compile(stylesheet)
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
    default = known.get(_copied_field(param) or "", "text")
    return TableColumn(param, detail.choice("type", TYPES, default) if detail else default)


def _copied_field(param: SourceParam) -> str | None:
    """The field that a column takes as it is, if it does so."""
    return param.value.only_name if not param.split and param.lookup is None else None
