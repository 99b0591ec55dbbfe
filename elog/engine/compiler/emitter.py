"""Turns a checked rule into the Python functions that the engine runs: each a generator expression, a clause a step.

Nothing that a user wrote reaches the source text: every value and function is a name in a table of constants.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Protocol

from elog.engine.builtins.functions import AGGREGATES, COMPARISONS, converter, for_aggregate
from elog.engine.builtins.registry import Catalog
from elog.engine.builtins.selection import subelem
from elog.engine.compiler import ir
from elog.engine.compiler.binder import Column, object_variables, saturate
from elog.engine.compiler.planner import Join, Step, fuse_landmarks, index_joins, plan
from elog.engine.context import remember
from elog.engine.dom.objects import WebObject, sort_key, text_of
from elog.engine.dom.paths import Path

Fact = tuple[Any, ...]
Index = dict[Any, list[Fact]]
Emitted = Callable[..., Iterator[Fact]]
"""Called with the facts, then the new facts of the `delta` goal or the values of the `given` variables."""


class Facts(Protocol):
    """What emitted code reads."""

    def facts(self, relation: str) -> Iterable[Fact]: ...

    def index(self, relation: str, columns: tuple[int, ...], text_columns: tuple[int, ...]) -> Index: ...

    def places(self, relation: str) -> Mapping[Fact, Iterable[Any]]: ...

    def origins(self, relation: str) -> Mapping[Fact, Iterable[Any]]: ...


def _solutions(run: Callable[..., Iterable[Any]], *inputs: Any) -> dict[Any, None]:
    return dict.fromkeys(run(*inputs))


def _collect(aggregate: Callable[..., Any], pairs: Iterable[tuple[Fact, Any]], *separator: Any) -> Any:
    """Aggregates one value for each distinct key, in the keys' order."""
    values = dict(pairs)
    needs_order = aggregate is AGGREGATES["join"].run
    keys = sorted(values, key=lambda key: [sort_key(part) for part in key]) if needs_order else values
    return aggregate([values[key] for key in keys], *separator)


def _once(memo: dict[Fact, Any], key: Fact, compute: Callable[[], Any]) -> Any:
    if key not in memo:
        memo[key] = compute()
    return memo[key]


def _latest_index(memo: dict[Fact, Any], key: Fact, rows: Callable[[], Iterable[Fact]]) -> dict[str, list[Fact]]:
    """Rows by the text of their first column. Only the latest is kept, as one for each key could fill the memory."""
    if key not in memo:
        memo.clear()
        memo[key] = index = dict[str, list[Fact]]()
        for row in rows():
            index.setdefault(text_of(row[0]), []).append(row)
    return memo[key]  # type: ignore[no-any-return]


_HELPERS: tuple[Any, ...] = (WebObject, remember, text_of, for_aggregate, _collect, _latest_index, _once, _solutions)
"""What emitted code calls by name."""


