"""`elog check`."""

import json
import sys
from pathlib import Path

import click

from elog.engine.builtins.registry import Catalog
from elog.engine.diagnostics import Diagnostic, Span
from elog.engine.syntax.parser import source_of
from elog.frontends.checker import all_diagnostics, check_paths, check_source
from elog.frontends.cli.options import (
    plugin_option,
)
from elog.frontends.cli.output import (
    note,
    text_or_json_option,
)
from elog.io.inputs.files import decode_text, find_wrappers
from elog.terminal import printable
from elog.text import counted
from elog.wrappers.files import WRAPPER_SUFFIXES
from elog.wrappers.plugins import load_plugins

_STDIN = Path("-")


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="FILE...", type=click.Path(path_type=Path, readable=False))
@click.option("--strict", is_flag=True, help="Exit with 1 if there are warnings.")
@text_or_json_option
@plugin_option
def check_command(paths: tuple[Path, ...], strict: bool, format_: str, plugins: tuple[str, ...]) -> None:
    """Report the errors and warnings in wrappers.

    A FILE may be a folder, a flow (which is not run), or - for standard input. The exit status is 2 if there is an
    error.
    """
    catalog = Catalog(*load_plugins(plugins))
    named = find_wrappers(paths, WRAPPER_SUFFIXES)
    files = check_paths((path for path in named if path != _STDIN), catalog)
    if _STDIN in named:
        text = decode_text(sys.stdin.buffer.read(), Path("<stdin>"))
        files.append(check_source(source_of(text, "<stdin>"), catalog))
    found = all_diagnostics(files)
    errors = sum(diagnostic.severity == "error" for diagnostic in found)
    if format_ == "json":
        click.echo(json.dumps(list(map(_as_json, found)), indent=2))
    else:
        for diagnostic in found:
            click.echo(_coloured(diagnostic) + "\n", err=True)
        counts = [counted(n, noun) for n, noun in ((errors, "error"), (len(found) - errors, "warning")) if n]
        note(f"{counted(len(files), 'file')} checked: {', '.join(counts) or 'no problems'}")
    if errors:
        sys.exit(2)
    sys.exit(1 if found and strict else 0)


def _coloured(diagnostic: Diagnostic) -> str:
    label = f"{diagnostic.severity}[{diagnostic.code}]"
    colour = "red" if diagnostic.severity == "error" else "yellow"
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
