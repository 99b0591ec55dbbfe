"""What compiles, but is most likely not what its author meant."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from elog.engine.builtins.functions import COMPARISONS
from elog.engine.builtins.registry import Catalog
from elog.engine.compiler.goals import name_of
from elog.engine.compiler.ir import ROOT, Const, Goal, Invoke, Lookup, LoweredRule, Var, nested, variables
from elog.engine.compiler.program import Program
from elog.engine.compiler.strata import Graph, components, dependencies, needed_by, reverse_graph
from elog.engine.diagnostics import Diagnostic, Span, did_you_mean, in_source_order
from elog.engine.syntax import ast
from elog.engine.syntax.printer import quote, show

_BUILT_IN = [entry for arities in Catalog().predicates.values() for entry in arities.values()]
_FROM_PAGE_TO_PAGE = (ROOT, "subelem", "subtext", "subatt", "subsq")
_TAG = (
    "(?:a|abbr|address|article|aside|b|blockquote|body|button|caption|code|dd|details|div|dl|dt|em|figcaption|figure"
    "|footer|form|h[1-6]|head|header|html|i|img|input|label|li|link|main|meta|nav|ol|option|p|pre|script|section"
    "|select|small|span|strong|summary|sup|table|tbody|td|tfoot|th|thead|time|tr|ul)"
)
_ATTRIBUTE = r"(?:href|src|class|id|rel|alt|itemprop|datetime|data-[\w-]+|aria-[\w-]+)"
_CSS_HABITS = (
    (rf"(?:^|[/|\s])({_TAG}\.[A-Za-z_][\w.-]*)", "XPath reads `{}` as the name of an element"),
    (rf"^\s*({_TAG}\s*>\s*{_TAG})(?:\s*>\s*{_TAG})*\s*$", "XPath reads `{}` as a comparison"),
    (rf"(?:^|[/|\s]){_TAG}(\[{_ATTRIBUTE})\s*[\]=]", "XPath reads `{}…]` as a test on a child element"),
)


def find_warnings(program: Program, within: Sequence[ast.Statement] | None = None) -> list[Diagnostic]:
    """The warnings in the main file. An imported one may serve many programs, so it is checked on its own.

    With `within`, only those in these statements of it, and none about what is unused: more may be written yet.
    """

    def is_wanted(span: Span) -> bool:
        return within is None or any(node.span.start <= span.start < node.span.end for node in within)

    main = next(iter(program.linked.modules))
    rules = [compiled.rule for group in program.rules.values() for compiled in group]
    reads = dependencies(rules)
    found = [*_unused_rules(program, reads), *_unused_parameters(program)] if within is None else []
    found += _without_a_start(rules, {ROOT, *program.facts, *program.directives.relations})
    rules = [rule for rule in rules if is_wanted(rule.origin.span)]
    for rule in rules:
        found += _contradictions(rule.origin.body)
        for goal, atom in _written_calls(rule.goals):
            found += _impossible_arguments(goal, atom)
    for node in (node for node in program.linked.all(ast.Rule) if is_wanted(node.span)):
        found += [*_lone_variables(node), *_lower_case_variables(node)]
    for rule in rules:
        found += [*_unconnected(rule, program, reads), *_css_as_xpath(rule)]
    own = [warning for warning in found if warning.span.source.name == main]
    return list(in_source_order(one for one in (*own, *program.linked.notes) if is_wanted(one.span)))


def _never_holds(reason: str, node: ast.Syntax, hint: str) -> Diagnostic:
    return Diagnostic("never-holds", f"this rule never holds: {reason}", node.span, hint)


def _without_a_start(rules: list[LoweredRule], holding: set[str]) -> Iterator[Diagnostic]:
    """Recursion with no rule to start it. Rules that merely build on it are consequences, and are not reported."""

    def missing(rule: LoweredRule) -> list[Lookup]:
        return [goal for goal in rule.goals if isinstance(goal, Lookup) and goal.relation not in holding]

    while started := {rule.relation for rule in rules if rule.relation not in holding and not missing(rule)}:
        holding |= started
    stuck = [(rule, goal) for rule in rules if rule.relation not in holding for goal in missing(rule)]
    needs: dict[str, set[str]] = {}
    for rule, goal in stuck:
        needs.setdefault(rule.relation, set()).add(goal.relation)
    causes = {name for cycle in components(needs) if needed_by(needs, cycle) == cycle for name in cycle}
    for rule, goal in stuck:
        if rule.relation in causes:
            hint = f"add a rule for `{goal.relation}` that starts from `root` or from another pattern"
            yield _never_holds(f"`{goal.relation}` needs an instance of itself to get its first", goal.origin, hint)


def _contradictions(body: tuple[ast.Literal, ...]) -> Iterator[Diagnostic]:
    equal_to: dict[str, ast.Constant] = {}
    for literal in body:
        match literal:
            case ast.Negation(denied) if denied in body:
                yield _never_holds(f"it also requires `{show(denied)}`", literal, "remove one of the two")
            case ast.Comparison(operator, ast.Constant(left), ast.Constant(right)):
                if not COMPARISONS[operator](left, right):
                    yield _never_holds(f"`{show(literal)}` is false", literal, "a variable starts with a capital")
            case ast.Comparison("!=" | "<" | ">", ast.Variable(left), ast.Variable(right)) if left == right:
                yield _never_holds(f"`{left}` is compared with itself", literal, "one side may be the wrong variable")
            case ast.Comparison("=", ast.Variable(name), ast.Constant() as value) if name != "_":
                first = equal_to.setdefault(name, value)
                if not COMPARISONS["="](first.value, value.value):
                    hint = "write alternatives as several rules with one head"
                    yield _never_holds(f"`{name}` cannot be both {show(first)} and {show(value)}", literal, hint)


def _written_calls(goals: Iterable[Goal]) -> Iterator[tuple[Invoke, ast.Atom]]:
    """The calls of predicates that the author wrote, without those that the compiler added."""
    for goal in goals:
        match goal:
            case Invoke(ast.Atom(name) as atom, predicate) if name.removeprefix("elog.") == predicate.name:
                yield goal, atom


def _impossible_arguments(goal: Invoke, atom: ast.Atom) -> Iterator[Diagnostic]:
    if goal.predicate not in _BUILT_IN:
        return
    match goal.predicate.name, goal.args, atom.args:
        case "before" | "after", (_, _, _, Const(least), Const(most), *_), _ if 0 <= most < least:
            hint = "Min comes before Max, and a Max of -1 is unbounded"
            yield _never_holds(f"no distance is at least {least} and at most {most}", atom, hint)
        case "subatt", _, (_, ast.Constant(str(name)) as term, _) if name.startswith("@"):
            yield _never_holds("an attribute's name has no `@`", term, f'did you mean `"{name[1:]}"`?')
        case "split", _, (_, ast.Constant("\\n" | "\\t" | "\\r\\n" as text) as term, _):
            message = f"strings have no escapes, so this splits at the characters `{text}`"
            yield Diagnostic("escape", message, term.span, f'did you mean `re("{text}")`?')
        case "part", (_, Const(concept), _, _), (_, _, ast.Constant() | ast.Symbol() as term, _):
            if term.value not in concept.parts:
                hint = did_you_mean(str(term.value), concept.parts) or f"it has: {', '.join(concept.parts) or 'none'}"
                yield _never_holds(f"the concept `{concept.name}` has no part `{term.value}`", term, hint)


def _modelled(program: Program) -> set[str]:
    return {node.pattern for node in ast.find(ast.FieldDecl, *program.linked.all(ast.ModelDecl))}


def _unused_rules(program: Program, reads: Graph) -> Iterator[Diagnostic]:
    """Without a model, every pattern is output, and any other predicate may be meant for a file that imports it."""
    if program.model.inferred:
        return
    wanted = {ROOT, *_modelled(program), *program.directives.checks}
    seen = needed_by(reads, wanted)
    definitions: list[ast.Atom | ast.RelationDecl] = [*program.linked.all(ast.RelationDecl)]
    written = {rule.head.span: rule.head.name for rule in ast.find(ast.Rule, *program.linked.modules.values())}
    heads = [rule.head for rule in program.linked.all(ast.Rule) if written.get(rule.head.span) == rule.head.name]
    for node in definitions + heads:
        if node.name not in seen:
            seen.add(node.name)
            span, guess = node.span, None
            if isinstance(node, ast.Atom):
                span = name_of(node).span
                # A second rule for a field, with a slip in its name, raises no error: the first rule fills the field.
                alike = [name for name in wanted - {ROOT} if program.arities.get(name) == len(node.args)]
                guess = did_you_mean(node.name, [name for name in alike if abs(len(name) - len(node.name)) <= 1])
            hint = guess or "add it to the @model, use it in a rule, or remove it"
            yield Diagnostic("unused-rule", f"`{node.name}` has no effect on the output", span, hint)


def _unused_parameters(program: Program) -> Iterator[Diagnostic]:
    rules = program.linked.all(ast.Rule)
    used = {node.name for node in ast.find(ast.Parameter, *rules)}
    for name, node in program.directives.params.items():
        # A file of declarations alone is there to be imported.
        if name not in used and rules:
            hint = f"write `${name}` where its value is needed, or remove it"
            yield Diagnostic("unused-parameter", f"no rule uses the parameter `{name}`", node.span, hint)


def _lone_variables(rule: ast.Rule) -> Iterator[Diagnostic]:
    found = [node for node in ast.find(ast.Variable, rule) if not node.name.startswith("_")]
    uses = Counter(node.name for node in found)
    for node in found:
        if uses[node.name] == 1:
            # Names of one or two letters are all alike, so a guess among them would be noise.
            guess = did_you_mean(node.name, uses) if len(node.name) > 2 else None
            hint = guess or f"if any value will do, write `_` or `_{node.name}`"
            yield Diagnostic("lone-variable", f"`{node.name}` is used only once", node.span, hint)


def _lower_case_variables(rule: ast.Rule) -> Iterator[Diagnostic]:
    """A bare word is a text. Twice in a rule, and once where part of a page belongs, it was meant as a variable."""
    uses = Counter(node.value for node in ast.find(ast.Symbol, rule))
    for atom in ast.find(ast.Atom, *rule.body):
        for term in (*atom.args[:1], *atom.args[-1:]) if atom.name in _FROM_PAGE_TO_PAGE else ():
            if isinstance(term, ast.Symbol) and uses.pop(term.value, 0) > 1:
                message = f"`{term.value}` is a text here, not a variable"
                hint = f"a variable starts with a capital: write `{str(term.value).capitalize()}` throughout the rule"
                yield Diagnostic("lower-case-variable", message, term.span, hint)


def _unconnected(rule: LoweredRule, program: Program, reads: Graph) -> Iterator[Diagnostic]:
    if len(rule.head) != 2 or rule.relation not in program.parents:
        return
    parent, instance = rule.head
    if not isinstance(parent, Var) or not isinstance(instance, Var):
        return
    linked, uses = {instance}, [set(variables(goal)) for goal in rule.goals]
    while more := {var for used in uses if used & linked for var in used} - linked:
        linked |= more
    if parent in linked or any(var.name.startswith("_") and var.name != "_" for var in linked):
        return
    lookups = [goal for goal in rule.goals if isinstance(goal, Lookup)]
    holders = {goal.relation for goal in lookups if goal.args[-1:] == (parent,)} - {ROOT}
    origins = {goal.relation for goal in lookups if linked & set(goal.args)}
    readers = reverse_graph(reads)
    is_helper = rule.relation not in _modelled(program) and rule.relation in readers
    # Taking the instance from a pattern outside the parent is how a page's own value is copied into each record.
    within = {ROOT, *needed_by(readers, holders)}
    if holders and origins and origins <= within and not is_helper:
        head = rule.origin.head
        above, below = (arg.span.text for arg in head.args)
        message = f"nothing connects `{below}` to its parent `{above}`, so every parent gets every instance"
        hint = f"start from `{above}`; to copy a value of the page into each record, give it a pattern of its own"
        yield Diagnostic("unconnected", message, head.span, hint)


def _css_as_xpath(rule: LoweredRule) -> Iterator[Diagnostic]:
    for goal, atom in _written_calls(goal for goal, _ in nested(rule.goals)):
        for term, argument in zip(atom.args, goal.predicate.arguments, strict=False):
            if argument.kind == "path" and isinstance(term, ast.Constant) and isinstance(term.value, str):
                yield from _css_habit(term.value, term.span)


def _css_habit(path: str, span: Span) -> Iterator[Diagnostic]:
    without_strings = re.sub(r""""[^"]*"|'[^']*'""", "''", path)
    for pattern, message in _CSS_HABITS:
        habit = re.search(pattern, without_strings)
        if habit:
            if re.search("[/@(]", without_strings):
                hint = "XPath tests an attribute as in `a[@href]`, and a class as in `div[has-class('price')]`"
            else:
                hint = f"did you mean `css({quote(path)})`?"
            yield Diagnostic("css-as-xpath", f"a plain string is not CSS: {message.format(habit[1])}", span, hint)
            return
