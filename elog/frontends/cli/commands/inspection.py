"""`elog check`, `elog test`, `elog compare` and `elog explain`, which examine a wrapper and its output."""

import json
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import click

from elog.engine.builtins.registry import Catalog
from elog.engine.diagnostics import Diagnostic, Span
from elog.engine.model import Field
from elog.engine.syntax.parser import source_of
from elog.engine.values.urls import is_url
from elog.errors import UsageError
from elog.frontends.cli import GroupedCommand
from elog.frontends.cli.options import PATH, Setup, plugin_option, with_setup, with_web, wrapper_argument
from elog.frontends.cli.output import fail, note, say, text_or_json_option
from elog.io.http.gate import Gate, LocalGate
from elog.io.inputs.arguments import iter_inputs, without_own_files
from elog.io.inputs.files import decode_text, find_wrappers
from elog.terminal import printable
from elog.text import counted
from elog.wrappers import fixtures
from elog.wrappers.batch import BatchSetup
from elog.wrappers.extraction import Extraction
from elog.wrappers.files import WRAPPER_SUFFIXES, is_learned
from elog.wrappers.output.differences import disagreements, unshared
from elog.wrappers.output.serialization import to_json
from elog.wrappers.plugins import load_plugins
from elog.wrappers.result import Result

_STDIN = Path("-")
_SHOWN_DIFFERENCES = 20
_verbose_option = click.option("-v", "--verbose", is_flag=True, help="List every page and every difference.")


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="FILE...", type=click.Path(path_type=Path, readable=False))
@click.option("--strict", is_flag=True, help="Exit with 1 if there are warnings.")
@text_or_json_option
@plugin_option
def check_command(paths: tuple[Path, ...], strict: bool, format_: str, plugins: tuple[str, ...]) -> None:
    """Report the errors and warnings in wrappers, and what keeps a crawl from streaming.

    A FILE may be a folder, a flow (which is not run), or - for standard input. The exit status is 2 if there is an
    error.
    """
    from elog.frontends.checker import all_diagnostics, check_paths, check_source

    catalog = Catalog(*load_plugins(plugins))
    named = find_wrappers(paths, WRAPPER_SUFFIXES)
    files = check_paths((path for path in named if path != _STDIN), catalog)
    if _STDIN in named:
        text = decode_text(sys.stdin.buffer.read(), Path("<stdin>"))
        files.append(check_source(source_of(text, "<stdin>"), catalog))
    found = all_diagnostics(files)
    errors = sum(diagnostic.severity == "error" for diagnostic in found)
    shown = [*found, *dict.fromkeys(one for file in files for one in file.notes())]
    if format_ == "json":
        click.echo(json.dumps(list(map(_as_json, shown)), indent=2))
    else:
        for diagnostic in shown:
            click.echo(_coloured(diagnostic) + "\n", err=True)
        counts = [counted(n, noun) for n, noun in ((errors, "error"), (len(found) - errors, "warning")) if n]
        note(f"{counted(len(files), 'file')} checked: {', '.join(counts) or 'no problems'}")
    if errors:
        sys.exit(2)
    sys.exit(1 if found and strict else 0)


def _coloured(diagnostic: Diagnostic) -> str:
    label = f"{diagnostic.severity}[{diagnostic.code}]"
    colour = {"error": "red", "warning": "yellow", "note": "blue"}[diagnostic.severity]
    return printable(str(diagnostic)).replace(label, click.style(label, fg=colour, bold=True), 1)


def _as_json(diagnostic: Diagnostic) -> dict[str, object]:
    span = diagnostic.span
    end = Span(span.source, span.end, span.end)
    return {
        "file": span.source.name,
        "line": span.line,
        "column": span.column,
        "end_line": end.line,
        "end_column": end.column,
        "severity": diagnostic.severity,
        "code": diagnostic.code,
        "message": diagnostic.message,
        "hint": diagnostic.hint,
    }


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


@click.command(cls=GroupedCommand)
@wrapper_argument
@click.argument("page")
@click.argument("target", required=False)
@click.option("--why-not", is_flag=True, help="Say why TARGET is empty or short, or why it has no more.")
@click.option("--text", metavar="TEXT", help="Say why this text is not extracted, as TARGET or at all.")
@click.option("--plan", is_flag=True, help="Show how the rules run, and the facts and time of each.")
@text_or_json_option
@with_web
@with_setup
def explain_command(
    wrapper: Path,
    page: str,
    target: str | None,
    why_not: bool,
    text: str | None,
    plan: bool,
    format_: str,
    setup: Setup,
) -> None:
    """Say why a value was extracted, or why not.

    TARGET is a path in the data such as 'book[0].price', a pattern, or an extracted text. It gets its proof, or the
    reason why it is missing. Without one, each problem of the page is explained.
    """
    from elog.wrappers import explain  # the others start faster without it

    if plan and (why_not or text is not None):
        raise click.UsageError("--plan goes with neither --why-not nor --text")
    extraction = _traced(wrapper, page, setup)
    if plan:
        answer = explain.plan(extraction, target)
    elif why_not or text is not None:
        answer = explain.why_not(extraction, target, text=text)
    elif target is None:
        answer = explain.overview(extraction)
    else:
        answer = explain.why(extraction, target)
    if format_ == "json":
        click.echo(to_json(answer.to_dict(), indent=sys.stdout.isatty()))
    elif sys.stdout.isatty():
        from rich.console import Console

        Console().print(answer, soft_wrap=True)
    else:
        click.echo(str(answer))


def _traced(wrapper: Path, page: str, setup: Setup) -> Extraction:
    extract = setup.batch(wrapper)
    inputs = list(islice(iter_inputs([page], setup.limits), 2))
    if len(inputs) != 1:
        raise click.UsageError(f"name one page; {page} holds {'several' if inputs else 'none'}")
    result = extract(inputs[0])
    if result.replay is None:
        reason = str(result.problems[0]).removeprefix(f"{result.source}: ")
        fail(f"{result.source}: {reason}")
    return result.trace()