class Emitter:
    """Writes one function."""

    def __init__(self, objects: set[ir.Arg], catalog: Catalog, delta: ir.Goal | None = None) -> None:
        self.objects, self.catalog, self.delta = objects, catalog, delta
        self.constants: dict[str, Any] = {}
        self.preamble: list[str] = []
        self.aggregated: list[ir.Goal] = []
        """The computations whose results go into an aggregate."""
        self._names: dict[ir.Var, str] = {}

    def emit(
        self, steps: Sequence[Step], results: Sequence[ir.Arg], where: str, given: Sequence[ir.Var] = ()
    ) -> Emitted:
        return self.define(self.generator(self.tuple_of(results), steps, set(results)), where, given)

    def define(self, expression: str, where: str, given: Sequence[ir.Var] = ()) -> Emitted:
        parameters = ["db", *(["delta"] if self.delta else []), *map(self.name, given)]
        source = "\n    ".join([f"def rule({', '.join(parameters)}):", *self.preamble, f"return {expression}"])
        scope = {helper.__name__: helper for helper in _HELPERS} | self.constants
        exec(compile(source, f"<rule at {where}>", "exec"), scope)
        return scope["rule"]  # type: ignore[no-any-return]

    def name(self, arg: ir.Arg) -> str:
        if isinstance(arg, ir.Const):
            return self.constant(arg.value)
        return self._names.setdefault(arg, f"v{len(self._names)}")

    def constant(self, value: object) -> str:
        name = f"c{len(self.constants)}"
        self.constants[name] = value
        return name

    def local(self, expression: str) -> str:
        self.preamble.append(f"t{len(self.preamble)} = {expression}")
        return f"t{len(self.preamble) - 1}"

    def tuple_of(self, args: Iterable[ir.Arg]) -> str:
        return _tuple([self.name(arg) for arg in args])

    def generator(self, result: str, steps: Sequence[Step], wanted: set[ir.Arg], closing: Iterable[str] = ()) -> str:
        clauses: list[str] = []
        joined = index_joins(steps)
        for position, step in enumerate(joined):
            later = wanted | {var for following in joined[position + 1 :] for var in following.reads}
            clauses += self.join(step, later) if isinstance(step, Join) else self.clauses(step, later)
        if not clauses or not clauses[0].startswith("for "):
            clauses.insert(0, "for _ in (0,)")
        return f"({result} {' '.join([*clauses, *closing])})"

    def join(self, join: Join, later: set[ir.Arg]) -> list[str]:
        others = [var for step in join.steps for var in step.binds if var in later and var is not join.key]
        row = self.tuple_of([join.key, *others])
        rows = self.generator(row, join.steps, {join.key, *others})
        index = f"_latest_index({self.local('{}')}, {self.tuple_of(join.outer)}, lambda: {rows})"
        return [f"for {row} in {index}.get(text_of({self.name(join.probe)}), ())"]

    def clauses(self, step: Step, later: set[ir.Arg]) -> list[str]:
        goal = step.goal
        match goal:
            case ir.Lookup():
                return self.lookup(step, goal, later)
            case ir.Invoke():
                return self.invoke(step, goal, later)
            case ir.Compute():
                guards, args = self.inputs(goal.args, goal.kinds)
                function, listed = self.constant(goal.function), ", ".join(args)
                call = f"for_aggregate({function}, {listed})" if goal in self.aggregated else f"{function}({listed})"
                return [*guards, *self.unless_none(goal.target, call)]
            case ir.Assign():
                return [f"for {self.name(goal.target)} in ({self.name(goal.source)},)"]
            case ir.Compare(operator="=" | "!=", right=ir.Const(value=str())):
                operator = "==" if goal.operator == "=" else "!="
                return [f"if text_of({self.name(goal.left)}) {operator} {self.name(goal.right)}"]
            case ir.Compare():
                holds = self.constant(COMPARISONS[goal.operator])
                return [f"if {holds}({self.name(goal.left)}, {self.name(goal.right)})"]
            case ir.Not():
                solutions = self.generator("True", step.inner, set())
                return ["if not " + self.memoized(step, f"any({solutions})")]
            case ir.Collect():
                return self.unless_none(goal.target, self.memoized(step, self.collect(step, goal)))

    def unless_none(self, target: ir.Var, expression: str) -> list[str]:
        return [f"for {self.name(target)} in ({expression},)", f"if {self.name(target)} is not None"]

    def memoized(self, step: Step, expression: str) -> str:
        if not step.repeats:
            return expression
        key = self.tuple_of(var for var in ir.variables(step.goal) if var in step.bound)
        return f"_once({self.local('{}')}, {key}, lambda: {expression})"

    def collect(self, step: Step, goal: ir.Collect) -> str:
        sources = _depends_on(goal.term, goal.goals)
        lookups = [] if goal.aggregate in ("count", "ordered") else _suppliers(sources - self.objects, goal.goals)
        origins, loops = self.repetitions(lookups, "origins" if goal.reads_values else "places")
        self.aggregated += ir.computations(goal.term, goal.goals) if goal.reads_values else ()
        if goal.aggregate == "count":
            key: list[ir.Arg] = [goal.term]
        elif sources and sources <= self.objects:
            key = [*sorted(sources, key=lambda var: (var.name, var.serial))]
        else:
            # Equal plain values from different solutions all count.
            bound = [var for inner in step.inner for var in inner.binds]
            bound.sort(key=lambda var: (not var.name, var.name))
            named = [var for var in bound if var in self.objects and var.name not in ("", "_")]
            key = [*origins, *named, goal.term, *bound]
        wanted = {*key, goal.term, *(arg for lookup in lookups for arg in lookup.args)}
        pairs = self.generator(f"({self.tuple_of(key)}, {self.name(goal.term)})", step.inner, wanted, loops)
        separator = [self.name(goal.separator)] if goal.separator else []
        return f"_collect({', '.join([self.constant(AGGREGATES[goal.aggregate].run), pairs, *separator])})"

    def repetitions(self, lookups: Sequence[ir.Lookup], table: str) -> tuple[list[ir.Var], list[str]]:
        """Loops over the `places` or the `origins` of each fact that is looked up, and their variables."""
        variables, loops = [ir.Var() for _ in lookups], []
        for var, goal in zip(variables, lookups, strict=True):
            known = self.local(f"db.{table}({self.constant(goal.relation)})")
            loops.append(f"for {self.name(var)} in {known}.get({self.tuple_of(goal.args)}, (None,))")
        return variables, loops

    def lookup(self, step: Step, goal: ir.Lookup, later: set[ir.Arg]) -> list[str]:
        relation = self.constant(goal.relation)
        keyed = {position: self.name(var) for position, var in enumerate(goal.args) if var in step.bound}
        if goal is self.delta:
            return self.loop(goal.args, step, later, "delta", checked=False)
        if len(keyed) == len(goal.args):
            return [f"if {self.tuple_of(goal.args)} in {self.local(f'db.facts({relation})')}"]
        if not keyed and not step.by_text:
            return self.loop(goal.args, step, later, self.local(f"db.facts({relation})"), checked=True)
        index = self.local(f"db.index({relation}, {tuple(keyed)}, {tuple(position for position, _ in step.by_text)})")
        parts = [*keyed.values(), *(f"text_of({self.name(value)})" for _, value in step.by_text)]
        key = parts[0] if len(parts) == 1 else _tuple(parts)
        return self.loop(goal.args, step, later, f"{index}.get({key}, ())", checked=True)

    def invoke(self, step: Step, goal: ir.Invoke, later: set[ir.Arg]) -> list[str]:
        assert step.mode is not None
        mode, arguments = step.mode, goal.predicate.arguments
        guards, args = self.inputs([goal.args[i] for i in mode.inputs], [arguments[i].kind for i in mode.inputs])
        outputs = [arg for position, arg in enumerate(goal.args) if position not in mode.inputs]
        path = goal.args[1] if mode.run is subelem else None
        if isinstance(path, ir.Const) and isinstance(path.value, Path):
            run, args = self.constant(path.value.select), args[:1]  # the commonest goal skips two calls
        else:
            run = self.constant(mode.run)
        call = f"{run}({', '.join(args)})"
        if not outputs:
            return [*guards, f"if {call if goal.fetches else self.memoized(step, call)}"]
        is_test = all(isinstance(arg, ir.Const) or arg in step.bound for arg in outputs)
        # A fetch is never memoized: it gives nothing until its document has been loaded.
        if not mode.single and not goal.fetches and (step.repeats or is_test):
            call = f"remember(_solutions, {', '.join([run, *args])})"
            if is_test:
                solution = self.name(outputs[0]) if len(outputs) == 1 else self.tuple_of(outputs)
                return [*guards, f"if {solution} in {call}"]
        return [*guards, *self.loop(outputs, step, later, call, checked=False, bare=len(outputs) == 1)]

    def inputs(self, args: Sequence[ir.Arg], kinds: Sequence[str]) -> tuple[list[str], list[str]]:
        guards, expressions = [], []
        for arg, kind in zip(args, kinds, strict=True):
            name, convert = self.name(arg), converter(kind, self.catalog)
            expressions.append(f"{self.constant(convert)}({name})" if convert and isinstance(arg, ir.Var) else name)
            if kind == "object":
                guards.append(f"if isinstance({name}, WebObject)")
        return guards, expressions

    def loop(
        self, args: Sequence[ir.Arg], step: Step, later: set[ir.Arg], source: str, *, checked: bool, bare: bool = False
    ) -> list[str]:
        """Unpacks each item of `source` into `args`. Unless `checked`, those that are bound still need a test."""
        targets, tests, seen = [], [], set[ir.Arg]()
        for arg in args:
            is_bound = isinstance(arg, ir.Const) or arg in step.bound
            if arg in seen or (is_bound and not checked):
                targets.append(self.name(ir.Var()))
                tests.append(f"if {targets[-1]} == {self.name(arg)}")
            else:
                targets.append("_" if is_bound else self.name(arg))
                seen.add(arg)
        clauses = [f"for {targets[0] if bare else _tuple(targets)} in {source}", *tests]
        # Where nothing reads what it binds, one solution is as good as all.
        return clauses if later & set(step.binds) else [f"if any(True {' '.join(clauses)})"]


