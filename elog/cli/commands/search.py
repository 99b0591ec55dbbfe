"""`elog search`."""

import sys
from contextlib import nullcontext
from pathlib import Path

import click

from elog.cli.commands.run import output_format
from elog.federation import SourceReport, read_federation, search
from elog.federation.asking import plan_search
from elog.federation.showing import hit_table, plan_lines, write_hits
from elog.output.writers import FORMATS, to_json
from elog.sources.wrapper_files import replacing
from elog.terminal import printable


@click.command("search")
@click.argument("file", metavar="SOURCES.toml", type=click.Path(path_type=Path))
@click.argument("words", metavar="QUERY...", nargs=-1, required=True)
@click.option("--source", "sources", multiple=True, metavar="NAME", help="Ask only this source.")
@click.option("--timeout", type=click.FloatRange(0, 86_400, min_open=True), metavar="SECONDS", help="Wait this long.")
@click.option("--sort", metavar="[-]FIELD", help="Order by this field, and not by rank.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Print the first N hits.")
@click.option("--format", "format_", type=click.Choice(FORMATS), help="[default: a table on a terminal, or json]")
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file.")
@click.option("--stream", is_flag=True, help="Print each source's records as they come, neither merged nor ranked.")
@click.option("--plan", is_flag=True, help="Show what each source would be asked, and ask none.")
def command(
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
    federation, query = read_federation(file), " ".join(words)
    if plan:
        return click.echo(printable("\n".join(plan_lines(federation, plan_search(federation, query, sources)[1]))))
    if stream and (sort or limit or output or format_):
        raise click.UsageError(
            "--stream prints JSON lines as they come, so it takes no --sort, --limit, --format or -o"
        )
    as_table = not (format_ or output) and sys.stdout.isatty()
    format_ = output_format(format_, output)

    def show(report: SourceReport) -> None:
        for found in report.found if stream else ():
            click.echo(to_json({**found.row, "_sources": [found.source]}))
        if report.status != "success" or sys.stderr.isatty():
            click.echo(printable(str(report)), err=True)

    answer = search(federation, query, sources=sources, timeout=timeout, sort=sort, on_report=show)
    if as_table and not stream:
        from rich.console import Console

        Console().print(hit_table(answer.hits[:limit]) if answer.hits else "nothing was found")
    elif not stream:
        with replacing(output) if output else nullcontext(sys.stdout.buffer) as target:
            write_hits(answer.hits[:limit], format_, target)
    sys.exit(any(report.status != "success" for report in answer.reports))
