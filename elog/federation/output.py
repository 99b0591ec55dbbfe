"""Hits and plans, for people and for other programs."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, BinaryIO

from elog.engine.model import Field, Model
from elog.engine.runtime.records import Problem, empty_data
from elog.federation.answers import Hit, SourceReport, inputs_for
from elog.federation.sources import Federation, SearchSource
from elog.federation.translator import Request, Translation
from elog.terminal import printable
from elog.wrappers.output.serialization import plain_text
from elog.wrappers.output.writers import open_writer
from elog.wrappers.result import Result
from elog.wrappers.sites.params import MappingError
from elog.wrappers.sites.queries import Term, leaves, parse_query, spelled

if TYPE_CHECKING:
    from rich.table import Table


def write_hits(hits: Sequence[Hit], format: str, stream: BinaryIO, gaps: Sequence[SourceReport] = ()) -> None:
    """Outside JSON, a hit is one row, whose `_source` lists its sources. Each of `gaps` adds a record in `error`."""
    model = Model(tuple(Field(name, name, "?", "any") for name in _columns(hits)))
    with open_writer(format, model, stream) as writer:
        for hit in hits:
            flat = hit.fields | {"_source": ", ".join(hit.sources), "_status": "success"}
            writer.write(hit.to_dict() if format == "json" else flat)
        for report in gaps:
            problem = Problem("source", None, str(report))
            writer.write(Result(model, empty_data(model), report.source, [problem]).to_dict())


def hit_table(hits: Sequence[Hit]) -> "Table":
    from rich.table import Table
    from rich.text import Text

    table, columns = Table(box=None, pad_edge=False), _columns(hits)
    for name in (*columns, "sources"):
        is_number = any(isinstance(hit.fields.get(name), int | float | Decimal) for hit in hits)
        table.add_column(Text(name), justify="right" if is_number else "left", overflow="fold")
    for hit in hits:
        cells = [*(plain_text(hit.fields.get(name)) for name in columns), ", ".join(hit.sources)]
        table.add_row(*(Text(printable(cell)) for cell in cells))
    return table


def plan_lines(federation: Federation, plans: Mapping[str, Translation]) -> Iterator[str]:
    for name, plan in plans.items():
        yield f"{name}:"
        source = federation.sources[name]
        for branch in plan.branches:
            yield f"  ask {_shown(source, branch.request)}"
            yield from (f"    keep those also in {_shown(source, request)}" for request in branch.also)
            yield from (f"    drop those in {_shown(source, request)}" for request in branch.without)
            yield from (f"    check {spelled(check)}" for check in branch.checks)
        yield from (f"  cannot: {gap}" for gap in plan.gaps)


def _shown(source: SearchSource, request: Request) -> str:
    try:
        url, params = source.adapter.request(inputs_for(source, request))
    except MappingError as error:
        return f"nothing, as {error}"
    return source.adapter.secrets.hidden(url + "".join(f" {name}={value!r}" for name, value in params.items()))


def _columns(hits: Sequence[Hit]) -> list[str]:
    return list(dict.fromkeys(name for hit in hits for found in hit.records for name in found.row))


def operator_hint(query: str) -> str | None:
    """For a query that found nothing."""
    for leaf in leaves(parse_query(query)):
        if isinstance(leaf, Term) and not (leaf.field or leaf.is_phrase) and leaf.text in ("or", "and", "not"):
            return f"elog: `{leaf.text}` was searched for as a word; the operator is {leaf.text.upper()}"
    return None
