"""`elog fmt`."""

import difflib
import re
import sys
from pathlib import Path

import click

from elog.engine.diagnostics import ProgramError, is_standard
from elog.engine.syntax.parser import source_of
from elog.engine.syntax.printer import format_source
from elog.errors import InputError
from elog.frontends.cli import error_message
from elog.frontends.cli.output import note
from elog.io.inputs.files import decode_text, encode_like, find_wrappers, read_bytes, rewrite
from elog.wrappers.files import is_learned


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="FILE...", type=click.Path(path_type=Path, readable=False))
@click.option("--check", is_flag=True, help="Write nothing, and exit with 1 if a file would change.")
@click.option("--diff", is_flag=True, help="Write nothing, and print the changes.")
def fmt_command(paths: tuple[Path, ...], check: bool, diff: bool) -> None:
    """Rewrite wrappers in the standard layout.

    A FILE may be a folder, or - to format standard input to standard output. A file with a syntax error is left as
    it is, and the exit status is then 2.
    """
    status = 0
    for path in find_wrappers(paths):
        try:
            if _format(path, check, diff) and check:
                status = max(status, 1)
        except BrokenPipeError:
            raise
        except (ProgramError, InputError, OSError) as error:
            note(f"elog: cannot write {path}: {error.strerror}" if isinstance(error, OSError) else error_message(error))
            status = 2
    sys.exit(status)


def _format(path: Path, check: bool, diff: bool) -> bool:
    """Format one file as the flags say. Returns whether its layout differs from the standard one."""
    if is_standard(path):
        raise InputError(f"{path} is part of Elog, and is formatted already")
    if is_learned(path):
        raise InputError(f"{path} is a learned wrapper, which has no rules to format; `elog compile` prints them")
    piped = str(path) == "-"
    original = sys.stdin.buffer.read() if piped else read_bytes(path)
    if piped:
        path = Path("<stdin>")
    source = source_of(decode_text(original, path), str(path))
    text = format_source(source)
    differs = text != source.text
    if diff:
        click.echo(_difference(source.text, text, source.name).encode(errors="replace"), nl=False)
    elif check:
        if differs:
            note(f"would format {source.name}")
    elif piped:
        click.echo(encode_like(text, original, path), nl=False)
    elif differs:
        rewrite(path, encode_like(text, original, path))
        note(f"formatted {source.name}")
    return differs


def _difference(before: str, after: str, name: str) -> str:
    old, new = (re.findall(r".*\n|.+", text) for text in (before, after))
    lines = difflib.unified_diff(old, new, name, name)
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
