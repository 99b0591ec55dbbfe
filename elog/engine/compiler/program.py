"""Runs the compiler's passes."""

from collections.abc import Mapping
from dataclasses import dataclass

from elog.engine.builtins.registry import Catalog
from elog.engine.compiler.binder import Column, bind
from elog.engine.compiler.emitter import CompiledRule, Fact, compile_rule
from elog.engine.compiler.goals import Lowering
from elog.engine.compiler.ir import Const, LoweredRule
from elog.engine.compiler.linker import Directives, Linked, ModelChecker, arities, read_directives
from elog.engine.compiler.patterns import Shortcut, find_shortcuts, infer_model, pattern_parents
from elog.engine.compiler.strata import (
    AnyStratum,
    CrawlStratum,
    Stratum,
    dependencies,
    needed_by,
    needed_relations,
    reverse_graph,
    stratify,
)
from elog.engine.context import Context, entered
from elog.engine.diagnostics import Diagnostic, ProgramError
from elog.engine.model import Model, fields_of
from elog.engine.syntax import ast

_ByRelation = dict[str, tuple[CompiledRule, ...]]


@dataclass(frozen=True, slots=True, eq=False)
class Program:
    linked: Linked
    catalog: Catalog
    directives: Directives
    arities: Mapping[str, int]
    strata: tuple[AnyStratum[CompiledRule], ...]
    rules: Mapping[str, tuple[CompiledRule, ...]]
    facts: Mapping[str, Mapping[Fact, ast.Rule]]
    """The facts that the source states."""
    parents: Mapping[str, set[str]]
    model: Model
    needed: frozenset[str]
    """The relations that have a bearing on the result. An ordinary run evaluates no others."""
    shortcuts: Mapping[str, Shortcut]
    columns: frozenset[Column]
    """Those that may hold web objects."""


def compile_program(linked: Linked, catalog: Catalog, earlier: Program | None = None) -> Program:
    """Raises ProgramError with every error that can be found.

    `earlier` is the program before an edit, with the same catalog. A relation keeps its compiled rules if the edit
    touches neither them nor anything that they read.
    """
    errors = [*linked.errors, *linked.written_out[1]]
    known = arities(linked, errors)
    directives = read_directives(linked, known, errors)
    kept = _untouched(earlier, linked, directives) if earlier else set()
    with entered(Context(namespaces=directives.namespaces)):
        rules, facts = _lower_all(linked, catalog, known, directives, kept, errors)
    rules, columns = bind(rules, [column for column in earlier.columns if column[0] in kept] if earlier else (), errors)
    ready: dict[LoweredRule, CompiledRule] = {}
    if earlier:
        ready = {one.rule: one for name in kept for one in earlier.rules.get(name, ())}
        facts |= {name: own for name, own in earlier.facts.items() if name in kept}
        rules = _in_source_order([*ready, *rules], linked)
    strata = stratify(rules, errors)
    declared = linked.model(errors)
    with entered(Context(locale=directives.locale)):
        model = ModelChecker(linked, catalog, known, errors).model(declared) if declared else None
    if errors:
        raise ProgramError(errors)
    if declared:  # a field that needs no rule is an empty relation
        known = {node.pattern: 2 for node in ast.find(ast.FieldDecl, declared) if node.is_idle} | known
    by_relation: _ByRelation = {}
    compiled = tuple(compile_stratum(stratum, columns, catalog, by_relation, ready) for stratum in strata)
    parents = pattern_parents(rules, known, columns)
    model = model or infer_model({name: up for name, up in parents.items() if name not in directives.checks}, rules)
    output = {field.pattern for _, field in fields_of(model.fields)}
    wanted = set(known) if model.inferred else {*output, *directives.checks}
    needed = needed_relations(rules, wanted)
    given = facts.keys() | directives.relations.keys() | directives.checks
    shortcuts = find_shortcuts([rule for rule in rules if rule.relation in needed], given, model.fields)
    parts = known, compiled, by_relation, facts, parents, model, needed, shortcuts, frozenset(columns)
    return Program(linked, catalog, directives, *parts)


