"""`elog explain`."""

import sys
from itertools import islice
from pathlib import Path

import click

from elog.frontends.cli.help import GroupedCommand
from elog.frontends.cli.options import (
    Setup,
    with_setup,
    with_web,
    wrapper_argument,
)
from elog.frontends.cli.output import (
    fail,
    text_or_json_option,
)
from elog.io.inputs.arguments import iter_inputs
from elog.wrappers import explain
from elog.wrappers.extraction import Extraction
from elog.wrappers.output.serialization import to_json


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
