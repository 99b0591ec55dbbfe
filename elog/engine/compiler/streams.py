"""Plans a run that holds only a part of a crawl at a time.

The rules that lead from page to page are cut at their `getDocument`. All other rules then run once for each page, and
those that load a record's details run for a few records at a time. The result is that of the whole crawl, as long as
no rule joins across these parts.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace

from elog.engine.compiler import ir
from elog.engine.compiler.emitter import CompiledRule, compile_rule
from elog.engine.compiler.locality import Home, Locality, loads_page
from elog.engine.compiler.program import Program, compile_stratum
from elog.engine.compiler.strata import AnyStratum, CrawlStratum, dependencies, needed_by, reverse_graph, stratify
from elog.engine.diagnostics import Diagnostic
from elog.engine.model import Field, fields_of
from elog.engine.syntax import ast

BATCH = "#batch"
"""The relation of the records whose details are being loaded."""
Strata = tuple[AnyStratum[CompiledRule], ...]
_ONE_PAGE = "let the rule read one page or one record, and join or total the records after the run"


class _Obstacle(Exception):
    def __init__(self, reason: str, node: ast.Syntax, hint: str = _ONE_PAGE) -> None:
        self.note = Diagnostic("no-stream", f"a crawl keeps all its pages in memory: {reason}", node.span, hint)


@dataclass(frozen=True, slots=True)
class Cut:
    """A rule in two halves. The first fills `links` with facts that start with a link, and `rest` loads those."""

    first: ir.LoweredRule
    rest: CompiledRule

    @property
    def tests_referrer(self) -> bool:
        """Whether, after loading, it looks at more of the link's page."""
        lookup, _, *later = self.rest.rule.goals
        return any(set(ir.variables(lookup)) & set(ir.variables(goal)) for goal in later)

    @property
    def links(self) -> str:
        return self.first.relation


@dataclass(frozen=True, slots=True)
class StreamPlan:
    once: Strata = ()
    each_page: Strata = ()
    each_batch: Strata = ()
    pages: tuple[str, int] = (ir.ROOT, 1)
    """The column that holds the crawl's pages."""
    leads: tuple[Cut, ...] = ()
    """The rules that fill it."""
    crawl: frozenset[str] = frozenset()
    """The relations that those rules need."""
    batched: Field | None = None
    """The list that is read in batches: of its records or, with `fan_out`, of the links that lead to them."""
    fan_out: Cut | None = None
    obstacle: Diagnostic | None = None
    """Why all is evaluated at once."""


def plan_stream(program: Program) -> StreamPlan:
    planner, notes = _Planner(program), []
    crawls = [one for one in program.strata if isinstance(one, CrawlStratum) and one.relations & program.needed]
    crawled = [rule.rule.relation for crawl in crawls for rule in crawl.links if _loading_steps(rule)]
    for relation in [ir.ROOT] if ir.ROOT in program.rules else [None, *crawled[:1]]:
        try:
            return planner.by_pages(relation) if relation else planner.by_batches()
        except _Obstacle as obstacle:
            notes.append(obstacle.note)
    needed = tuple(stratum for stratum in program.strata if stratum.relations & program.needed)
    return StreamPlan(each_page=needed, obstacle=notes[-1])


def link_finders(program: Program) -> list[CompiledRule]:
    """For each rule that loads a page for a parent, one that gives the parents and their links."""
    finders = []
    for rule in _needed_rules(program):
        for place in _loading_steps(rule) if len(rule.rule.head) == 2 and rule.rule.relation != ir.ROOT else ():
            step, parent = rule.steps[place], rule.rule.head[0]
            if parent in step.bound and parent in rule.objects and isinstance(step.goal, ir.Invoke):
                goals = tuple(earlier.goal for earlier in rule.steps[:place])
                finder = replace(rule.rule, head=(step.goal.args[0], parent), goals=goals)
                finders.append(compile_rule(finder, frozenset(), set(program.columns), program.catalog))
    return finders


def _needed_rules(program: Program) -> list[CompiledRule]:
    return [rule for name, rules in program.rules.items() if name in program.needed for rule in rules]


def _loading_steps(rule: CompiledRule) -> list[int]:
    return [place for place, step in enumerate(rule.steps) if loads_page(step.goal)]


def _patterns_in(field: Field) -> set[str]:
    return {one.pattern for _, one in fields_of([field])}


