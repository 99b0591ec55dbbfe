"""Commands that list, change, load, save and explain the rules."""

import re
from dataclasses import replace
from difflib import ndiff
from pathlib import Path

import click

from elog.engine.compiler.warnings import find_warnings
from elog.engine.syntax import ast
from elog.engine.syntax.parser import parse
from elog.errors import UsageError
from elog.frontends.repl.commands.table import command, is_number, path_of, unquoted
from elog.frontends.repl.draft import Draft, Part, lines_of, name_of
from elog.frontends.repl.entries import kind_of
from elog.frontends.repl.screen import styled
from elog.frontends.repl.shell import Shell, pending_note, why_empty
from elog.text import counted
from elog.wrappers.explain import plan, why, why_fact, why_not
from elog.wrappers.output.places import place_of

SELECTORS = re.compile(r"(?:[\d,-]+\s+)+|(?:@\w+\s+(?=@)|(?!else\s)[\w.]+\s+(?!as\s)(?=[\w@%]))?")


@command("list [WHICH]", "pattern", aliases=("l", "ls", "rules"))
def list_(shell: Shell, which: str) -> None:
    """Show the rules, with line numbers.

    WHICH is a line (3), lines (3-5), a predicate's name, a field (book.price), or a directive (@model).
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
            screen.warn(pending_note(one))


@command("replace [WHICH] RULE", "rule", aliases=("r",))
def replace_(shell: Shell, argument: str) -> None:
    """Replace rules with a new one.

    Without WHICH, it replaces the rules that have its head: those with `else` if it has one, and otherwise the others.
    """
    draft, selectors = shell.session.draft, SELECTORS.match(argument)
    which = selectors[0] if selectors else ""
    text = argument[len(which) :]
    if re.fullmatch(r"[\w,-]+", text):
        raise UsageError(f"give the new rule too, or change the old one with :edit {text}")
    if kind_of(text) == "field":
        _replace_field(shell, which, text)
        return
    new = parse(text, "<input>").statements
    if not new:
        raise UsageError("give the new rule too; to remove one, use :drop")
    old = draft.select(which or " ".join(map(name_of, new)))
    if not which:
        kinds = {(name_of(node), _is_fallback(node)) for node in new}
        old = [node for node in old if (name_of(node), _is_fallback(node)) in kinds]
        old = [node for node in old if not isinstance(node, ast.FieldDecl)] or old
        if not old:
            raise UsageError("there is no such rule to replace; type it without :replace to add it")
    if any(isinstance(node, ast.FieldDecl) for node in old):
        raise UsageError("a rule cannot stand in the model; add it on its own, and give the field again without a path")
    changed = draft.replacing(old, text)
    if changed.statements == draft.statements:
        shell.preview(new)
    shell.change(changed)


def _is_fallback(node: Part) -> bool:
    return isinstance(node, ast.Rule) and node.is_fallback


def _replace_field(shell: Shell, which: str, text: str) -> None:
    if not which:
        shell.set_field(text)
        return
    draft = shell.session.draft
    old = [node for node in draft.select(which) if isinstance(node, ast.FieldDecl)]
    if len(old) != 1:
        raise UsageError(f"`{which.strip()}` must name one field of the model, as `book.price` does")
    shell.change(draft.replacing(old, text))


@command("edit [WHICH]", "pattern", aliases=("e",))
def edit(shell: Shell, which: str) -> None:
    """Change a rule or a field at the prompt, or all of them in $EDITOR.

    `:edit -` opens the editor again on your last edit, if that had an error.
    """
    draft = shell.session.draft
    if shell.screen.height is None:
        raise UsageError(":edit needs a terminal; use :replace")
    if which and which != "-":
        shell.next_input = _replacement(draft, draft.select(which))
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
        shell.change(replace(draft, text=text.rstrip() + "\n" if text.strip() else ""))
    except Exception:
        shell.next_input = ":edit -"
        raise
    shell.refused_edit = ""


def _replacement(draft: Draft, chosen: list[Part]) -> str:
    """The command that replaces these parts with themselves."""
    names = [name for name, field in draft.fields if any(field is node for node in chosen)]
    if len(names) == len(chosen) == 1:
        return f":replace {names[0] if '.' in names[0] else f'.{names[0]}'} {chosen[0].span.text}"
    if names:
        models = (node for node in draft.statements if isinstance(node, ast.ModelDecl))
        chosen = [*models, *(node for node in chosen if not isinstance(node, ast.FieldDecl))]
    lines = " ".join(str(node.span.line) for node in chosen)
    return f":replace {lines} " + " ".join(node.span.text for node in chosen)


@command("drop WHICH", "pattern", aliases=("delete", "rm"))
def drop(shell: Shell, which: str) -> None:
    """Remove rules or fields, by line or by name."""
    draft = shell.session.draft
    rest = draft.dropping(draft.select(which))
    shell.change(rest.dropping([node for node in rest.statements if node == ast.ModelDecl(())]))
    _show_changes(shell, draft)


@command("clear", aliases=("reset",))
def clear(shell: Shell, _: str) -> None:
    """Remove all the rules."""
    count = len(shell.session.draft.statements)
    shell.session.change(Draft())
    shell.screen.note(f"dropped {counted(count, 'statement')}; :undo brings them back")


@command("undo")
def undo(shell: Shell, _: str) -> None:
    """Undo the last change to the rules."""
    before = shell.session.draft
    shell.session.undo()
    _show_changes(shell, before)


@command("redo")
def redo(shell: Shell, _: str) -> None:
    """Redo the last change that was undone."""
    before = shell.session.draft
    shell.session.redo()
    _show_changes(shell, before)


@command("load [FILE]", "file")
def load(shell: Shell, name: str) -> None:
    """Replace the rules with a wrapper's; without FILE, read it again.

    To use a file's rules beside your own, type @import "FILE".
    """
    session = shell.session
    learned = None if name or session.draft.file else session.loaded
    load_wrapper(shell, learned or _file(shell, name, "load"))


def load_wrapper(shell: Shell, path: Path) -> None:
    session, screen = shell.session, shell.screen
    was_unsaved = session.is_unsaved
    session.load(path)
    modules = session.build.written.modules.values()
    rules, paths = len(ast.find(ast.Rule, *modules)), sum(bool(one.paths) for one in ast.find(ast.FieldDecl, *modules))
    sizes = [counted(paths, "field") + " with a path"] * bool(paths) + [counted(rules, "rule")] * bool(
        rules or not paths
    )
    screen.note(f"loaded {path}: {', '.join(sizes)}")
    if was_unsaved:
        screen.warn("the previous rules were not saved; :undo brings them back")
    for one in session.build.pending:
        screen.warn(pending_note(one))
    shell.say_counts()


@command("save [FILE]", "file", aliases=("w",))
def save(shell: Shell, name: str) -> None:
    """Write the rules, formatted; without FILE, to where they came from."""
    _save(shell, name, overwrite=False)


@command("save! [FILE]", "file", aliases=("w!",))
def overwrite(shell: Shell, name: str) -> None:
    """Save, even over another file, or one that has changed on disk."""
    _save(shell, name, overwrite=True)


@command("check")
def check(shell: Shell, _: str) -> None:
    """List pending statements and warnings."""
    built = shell.session.build
    remarks = [*map(pending_note, built.pending), *map(str, find_warnings(built.program))]
    shell.screen.say("\n".join(remarks) or "no warnings", "yellow" if remarks else "")


def _save(shell: Shell, name: str, *, overwrite: bool) -> None:
    session, path = shell.session, _file(shell, name, "save")
    if not session.draft.statements:
        raise UsageError("there are no rules to save")
    session.save(path, overwrite=overwrite)
    shell.screen.note(f"saved {path}")
    pending = session.build.pending
    if pending:
        shell.screen.warn(f"it holds {counted(len(pending), 'pending statement')}, so it cannot run as it is")


def _file(shell: Shell, name: str, verb: str) -> Path:
    path = path_of(name) if name else shell.session.draft.file
    if path:
        return path
    raise UsageError(f"the rules have no file yet; write :{verb} FILE")


def _show_changes(shell: Shell, before: Draft) -> None:
    for line in ndiff(before.text.splitlines(), shell.session.draft.text.splitlines()):
        if line[0] in "+-":
            shell.screen.note(line, "green" if line[0] == "+" else "red")


@command("why [WHAT]", "pattern")
def why_(shell: Shell, what: str) -> None:
    """Prove a value: the rules and nodes that gave it.

    WHAT is the number of a row in the last table (by default 1), a pattern, a text, or a place: book[0].price.
    """
    if what and not is_number(what):
        _require_running(shell, what)
        shell.screen.explain(why(shell.session.extraction, unquoted(what)))
        return
    if not what and shell.answer and shell.answer.relation and not shell.answer.rows:
        shell.screen.explain(why_empty(shell.answer))
        return
    answer, index = shell.row(what or "1")
    if answer.relation:
        shell.screen.explain(why_fact(answer.extraction, answer.relation, answer.rows[index]))
        return
    place = place_of(answer.rows[index][0])
    if place:
        shell.screen.say(f"the path selects {place.xpath}" + (f", at line {place.line}" if place.line else ""))


@command('whynot [PATTERN] ["TEXT"]', "pattern", aliases=("why-not",))
def why_not_(shell: Shell, argument: str) -> None:
    """Say why a pattern has no instances, or why a text is not extracted.

    Alone, it explains the last query if that had no answer, and otherwise all that the output lacks.
    """
    answer = shell.answer
    if not argument and answer and answer.relation and not answer.rows:
        shell.screen.explain(why_empty(answer))
        return
    target, _, text = ("", "", argument) if argument.startswith(("'", '"')) else argument.partition(" ")
    _require_running(shell, target)
    shell.screen.explain(why_not(shell.session.extraction, target or None, text=unquoted(text.strip()) or None))


@command("plan [PATTERN]", "pattern")
def plan_(shell: Shell, pattern: str) -> None:
    """Show the order in which rules and literals run, and their time."""
    _require_running(shell, pattern)
    shell.screen.explain(plan(shell.session.extraction, pattern or None))


def _require_running(shell: Shell, name: str) -> None:
    built = shell.session.build
    for one in built.pending:
        if name_of(one.statement) == name and name not in built.program.arities:
            raise UsageError(pending_note(one))
