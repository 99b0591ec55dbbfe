"""Applies statements and queries, says what came of them, and remembers what later entries may refer to."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from elog.engine.compiler.ir import ROOT
from elog.engine.compiler.warnings import find_warnings
from elog.engine.diagnostics import ProgramError
from elog.engine.page import RawPage, Tree
from elog.engine.syntax import ast
from elog.engine.syntax.parser import parse
from elog.errors import ExtractionError, UsageError
from elog.frontends.repl.draft import NAME, Draft, Pending, name_of
from elog.frontends.repl.screen import QueryAnswer, Screen
from elog.frontends.repl.session import OpenPage, Session
from elog.induction.rules.proposals import Proposal
from elog.text import counted
from elog.wrappers.explain import Explanation, why_not
from elog.wrappers.extraction import Extraction

_PREVIEW_ROWS = 5


class Shell:
    def __init__(self, session: Session, screen: Screen) -> None:
        self.session, self.screen = session, screen
        self.answer: QueryAnswer | None = None
        self.table: QueryAnswer | None = None
        """The last answer that had rows, which commands name by number."""
        self.proposals: Sequence[Proposal] = ()
        """What `:find` last proposed."""
        self.proposed_under = ROOT
        """The pattern that they start from."""
        self.suggestions: Sequence[str] = ()
        """The wrappers that `:suggest` last proposed, unless `:find` came after it."""
        self.labels: dict[Path | str, tuple[RawPage | Tree, list[str]]] = {}
        """Each page that `:label` was used on, with its `name=value` pairs."""
        self.learned_files: set[Path] = set()
        """Those that `:learn` wrote, and may write again."""
        self.next_input = ""
        """What the next prompt starts with."""
        self.refused_edit = ""
        """What the editor last gave, if it had an error."""
        self.is_done = False
        self._sound_page: OpenPage | None = None
        """The open page, if the last run that was judged did not find it barren."""

    def remember(self, answer: QueryAnswer) -> None:
        self.answer, self.table = answer, answer if answer.rows else self.table

    def show(self, answer: QueryAnswer, limit: int | None = None) -> None:
        self.remember(answer)
        if answer.rows and answer.columns:
            self.screen.table(answer, limit)

    def row(self, number: str) -> tuple[QueryAnswer, int]:
        """The last table, and the index in it of the row that was shown with this number."""
        if self.table is None:
            raise UsageError("a number names a row of the last table, but there has been none")
        if not 1 <= int(number) <= len(self.table.rows):
            raise UsageError(f"there is no row {number}: the last table has {counted(len(self.table.rows), 'row')}")
        return self.table, int(number) - 1

    def add(self, text: str) -> None:
        draft, new = self.session.draft, parse(text, "<input>").statements
        if all(node in draft.statements for node in new):
            self.screen.note("that is there already")
            self.preview(new)
            return
        # An `else` that was typed first waits for a rule above it.
        heads = {node.head.name for node in new if isinstance(node, ast.Rule) and not node.is_fallback}
        waiting = (one for one in self.session.build.pending if any(need.code == "fallback" for need in one.needs))
        below = [
            one.statement for one in waiting if one.statement in draft.statements and name_of(one.statement) in heads
        ]
        self.change(draft.adding_above(below[0], text) if below else draft.adding(text))

    def set_field(self, entry: str) -> None:
        draft = self.session.draft.with_field(entry)
        if draft.statements == self.session.draft.statements:
            self.screen.note("that is there already")
        self.change(draft)

    def ask(self, text: str) -> None:
        try:
            answer = self.session.ask(text)
        except ProgramError as error:
            raise _blame_pending(self.session, error) from None
        self.show(answer)
        truth = "true" if answer.rows else "false"
        self.screen.say(counted(len(answer.rows), "answer") if answer.columns else truth, "bold")
        if not answer.rows:
            self.say_why_not(answer)
        self.warn_of_unloaded(answer.extraction)

    def change(self, draft: Draft) -> None:
        """Makes `draft` the current one, and shows what came of its new statements and of those that were pending."""
        session, screen = self.session, self.screen
        before, was_pending = session.draft.statements, [one.statement for one in session.build.pending]
        same = set(map(id, before))
        counts, new = (
            session.known_counts,
            [node for node in draft.statements if id(node) not in same and node not in before],
        )
        old_fields = {name: (field.paths, name in session.build.fields) for name, field in session.draft.fields}
        old_notes = {pending_note(one) for one in session.build.pending if isinstance(one.statement, ast.ModelDecl)}
        session.change(draft, trial=bool(new))
        built = session.build
        pending = [one.statement for one in built.pending]
        running = ((name, field) for name, field in draft.fields if field.paths and name in built.fields)
        paths = [built.fields[name] for name, field in running if old_fields.get(name) != (field.paths, True)]
        resumed = [node for node in was_pending if node in draft.statements and node not in pending]
        shown = self.preview([node for node in new if node not in pending], paths)
        for node in resumed:
            screen.note(f"`{name_of(node)}` is no longer pending")
        shown += self.preview([node for node in resumed if name_of(node) not in shown], rows=False)
        moved = [(name, counts[name], n) for name, n in session.known_counts.items() if counts.get(name, n) != n]
        named = built.names.keys() - {*shown, *map(name_of, new)}
        others = [f"{built.names[name]} {old:,} → {now:,}" for name, old, now in moved if name in named]
        if others:
            screen.note("also changed: " + ", ".join(others))
        for one in session.build.pending:
            if one.statement not in was_pending and pending_note(one) not in old_notes:
                screen.warn(pending_note(one))
        for warning in find_warnings(built.program, new):
            screen.warn(str(warning))
        # Rules that only find more cannot make a page barren, and to judge it takes the whole output.
        finds_more = not moved and any(session.known_counts.get(name) for name in shown)
        if new and (built.extractor.follows_links or not (finds_more and self._sound_page is session.opened)):
            self.warn_of_unloaded(session.extraction)

    def preview(
        self, statements: Sequence[ast.Statement], paths: Sequence[str] = (), *, rows: bool = True
    ) -> list[str]:
        """Shows the relations that these statements fill, after `paths`, and returns them all."""
        session, defined = self.session, list(paths)
        written_out = session.build.program.linked.all(ast.Rule)
        for node in statements:
            if isinstance(node, ast.Rule):
                # Where fields share its name, a rule fills the relations that it is written out to.
                filled = [rule.head.name for rule in written_out if rule.span == node.span]
                defined += filled or session.build.relations(node.head.name)
            elif isinstance(node, ast.RelationDecl):
                defined.append(node.name)
        defined = [name for name in dict.fromkeys(defined) if name in session.build.names]
        for name in defined:
            self.show_instances(name, _PREVIEW_ROWS if rows and len(defined) == 1 else 0)
        for node in statements:
            if isinstance(node, ast.ModelDecl) and session.opened.path:
                problems = session.extraction.records.problems
                count = counted(len(problems), "problem")
                verdict = f"{count}, first {problems[0]}" if problems else "the page meets it"
                self.screen.say(f"@model: {verdict}", "bold")
                self.screen.hint(":show prints the output")
            elif not isinstance(node, ast.Rule | ast.RelationDecl):
                self.screen.note(f"{name_of(node)} is set")
        return defined

    def show_instances(self, name: str, limit: int | None = None) -> None:
        """A limit of 0 gives the count alone."""
        session, screen = self.session, self.screen
        answer, rules = session.instances(name), session.build.program.rules.get(name, ())
        is_pattern = name in session.build.program.parents
        name = session.build.names.get(name, name)
        if is_pattern and session.opened.path is None:
            screen.note(f"{name}: added; open a page with :open FILE to see its instances")
            return
        summary = f"{name}: {counted(len(answer.rows), 'instance' if is_pattern else 'fact')}"
        summary += answer.coverage if answer.rows else ""
        screen.say(summary + (f", from {len(rules)} rules" if len(rules) > 1 else ""), "bold")
        if not answer.rows:
            self.say_why_not(answer)
        if limit != 0 and (rules or limit is None):
            self.show(answer, limit)

    def say_counts(self) -> None:
        """The number of instances of each pattern on the open page."""
        session, names = self.session, self.session.build.names
        patterns = [name for name in session.build.program.parents if name in names]
        if session.opened.path and patterns:
            try:
                facts = session.extraction.database.facts
            except ExtractionError as error:
                self.screen.warn(f"the rules cannot run on this page: {error}")
                return
            self.screen.note("instances: " + ", ".join(f"{names[name]} {len(facts(name)):,}" for name in patterns))
            self.warn_of_unloaded(session.extraction)

    def say_why_not(self, answer: QueryAnswer) -> None:
        if self.session.opened.path is None and answer.relation in answer.extraction.extractor.program.parents:
            self.screen.warn("no page is open; open one with :open FILE")
        else:
            self.screen.warn(why_empty(answer).summary)

    def warn_of_unloaded(self, extraction: Extraction) -> None:
        failures = extraction.documents.failures
        if failures:
            link, cause = next(iter(failures.items()))
            others = f" (and {len(failures) - 1} more)" if len(failures) > 1 else ""
            self.screen.warn(f"cannot load {link}{others}: {cause}")
        for budget in extraction.documents.unvisited:
            self.screen.warn(budget)
        for why in [*extraction.without_layout.values()][:1]:
            self.screen.warn(why)
        for page in extraction.barren[:1]:
            self.screen.warn(page.message)
        self._sound_page = None if extraction.barren else self.session.opened


def why_empty(answer: QueryAnswer) -> Explanation:
    """The heading above has said that it is empty, and the name of a query's relation would mean nothing."""
    explanation = why_not(answer.extraction, answer.relation)
    reason = re.sub(rf"^`?{answer.relation}`? is (?:empty|missing): ", "why not: ", explanation.summary)
    return replace(explanation, summary=re.sub(r" at <query>:\d+", "", reason))


def pending_note(pending: Pending) -> str:
    span, needs = pending.statement.span, pending.needs
    where = f"line {span.line}" if span.source.name == NAME else str(span)
    fields = dict.fromkeys(need.message.split("`")[1] for need in needs if need.code == "unfilled-field")
    reasons = ["no rule fills " + ", ".join(f"`{field}`" for field in fields) + " yet"] if fields else []
    for need in (need for need in needs if need.code != "unfilled-field"):
        hint = "the next one that you type goes above it" if need.code == "fallback" else need.hint
        reasons.append(need.message + (f" ({hint})" if hint else ""))
    reason = "; ".join(dict.fromkeys(reasons))
    return f"pending: `{name_of(pending.statement)}` at {where}: {reason}"


def _blame_pending(session: Session, error: ProgramError) -> ProgramError:
    """A query about a pending rule's predicate must not be told that nobody wrote one."""
    notes = {name_of(one.statement): pending_note(one) for one in session.build.pending}
    return ProgramError(
        replace(one, message=f"`{one.span.text}` cannot run yet", hint=notes[one.span.text])
        if one.code == "unknown-predicate" and one.span.text in notes
        else one
        for one in error.diagnostics
    )