def _used_variables(rule: ir.LoweredRule) -> set[ir.Arg]:
    """All but those that stand once, as `_` does."""
    uses = Counter([*rule.head, *(var for goal, _ in ir.nested(rule.goals) for var in ir.variables(goal))])
    return {var for var, count in uses.items() if count > 1}


class _Planner:
    def __init__(self, program: Program) -> None:
        self._program, self._columns = program, set(program.columns)
        self._rules = _needed_rules(program)

    def by_batches(self) -> StreamPlan:
        """For a program with one root."""
        return self._batched(StreamPlan(), self._rules)

    def by_pages(self, relation: str) -> StreamPlan:
        feeding = [rule for rule in self._rules if rule.rule.relation == relation]
        if relation in self._program.facts or relation in self._program.directives.relations:
            raise _Obstacle(f"`{relation}` also has facts that no rule loads", feeding[0].rule.origin.head)
        position = self._page_column(feeding)
        leads = tuple(self._cut(rule, self._step_giving(rule, position)) for rule in feeding)
        rules = [rule for rule in self._rules if rule not in feeding] + [self._compiled(cut.first) for cut in leads]
        paged = _readers_of(rules, {relation})
        locality = Locality(rules, paged, [(relation, position)])
        crawl = needed_by(dependencies([rule.rule for rule in rules]), [cut.links for cut in leads])
        for rule in (rule for rule in rules if rule.rule.relation in paged):
            _check_local(rule, locality)
            if rule.rule.relation not in crawl:
                _check_ignores_arrival(rule, relation, position)
        for cut in leads:
            for goal, _ in ir.nested(cut.rest.rule.goals):
                if isinstance(goal, ir.Lookup) and goal.relation in paged and goal.relation != cut.links:
                    raise _Obstacle(f"`{goal.relation}` is read after the next page is loaded", goal.origin)
        self._check_model(rules, paged, locality)
        once = self._strata(rule.rule for rule in rules if rule.rule.relation not in paged)
        plan = StreamPlan(once, pages=(relation, position), leads=leads, crawl=frozenset(crawl & paged))
        own = [rule for rule in rules if rule.rule.relation in paged]
        try:
            return self._batched(plan, own)
        except _Obstacle:  # then a page's details are all held together
            return replace(plan, each_page=self._strata(rule.rule for rule in own))

    def _page_column(self, feeding: Sequence[CompiledRule]) -> int:
        head = feeding[0].rule.head
        loaded = {var for step in feeding[0].steps if loads_page(step.goal) for var in step.binds}
        pages = [position for position, arg in enumerate(head) if arg in loaded and arg in feeding[0].objects]
        return pages[-1] if pages and feeding[0].rule.relation != ir.ROOT else len(head) - 1

    def _step_giving(self, rule: CompiledRule, position: int) -> int:
        name, origin = rule.rule.relation, rule.rule.origin
        if origin.range:
            hint = "put the range on a rule that selects the link"
            raise _Obstacle(f"this range counts the pages of `{name}`", origin.range, hint)
        for place in _loading_steps(rule):
            if rule.rule.head[position] in rule.steps[place].binds:
                return place
        hint = f"let each rule for `{name}` take its page straight from `getDocument`"
        raise _Obstacle(f"this rule for `{name}` loads no page of its own", origin.head, hint)

    def _cut(self, rule: CompiledRule, place: int) -> Cut:
        whole, step = rule.rule, rule.steps[place]
        assert isinstance(step.goal, ir.Invoke)
        later = tuple(one.goal for one in rule.steps[place:])
        wanted = [*whole.head, *(var for goal in later for var in ir.variables(goal))]
        link = step.goal.args[0]
        carried = [var for var in dict.fromkeys(wanted) if isinstance(var, ir.Var) and var in step.bound - {link}]
        name = f"{whole.relation}#{self._rules.index(rule)}"
        # A last column of its own keeps the link from being taken for a computed instance.
        head = (link, *carried, ir.Const(None))
        self._columns.update((name, position) for position, arg in enumerate(head) if arg in rule.objects)
        goals = tuple(one.goal for one in rule.steps[:place])
        first = ir.LoweredRule(replace(whole.origin, range=None), name, head, goals)
        lookup = ir.Lookup(step.goal.origin, name, tuple(a if isinstance(a, ir.Var) else ir.Var() for a in head))
        return Cut(first, self._compiled(replace(whole, goals=(lookup, *later))))

    def _check_model(self, rules: Sequence[CompiledRule], paged: Set[str], locality: Locality) -> None:
        """Each record must be whole within one page's run, and the records must come in the order of the pages."""
        arities = self._program.arities
        for top in (field for field in self._program.model.fields if _patterns_in(field) & paged):
            for _, field in fields_of([top]):
                name, last = field.pattern, arities[field.pattern] - 1
                for rule in (rule for rule in rules if rule.rule.relation == name):
                    home = locality.column(name, last if field.fields or field is top else 0)
                    is_placed = rule.placed and not field.fields and (field is top or not last)
                    is_apart = not last or field is top or Home.ELSEWHERE not in locality.column(name, 0)
                    is_mixed = field is top and home not in (Home.PAGE, Home.LINKED)
                    if not is_apart or (not is_placed and (is_mixed or Home.ELSEWHERE in home)):
                        raise _Obstacle(f"`{field.key}` gathers its values from several pages", rule.rule.origin.head)
            upstream = _sources_of(rules, {top.pattern}) & paged
            if top.fields and locality.column(top.pattern, arities[top.pattern] - 1) is Home.LINKED:
                # A record is read where it is first met, and another rule may reach its page only later.
                beside = _sources_of(rules, _patterns_in(top)) & paged - upstream - _readers_of(rules, {top.pattern})
                for rule in (rule for rule in rules if rule.rule.relation in beside and _loading_steps(rule)):
                    raise _Obstacle(f"this rule may also load the page of a `{top.key}`", rule.rule.origin.head)
            for rule in (rule for rule in rules if rule.rule.relation in upstream and _loading_steps(rule)):
                if len(self._program.rules[rule.rule.relation]) > 1:
                    reason = f"`{top.key}` lies on pages that several rules load"
                    raise _Obstacle(reason, rule.rule.origin.head, "make each page of the list a `root`")

    def _batched(self, plan: StreamPlan, rules: Sequence[CompiledRule]) -> StreamPlan:
        loading = [rule for rule in rules if _loading_steps(rule)]
        linked = _readers_of(rules, {rule.rule.relation for rule in loading})
        fields = [field for field in self._program.model.fields if _patterns_in(field) & linked]
        lists = [field for field in fields if field.repeats]
        if not lists:
            return replace(plan, each_page=self._strata(rule.rule for rule in rules))
        field = lists[0]
        if field.pattern in linked:
            upstream = _sources_of(rules, {field.pattern})
            loading = [rule for rule in loading if rule.rule.relation in upstream][-1:]
        else:
            loading = [rule for rule in loading if self._is_detail(rule, field)] or loading
        partial = _readers_of(rules, {rule.rule.relation for rule in loading})
        late = [rule for rule in rules if rule.rule.relation in partial]
        early = [rule.rule for rule in rules if rule not in late]
        others = [one for one in fields if one is not field and _patterns_in(one) & partial]
        if others or partial & {cut.links for cut in plan.leads}:
            reason = f"the pages that this rule loads serve more than `{field.key}`"
            raise _Obstacle(reason, loading[0].rule.origin.head, "give each top-level field a wrapper of its own")
        locality = Locality(rules, partial)
        if field.pattern not in partial:
            guarded = [self._guarded(rule, field, locality) for rule in late]
            return replace(plan, each_page=self._strata(early), each_batch=self._strata(guarded), batched=field)
        cut = self._fan_out(loading[0], late, locality)
        rest = [cut.rest.rule if rule is loading[0] else rule.rule for rule in late]
        page, batch = self._strata([*early, cut.first]), self._strata(rest)
        return replace(plan, each_page=page, each_batch=batch, batched=field, fan_out=cut)

    def _is_detail(self, rule: CompiledRule, field: Field) -> bool:
        return len(rule.rule.head) == 2 and self._program.parents.get(rule.rule.relation) == {field.pattern}

    def _guarded(self, rule: CompiledRule, field: Field, locality: Locality) -> ir.LoweredRule:
        """A rule for the records themselves is kept to those of the batch. Others follow from such rules."""
        key = rule.rule.head[0] if rule.rule.head else None
        if self._is_detail(rule, field) and isinstance(key, ir.Var) and key in rule.objects:
            _check_reach(rule, locality, key)
            self._columns.add((BATCH, 0))
            return replace(rule.rule, goals=(ir.Lookup(rule.rule.origin, BATCH, (key,)), *rule.rule.goals))
        if key is None or locality.homes(rule).get(key) is not Home.LINKED or not locality.lookups(rule.rule.goals):
            hint = f"give it the `{field.pattern}` as its first argument"
            raise _Obstacle(f"`{rule.rule.relation}` belongs to no one `{field.key}`", rule.rule.origin.head, hint)
        _check_local(rule, locality)
        return rule.rule

    def _fan_out(self, loading: CompiledRule, late: Sequence[CompiledRule], locality: Locality) -> Cut:
        """For records that lie on the pages which one rule loads."""
        origin, places = loading.rule.origin, _loading_steps(loading)
        is_placed_early = loading.placed and loading.rule.head[-1] in loading.steps[places[-1]].bound
        if origin.range or is_placed_early or locality.lookups(goal for goal, _ in ir.nested(loading.rule.goals)):
            raise _Obstacle("this rule looks at all the pages that it loads", origin.head)
        for rule in (rule for rule in late if rule is not loading):
            if not locality.lookups(rule.rule.goals):
                raise _Obstacle(f"`{rule.rule.relation}` also comes from other pages", rule.rule.origin.head)
            _check_local(rule, locality)
        self._check_model(late, {rule.rule.relation for rule in late}, locality)
        return self._cut(loading, places[-1])

    def _compiled(self, rule: ir.LoweredRule) -> CompiledRule:
        return compile_rule(rule, frozenset(), self._columns, self._program.catalog)

    def _strata(self, rules: Iterable[ir.LoweredRule]) -> Strata:
        strata = stratify(list(rules), [])
        return tuple(compile_stratum(stratum, self._columns, self._program.catalog, {}) for stratum in strata)


