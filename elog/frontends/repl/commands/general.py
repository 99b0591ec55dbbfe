"""Help, the rest of an answer, and leaving."""

from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from elog.engine.builtins.functions import AGGREGATES
from elog.engine.builtins.registry import Catalog
from elog.engine.diagnostics import did_you_mean
from elog.errors import UsageError
from elog.frontends.repl.commands.table import COMMANDS, Command, command
from elog.frontends.repl.screen import styled

if TYPE_CHECKING:
    from elog.frontends.repl.shell import Shell

_ENTRIES = {
    "p(S, X) :- body.": "Add a rule, a fact or a directive, as in a file.",
    "?- p(X), not q(X).": "Ask a query.",
    "//h3/a  or  h3 > a": "Try an XPath or a CSS selector.",
    "p": "Show a pattern's instances.",
}
_GROUPS = {"page": 0, "rules": 1, "explaining": 2, "general": 4}
"""Any other module's commands come before the general ones."""
_ROOT = "root", "root(URL, S)", "S is the input's document node."


@command("all", aliases=("more",))
def all_(shell: "Shell", _: str) -> None:
    """Show the last answer again, with nothing cut short."""
    if shell.screen.show_rest is None:
        raise UsageError("nothing has been cut short")
    shell.screen.show_rest()


@command("help [TOPIC]", "topic", aliases=("h", "?"))
def help_(shell: "Shell", topic: str) -> None:
    """Explain a command or a built-in; `:help builtins` lists those."""
    screen, known = shell.screen, list(built_ins(shell.session.catalog))
    if not topic:
        rows = list(_ENTRIES.items())
        for _, group in groupby(sorted(COMMANDS.values(), key=_place_in_help), _place_in_help):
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
def quit_(shell: "Shell", _: str) -> None:
    """Leave, as Ctrl-D does."""
    shell.is_done = True


def built_ins(catalog: Catalog) -> Iterator[tuple[str, str, str]]:
    """The name, usage and documentation of each predicate, function, aggregate and type."""
    yield _ROOT
    for name, predicates in catalog.predicates.items():
        yield from ((name, str(one), one.doc) for one in predicates.values())
    for name, functions in catalog.functions.items():
        yield from ((name, f"Y = {one}", one.doc) for one in functions.values())
    yield from ((name, f"Y = {name}{{X : body}}", one.doc) for name, one in AGGREGATES.items())
    yield from ((name, f"field: {name}", one.doc) for name, one in catalog.types.items())


def _place_in_help(one: Command) -> tuple[int, str]:
    module = one.action.__module__.rpartition(".")[2]
    return _GROUPS.get(module, 3), module


def _columns(shell: "Shell", rows: list[tuple[str, str]]) -> None:
    width = min(28, max(len(usage) for usage, _ in rows))
    shell.screen.lines(
        styled("") + styled(usage.ljust(width), "cyan") + styled(f"  {doc}") if usage else styled("")
        for usage, doc in rows
    )