def compile_alone(node: ast.Rule, catalog: Catalog, given: str) -> CompiledRule:
    """One rule over `given`, a relation of single web objects. For trials, which come by the thousand."""
    errors: list[Diagnostic] = []
    known = {given: 1, node.head.name: len(node.head.args)}
    rule = Lowering(Linked(), catalog, known, {given}, set(), errors).lower(node)
    rules, columns = bind([rule] if rule else [], [(given, 0)], errors)
    if errors:
        raise ProgramError(errors)
    return compile_rule(rules[0], frozenset(), columns, catalog)


def _untouched(earlier: Program, linked: Linked, directives: Directives) -> set[str]:
    """The relations whose rules, and those of all that they read, are as they were."""
    old, new = earlier.linked.rules_by_relation, linked.rules_by_relation
    edited = {name for name in old.keys() | new.keys() if not _are_same(old.get(name, []), new.get(name, []))}
    has_same_imports = all(linked.imports.get(file) == own for file, own in earlier.linked.imports.items())
    # A predicate that takes a built-in's name, or gives it back, changes what other rules mean.
    may_shadow = not edited.isdisjoint(earlier.catalog.predicates)
    if may_shadow or not has_same_imports or directives != earlier.directives:
        return set()
    reads = dependencies([one.rule for own in earlier.rules.values() for one in own])
    return new.keys() - needed_by(reverse_graph(reads), edited)


def _are_same(old: list[ast.Rule], new: list[ast.Rule]) -> bool:
    """Their places count too, as messages cite them."""

    def place(rule: ast.Rule) -> tuple[str, int, str]:
        return rule.span.source.name, rule.span.start, rule.span.source.text[: rule.span.end]

    return old == new and all(one is other or place(one) == place(other) for one, other in zip(old, new, strict=True))


def _in_source_order(rules: list[LoweredRule], linked: Linked) -> list[LoweredRule]:
    """A kept rule comes from an older tree, so it is known by its name and its place."""

    def key(node: ast.Rule) -> tuple[str, str, int]:
        return node.head.name, node.span.source.name, node.span.start

    ranks = {key(node): rank for rank, node in enumerate(linked.all(ast.Rule))}
    return sorted(rules, key=lambda rule: ranks[key(rule.origin)])


def _lower_all(
    linked: Linked,
    catalog: Catalog,
    known: dict[str, int],
    directives: Directives,
    kept: set[str],
    errors: list[Diagnostic],
) -> tuple[list[LoweredRule], dict[str, Mapping[Fact, ast.Rule]]]:
    rules: list[LoweredRule] = []
    facts: dict[str, dict[Fact, ast.Rule]] = {}
    for file, module in linked.written_out[0].items():
        lowering = Lowering(linked, catalog, known, linked.defined_for(file), set(directives.params), errors)
        for node in module.statements:
            rule = lowering.lower(node) if isinstance(node, ast.Rule) and node.head.name not in kept else None
            if rule is None or len(rule.head) != known[rule.relation]:
                continue
            values = tuple(arg.value for arg in rule.head if isinstance(arg, Const))
            if rule.goals or rule.origin.range or len(values) < len(rule.head):
                rules.append(rule)
            else:
                facts.setdefault(rule.relation, {})[values] = rule.origin
    return rules, {**facts}


def compile_stratum(
    stratum: AnyStratum[LoweredRule],
    columns: set[Column],
    catalog: Catalog,
    by_relation: _ByRelation,
    ready: Mapping[LoweredRule, CompiledRule] | None = None,
) -> AnyStratum[CompiledRule]:
    def each(rules: tuple[LoweredRule, ...], recursive: frozenset[str] = frozenset()) -> tuple[CompiledRule, ...]:
        compiled = tuple((ready or {}).get(rule) or compile_rule(rule, recursive, columns, catalog) for rule in rules)
        for one in compiled:
            by_relation[one.rule.relation] = (*by_relation.get(one.rule.relation, ()), one)
        return compiled

    if isinstance(stratum, Stratum):
        return Stratum(stratum.relations, each(stratum.rules, stratum.relations))
    inner = tuple(Stratum(part.relations, each(part.rules, part.relations)) for part in stratum.strata)
    return CrawlStratum(stratum.relations, each(stratum.entries), inner, each(stratum.links))
