"""A site or a JSON API as a source: a wrapper, and the values that its URL and parameters take."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from elog.engine.builtins.registry import Registry
from elog.engine.model import record_fields
from elog.federation.adapters import Deadline, Reply, Source, common_names, key_fields
from elog.federation.adapters.paging import JsonPage, json_page, unfetched
from elog.federation.translator import Abilities, Request
from elog.io.client import BorrowedClient, Client
from elog.io.http.session import HttpResponse, Visit
from elog.io.settings import SettingsTable
from elog.io.web import Web
from elog.text import counted
from elog.wrappers.output.rows import flat_rows, layout
from elog.wrappers.sites.adapter import KEYS, Adapter, hint, load_adapter
from elog.wrappers.sites.params import MappingError, plain_name
from elog.wrappers.sites.queries import Row, number_in

_USUAL_WEB = Web(retries=1, retry_delay=0.5, max_pages=10)
"""Someone is waiting."""


class WebSource(Source):
    abilities: Abilities

    def __init__(self, table: SettingsTable, registries: Sequence[Registry]) -> None:
        table.allow(*KEYS, "search", "fields", "key", "total", "max_hits")
        self._adapter = load_adapter(table, registries, _USUAL_WEB)
        self.abilities = _abilities(table, self._adapter)
        own = {column: plain_name(column) for column in layout(self._adapter.wrapper.model).types}
        self._total = _total_column(table, own)
        self._most = table.number("max_hits", int, 0, 1, 10**9) if "max_hits" in table.values else None
        self._names = common_names(table, {column: name for column, name in own.items() if column != self._total})
        self.fields = list(self._names.values())
        self.key = key_fields(table, self.fields, ())

    @property
    def askable(self) -> list[str]:
        return [*self.fields, *self.abilities.exact, *self.abilities.ranges]

    def ask(self, request: Request, deadline: Deadline) -> Reply:
        adapter = self._adapter
        web = replace(adapter.web, timeout=min(adapter.web.timeout, deadline.seconds + 1))
        client = _PagingClient(deadline.client(self, web))
        record = adapter.record(adapter.run(self._inputs(request), client))
        flat = flat_rows(adapter.wrapper.model, record)
        rows: list[Row] = [{common: row[column] for column, common in self._names.items()} for row in flat]
        filled = [row for row in rows if any(value not in (None, []) for value in row.values())]
        problems = [": ".join(filter(None, (one["field"], one["message"]))) for one in record.get("_problems", ())[:1]]
        lists = (record[field.key] for field in record_fields(adapter.wrapper.model.fields) if field.repeats)
        if not (problems or filled) and (blank := sum(map(len, lists))):
            problems = [f"the wrapper read no field of its {counted(blank, 'record')}"]
        if record["_status"] == "error" or (problems and not filled):
            return Reply(filled, problems, is_whole=False)
        cut = self._cut(len(filled), flat[0], client.pages)
        return Reply(filled, [*problems, *filter(None, [cut])], is_whole=not cut)

    def _cut(self, count: int, first: Row, pages: Sequence[JsonPage]) -> str | None:
        """Why the answer is not all that the source has."""
        if self._total:
            total = number_in(first[self._total])
            if total is None and count:
                return f"it gave no `{self._total}`, so it may have more records"
            return f"it gave {count:,} of its {total:,} records" if total and total > count else None
        if self._most:
            return f"it gave {counted(count, 'record')}, its most, so it may have more" if count >= self._most else None
        return unfetched(pages)

    def shown(self, request: Request) -> str:
        try:
            url, params = self._adapter.request(self._inputs(request))
        except MappingError as error:
            return f"nothing, as {error}"
        return self.hidden(url + "".join(f" {name}={value!r}" for name, value in params.items()))

    def hidden(self, message: str) -> str:
        return self._adapter.secrets.hidden(message)

    def _inputs(self, request: Request) -> dict[str, str]:
        assert isinstance(request, tuple)
        return dict.fromkeys(self.abilities.names, "") | dict(request)


class _PagingClient(BorrowedClient):
    """Notes what each JSON answer says about further pages."""

    def __init__(self, shared: Client) -> None:
        super().__init__(shared)
        self.pages: list[JsonPage] = []

    def visit(self, visit: Visit) -> HttpResponse:
        response = super().visit(visit)
        self.pages += filter(None, [json_page(response.body)])
        return response


def _total_column(table: SettingsTable, own: Mapping[str, str]) -> str | None:
    if "total" not in table.values:
        return None
    wanted = plain_name(table.get("total", str))
    if wanted not in own.values():
        table.fail("total", f"names no field of the wrapper; {hint(wanted, own.values())}")
    return next(column for column, name in own.items() if name == wanted)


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