def _depends_on(arg: ir.Arg, goals: ir.Goals) -> set[ir.Var]:
    """The variables that a computed value is made from."""
    steps = ir.computations(arg, goals)
    read = {arg, *(var for goal in steps for var in ir.variables(goal))}
    return {var for var in read if isinstance(var, ir.Var)} - {goal.target for goal in steps}


def _suppliers(values: set[ir.Var], goals: ir.Goals) -> list[ir.Lookup]:
    """For each plain value, the widest lookup that has it as its instance. Any others only test it."""
    lookups = sorted((goal for goal in goals if isinstance(goal, ir.Lookup) and goal.args), key=lambda g: -len(g.args))
    firsts = {next((goal for goal in lookups if goal.args[-1] is value), None) for value in values}
    return [goal for goal in lookups if goal in firsts]


def _tuple(parts: Sequence[str]) -> str:
    return f"({parts[0]},)" if len(parts) == 1 else f"({', '.join(parts)})"


@dataclass(frozen=True, slots=True, eq=False)
class Variant:
    """A rule with one recursive goal reading only the new facts of its relation."""

    relation: str
    code: Emitted
    column: int
    triggers: Emitted | None
    """Gives the values which that column of a new fact must have for the rule to fire, whatever else is derived."""


@dataclass(frozen=True, slots=True, eq=False)
class CompiledRule:
    rule: ir.LoweredRule
    objects: set[ir.Arg]
    steps: tuple[Step, ...]
    whole: Emitted
    """Derives the head from all facts."""
    on_new: tuple[Variant, ...]
    """One for each recursive goal."""
    placed: bool
    """Its instance is a plain value, and each fact comes with one more column: the object that it was made from."""
    ordered: bool
    """Under each parent, instances come in document order."""
    fetches: bool
    origins: Callable[[], Emitted] | None
    """Makes the code that derives each fact again, with what its plain instance was made from, if it can."""

    @property
    def filters(self) -> str | None:
        """The relation of which it keeps some facts, in their order, if that is all it does."""
        first = self.steps[0].goal if self.steps and not self.on_new else None
        return first.relation if isinstance(first, ir.Lookup) and first.args == self.rule.head else None


