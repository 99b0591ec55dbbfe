"""The table of `:commands`. Dispatch, `:help` and completion all read it."""

import inspect
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from elog.errors import UsageError

if TYPE_CHECKING:
    from elog.frontends.repl.shell import Shell

Action = Callable[["Shell", str], None]
"""Called with all that follows the command's name."""

Completes = Literal["nothing", "file", "pattern", "rule", "path", "css", "xpath", "topic"]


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


def words(argument: str) -> list[str]:
    """Parted by spaces, except in quotes. As in rules, a backslash stays a backslash."""
    lexer = shlex.shlex(argument, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    try:
        return list(lexer)
    except ValueError:
        raise UsageError("a quote is not closed") from None


def unquoted(argument: str) -> str:
    is_quoted = len(argument) > 1 and argument[0] == argument[-1] and argument[0] in "\"'"
    return argument[1:-1] if is_quoted else argument


def is_number(argument: str) -> bool:
    return argument.isdecimal() and len(argument) < 10
