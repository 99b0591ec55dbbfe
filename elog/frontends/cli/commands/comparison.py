"""`elog test` and `elog compare`, which hold a wrapper's output against labels, or against another wrapper's."""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from elog.engine.model import Field
from elog.engine.values.urls import is_url
from elog.errors import UsageError
from elog.frontends.cli.help import GroupedCommand
from elog.frontends.cli.options import (
    PATH,
    Setup,
    with_setup,
    with_web,
    wrapper_argument,
)
from elog.frontends.cli.output import (
    note,
    say,
)
from elog.io.http.gate import Gate, LocalGate
from elog.io.inputs.arguments import without_own_files
from elog.terminal import printable
from elog.text import counted
from elog.wrappers import fixtures
from elog.wrappers.batch import BatchSetup
from elog.wrappers.files import is_learned
from elog.wrappers.output.differences import disagreements, unshared
from elog.wrappers.result import Result

_SHOWN_DIFFERENCES = 20
_verbose_option = click.option("-v", "--verbose", is_flag=True, help="List every page and every difference.")


@click.command(cls=GroupedCommand)
@wrapper_argument
@click.argument("inputs", nargs=-1, required=True, metavar="PAGE...")
@click.option("--update", is_flag=True, help="Write the output to each page.json.")
@_verbose_option
@with_web
@with_setup
def test_command(wrapper: Path, inputs: tuple[str, ...], update: bool, verbose: bool, setup: Setup) -> None:
    """Compare output with the page.json beside each page.

    A PAGE is a file, a folder or a glob. In page.json, null or [] means absent, and a key left out is not compared.
    For a URL with --cache crawl.warc, the labels are in crawl.json.
    """
    extract = setup.batch(wrapper)
    judge = fixtures.update if update else fixtures.check
    cache = Path(setup.web.cache) if setup.web.cache else None
    if sum(map(is_url, inputs)) > bool(cache):
        raise click.UsageError("a URL needs a --cache of its own: its labels are in the .json file beside that")
    verdicts = Counter[str]()
    all_good = True
    for page in without_own_files(fixtures.pages_to_test(inputs, setup.limits), inputs, lambda: setup.files(wrapper)):
        outcome = judge(page, extract(page), cache)
        verdicts[outcome.verdict] += 1
        all_good &= outcome.is_good
        if verbose or outcome.notes or outcome.verdict not in ("passed", "unchanged"):
            lines = [*_shortened(outcome.differences, verbose), *outcome.notes]
            _show_page(outcome.page, outcome.verdict, outcome.is_good, lines)
    _show_totals(verdicts)
    sys.exit(0 if all_good else 1)


@click.command(cls=GroupedCommand)
@click.argument("first", metavar="A", type=PATH)
@click.argument("second", metavar="B", type=PATH)
@click.argument("inputs", nargs=-1, required=True, metavar="PAGE...")
@_verbose_option
@with_web
@with_setup
def compare_command(first: Path, second: Path, inputs: tuple[str, ...], verbose: bool, setup: Setup) -> None:
    """Show where two wrappers, written or learned, disagree.

    A PAGE is a URL, a file, a folder, a glob or a WARC archive. The fields that both wrappers have are compared.
    """
    names = (first.name, second.name) if first.name != second.name else (str(first), str(second))
    gate = LocalGate()
    left = _load(first, second, setup, gate)
    right = _load(second, first, setup, gate)
    _check_fields(left.wrapper.model.fields, right.wrapper.model.fields, names)
    verdicts = Counter[str]()
    for page in fixtures.pages_to_test(inputs, setup.limits):
        verdict, lines = _judge(left(page), right(page), names)
        verdicts[verdict] += 1
        if lines or verbose:
            _show_page(page.name, verdict, not lines, _shortened(lines, verbose))
    _show_totals(verdicts)
    sys.exit(0 if verdicts.keys() == {"same"} else 1)


def _load(path: Path, other: Path, setup: Setup, gate: Gate) -> BatchSetup:
    """A learned wrapper has no parameters or relations, so those given are meant for the written one."""
    own = replace(setup, params={}, relations={}) if is_learned(path) and not is_learned(other) else setup
    return own.batch(path, gate)


def _check_fields(left: tuple[Field, ...], right: tuple[Field, ...], names: tuple[str, str]) -> None:
    if not {field.key for field in left} & {field.key for field in right}:
        keys = (", ".join(field.key for field in fields) for fields in (left, right))
        raise UsageError("the wrappers have no field in common: " + "; ".join(map("{} has {}".format, names, keys)))
    for name, own in zip(names, (list(unshared(left, right)), list(unshared(right, left))), strict=True):
        if own:
            note(f"not compared, as only {name} has them: {', '.join(own)}")


def _judge(left: Result, right: Result, names: tuple[str, str]) -> tuple[str, list[str]]:
    """The verdict on a page, and the differences."""
    unreadable = [str(problem) for problem in left.problems if problem.code in ("input", "fetch")]
    if unreadable:
        return "unreadable", unreadable
    lines = []
    # One wrapper's `failure` is another's `error`: a learned one has no required fields, but it rejects pages.
    if (left.status == "success") != (right.status == "success"):
        name, failed = (names[1], right) if left.status == "success" else (names[0], left)
        lines.append(f"only {name} has the status {failed.status}: {failed.problems[0]}")
    found = disagreements(left.data, left.model.fields, right.data, right.model.fields)
    lines += [difference.between(*names) for difference in found]
    return "different" if lines else "same", lines


def _shortened(differences: Sequence[object], verbose: bool) -> list[str]:
    lines = [str(difference) for difference in differences]
    hidden = len(lines) - _SHOWN_DIFFERENCES
    if hidden > 0 and not verbose:
        lines[_SHOWN_DIFFERENCES:] = [f"and {hidden} more; --verbose lists them"]
    return lines


def _show_page(page: str, verdict: str, is_good: bool, lines: list[str]) -> None:
    click.echo(f"{printable(page)}: {click.style(verdict, fg='green' if is_good else 'red', bold=True)}")
    say(*(f"  {line}" for line in lines))


def _show_totals(verdicts: Counter[str]) -> None:
    counts = ", ".join(f"{count} {verdict}" for verdict, count in sorted(verdicts.items()))
    say(f"{counted(verdicts.total(), 'page')}: {counts}")