def compile_rule(
    rule: ir.LoweredRule, recursive: frozenset[str], columns: set[Column], catalog: Catalog
) -> CompiledRule:
    objects = object_variables(rule.goals, columns)
    where = str(rule.origin.span)
    place = _place_of(rule, objects)
    results = (*rule.head, place) if place else rule.head
    steps = plan(rule.goals, objects)
    fixed = [goal for goal in rule.goals if not (isinstance(goal, ir.Lookup) and goal.relation in recursive)]
    on_new = []
    for goal in rule.goals:
        if isinstance(goal, ir.Lookup) and goal not in fixed:
            code = Emitter(objects, catalog, goal).emit(plan(rule.goals, objects, first=goal), results, where)
            on_new.append(Variant(goal.relation, code, *_triggers(goal, fixed, Emitter(objects, catalog), where)))
    fused = fuse_landmarks(steps)
    whole = Emitter(objects, catalog).emit(fused, results, where)
    ordered = not on_new and not place and _keeps_order(fused, rule.head)
    fetches = rule.fetches
    is_repeatable = rule.head and rule.head[-1] not in objects and not (on_new or fetches or rule.origin.range)
    origins = cache(partial(_origins, rule, place, objects, catalog)) if is_repeatable else None
    return CompiledRule(rule, objects, steps, whole, tuple(on_new), place is not None, ordered, fetches, origins)


