"""`elog test`."""

import sys
from collections import Counter
from pathlib import Path

import click

from elog.engine.values.urls import is_url
from elog.frontends.cli.help import GroupedCommand
from elog.frontends.cli.options import Setup, with_setup, with_web, wrapper_argument
from elog.io.inputs.arguments import without_own_files
from elog.terminal import printable
from elog.text import counted
from elog.wrappers import fixtures

_SHOWN_DIFFERENCES = 20


@click.command("test", cls=GroupedCommand)
@wrapper_argument
@click.argument("inputs", nargs=-1, required=True, metavar="PAGE...")
@click.option("--update", is_flag=True, help="Write the output to each page.json.")
@click.option("-v", "--verbose", is_flag=True, help="List every page and every difference.")
@with_web
@with_setup
def command(wrapper: Path, inputs: tuple[str, ...], update: bool, verbose: bool, setup: Setup) -> None:
    """Compare output with the page.json beside each page.

    A PAGE is a file, a folder or a glob. In page.json, null or [] means absent, and a key left out is not compared.
    For a URL with --cache crawl.warc, the labels are in crawl.json.
    """
    job, judge = setup.job(wrapper), fixtures.update if update else fixtures.check
    cache = Path(setup.web.cache) if setup.web.cache else None
    if sum(map(is_url, inputs)) > bool(cache):
        raise click.UsageError("a URL needs a --cache of its own: its labels are in the .json file beside that")
    verdicts, all_good = Counter[str](), True
    for page in without_own_files(fixtures.pages_to_test(inputs, setup.limits), inputs, lambda: setup.files(wrapper)):
        outcome = judge(page, job(page), cache)
        verdicts[outcome.verdict] += 1
        all_good &= outcome.is_good
        if verbose or outcome.notes or outcome.verdict not in ("passed", "unchanged"):
            _show(outcome, None if verbose else _SHOWN_DIFFERENCES)
    counts = ", ".join(f"{count} {verdict}" for verdict, count in sorted(verdicts.items()))
    click.echo(f"{counted(verdicts.total(), 'page')}: {counts}")
    sys.exit(0 if all_good else 1)


def _show(outcome: fixtures.FixtureOutcome, most: int | None) -> None:
    verdict = click.style(outcome.verdict, fg="green" if outcome.is_good else "red", bold=True)
    click.echo(f"{printable(outcome.page)}: {verdict}")
    lines = [str(difference) for difference in outcome.differences[:most]]
    if hidden := len(outcome.differences) - len(lines):
        lines.append(f"and {hidden} more; --verbose lists them")
    for line in (*lines, *outcome.notes):
        click.echo(f"  {printable(line)}")
