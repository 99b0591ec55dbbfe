"""Hits and plans, for people and for other programs."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import chain
from typing import TYPE_CHECKING, BinaryIO

from elog.engine.model import Field, Model
from elog.engine.runtime.records import Problem, empty_data
from elog.federation.answers import SourceProgress, SourceReport
from elog.federation.hits import Hit
from elog.federation.translator import Filter
from elog.terminal import printable
from elog.text import clean, clipped
from elog.wrappers.output.serialization import plain_text
from elog.wrappers.output.writers import Record, open_writer
from elog.wrappers.result import Result
from elog.wrappers.sites.queries import Row, Term, leaves, parse_query, spelled, texts_of

if TYPE_CHECKING:
    from rich.table import Table

_TITLES = ("title", "name", "headline", "subject")
_COLUMN_WIDTH = 14


def write_hits(hits: Sequence[Hit], format: str, stream: BinaryIO, gaps: Sequence[SourceReport] = ()) -> None:
    model, records = hit_records(hits, format, gaps)
    with open_writer(format, model, stream) as writer:
        for record in records:
            writer.write(record)


def hit_records(hits: Sequence[Hit], format: str, gaps: Sequence[SourceReport] = ()) -> tuple[Model, list[Record]]:
    """Outside JSON, a hit is one row, whose `_source` lists its sources. Each of `gaps` adds a record in `error`."""
    names = [*columns_of(hits), *["_cluster"] * any(hit.cluster for hit in hits)]
    model = Model(tuple(Field(name, name, "?", "any") for name in names))
    records: list[Record] = []
    for hit in hits:
        flat = hit.fields | {"_cluster": hit.cluster, "_source": ", ".join(hit.sources), "_status": "success"}
        records.append(hit.to_dict() if format == "json" else flat)
    for report in gaps:
        problem = Problem("source", None, str(report))
        records.append(Result(model, empty_data(model), report.source, [problem]).to_dict())
    return model, records


def gaps_in(reports: Sequence[SourceReport]) -> list[SourceReport]:
    """The sources that a file of hits must name, as it outlives the exit status."""
    return [report for report in reports if report.status not in ("success", "skipped")]


def hit_table(hits: Sequence[Hit], width: int) -> "Table":
    """Unlike sources have few columns in common, so where a grid would not fit, each hit gets a few lines."""
    from rich.table import Table
    from rich.text import Text

    table, columns = Table(box=None, pad_edge=False), columns_of(hits)
    if (len(columns) + 1) * _COLUMN_WIDTH > width:
        table.show_header = False
        table.add_column(overflow="fold")
        for hit in hits:
            title, details = headline(hit)
            rest = "  ".join(f"{name}: {text}" for name, text in details.items())
            sources = f"  {', '.join(hit.sources)}\n"
            table.add_row(Text.assemble((printable(title), "bold"), (sources, "dim"), printable(rest), "\n"))
        return table
    for name in (*columns, "sources"):
        is_number = any(isinstance(hit.fields.get(name), int | float | Decimal) for hit in hits)
        table.add_column(Text(name), justify="right" if is_number else "left", overflow="fold")
    for hit in hits:
        cells = [*(plain_text(hit.fields.get(name)) for name in columns), ", ".join(hit.sources)]
        table.add_row(*(Text(printable(cell)) for cell in cells))
    return table


def headline(hit: Hit) -> tuple[str, dict[str, str]]:
    """What to call a hit, and its other values."""
    fields, texts = hit.fields, texts_by_name(hit.fields)
    worded = (name for name in texts if any(texts_of({name: fields[name]})))
    first = next(chain((name for name in _TITLES if name in texts), worded, texts), "")
    return texts.pop(first, ""), texts


def texts_by_name(row: Row) -> dict[str, str]:
    """Its values as a person reads them, a price with its currency."""
    texts = {
        name: ", ".join(map(plain_text, value)) if isinstance(value, list) else plain_text(value)
        for name, value in row.items()
        if value not in (None, "", [])
    }
    for name in [name for name in texts if f"{name}_currency" in texts]:
        texts[name] += f" {texts.pop(f'{name}_currency')}"
    return texts


def one_line(hit: Hit) -> str:
    title, details = headline(hit)
    parts = [title, *(f"{name}: {text}" for name, text in details.items())]
    return f"{'; '.join(clipped(clean(part), 300) for part in parts)} ({', '.join(hit.sources)})"


def plan_lines(by_source: Mapping[str, SourceProgress]) -> Iterator[str]:
    for name, progress in by_source.items():
        yield f"{name}:"
        shown, plan = progress.source.shown, progress.plan
        for branch in plan.branches if plan else ():
            checks = branch.request.checks if isinstance(branch.request, Filter) else branch.checks
            yield f"  ask {shown(branch.request)}"
            yield from (f"    keep those also in {shown(request)}" for request in branch.also)
            yield from (f"    drop those in {shown(request)}" for request in branch.without)
            yield from (f"    check {spelled(check)}" for check in checks)
        yield from (f"  cannot: {gap}" for gap in (plan.gaps if plan else [progress.failure or "it does not answer"]))


def columns_of(hits: Sequence[Hit]) -> list[str]:
    return list(dict.fromkeys(name for hit in hits for found in hit.records for name in found.row))


def operator_hint(query: str) -> str | None:
    """For a query that found nothing."""
    for leaf in leaves(parse_query(query)):
        if isinstance(leaf, Term) and not (leaf.field or leaf.is_phrase) and leaf.text in ("or", "and", "not"):
            return f"`{leaf.text}` was searched for as a word; the operator is {leaf.text.upper()}"
    return None