def _origins(rule: ir.LoweredRule, place: ir.Var | None, objects: set[ir.Arg], catalog: Catalog) -> Emitted:
    """A relation is a set, but a total needs each of two prices of 10, however many rules they have passed through."""
    emitter, sources = Emitter(objects, catalog), _depends_on(rule.head[-1], rule.goals)
    lookups = _suppliers(sources - objects, rule.goals)
    inherited, loops = emitter.repetitions(lookups, "origins")
    totals = [goal for goal in rule.goals if isinstance(goal, ir.Collect) and goal.target in sources]
    parts = [*(sources & objects), *([place] if place else [])]
    parts += [*(arg for goal in lookups for arg in goal.args), *(var for goal in totals for var in goal.outer)]
    emitter.aggregated += ir.computations(rule.head[-1], rule.goals)
    steps = plan(rule.goals, objects, last=emitter.aggregated)
    result = f"({emitter.tuple_of(rule.head)}, frozenset({emitter.tuple_of([*parts, *inherited])}))"
    return emitter.define(emitter.generator(result, steps, {*rule.head, *parts}, loops), str(rule.origin.span))


def _triggers(goal: ir.Lookup, fixed: list[ir.Goal], emitter: Emitter, where: str) -> tuple[int, Emitted | None]:
    """From the part of the body that recursion does not change, where that can run alone and in one pass."""
    bound = set[ir.Var]()
    waiting = saturate(fixed, bound)
    column = next((position for position, var in enumerate(goal.args) if var in bound), None)
    if column is None:
        return 0, None
    steps = plan([other for other in fixed if other not in waiting], emitter.objects)
    loops = [step for step in steps if step.multiplies]
    is_one_pass = len(loops) <= 1 or (len(loops) == 2 and bool(set(loops[0].binds) & set(ir.variables(loops[1].goal))))
    return column, emitter.emit(steps, [goal.args[column]], where) if is_one_pass else None


def _place_of(rule: ir.LoweredRule, objects: set[ir.Arg]) -> ir.Var | None:
    """The web object that a plain instance was computed from, or read from by a built-in."""
    if not rule.head or rule.head[-1] in objects:
        return None
    sources: set[ir.Var] = _depends_on(rule.head[-1], rule.goals)
    for goal in rule.goals:
        if isinstance(goal, ir.Invoke) and (sources - objects) & set(ir.can_bind(goal)):
            # A key has one value, which gives it its order even where the rule has no name for that.
            unnamed = () if goal.predicate.name == "member" else ("", "_")
            outputs = [var for var in ir.can_bind(goal) if var in objects and var.name not in unnamed]
            sources |= set(outputs or ir.variables(goal)[:1])
    candidates = [var for var in sources if var in objects]
    return min(candidates, key=lambda var: (var in rule.head, var.name), default=None)


def _keeps_order(steps: Sequence[Step], head: tuple[ir.Arg, ...]) -> bool:
    """Whether one ordered built-in gives the instances, from the parent alone."""
    if len(head) != 2 or any(isinstance(step, Join) for step in index_joins(steps)):
        return False
    for position, step in enumerate(steps):
        if head[1] in step.binds:
            read_on = {var for later in steps[position:] for var in ir.variables(later.goal)}
            return bool(step.mode and step.mode.ordered) and step.bound & read_on <= {head[0]}
    return False
