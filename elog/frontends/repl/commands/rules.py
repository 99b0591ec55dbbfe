"""Commands that list, change, load and save the rules."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from difflib import ndiff
from pathlib import Path
from typing import TYPE_CHECKING

import click

from elog.engine.compiler.warnings import find_warnings
from elog.engine.syntax import ast
from elog.engine.syntax.parser import parse
from elog.errors import UsageError
from elog.frontends.repl import feedback
from elog.frontends.repl.commands.table import command, unquoted
from elog.frontends.repl.draft import Draft, lines_of, name_of
from elog.frontends.repl.screen import styled
from elog.text import counted

if TYPE_CHECKING:
    from elog.frontends.repl.shell import Shell

_SELECTORS = re.compile(r"(?:[\d,-]+\s+)+|(?:@\w+\s+(?=@)|\w+\s+(?=[\w@%]))?")


@command("list [WHICH]", "pattern", aliases=("l", "ls", "rules"))
def list_(shell: "Shell", which: str) -> None:
    """Show the rules, with line numbers.

    WHICH is a line (3), lines (3-5), a predicate's name, or a directive (@model).
    """
    session, screen = shell.session, shell.screen
    draft = session.draft
    if not draft.statements and not which:
        screen.note("there are no rules yet")
        return
    lines = screen.highlighted(draft.text.rstrip("\n"))
    chosen = draft.select(which) if which else draft.statements
    numbers = sorted({n for node in chosen for n in lines_of(node)}) if which else range(1, len(lines) + 1)
    width = len(str(len(lines)))
    numbered = [styled("").append(f"{n:>{width}}  ", "dim") + lines[n - 1] for n in numbers]
    for line in numbered:
        line.rstrip()
    screen.lines(numbered)
    for one in session.build.pending:
        if not which or one.statement in chosen:
            screen.warn(feedback.pending_note(one))


@command("replace [WHICH] RULE", "rule", aliases=("r",))
def replace_(shell: "Shell", argument: str) -> None:
    """Put a rule in the place of others.

    Without WHICH, it replaces all the rules that have its head.
    """
    draft, selectors = shell.session.draft, _SELECTORS.match(argument)
    which = selectors[0] if selectors else ""
    text = argument[len(which) :]
    if re.fullmatch(r"[\w,-]+", text):
        raise UsageError(f"give the new rule too, or change the old one with :edit {text}")
    if not (new := parse(text, "<input>").statements):
        raise UsageError("give the new rule too; to remove one, use :drop")
    changed = draft.replacing(draft.select(which or " ".join(map(name_of, new))), text)
    if changed.statements == draft.statements:
        feedback.preview(shell, new)
    feedback.change(shell, changed)


@command("edit [WHICH]", "pattern", aliases=("e",))
def edit(shell: "Shell", which: str) -> None:
    """Change a rule at the prompt, or all of them in $EDITOR.

    `:edit -` opens the editor again on what it last gave, should that have had an error.
    """
    draft = shell.session.draft
    if shell.screen.height is None:
        raise UsageError(":edit needs a terminal; use :replace")
    if which and which != "-":
        chosen = draft.select(which)
        lines = " ".join(str(node.span.line) for node in chosen)
        shell.next_input = f":replace {lines} " + " ".join(node.span.text for node in chosen)
        return
    try:
        text = click.edit(shell.refused_edit if which and shell.refused_edit else draft.text, extension=".elog")
    except click.ClickException as error:
        raise UsageError(f"{error.message}; set EDITOR to your editor's command") from None
    if text is None:
        shell.screen.note("nothing changed")
        return
    shell.refused_edit = text
    try:
        feedback.change(shell, replace(draft, text=text.rstrip() + "\n" if text.strip() else ""))
    except Exception:
        shell.next_input = ":edit -"
        raise
    shell.refused_edit = ""


@command("drop WHICH", "pattern", aliases=("delete", "rm"))
def drop(shell: "Shell", which: str) -> None:
    """Remove rules, by line or by name."""
    draft = shell.session.draft
    dropped = draft.dropping(draft.select(which))
    feedback.change(shell, dropped)
    _show_difference(shell, draft, dropped)


@command("clear", aliases=("reset",))
def clear(shell: "Shell", _: str) -> None:
    """Start afresh, with no rules."""
    count = len(shell.session.draft.statements)
    shell.session.change(Draft())
    shell.screen.note(f"dropped {counted(count, 'statement')}; :undo brings them back")


@command("undo")
def undo(shell: "Shell", _: str) -> None:
    """Take back the last change to the rules."""
    _step(shell, shell.session.undo)


@command("redo")
def redo(shell: "Shell", _: str) -> None:
    """Make the change again that :undo took back."""
    _step(shell, shell.session.redo)


@command("load [FILE]", "file")
def load(shell: "Shell", name: str) -> None:
    """Take a wrapper's rules in place of these; without FILE, read it again.

    To use a file's rules beside your own, type @import "FILE".
    """
    load_wrapper(shell, _file(shell, name, "load"))


def load_wrapper(shell: "Shell", path: Path) -> None:
    session, screen = shell.session, shell.screen
    was_unsaved = session.is_unsaved
    session.load(path)
    screen.note(f"loaded {path}: {counted(len(session.build.program.linked.all(ast.Rule)), 'rule')}")
    if was_unsaved:
        screen.warn("the rules before were not saved; :undo brings them back")
    for one in session.build.pending:
        screen.warn(feedback.pending_note(one))
    feedback.say_counts(shell)


@command("save [FILE]", "file", aliases=("w",))
def save(shell: "Shell", name: str) -> None:
    """Write the rules, formatted; without FILE, to where they came from."""
    _save(shell, name, overwrite=False)


@command("save! [FILE]", "file", aliases=("w!",))
def overwrite(shell: "Shell", name: str) -> None:
    """The same, even over another file, or one that has changed on disk."""
    _save(shell, name, overwrite=True)


@command("check")
def check(shell: "Shell", _: str) -> None:
    """List pending statements and warnings."""
    built = shell.session.build
    remarks = [*map(feedback.pending_note, built.pending), *map(str, find_warnings(built.program))]
    shell.screen.say("\n".join(remarks) or "no warnings", "yellow" if remarks else "")


def _save(shell: "Shell", name: str, *, overwrite: bool) -> None:
    session, path = shell.session, _file(shell, name, "save")
    if not session.draft.statements:
        raise UsageError("there are no rules to save")
    session.save(path, overwrite=overwrite)
    shell.screen.note(f"saved {path}")
    if pending := session.build.pending:
        shell.screen.warn(f"it holds {counted(len(pending), 'pending statement')}, so it cannot run as it is")


def _file(shell: "Shell", name: str, verb: str) -> Path:
    if path := Path(os.path.expanduser(unquoted(name))) if name else shell.session.draft.file:
        return path
    raise UsageError(f"the rules have no file yet; write :{verb} FILE")


def _step(shell: "Shell", move: Callable[[], None]) -> None:
    before = shell.session.draft
    move()
    _show_difference(shell, before, shell.session.draft)


def _show_difference(shell: "Shell", before: Draft, after: Draft) -> None:
    for line in ndiff(before.text.splitlines(), after.text.splitlines()):
        if line[0] in "+-":
            shell.screen.note(line, "green" if line[0] == "+" else "red")
