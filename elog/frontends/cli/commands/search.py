"""`elog search`."""

import sys
from pathlib import Path

import click

from elog.federation import SourceReport, read_federation, search
from elog.federation.answers import plan_search
from elog.federation.output import hit_table, operator_hint, plan_lines, write_hits
from elog.frontends.cli.options import PATH
from elog.frontends.cli.output import format_option, note, open_output, output_format, output_option, protect, say
from elog.wrappers.output.serialization import to_json
from elog.wrappers.output.writers import FORMATS


@click.command()
@click.argument("file", metavar="SOURCES.toml", type=PATH)
@click.argument("words", metavar="QUERY...", nargs=-1, required=True)
@click.option("--source", "sources", multiple=True, metavar="NAME", help="Ask only this source.")
@click.option("--timeout", type=click.FloatRange(0, 86_400, min_open=True), metavar="SECONDS", help="Wait this long.")
@click.option("--sort", metavar="[-]FIELD", help="Order by this field, and not by rank.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Print the first N hits.")
@format_option(FORMATS, "json; on a terminal, a table")
@output_option
@click.option("--stream", is_flag=True, help="Print each source's records as they come, neither merged nor ranked.")
@click.option("--plan", is_flag=True, help="Show what each source would be asked, and ask none.")
def search_command(
    file: Path,
    words: tuple[str, ...],
    sources: tuple[str, ...],
    timeout: float | None,
    sort: str | None,
    limit: int | None,
    format_: str | None,
    output: Path | None,
    stream: bool,
    plan: bool,
) -> None:
    """Send one query to many sources, and merge what they find.

    A QUERY is like: lamp (brand:altura OR brand:cobalt) price:10..50 NOT refurbished
    """
    protect([file], output)
    federation = read_federation(file)
    query = " ".join(words)
    if plan:
        say(*plan_lines(federation, plan_search(federation, query, sources)[1]))
        return
    if stream and (sort or limit or output or format_):
        raise click.UsageError(
            "--stream prints JSON lines as they come, so it takes no --sort, --limit, --format or -o"
        )
    as_table = not (format_ or output) and sys.stdout.isatty()
    format_ = output_format(format_, output, FORMATS, "json")

    def show(report: SourceReport) -> None:
        for found in report.found if stream else ():
            click.echo(to_json({**found.row, "_sources": [found.source]}))
        if report.status != "success" or sys.stderr.isatty():
            note(str(report))

    answer = search(federation, query, sources=sources, timeout=timeout, sort=sort, on_report=show)
    hint = operator_hint(query)
    if hint and not answer.hits:
        note(hint)
    if as_table and not stream:
        from rich.console import Console

        Console().print(hit_table(answer.hits[:limit]) if answer.hits else "nothing was found")
    elif output and not answer.hits and not _is_answered(answer.reports):
        note(f"elog: no source gave a result, so {output} is not written")
    elif not stream:
        # A file outlives the exit status, so it says itself what it lacks.
        gaps = [report for report in answer.reports if output and report.status not in ("success", "skipped")]
        with open_output(output) as target:
            write_hits(answer.hits[:limit], format_, target, gaps)
    sys.exit(0 if all(report.status == "success" for report in answer.reports) else 1)


def _is_answered(reports: list[SourceReport]) -> bool:
    """Whether an empty result means that there is nothing to find."""
    statuses = {report.status for report in reports}
    return statuses - {"skipped"} == {"success"}
