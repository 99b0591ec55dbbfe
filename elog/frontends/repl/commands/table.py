"""The table of `:commands`, which dispatch and completion read, and the general ones: `:help`, `:all` and `:quit`."""

import inspect
import os
import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from elog.engine.builtins.functions import AGGREGATES
from elog.engine.builtins.registry import Catalog
from elog.engine.diagnostics import did_you_mean
from elog.errors import UsageError
from elog.frontends.repl.screen import styled
from elog.frontends.repl.shell import Shell

Action = Callable[[Shell, str], None]
"""Called with all that follows the command's name."""

Completes = Literal["nothing", "file", "pattern", "rule", "path", "css", "xpath", "topic", "template"]
_ENTRIES = {
    "p(S, X) :- body.": "Add a rule, a fact or a directive, as in a file.",
    'book.title: text = "h3"': "Add a field to the model, or change it.",
    "?- p(X), not q(X).": "Ask a query.",
    "//h3/a  or  h3 > a": "Try an XPath or a CSS selector.",
    'jsonld("Book") / json("name")': "Try a path as the model has it. On a JSON page, `a.b` is enough.",
    "p": "Show a pattern's instances.",
}
_HELP_ORDER = ("page", "tokens", "rules", "examples", "table")
"""`:help` lists the commands by their modules."""


@dataclass(frozen=True)
class Command:
    name: str
    arguments: str
    """As `:help` shows them. What is not in brackets is required."""
    doc: str
    action: Action
    completes: Completes
    aliases: tuple[str, ...]

    @property
    def usage(self) -> str:
        return f":{self.name} {self.arguments}".rstrip()

    @property
    def summary(self) -> str:
        return self.doc.partition("\n")[0]


COMMANDS: dict[str, Command] = {}


def command(usage: str, completes: Completes = "nothing", aliases: tuple[str, ...] = ()) -> Callable[[Action], Action]:
    """Registers `:usage`. The action's docstring is its help, and the first line of that its summary."""

    def register(action: Action) -> Action:
        name, _, arguments = usage.partition(" ")
        COMMANDS[name] = Command(name, arguments, inspect.getdoc(action) or "", action, completes, aliases)
        return action

    return register


def matching(name: str) -> list[Command]:
    """The command with this name or alias, or else all that start with it."""
    exact = [one for one in COMMANDS.values() if name == one.name or name in one.aliases]
    return exact or [one for one in COMMANDS.values() if one.name.startswith(name)]


def run_command(shell: Shell, text: str) -> None:
    name, *rest = text.split(None, 1)
    name, argument = name.removeprefix(":"), "".join(rest).strip()
    found = matching(name or "help")
    if not found:
        hint = did_you_mean(f":{name}", [f":{known}" for known in COMMANDS]) or ":help lists them"
        raise UsageError(f"there is no command `:{name}`; {hint}")
    if len(found) > 1:
        raise UsageError(f"`:{name}` could be " + " or ".join(f":{one.name}" for one in found))
    chosen = found[0]
    is_required = bool(re.sub(r"\[.*?\]", "", chosen.arguments).strip())
    if (is_required and not argument) or (argument and not chosen.arguments):
        raise UsageError(f"write {chosen.usage}")
    chosen.action(shell, argument)


def words(argument: str) -> list[str]:
    """Split at spaces, except in quotes. As in rules, a backslash stays a backslash."""
    lexer = shlex.shlex(argument, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    try:
        return list(lexer)
    except ValueError:
        raise UsageError("a quote is not closed") from None


def unquoted(argument: str) -> str:
    is_quoted = len(argument) > 1 and argument[0] == argument[-1] and argument[0] in "\"'"
    return argument[1:-1] if is_quoted else argument


def path_of(argument: str) -> Path:
    return Path(os.path.expanduser(unquoted(argument)))


def is_number(argument: str) -> bool:
    return argument.isdecimal() and len(argument) < 10


@command("all", aliases=("more",))
def all_(shell: Shell, _: str) -> None:
    """Show the last answer again, in full."""
    if shell.screen.show_rest is None:
        raise UsageError("no answer was truncated")
    shell.screen.show_rest()


@command("help [TOPIC]", "topic", aliases=("h", "?"))
def help_(shell: Shell, topic: str) -> None:
    """Explain a command or a built-in; `:help builtins` lists those."""
    screen, known = shell.screen, list(built_ins(shell.session.catalog))
    if not topic:
        rows = list(_ENTRIES.items())
        for module in _HELP_ORDER:
            group = (one for one in COMMANDS.values() if one.action.__module__.endswith(module))
            rows += [("", ""), *((one.usage, one.summary) for one in group)]
        _columns(shell, rows)
        screen.hint("\nTab completes, Ctrl-R searches the history, and Ctrl-C stops a query or clears the line.")
        return
    if topic in ("builtins", "built-ins"):
        _columns(shell, [(usage, doc.partition("\n")[0]) for _, usage, doc in known])
        return
    name = topic.removeprefix(":").removeprefix("elog.")
    found = [(usage, doc) for other, usage, doc in known if other == name and not topic.startswith(":")]
    found += [(one.usage, one.doc) for one in COMMANDS.values() if name == one.name or name in one.aliases]
    if not found:
        hint = did_you_mean(name, [*COMMANDS, *(entry[0] for entry in known)]) or "try :help builtins"
        raise UsageError(f"there is no help on `{topic}`; {hint}")
    for usage, doc in found:
        screen.say(usage, "bold")
        screen.say("\n".join(f"  {line}" for line in doc.splitlines() if line))


@command("quit", aliases=("q", "exit"))
def quit_(shell: Shell, _: str) -> None:
    """Leave, as Ctrl-D does."""
    shell.is_done = True


def built_ins(catalog: Catalog) -> Iterator[tuple[str, str, str]]:
    """The name, usage and documentation of each predicate, function, aggregate and type."""
    yield "root", "root(URL, S)", "S is the input's document node."
    for name, predicates in catalog.predicates.items():
        yield from ((name, str(one), one.doc) for one in predicates.values())
    for name, functions in catalog.functions.items():
        yield from ((name, f"Y = {one}", one.doc) for one in functions.values())
    yield from ((name, f"Y = {name}{{X : body}}", one.doc) for name, one in AGGREGATES.items())
    yield from ((name, f"field: {name}", one.doc) for name, one in catalog.types.items())


def _columns(shell: Shell, rows: list[tuple[str, str]]) -> None:
    width = min(28, max(len(usage) for usage, _ in rows))
    shell.screen.lines(
        styled("") + styled(usage.ljust(width), "cyan") + styled(f"  {doc}") if usage else styled("")
        for usage, doc in rows
    )
