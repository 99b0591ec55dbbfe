"""A run's results, in the formats of `elog run`."""

from collections.abc import Iterator
from typing import BinaryIO

from elog.adapters.adapter import hint
from elog.errors import UsageError
from elog.jobs.ledger.models import united
from elog.jobs.ledger.reading import Ledger
from elog.jobs.ledger.views import Run
from elog.jobs.ledger.writing import PRUNED
from elog.model import Model
from elog.output.writer import Record
from elog.output.writers import open_writer


def check_source(run: Run, source: str | None) -> None:
    if source is not None and source not in (names := [tally.source for tally in run.sources]):
        raise UsageError(f"run {run.id} has no source `{source}`; {hint(source, names)}")


def check_kept(run: Run) -> None:
    if run.note == PRUNED:
        raise UsageError(f"run {run.id}: {PRUNED}")


def records(ledger: Ledger, run: int, source: str | None = None, *, with_inputs: bool = False) -> Iterator[Record]:
    for result in ledger.results(run, source):
        origin = {"number": result.number, "source": result.source, "inputs": result.inputs}
        yield result.record | {"_tuple": origin} if with_inputs else result.record


def export(
    ledger: Ledger,
    run: int,
    stream: BinaryIO,
    format: str = "json",
    *,
    source: str | None = None,
    with_inputs: bool = False,
    indent: bool = False,
) -> int:
    """Writes one record a tuple, in the order of the inputs, and gives their number."""
    check_source(found := ledger.run(run), source)
    check_kept(found)
    if with_inputs and format != "json":
        raise UsageError("only JSON can hold the inputs; the job's result tables have them as columns")
    models = [model for name, model in ledger.models(run).items() if source in (None, name)]
    count = 0
    with open_writer(format, Model(()) if format == "json" else united(models), stream, indent=indent) as writer:
        for record in records(ledger, run, source, with_inputs=with_inputs):
            writer.write(record)
            count += 1
    return count
