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
from elog.engine.compiler.strata import AnyStratum, CrawlStratum, Stratum, needed_relations, stratify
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


def compile_program(linked: Linked, catalog: Catalog) -> Program:
    """Raises ProgramError with every error that can be found."""
    errors = [*linked.errors, *linked.written_out[1]]
    known = arities(linked, errors)
    directives = read_directives(linked, known, errors)
    with entered(Context(namespaces=directives.namespaces)):
        rules, facts = _lower_all(linked, catalog, known, directives, errors)
    rules, columns = bind(rules, (), errors)
    strata = stratify(rules, errors)
    declared = linked.single(linked.all(ast.ModelDecl), "the model", errors)
    with entered(Context(locale=directives.locale)):
        model = ModelChecker(linked, catalog, known, errors).model(declared) if declared else None
    if errors:
        raise ProgramError(errors)
    by_relation: _ByRelation = {}
    compiled = tuple(compile_stratum(stratum, columns, catalog, by_relation) for stratum in strata)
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


def _lower_all(
    linked: Linked, catalog: Catalog, known: dict[str, int], directives: Directives, errors: list[Diagnostic]
) -> tuple[list[LoweredRule], dict[str, dict[Fact, ast.Rule]]]:
    rules: list[LoweredRule] = []
    facts: dict[str, dict[Fact, ast.Rule]] = {}
    for file, module in linked.written_out[0].items():
        lowering = Lowering(linked, catalog, known, linked.defined_for(file), set(directives.params), errors)
        for node in module.statements:
            rule = lowering.lower(node) if isinstance(node, ast.Rule) else None
            if rule is None or len(rule.head) != known[rule.relation]:
                continue
            values = tuple(arg.value for arg in rule.head if isinstance(arg, Const))
            if rule.goals or rule.origin.range or len(values) < len(rule.head):
                rules.append(rule)
            else:
                facts.setdefault(rule.relation, {})[values] = rule.origin
    return rules, facts


def compile_stratum(
    stratum: AnyStratum[LoweredRule], columns: set[Column], catalog: Catalog, by_relation: _ByRelation
) -> AnyStratum[CompiledRule]:
    def each(rules: tuple[LoweredRule, ...], recursive: frozenset[str] = frozenset()) -> tuple[CompiledRule, ...]:
        compiled = tuple(compile_rule(rule, recursive, columns, catalog) for rule in rules)
        for one in compiled:
            by_relation[one.rule.relation] = (*by_relation.get(one.rule.relation, ()), one)
        return compiled

    if isinstance(stratum, Stratum):
        return Stratum(stratum.relations, each(stratum.rules, stratum.relations))
    inner = tuple(Stratum(part.relations, each(part.rules, part.relations)) for part in stratum.strata)
    return CrawlStratum(stratum.relations, each(stratum.entries), inner, each(stratum.links))
