"""Which rules look only at one page and at what it links to, so that a crawl can be evaluated a part at a time."""

from collections.abc import Iterable, Iterator, Sequence, Set
from enum import Flag, auto

from elog.engine.compiler import ir
from elog.engine.compiler.binder import Column
from elog.engine.compiler.emitter import CompiledRule
from elog.engine.compiler.planner import Step


class Home(Flag):
    """Where the values of a variable or a column may lie."""

    PAGE = auto()
    """On the page at work, of which no other part of the crawl knows."""
    LINKED = auto()
    """On a page that it links to, as others may."""
    ELSEWHERE = auto()
    """On a page that all parts share, or on none."""


def loads_page(goal: ir.Goal) -> bool:
    return isinstance(goal, ir.Invoke) and goal.predicate.name == "getDocument"


class Locality:
    """`partial` names the relations of which each part has only some facts. The `pages` columns hold its page."""

    def __init__(self, rules: Iterable[CompiledRule], partial: Set[str], pages: Iterable[Column] = ()) -> None:
        self._partial = partial
        self._columns = dict.fromkeys(pages, Home.PAGE)
        own = [one for one in rules if one.rule.relation in partial]
        is_growing = True
        while is_growing:
            before = dict(self._columns)
            for one in own:
                homes = self.homes(one)
                for position, arg in enumerate(one.rule.head):
                    column = one.rule.relation, position
                    self._columns[column] = self._columns.get(column, Home(0)) | homes.get(arg, Home.ELSEWHERE)
            is_growing = before != self._columns

    def column(self, relation: str, position: int) -> Home:
        return self._columns.get((relation, position), Home.ELSEWHERE)

    def homes(self, rule: CompiledRule) -> dict[ir.Arg, Home]:
        homes: dict[ir.Arg, Home] = {}
        for step in all_steps(rule.steps):
            for var in step.binds:
                homes[var] = self._home_of(var, step, homes, rule.objects) if var in rule.objects else Home.ELSEWHERE
        return homes

    def _home_of(self, var: ir.Var, step: Step, homes: dict[ir.Arg, Home], objects: Set[ir.Arg]) -> Home:
        goal = step.goal
        if isinstance(goal, ir.Lookup):
            if goal.relation not in self._partial:
                return Home.ELSEWHERE
            return self._columns.get((goal.relation, goal.args.index(var)), Home(0))
        if loads_page(goal):
            return Home.LINKED
        source = source_of(step, objects)
        return homes.get(source, Home.ELSEWHERE) if source else Home.ELSEWHERE

    def stray(self, rule: CompiledRule, key: ir.Arg | None = None) -> ir.Lookup | None:
        """A lookup that may need facts of other parts. With `key`, the part has all facts that start with its value."""
        homes = self.homes(rule)
        anchors: list[ir.Lookup | None] = [None]
        if key is None:
            anchors += self.lookups(rule.rule.goals)
        attempts = [self._unreached(rule, rule.steps, homes, anchor, set(), key) for anchor in anchors]
        strays = min(attempts, key=len)
        return strays[0] if strays else None

    def lookups(self, goals: Iterable[ir.Goal]) -> list[ir.Lookup]:
        return [goal for goal in goals if isinstance(goal, ir.Lookup) and goal.relation in self._partial]

    def _unreached(
        self,
        rule: CompiledRule,
        steps: Sequence[Step],
        homes: dict[ir.Arg, Home],
        anchor: ir.Lookup | None,
        outer: Set[ir.Var],
        key: ir.Arg | None,
    ) -> list[ir.Lookup]:
        """Any one lookup may range over the part's facts. The others must be reached from it, through web objects."""
        known, waiting, size = set(outer), self.lookups(step.goal for step in steps), -1
        while size != len(known):
            size = len(known)
            for goal in [goal for goal in waiting if goal is anchor or self._is_reached(goal, homes, known, key)]:
                known.update(goal.args)
                waiting.remove(goal)
            for step in steps:
                if loads_page(step.goal) or source_of(step, rule.objects) in known:
                    known.update(step.binds)
        inner = (self._unreached(rule, step.inner, homes, None, known, key) for step in steps if step.inner)
        return [*waiting, *(goal for goals in inner for goal in goals)]

    def _is_reached(self, goal: ir.Lookup, homes: dict[ir.Arg, Home], known: Set[ir.Var], key: ir.Arg | None) -> bool:
        for position, var in enumerate(goal.args):
            home = homes.get(var) if var in known else None
            # A linked page may have parents in other parts, so it leads only to its children.
            if home is Home.PAGE or (position == 0 and (var is key or home is Home.LINKED)):
                return True
        return False


def all_steps(steps: Sequence[Step]) -> Iterator[Step]:
    for step in steps:
        yield step
        yield from all_steps(step.inner)


def source_of(step: Step, objects: Set[ir.Arg]) -> ir.Var | None:
    """The web object from which a built-in takes its results."""
    if not isinstance(step.goal, ir.Invoke | ir.Assign):
        return None
    return next((var for var in ir.variables(step.goal) if var in step.bound and var in objects), None)
