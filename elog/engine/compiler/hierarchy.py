"""Which pattern lies under which, as the rules tell it. A wrapper without a model is output in this shape."""

from collections.abc import Mapping, Sequence

from elog.engine.compiler.binder import Column
from elog.engine.compiler.ir import ROOT, Arg, Invoke, Lookup, Rule, can_bind
from elog.engine.compiler.strata import components, dependencies, needed_by, turned
from elog.engine.diagnostics import Diagnostic, ProgramError
from elog.engine.model import Field, Model
from elog.engine.syntax.parser import MAX_NESTING

_DESCENDING = {"subelem", "subsq", "subtext", "subatt", "contains", "mention", "part", "json", "datarow"}


def pattern_parents(rules: Sequence[Rule], arities: Mapping[str, int], columns: set[Column]) -> dict[str, set[str]]:
    """For each pattern, in source order, the patterns that it may lie under. Other relations are left out."""
    from_page = needed_by(turned(dependencies(rules)), [ROOT]) - {ROOT}
    parents: dict[str, set[str]] = {
        rule.relation: set()
        for rule in rules
        if rule.relation in from_page
        and (len(rule.head) == 1 or (len(rule.head) == 2 and (rule.relation, 0) in columns))
    }
    siblings: list[tuple[str, str]] = []
    for rule in (rule for rule in rules if rule.relation in parents):
        parent = rule.head[0] if len(rule.head) == 2 else _container(rule)
        lookups = [g for g in rule.goals if isinstance(g, Lookup) and (g.relation in parents or g.relation == ROOT)]
        holders = [goal.relation for goal in lookups if goal.args[-1] is parent]
        beside = [goal.relation for goal in lookups if goal.args[:-1] == (parent,) and goal.relation != ROOT]
        if len(rule.head) == 1:
            holders = [name for name in holders if arities[name] == 2]
        if holders or not beside:
            parents[rule.relation].add(min(holders, key=lambda name: (-arities[name], name), default=ROOT))
        else:
            siblings.append((rule.relation, min(beside)))
    while growing := [(name, sibling) for name, sibling in siblings if not parents[name] >= parents[sibling]]:
        for name, sibling in growing:
            parents[name] |= parents[sibling]
    return parents


def _container(rule: Rule) -> Arg | None:
    """For a monadic head, the object that its instances are taken out of."""
    invokes = (goal for goal in rule.goals if isinstance(goal, Invoke) and goal.predicate.name in _DESCENDING)
    scopes = {goal.args[0] for goal in invokes if rule.head[0] in can_bind(goal)}
    return scopes.pop() if len(scopes) == 1 else None


def infer_model(parents: Mapping[str, set[str]], rules: Sequence[Rule]) -> Model:
    """Every pattern as a list. A pattern under itself is a thread if it has fields, and otherwise one flat list."""
    under: dict[str, set[str]] = {}
    depths: dict[str, int] = {}
    for cycle in components(parents):
        outside = {parent for name in cycle for parent in parents.get(name, ())} - cycle
        under |= dict.fromkeys(cycle, outside or {ROOT})
        depths |= dict.fromkeys(cycle, max((depths[parent] + 1 for parent in outside), default=0))
    if deep := next((rule for rule in rules if depths.get(rule.relation, 0) > MAX_NESTING + 1), None):
        message, hint = f"the patterns nest more than {MAX_NESTING} levels deep", "name those to output in an @model"
        raise ProgramError([Diagnostic("model", message, deep.origin.span, hint)])
    shapes: dict[str, tuple[Field, ...]] = {}

    def shape(parent: str) -> tuple[Field, ...]:
        if parent not in shapes:
            children = [(name, shape(name)) for name in parents if parent in under[name]]
            fields = [Field(name, name, "*", None if inner else "any", inner) for name, inner in children]
            if fields and parent in parents.get(parent, ()):
                fields.append(Field(parent, parent, "*", refers_to=parent))
            shapes[parent] = tuple(fields)
        return shapes[parent]

    return Model(shape(ROOT), inferred=True)
