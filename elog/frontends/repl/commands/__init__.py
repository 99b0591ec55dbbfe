"""The `:commands`. To add one, write a function under `@command` in a module that is imported here."""

import re
from typing import TYPE_CHECKING

from elog.engine.diagnostics import did_you_mean
from elog.errors import UsageError
from elog.frontends.repl.commands import examples, explanations, general, page, rules  # noqa: F401
from elog.frontends.repl.commands.table import COMMANDS, matching

if TYPE_CHECKING:
    from elog.frontends.repl.shell import Shell


def run(shell: "Shell", text: str) -> None:
    name, argument = split(text)
    found = matching(name or "help")
    if not found:
        hint = did_you_mean(f":{name}", [f":{known}" for known in COMMANDS]) or ":help lists them"
        raise UsageError(f"there is no command `:{name}`; {hint}")
    if len(found) > 1:
        raise UsageError(f"`:{name}` could be " + " or ".join(f":{one.name}" for one in found))
    command = found[0]
    is_required = bool(re.sub(r"\[.*?\]", "", command.arguments).strip())
    if (is_required and not argument) or (argument and not command.arguments):
        raise UsageError(f"write {command.usage}")
    command.action(shell, argument)


def split(text: str) -> tuple[str, str]:
    """A command's name, without its colon, and its argument."""
    name, *rest = text.split(None, 1)
    return name.removeprefix(":"), "".join(rest).strip()
