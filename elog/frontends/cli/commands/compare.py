"""`elog compare`."""

import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import click

from elog.errors import UsageError
from elog.frontends.cli.help import GroupedCommand
from elog.frontends.cli.options import Setup, with_setup, with_web
from elog.io.http.gate import Gate, LocalGate
from elog.terminal import printable
from elog.text import counted
from elog.wrappers import fixtures
from elog.wrappers.batch import BatchSetup
from elog.wrappers.files import is_learned
from elog.wrappers.output.differences import disagreements, unshared
from elog.wrappers.result import Result

_SHOWN_DIFFERENCES = 20


@click.command("compare", cls=GroupedCommand)
@click.argument("first", metavar="A", type=click.Path(path_type=Path))
@click.argument("second", metavar="B", type=click.Path(path_type=Path))
@click.argument("inputs", nargs=-1, required=True, metavar="PAGE...")
@click.option("-v", "--verbose", is_flag=True, help="List every page and every difference.")
@with_web
@with_setup
def command(first: Path, second: Path, inputs: tuple[str, ...], verbose: bool, setup: Setup) -> None:
    """Show where two wrappers, written or learned, disagree.

    A PAGE is a URL, a file, a folder, a glob or a WARC archive. The fields that both wrappers have are compared.
    """
    names = (first.name, second.name) if first.name != second.name else (str(first), str(second))
    gate = LocalGate()
    jobs = _job(first, second, setup, gate), _job(second, first, setup, gate)
    _introduce(jobs, names)
    verdicts = Counter[str]()
    for page in fixtures.pages_to_test(inputs, setup.limits):
        verdict, lines = _judge(jobs[0](page), jobs[1](page), names)
        verdicts[verdict] += 1
        if lines or verbose:
            click.echo(f"{printable(page.name)}: {click.style(verdict, fg='red' if lines else 'green', bold=True)}")
        if not verbose and (hidden := len(lines) - _SHOWN_DIFFERENCES) > 0:
            lines[_SHOWN_DIFFERENCES:] = [f"and {hidden} more; --verbose lists them"]
        for line in lines:
            click.echo(f"  {printable(line)}")
    counts = ", ".join(f"{count} {verdict}" for verdict, count in sorted(verdicts.items()))
    click.echo(f"{counted(verdicts.total(), 'page')}: {counts}")
    sys.exit(0 if verdicts.keys() == {"same"} else 1)


def _job(path: Path, other: Path, setup: Setup, gate: Gate) -> BatchSetup:
    """A learned wrapper has no parameters or relations, so those given are meant for the written one."""
    own = replace(setup, params={}, relations={}) if is_learned(path) and not is_learned(other) else setup
    return own.job(path, gate)


def _introduce(jobs: tuple[BatchSetup, BatchSetup], names: tuple[str, str]) -> None:
    left, right = (job.wrapper.model.fields for job in jobs)
    if not {field.key for field in left} & {field.key for field in right}:
        keys = (", ".join(field.key for field in fields) for fields in (left, right))
        raise UsageError("the wrappers have no field in common: " + "; ".join(map("{} has {}".format, names, keys)))
    for name, own in zip(names, (list(unshared(left, right)), list(unshared(right, left))), strict=True):
        if own:
            click.echo(printable(f"not compared, as only {name} has them: {', '.join(own)}"), err=True)


def _judge(left: Result, right: Result, names: tuple[str, str]) -> tuple[str, list[str]]:
    if unreadable := [str(problem) for problem in left.problems if problem.code in ("input", "fetch")]:
        return "unreadable", unreadable
    lines = []
    # One wrapper's `failure` is another's `error`: a learned one has no required fields, but it rejects pages.
    if (left.status == "success") != (right.status == "success"):
        name, failed = (names[1], right) if left.status == "success" else (names[0], left)
        lines.append(f"only {name} has the status {failed.status}: {failed.problems[0]}")
    found = disagreements(left.data, left.model.fields, right.data, right.model.fields)
    lines += [difference.between(*names) for difference in found]
    return "different" if lines else "same", lines
