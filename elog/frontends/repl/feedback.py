"""What is said, unasked, when the rules change."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from elog.engine.compiler.warnings import find_warnings
from elog.engine.diagnostics import ProgramError
from elog.engine.syntax import ast
from elog.errors import ExtractionError
from elog.frontends.repl.draft import NAME, Draft, Pending, name_of
from elog.frontends.repl.screen import QueryAnswer
from elog.frontends.repl.session import Session
from elog.text import counted
from elog.wrappers.explain import Explanation, why_not
from elog.wrappers.extraction import Extraction

if TYPE_CHECKING:
    from elog.frontends.repl.shell import Shell

_PREVIEW_ROWS = 5
_UNUSED = ("unused-rule", "unused-parameter")
"""No cause for a warning while a wrapper is being written."""


def change(shell: "Shell", draft: Draft) -> None:
    """Makes `draft` the current one, and shows what came of its new statements and of those that waited."""
    session, screen = shell.session, shell.screen
    before, waited = session.draft.statements, session.build.pending
    counts, new = session.known_counts, [node for node in draft.statements if node not in before]
    session.change(draft, trial=bool(new))
    waiting = [one.statement for one in session.build.pending]
    woken = [one.statement for one in waited if one.statement in draft.statements and one.statement not in waiting]
    preview(shell, [node for node in new if node not in waiting])
    for node in woken:
        screen.note(f"`{name_of(node)}` is no longer pending")
    preview(shell, woken, rows=False)
    shown = set(map(name_of, new + woken))
    moved = [(name, counts[name], n) for name, n in session.known_counts.items() if counts.get(name, n) != n]
    if others := [f"{name} {old:,} → {now:,}" for name, old, now in moved if name not in shown]:
        screen.note("also changed: " + ", ".join(others))
    for one in session.build.pending:
        if one.statement not in [old.statement for old in waited]:
            screen.warn(pending_note(one))
    for warning in find_warnings(session.build.program):
        is_new = any(node.span.start <= warning.span.start < node.span.end for node in new)
        if is_new and warning.code not in _UNUSED:
            screen.warn(str(warning))
    if new:
        warn_of_unloaded(shell, session.extraction)


def preview(shell: "Shell", statements: Sequence[ast.Statement], *, rows: bool = True) -> None:
    session = shell.session
    defined = [
        node.name if isinstance(node, ast.RelationDecl) else node.head.name
        for node in statements
        if isinstance(node, ast.Rule | ast.RelationDecl)
    ]
    for name in dict.fromkeys(defined):
        if name in session.build.program.arities:
            show_instances(shell, name, _PREVIEW_ROWS if rows and len(set(defined)) == 1 else 0)
    for node in statements:
        if isinstance(node, ast.ModelDecl) and session.opened.path:
            problems = session.extraction.records.problems
            verdict = f"{counted(len(problems), 'problem')}, first {problems[0]}" if problems else "the page meets it"
            shell.screen.say(f"@model: {verdict}", "bold")
            shell.screen.hint(":show prints the output")
        elif not isinstance(node, ast.Rule | ast.RelationDecl):
            shell.screen.note(f"{name_of(node)} is set")


def show_instances(shell: "Shell", name: str, limit: int | None = None) -> None:
    """A limit of 0 gives the count alone."""
    session, screen = shell.session, shell.screen
    answer, rules = session.instances(name), session.build.program.rules.get(name, ())
    is_pattern = name in session.build.program.parents
    if is_pattern and session.opened.path is None:
        screen.note(f"{name}: added; open a page with :open FILE to see its instances")
        return
    summary = f"{name}: {counted(len(answer.rows), 'instance' if is_pattern else 'fact')}"
    summary += answer.coverage if answer.rows else ""
    screen.say(summary + (f", from {len(rules)} rules" if len(rules) > 1 else ""), "bold")
    if not answer.rows:
        say_why_not(shell, answer)
    if limit != 0 and (rules or limit is None):
        shell.show(answer, limit)


def say_counts(shell: "Shell") -> None:
    """How every pattern fares on the open page."""
    session = shell.session
    if session.opened.path and (patterns := session.build.program.parents):
        try:
            facts = session.extraction.database.facts
        except ExtractionError as error:
            shell.screen.warn(f"the rules cannot run on this page: {error}")
            return
        shell.screen.note("instances: " + ", ".join(f"{name} {len(facts(name)):,}" for name in patterns))
        warn_of_unloaded(shell, session.extraction)


def say_why_not(shell: "Shell", answer: QueryAnswer) -> None:
    if shell.session.opened.path is None and answer.relation in answer.extraction.extractor.program.parents:
        shell.screen.warn("no page is open; open one with :open FILE")
    else:
        shell.screen.warn(why_empty(answer).summary)


def why_empty(answer: QueryAnswer) -> Explanation:
    """The heading above has said that it is empty, and the name of a query's relation would mean nothing."""
    explanation = why_not(answer.extraction, answer.relation)
    reason = re.sub(rf"^`?{answer.relation}`? is (?:empty|missing): ", "why not: ", explanation.summary)
    return replace(explanation, summary=reason)


def warn_of_unloaded(shell: "Shell", extraction: Extraction) -> None:
    if failures := extraction.documents.failures:
        link, cause = next(iter(failures.items()))
        others = f" (and {len(failures) - 1} more)" if len(failures) > 1 else ""
        shell.screen.warn(f"cannot load {link}{others}: {cause}")
    for budget in extraction.documents.unvisited:
        shell.screen.warn(budget)


def pending_note(pending: Pending) -> str:
    span, needs = pending.statement.span, pending.needs
    where = f"line {span.line}" if span.source.name == NAME else str(span)
    if isinstance(pending.statement, ast.ModelDecl):
        fields = dict.fromkeys(re.split(r"\W", need.span.text)[0] for need in needs)
        reason = "no rule fills " + ", ".join(f"`{field}`" for field in fields) + " yet"
    else:
        reason = "; ".join(dict.fromkeys(need.message + (f" ({need.hint})" if need.hint else "") for need in needs))
    return f"pending: `{name_of(pending.statement)}` at {where}: {reason}"


def blame_pending(session: Session, error: ProgramError) -> ProgramError:
    """A query about a pending rule's predicate must not be told that nobody wrote one."""
    notes = {name_of(one.statement): pending_note(one) for one in session.build.pending}
    return ProgramError(
        replace(one, message=f"`{one.span.text}` cannot run yet", hint=notes[one.span.text])
        if one.code == "unknown-predicate" and one.span.text in notes
        else one
        for one in error.diagnostics
    )


def unsaved_note(session: Session) -> str:
    changes = f"changes to {session.draft.file}" if session.draft.file else "rules"
    return f"the {changes} are not saved"
