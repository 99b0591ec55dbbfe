"""Commands that write rules from examples."""

import re
from typing import TYPE_CHECKING

from elog.ambient import entered
from elog.dom.objects import WebObject
from elog.errors import UsageError
from elog.finding import propose
from elog.phrases import counted
from elog.repl.commands.table import command, is_number, words
from elog.repl.screen import styled

if TYPE_CHECKING:
    from elog.repl.shell import Shell

_VALUES_SHOWN = 5


@command('find [in PATTERN] "TEXT"…', "pattern")
def find(shell: "Shell", argument: str) -> None:
    """Propose rules that extract these texts and their like.

    With `in PATTERN`, the rules start from that pattern's instances. One text needs no quotes.
    """
    session, screen = shell.session, shell.screen
    document, parent, scopes = session.require_page(), "root", None
    inside = re.fullmatch(r"in\s+(\w+)\s+(.+)", argument, re.DOTALL)
    if inside and (inside[1] in session.build.program.arities or inside[2].startswith(("'", '"'))):
        parent, argument = inside.groups()
        rows = session.instances(parent).rows
        scopes = list(dict.fromkeys(row[-1] for row in rows if row and isinstance(row[-1], WebObject)))
        if not scopes:
            raise UsageError(f"`{parent}` has no instances to look in; :whynot {parent} says why")
    texts = words(argument) if argument.startswith(("'", '"')) else [argument]
    with entered(session.extraction.ambient):
        proposals = propose(document, texts, parent=parent, scopes=scopes)
    shell.proposals = [proposal.rule.strip() for proposal in proposals]
    if not proposals:
        raise UsageError("no rule was found that extracts all these texts")
    for number, proposal in enumerate(proposals, 1):
        first, *rest = screen.highlighted(proposal.rule.strip())
        screen.lines([styled("").append(f"{number}  ", "bold") + first, *(styled("   ") + line for line in rest)])
        values = proposal.values[: screen.height and _VALUES_SHOWN]
        listed = ", ".join(f'"{value}"' for value in values) + (", …" if len(values) < len(proposal.values) else "")
        screen.clipped([styled(f"   {counted(len(proposal.values), 'value')}: {listed}", "dim")])
    screen.hint(":adopt 1 NAME adds the first as the rule for NAME")


@command("adopt [NUMBER] NAME", aliases=("use",))
def adopt(shell: "Shell", argument: str) -> None:
    """Add a proposal of :find, by default the first, as a rule with this name."""
    *numbers, name = argument.split()
    if len(numbers) > 1 or not all(map(is_number, numbers)) or not re.fullmatch(r"[^\W\dA-Z_]\w*", name):
        raise UsageError("write :adopt NUMBER NAME, with a name that starts with a small letter")
    number = int(numbers[0]) if numbers else 1
    if not 1 <= number <= len(shell.proposals):
        count = len(shell.proposals)
        raise UsageError(f"there is no proposal {number}; " + (f"there are {count}" if count else ":find makes some"))
    rule = re.sub(r"^item(?=\()", name, shell.proposals[number - 1], flags=re.MULTILINE)
    shell.screen.lines(shell.screen.highlighted(rule))
    shell.add(rule)
