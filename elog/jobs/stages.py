"""What follows the last tuple. The ledger notes each stage, so one that is done is not repeated after a crash."""

from collections.abc import Iterator
from functools import partial

from elog.errors import ElogError
from elog.jobs.dataflow.storing import fuse
from elog.jobs.dataflow.tables import ResultTable
from elog.jobs.deliveries import Action, parse_delivery
from elog.jobs.ledger.reading import Ledger
from elog.jobs.ledger.views import Run
from elog.jobs.ledger.writing import RunWriter
from elog.jobs.preparing import Prepared
from elog.storage import explained

Stages = dict[str, Action]
"""By name, in order. A crash can cut one short, so each must be safe to do again."""


def plan_stages(prepared: Prepared) -> Stages:
    """Called before the run starts, so that a stage's faulty settings show at once."""
    return {name: action for kind in (_merges, _deliveries, _monitoring, _market) for name, action in kind(prepared)}


def run_stages(stages: Stages, writer: RunWriter) -> None:
    """A stage that fails does not stop the others, unless they would pass on a table that it has left unfilled."""
    run = writer.ledger.run(writer.run)
    done, is_unmerged = {stage.name for stage in run.stages}, False
    for name, action in stages.items():
        if name in done:
            continue
        try:
            if is_unmerged and name.startswith("deliver"):
                raise ElogError("it waits for a merge that has failed")
            with explained(writer.ledger.engine):
                succeeded, message = True, action(writer.ledger, run)
        except (ElogError, OSError) as error:
            succeeded, message = False, str(error)
            is_unmerged |= name.startswith("merge")
        writer.note_stage(name, succeeded, message)


def _merges(prepared: Prepared) -> Iterator[tuple[str, Action]]:
    def merge(table: ResultTable, ledger: Ledger, run: Run) -> str:
        return f"{fuse(ledger.engine, table, run.id):,} rows"

    return ((f"merge {table.name}", partial(merge, table)) for table in prepared.tables if table.key)


def _deliveries(prepared: Prepared) -> Iterator[tuple[str, Action]]:
    for number, settings in enumerate(prepared.job.settings.tables("deliver"), 1):
        yield f"deliver {number}", parse_delivery(settings, prepared)


def _monitoring(prepared: Prepared) -> Iterator[tuple[str, Action]]:
    if "monitor" not in prepared.job.settings.values:
        return
    from elog.library.folder import Library
    from elog.library.monitoring import monitor

    (settings := prepared.job.settings.table("monitor")).allow("library", "wrappers", "html")
    folder, names = settings.path("library"), settings.texts("wrappers") if "wrappers" in settings.values else ()
    html = settings.path("html") if "html" in settings.values else None
    with settings.blaming("library"):
        library = Library(folder)
    with settings.blaming("wrappers"):
        library.entries(names)

    def watch(_: Ledger, __: Run) -> str:
        outcome = monitor(folder, names, registries=prepared.registries, html=html)
        unwell = [finding.headline for finding in outcome.findings if finding.health.status != "success"]
        if unwell or outcome.complaints:
            raise ElogError("; ".join([outcome.summary(), *unwell, *outcome.complaints]))
        return outcome.summary()

    yield "monitor", watch


def _market(prepared: Prepared) -> Iterator[tuple[str, Action]]:
    if "market" in prepared.job.settings.values:
        from elog.jobs.market import MarketStage

        yield "market", MarketStage.parse(prepared)