def _readers_of(rules: Iterable[CompiledRule], names: Set[str]) -> set[str]:
    return needed_by(reverse_graph(dependencies([rule.rule for rule in rules])), names)


def _sources_of(rules: Iterable[CompiledRule], names: Set[str]) -> set[str]:
    return needed_by(dependencies([rule.rule for rule in rules]), names)


def _check_reach(rule: CompiledRule, locality: Locality, key: ir.Var | None = None) -> None:
    stray = locality.stray(rule, key)
    if stray:
        raise _Obstacle(f"this reads `{stray.relation}` on other pages too", stray.origin)


def _check_local(rule: CompiledRule, locality: Locality) -> None:
    _check_reach(rule, locality)
    lowered, homes = rule.rule, locality.homes(rule)
    home = homes.get(lowered.head[0], Home.ELSEWHERE) if lowered.head else Home.ELSEWHERE
    if lowered.origin.range and Home.ELSEWHERE in home:
        raise _Obstacle("this range counts matches on several pages", lowered.origin.range)
    if Home.LINKED in home and any(_parents_of_page(rule, homes, locality)):
        reason = f"`{lowered.relation}` gives a linked page the values of every page that links to it"
        raise _Obstacle(reason, lowered.origin.head, "give them to the record that holds the link")


def _parents_of_page(rule: CompiledRule, homes: dict[ir.Arg, Home], locality: Locality) -> Iterator[ir.Var]:
    used = _used_variables(rule.rule)
    for goal in locality.lookups(rule.rule.goals):
        yield from (var for var in goal.args[:-1] if var in used and homes[var] is not Home.LINKED)
    key, *values = rule.rule.head
    for place in _loading_steps(rule):
        earlier = set(rule.steps[place].bound)
        for step in rule.steps[place + 1 :]:
            earlier.update(step.binds if earlier & set(ir.variables(step.goal)) else ())
        if key not in earlier:
            yield from earlier.intersection(values)


def _check_ignores_arrival(rule: CompiledRule, relation: str, position: int) -> None:
    used = _used_variables(rule.rule)
    for goal, _ in ir.nested(rule.rule.goals):
        args = goal.args if isinstance(goal, ir.Lookup) and goal.relation == relation else ()
        if used & {*args[:position], *args[position + 1 :]}:
            reason = "this reads how a page was reached, which may be in several ways"
            raise _Obstacle(reason, goal.origin, "write `_` there; `pageurl` gives a page's address")
