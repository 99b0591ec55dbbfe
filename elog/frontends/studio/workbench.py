"""A wrapper's text on the open pages, with what the user has shown so far, and why a node is or is not extracted."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from elog.engine.compiler.ir import ROOT
from elog.engine.compiler.shorthand import group_names
from elog.engine.context import entered
from elog.engine.diagnostics import ProgramError, Source
from elog.engine.dom.document import Document
from elog.engine.dom.objects import Element, SiblingRun, WebObject
from elog.engine.syntax import ast
from elog.engine.syntax.parser import parse
from elog.errors import ExtractionError, UsageError
from elog.frontends.studio.generator import Body, Match, Scopes
from elog.frontends.studio.picks import Pick, attribute_of, host, twins
from elog.frontends.studio.runs import Runner, StudioRun
from elog.frontends.studio.script import WrapperText
from elog.induction.rules.outline import Outline, outline_of
from elog.induction.rules.readings import Reading, spread
from elog.induction.rules.routes import route_of
from elog.wrappers import explain
from elog.wrappers.explain.blame import Diagnosis, Focus, Inquiry
from elog.wrappers.explain.explanation import Explanation, describe

_MAX_PAGES_COMPARED = 12
_MAX_PATTERNS_EXPLAINED = 30


@dataclass
class Hints:
    """Hints that outlast one gesture. Without them pointing still works, from the matches that the rules have."""

    generated: dict[object, Reading] = field(default_factory=dict)
    """The rules that pointing wrote, and so may replace without a trace. Any change makes one the user's."""
    feedback: defaultdict[tuple[Outline, str], dict[int, Reading | None]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    """For a page and a pattern: how to read each node that was shown as right, and None for a wrong one."""


def _rule_key(rule: ast.Rule) -> object:
    """What stays the same when a rule is laid out anew or moved to the model, or it or its parent is renamed."""
    return route_of(rule) or (rule.head.args, rule.body[1:], rule.range)


def _is_selecting(goal: ast.Literal, parent: str) -> bool:
    match goal:
        case ast.Atom("subtext", (_, ast.Call("re", (ast.Constant(str(regex)),)), _)):
            return "(" in regex
        case ast.Atom("subelem", (_, path, _)):
            return not isinstance(path, ast.Call) or path.name == "css"
        case ast.Atom(name):
            return name in (parent, "subatt", "before", "after")
        case ast.Comparison("!=", _, ast.Constant("")):
            return True
    return False


def _cutter(rule: ast.Rule) -> str | None:
    for literal in rule.body:
        match literal:
            case ast.Atom("subtext", (_, ast.Call("re", (ast.Constant(str(regex)),)), _)) if "(" in regex:
                return regex
    return None


@dataclass(frozen=True)
class Workbench:
    """The first document is the one that the user points at."""

    runner: Runner
    hints: Hints
    script: WrapperText
    file: str | None
    documents: Sequence[Document]

    @property
    def page(self) -> Outline:
        return outline_of(self.documents[0])

    @cached_property
    def run(self) -> StudioRun:
        try:
            return self.runner.run(self.source, self.documents[0])
        except ProgramError as error:
            first = error.diagnostics[0]
            raise UsageError(f"line {first.span.line} of the source has an error: {first.message}") from None

    @cached_property
    def other_runs(self) -> list[StudioRun]:
        """On the other open pages, and on those that links have led to."""
        shown = {page.doc for (page, _), nodes in self.hints.feedback.items() if nodes}
        runs, first = {self.documents[0]: self.run}, self.documents[:_MAX_PAGES_COMPARED]
        for document in (one for one in self.documents if one in first or one in shown):
            reaching = next((run for run in runs.values() if document in run.extraction.documents.held), None)
            with suppress(ExtractionError):
                runs[document] = (
                    replace(reaching, document=document) if reaching else self.runner.run(self.source, document)
                )
        urls = {document.url for document in runs}
        linked = {one.url: replace(run, document=one) for run in runs.values() for one in run.extraction.documents.held}
        others = [run for url, run in linked.items() if url not in urls]
        return [*list(runs.values())[1:], *spread(others, _MAX_PAGES_COMPARED)]

    @property
    def runs(self) -> list[StudioRun]:
        return [self.run, *self.other_runs]

    @property
    def source(self) -> Source:
        return self.runner.source(self.script.text, self.file)

    def check(self) -> None:
        """Raises UsageError unless the text runs."""
        _ = self.run

    def of(self, script: WrapperText) -> "Workbench":
        return replace(self, script=script)

    @property
    def names(self) -> set[str]:
        """Those that a new pattern cannot have."""
        taken = (name for name in self.run.program.arities if not self.run.field(name).is_idle)
        return {one for name in taken for one in (name, self.script.written_name(name))}

    def check_own(self, pattern: str) -> None:
        if self.script.is_standard(pattern) and self.script.field(pattern):
            return
        if not self.script.defines(pattern) or not all(
            one.body and one.head.args for one in self.script.rules(pattern)
        ):
            raise UsageError(f"`{pattern}` is not made by rules of this file, so pointing cannot change it")
        name = self.script.written_name(pattern)
        if self.script.is_shared(pattern):
            raise UsageError(
                f"a rule is about every field named `{name}`; name the record that it means, as its parent"
            )

    def check_correctable(self, pattern: str) -> None:
        if not self.script.is_standard(pattern):
            self.rules(pattern)

    def rules(self, pattern: str) -> list[ast.Rule]:
        self.check_own(pattern)
        if self.script.is_standard(pattern):
            raise UsageError(f"`{pattern}` comes from a standard wrapper; point at the right value to override it")
        if pattern in self.run.loaders:
            raise UsageError(f"`{pattern}` is the page that a link leads to; correct that link instead")
        rules, node = self.script.rules(pattern), self.script.field(pattern)
        if not rules or (node and node.fields and group_names(node)):
            raise UsageError(f"`{pattern}` comes from the groups of a regular expression; change that in the source")
        return rules

    def generate_rules(self, pattern: str, parent: str, bodies: Sequence[Body], *, single: bool = False) -> list[str]:
        """The rules, which are noted as generated."""
        rules = [body.rule(pattern, parent) for body in bodies]
        if self.run.program.arities.get(pattern) == 1:
            rules = [rule.replace("(S, X)", "(X)", 1) for rule in rules]
        for text, body in zip(rules, bodies, strict=True):
            for node in parse(text).statements:
                assert isinstance(node, ast.Rule)
                self.hints.generated[_rule_key(node)] = body.reading
        return [f"else {rule}" if single and number else rule for number, rule in enumerate(rules)]

    def rewritten(self, pattern: str, bodies: Sequence[Body]) -> "Workbench":
        """With these rules in place of the pattern's. Those that the user wrote stay as comments."""
        single, old = not self.run.field(pattern).repeats, self.script.rules(pattern)
        rules = self.generate_rules(pattern, self.run.parent(pattern), bodies, single=single)
        if self.script.is_standard(pattern):
            if old:  # the file's `else` rules follow the override
                return self.of(self.script.with_rules(rules, before=pattern))
            return self.of(self.script.with_new_pattern(pattern, rules))
        is_generated = all(_rule_key(rule) in self.hints.generated for rule in old)
        edit = self.script.with_other_rules if is_generated else self.script.with_rules_disabled
        return self.of(edit(pattern, rules))

    def extended(self, pattern: str, bodies: Sequence[Body]) -> "Workbench":
        """With these rules beside the pattern's."""
        add = self.script.with_alternatives if self.run.field(pattern).repeats else self.script.with_fallbacks
        return self.of(add(pattern, self.generate_rules(pattern, self.run.parent(pattern), bodies)))

    def is_selection(self, pattern: str) -> bool:
        """Whether its rules do no more than a search's do: select nodes in their parent, and read them in one way."""
        rules, parent = self.script.rules(pattern), self.run.parent(pattern)
        goals = [goal for rule in rules for goal in rule.body]
        if not all(_is_selecting(goal, parent) for goal in goals) or ast.find(ast.Parameter, *goals):
            return False
        attributes = {attribute_of(value) for run in self.runs for value in run.instances(pattern)}
        return self.script.is_standard(pattern) or (len(attributes) < 2 and len(set(map(_cutter, rules))) < 2)

    def is_generated(self, pattern: str) -> bool:
        """Also, all its rules read their values in one way."""
        readings = [self.hints.generated.get(_rule_key(rule)) for rule in self.script.rules(pattern)]
        return all(readings) and len({reading[1:] for reading in readings if reading}) == 1

    def reading(self, pattern: str) -> Reading:
        """How the pattern gets its values from its nodes. The tag is empty where that is not known."""
        rules = self.script.rules(pattern)
        known = rules and self.hints.generated.get(_rule_key(rules[0]))
        if known:
            return known
        if self.script.is_standard(pattern):
            return Reading("", "src" if self.run.field(pattern).type == "url" else None)
        instances = [value for run in self.runs for value in run.instances(pattern)[:1]]
        return Reading("", attribute_of(instances[0]) if instances else None, _cutter(rules[0]) if rules else None)

    def nodes(self, pattern: str, run: StudioRun | None = None) -> list[int]:
        """Those that the pattern's instances were read from."""
        reading = self.reading(pattern)
        return sorted({host(value, reading) for value in (run or self.run).instances(pattern)})

    def match_at(self, pattern: str, node: int) -> int | None:
        """The pattern's node that a click on this one means: itself, or one with the same text, or one around it."""
        Pick(node).text(self.page)
        own = set(self.nodes(pattern))
        found = next((other for other in twins(self.page, node) if other in own), None)
        if found:
            return found
        instances = self.run.instances(pattern)
        scopes = Scopes([value for value in instances if isinstance(value, Element | SiblingRun)])
        around = [host(scopes.objects[index]) for index, _ in scopes.locate(self.page, [node])]
        return next((other for other in (*around, *self.page.ancestors(node)[:2]) if other in own), None)

    def scopes(self, parent: str, hint: str = "", *, others: Sequence[StudioRun] = (), textual: bool = True) -> Scopes:
        objects: list[WebObject] = [value for run in (self.run, *others) for value in run.instances(parent)]
        if not all(isinstance(value, Element | SiblingRun) for value in objects):
            raise UsageError(f"the instances of `{parent}` are no elements, so no path can start from them")
        return Scopes(objects, hint, textual=textual)

    def matches(self, pattern: str) -> tuple[Scopes, dict[Match, Reading]]:
        """The pattern's scopes and matches on all the pages."""
        is_record, reading = bool(self.run.field(pattern).fields), self.reading(pattern)
        scopes = self.scopes(self.run.parent(pattern), pattern, others=self.other_runs, textual=not is_record)
        found = {}
        for run in self.runs:
            attributes = {host(value, reading): attribute_of(value) for value in run.instances(pattern)}
            for one in scopes.locate(run.page, attributes):
                found[one] = Reading(scopes.tag(one), attributes[one[1]], reading.pattern)
        return scopes, found

    def examples(
        self, pattern: str, scopes: Scopes, matches: Collection[Match]
    ) -> tuple[dict[Match, Reading], set[Match]]:
        """What was shown as right and as wrong. What the rules go against has been undone, or typed over."""
        right, wrong = {}, set()
        for run in self.runs:
            shown = self.hints.feedback.get((run.page, pattern), {})
            for one in scopes.locate(run.page, shown):
                reading = shown[one[1]]
                if reading and one in matches:
                    right[one] = reading
                elif not reading and one not in matches:
                    wrong.add(one)
        return right, wrong

    def relaxed(self, pattern: str) -> "Workbench":
        """A field that some of its records lack becomes optional."""
        parent = self.run.parent(pattern)
        if parent == ROOT or not self.run.field(pattern).required:
            return self
        if parent in self.run.loaders:  # a record whose link is not followed yet says nothing
            is_lacking = any(run.instances(parent) and not run.instances(pattern) for run in self.runs)
            return self.optional(pattern) if is_lacking else self
        records = (run.extraction.records for run in self.runs if run.instances(pattern))
        is_lacking = any(slot.field.pattern == pattern for one in records for slot, _ in one.shortfalls.values())
        return self.optional(pattern) if is_lacking else self

    def optional(self, pattern: str) -> "Workbench":
        return self.of(self.script.with_shape(pattern, "*" if self.run.field(pattern).repeats else "?"))


def why(bench: Workbench, node: int, pattern: str | None = None) -> Explanation:
    """The proof, if the node is an instance, or else the literal that stops it. By default, of the closest pattern."""
    run, page = bench.run, bench.page
    Pick(node).text(page)
    if pattern is not None and pattern not in run.program.rules:
        raise UsageError(f"there is no pattern `{pattern}`")
    patterns = [pattern] if pattern else list(reversed(run.slots))[:_MAX_PATTERNS_EXPLAINED]
    if not patterns:
        raise UsageError("there is no pattern yet")
    same = twins(page, node)
    for name in patterns:
        reading = bench.reading(name)
        for value in (value for value in run.instances(name) if host(value, reading) in same):
            if bench.script.is_standard(name):
                return explain.why(run.extraction, run.field(name).key)
            paths = (path for path, one in run.extraction.records.instances.items() if one == value)
            path = next((p for p in paths if p.rpartition(".")[2].split("[")[0] == run.field(name).key), None)
            if path:
                return explain.why(run.extraction, path)
            fact = next(fact for fact in run.extraction.database.facts(name) if fact[-1] == value)
            return explain.why_fact(run.extraction, name, fact)
    with entered(run.extraction.context):
        diagnoses = {name: _obstacle(bench, name, same) for name in patterns}
        name = max(
            diagnoses, key=lambda name: (diagnoses[name].saw_it, not diagnoses[name].through, diagnoses[name].rank)
        )
        best, subject = diagnoses[name], describe(page.object(node))
    if not (pattern or best.saw_it):
        return Explanation(f"no rule selects {subject}")
    span = best.culprit.span if best.culprit else None
    return Explanation(f"{subject} is no `{name}`: {best.reason}", best.lines, span)


def _obstacle(bench: Workbench, pattern: str, nodes: list[int]) -> Diagnosis:
    page = bench.page

    def holds_it(value: object) -> bool:
        if not isinstance(value, WebObject) or value.doc is not page.doc:
            return False
        (start, end), (inner_start, inner_end) = value.extent(), page.object(nodes[0]).extent()
        return host(value) in nodes or (start <= inner_start and inner_end <= end)

    def is_it(value: object) -> bool:
        return holds_it(value) and isinstance(value, WebObject) and host(value) in nodes

    is_record = bool(bench.run.field(pattern).fields)
    return Inquiry(bench.run.extraction).relation(pattern, Focus((), (), holds_it, holds_it if is_record else is_it))
