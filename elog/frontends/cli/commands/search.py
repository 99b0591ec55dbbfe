"""`elog search`."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import click

from elog.errors import UsageError
from elog.federation import Answer, SourceReport, read_federation, search
from elog.federation.answers import Search
from elog.federation.output import gaps_in, hit_table, operator_hint, plan_lines, write_hits
from elog.federation.saved import SavedQuery
from elog.federation.sources import read_settings
from elog.frontends.cli.options import PATH
from elog.frontends.cli.output import format_option, note, open_output, output_format, output_option, protect, say
from elog.io.inputs.files import write_whole
from elog.terminal import printable
from elog.text import counted
from elog.wrappers.output.serialization import to_json
from elog.wrappers.output.writers import FORMATS


@click.command()
@click.argument("file", metavar="SOURCES.toml", type=PATH)
@click.argument("words", metavar="QUERY...", nargs=-1)
@click.option("--source", "sources", multiple=True, metavar="NAME", help="Ask only this source.")
@click.option("--timeout", type=click.FloatRange(0, 86_400, min_open=True), metavar="SECONDS", help="Wait this long.")
@click.option("--sort", metavar="[-]FIELD", help="Order by this field, and not by rank.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Print the first N hits.")
@click.option("--clusters", is_flag=True, help="Group the hits by their words, and label each group.")
@format_option(FORMATS, "json; on a terminal, a table")
@output_option
@click.option("--stream", is_flag=True, help="Print each source's records as they come, neither merged nor ranked.")
@click.option("--plan", is_flag=True, help="Show what each source would be asked, and ask none.")
@click.option("--save", type=PATH, metavar="JOB.toml", help="Also save the query, as a job that tells of new hits.")
@click.option("--schedule", metavar="CRON", help="When the saved job runs, as in @daily.")
def search_command(
    file: Path,
    words: tuple[str, ...],
    sources: tuple[str, ...],
    timeout: float | None,
    sort: str | None,
    limit: int | None,
    clusters: bool,
    format_: str | None,
    output: Path | None,
    stream: bool,
    plan: bool,
    save: Path | None,
    schedule: str | None,
) -> None:
    """Send one query to many sources, and merge what they find.

    A QUERY is like: lamp (brand:altura OR brand:cobalt) price:10..50 NOT refurbished

    A saved query's file takes the place of both SOURCES.toml and QUERY.
    """
    asked = _asked(file, " ".join(words), sources)
    protect([file, asked.file], output)
    if stream and (sort or limit or clusters or output or format_):
        raise click.UsageError(
            "--stream prints JSON lines as they come, so it takes no --sort, --limit, --clusters, --format or -o"
        )
    if (schedule and not save) or (plan and save):
        raise click.UsageError("--plan saves nothing, so it takes no --save" if save else "--schedule needs --save")
    if save:
        _check_saving(asked, save, schedule)
    federation, query = read_federation(asked.file), asked.query
    protect(federation.files, output)
    if plan:
        say(*plan_lines(Search(federation, query, asked.sources).plan()))
        return
    as_table = not (format_ or output) and sys.stdout.isatty()
    format_ = output_format(format_, output, FORMATS, "json")

    def show(report: SourceReport) -> None:
        for found in report.found if stream else ():
            click.echo(to_json({**found.row, "_sources": [found.source]}))
        if report.status != "success" or sys.stderr.isatty():
            note(str(report))

    timeout = timeout or asked.timeout
    answer = search(
        federation, query, sources=asked.sources, timeout=timeout, sort=sort, clusters=clusters, on_report=show
    )
    if save:
        _save(asked.narrowed(answer.reports), save, schedule)
    hint = operator_hint(query)
    if hint and not answer.hits:
        note(f"elog: {hint}")
    if as_table and not stream:
        _print_table(answer, limit)
    elif output and not answer.hits and not _is_answered(answer.reports):
        note(f"elog: no source gave a result, so {output} is not written")
    elif not stream:
        with open_output(output) as target:
            write_hits(answer.hits[:limit], format_, target, gaps_in(answer.reports) if output else [])
    sys.exit(0 if all(report.status == "success" for report in answer.reports) else 1)


def _asked(file: Path, query: str, sources: tuple[str, ...]) -> SavedQuery:
    top = read_settings(file)
    if "search" not in top.values:
        if not query:
            raise click.UsageError("Missing argument 'QUERY...'.")
        return SavedQuery(file, query, sources)
    saved = SavedQuery.parse(top.table("search"))
    if query:
        raise UsageError(f"{file} is a saved query, and takes no other; its sources are in {saved.file}")
    return replace(saved, sources=sources or saved.sources)


def _check_saving(asked: SavedQuery, path: Path, schedule: str | None) -> None:
    if os.path.lexists(path):
        raise UsageError(f"{path} already exists; edit it, or save the query under another name")
    asked.job_text(path, schedule)
    if schedule:
        from elog.jobs.plan import check_cron

        check_cron(schedule)


def _save(asked: SavedQuery, path: Path, schedule: str | None) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, asked.job_text(path, schedule).encode())
    note(f"elog: saved; to be told of new hits: elog job {'schedule' if schedule else 'run'} {path}")


def _print_table(answer: Answer, limit: int | None) -> None:
    from rich.console import Console
    from rich.text import Text

    console, hits = Console(), answer.hits[:limit]
    if not answer.clusters:
        console.print(hit_table(hits, console.width) if hits else "nothing was found")
    for cluster in answer.clusters:
        own = [hit for hit in hits if hit.cluster == cluster.label]
        if own:
            console.rule(Text(f"{printable(cluster.label)}: {counted(len(cluster.hits), 'hit')}"), align="left")
            console.print(hit_table(own, console.width))


def _is_answered(reports: list[SourceReport]) -> bool:
    """Whether an empty result means that there is nothing to find."""
    statuses = {report.status for report in reports}
    return statuses - {"skipped"} == {"success"}
