"""Commands that say why."""

from typing import TYPE_CHECKING

from elog.errors import UsageError
from elog.frontends.repl import feedback
from elog.frontends.repl.commands.table import command, is_number, unquoted
from elog.frontends.repl.draft import name_of
from elog.wrappers.explain import plan, why, why_fact, why_not
from elog.wrappers.output.places import place_of

if TYPE_CHECKING:
    from elog.frontends.repl.shell import Shell


@command("why [WHAT]", "pattern")
def why_(shell: "Shell", what: str) -> None:
    """Prove a value: the rules and nodes that gave it.

    WHAT is the number of a row in the last table (by default 1), a pattern, a text, or a place: book[0].price.
    """
    if what and not is_number(what):
        _require_running(shell, what)
        shell.screen.explain(why(shell.session.extraction, unquoted(what)))
        return
    if not what and shell.answer and shell.answer.relation and not shell.answer.rows:
        shell.screen.explain(feedback.why_empty(shell.answer))
        return
    answer, index = shell.row(what or "1")
    if answer.relation:
        shell.screen.explain(why_fact(answer.extraction, answer.relation, answer.rows[index]))
    elif place := place_of(answer.rows[index][0]):
        shell.screen.say(f"the path selects {place.xpath}" + (f", at line {place.line}" if place.line else ""))


@command('whynot [PATTERN] ["TEXT"]', "pattern", aliases=("why-not",))
def why_not_(shell: "Shell", argument: str) -> None:
    """Say where a pattern's candidates ran out, or why a text is not extracted.

    Alone, it explains the last query if that had no answer, and otherwise all that the output lacks.
    """
    answer = shell.answer
    if not argument and answer and answer.relation and not answer.rows:
        shell.screen.explain(feedback.why_empty(answer))
        return
    target, _, text = ("", "", argument) if argument.startswith(("'", '"')) else argument.partition(" ")
    _require_running(shell, target)
    shell.screen.explain(why_not(shell.session.extraction, target or None, text=unquoted(text.strip()) or None))


@command("plan [PATTERN]", "pattern")
def plan_(shell: "Shell", pattern: str) -> None:
    """Show the order in which rules and literals run, and their time."""
    _require_running(shell, pattern)
    shell.screen.explain(plan(shell.session.extraction, pattern or None))


def _require_running(shell: "Shell", name: str) -> None:
    built = shell.session.build
    for one in built.pending:
        if name_of(one.statement) == name and name not in built.program.arities:
            raise UsageError(feedback.pending_note(one))
