"""From examples of values, or of elements, to the rules that give them.

The search only predicts what a rule gives. The engine has the last word, which `try_body` asks for.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

from elog.engine.builtins.registry import Catalog
from elog.engine.compiler.emitter import CompiledRule
from elog.engine.compiler.program import compile_alone
from elog.engine.diagnostics import ProgramError
from elog.engine.dom.objects import WebObject, sort_key, text_of
from elog.engine.runtime.evaluation import Database, Relation
from elog.engine.syntax import ast
from elog.engine.syntax.parser import parse
from elog.induction.rules import marks
from elog.induction.rules.marks import tag_cost
from elog.induction.rules.occurrences import ValueLocation, whole_locations
from elog.induction.rules.outline import TOP, mask_of
from elog.induction.rules.readings import Example, Reading, Sources, ValueSource, spread
from elog.induction.rules.search import Bag, Fit, Region, Search, Space
from elog.induction.rules.traits import Trait, literals

_MAX_SEEDS = 10
_MAX_RULES = 4
_GOOD_ENOUGH = 5.0
_FAR_FETCHED = 15.0
"""The cost from which several plain rules may be better than one that is exact."""
_CATALOG = Catalog()


@dataclass(frozen=True, slots=True)
class InducedRule:
    """One rule, and what it does on the examples."""

    reading: Reading
    traits: tuple[Trait, ...]
    pick: int | None
    cost: float
    hits: int
    wrong: int
    nodes: tuple[tuple[int, ...], ...]
    """For each example, the nodes that it picks."""
    regions: Sequence[Region]
    is_scope: bool = False
    """The value is read from the scope itself."""

    def body(self) -> str:
        """The literals that lead from S to X."""
        node = "E" if self.reading.attribute or self.reading.pattern else "X"
        if self.is_scope:
            return ", ".join(self.reading.literals("S", "X") or ['subelem(S, ".", X)'])
        picked = [(region, n) for region, nodes in zip(self.regions, self.nodes, strict=True) for n in nodes]
        first = picked[0][0]
        found = literals(first.page, [(region.page, n) for region, n in picked], first.scope, self.traits)
        return ", ".join([*(literal.format(S="S", X=node) for literal in found), *self.reading.literals(node, "X")])


def loss(rules: Sequence[InducedRule], wanted: int) -> float:
    hits, wrong = sum(f.hits for f in rules), sum(f.wrong for f in rules)
    error = abs(1 - 2 * hits / (hits + wrong + wanted))
    return sum(f.cost for f in rules) + 4 * (len(rules) - 1) + 90 * error + 7 * (error > 0)


def rough_loss(rule: InducedRule, wanted: int) -> float:
    """The loss where the wanted nodes are only a guess, so that a simple rule may depart from them."""
    return rule.cost + 20 * (rule.wrong + wanted - rule.hits) / wanted


def value_rules(
    examples: Sequence[Example], *, single: bool, name: str = "", room: int = _MAX_RULES
) -> list[tuple[InducedRule, ...]]:
    """Ways to get the values, the best first. Each is one rule, or several that share the work.

    Of the rules for a single value, a later one only counts where the earlier ones find nothing.
    """
    total = sum(len(example.values) for example in examples)
    space = Space([example.region for example in examples])
    sources = Sources(examples, single)
    hint = marks.words(name)
    rules = [f for source in sources.whole() for f in node_rules(space, source, single=single, hint=hint)]
    if all(loss([rule], total) > _GOOD_ENOUGH for rule in rules):
        rules += [f for source in sources.partial() for f in node_rules(space, source, single=single, hint=hint)]
    rules.sort(key=lambda rule: loss([rule], total))
    options: list[tuple[InducedRule, ...]] = [(rule,) for rule in rules]
    clean = [rule for rule in rules if not rule.wrong]
    if clean and room > 1 and (rules[0].wrong or rules[0].hits < total or rules[0].cost > _FAR_FETCHED):
        first = min(clean, key=lambda rule: rule.cost - 12 * rule.hits / total)
        rest = [_remainder(e, first.reading, nodes, single) for e, nodes in zip(examples, first.nodes, strict=True)]
        if first.hits < total and any(example.values for example in rest):
            options += [(first, *more) for more in value_rules(rest, single=single, name=name, room=room - 1)[:2]]
    return sorted(options, key=lambda option: loss(option, total))


def _remainder(example: Example, reading: Reading, nodes: Sequence[int], single: bool) -> Example:
    if single and nodes:
        return Example(replace(example.region, nodes=range(0)), ())
    left = list(example.values)
    for node in nodes:
        for key in keys_at(example, reading, node):
            given = next((value for value in left if value.key == key), None)
            if given:
                left.remove(given)
    return replace(example, values=tuple(left))


def keys_at(example: Example, reading: Reading, node: int) -> list[str]:
    """Those of the example's values that the reading gives at a node."""
    if reading.pattern:
        keys = {value.key for value in example.values}
        return [key for key in map(example.key, reading.pieces(example.region.page, node)) if key in keys]
    location, near = ValueLocation(node, reading.attribute), replace(example.region, nodes=range(node, node + 1))
    return [*{value.key for value in example.values if location in whole_locations(near, value)}]


def node_rules(
    space: Space, source: ValueSource, *, single: bool = False, hint: frozenset[str] = frozenset(), textual: bool = True
) -> Iterator[InducedRule]:
    """Rules that pick the source's nodes. Unless `textual`, a node without text counts too, as a record does."""
    regions, (reading, bags, cost) = space.regions, source

    def offers(region: Region, node: int) -> bool:
        return not textual or reading.offers(region.page, node)

    own = [bag for bag in bags if regions[bag.region].scope in bag.nodes]
    if own:
        nodes = tuple((r.scope,) if r.nodes and offers(r, r.scope) else () for r in regions)
        wrong = sum(map(len, nodes)) - len({bag.region for bag in own})
        hits = sum(bag.wanted for bag in own)
        yield InducedRule(reading, (), None, cost + 0.8, hits, wrong, nodes, regions, is_scope=True)
    inner = (bag._replace(nodes=tuple(n for n in bag.nodes if n != regions[bag.region].scope)) for bag in bags)
    bags = [bag for bag in inner if bag.nodes]
    candidates: list[int] = []
    for index, region in enumerate(regions):
        tagged = region.among(region.page.by_tag.get(reading.tag, []))
        candidates += space.numbers(index, (node for node in tagged if node != region.scope and offers(region, node)))
    search = Search(space, mask_of(candidates), bags, single=single, hint=hint)
    total = sum(bag.wanted for bag in bags)
    fits: dict[tuple[frozenset[Trait], int | None], Fit] = {}
    for region, seed in _seeds(regions, bags):
        fits |= {(frozenset(fit.traits), fit.pick): fit for fit in search.fits(region, seed) if fit.hits}
    exact = sorted((fit for fit in fits.values() if not fit.wrong), key=lambda fit: (-fit.hits, fit.cost, fit.traits))
    rough = sorted((fit for fit in fits.values() if fit.wrong), key=lambda f: f.cost + 40 * (f.wrong - f.hits) / total)
    nodes_in = cache(lambda mask: tuple(space.nodes(mask)))
    # A tag alone says little, unless it is the page's one title.
    bare = 0.8 if reading.tag == "h1" else tag_cost(reading.tag) + 0.3 + any(r.scope == TOP for r in regions[:1])
    for fit in (*_minimal(exact, 12), *rough[:2]):
        own_cost = cost + fit.cost + (0.0 if fit.traits else bare)
        yield InducedRule(reading, fit.traits, fit.pick, own_cost, fit.hits, fit.wrong, nodes_in(fit.mask), regions)


def _minimal(fits: list[Fit], limit: int) -> list[Fit]:
    """Without those that only add to another rule."""
    kept: list[Fit] = []
    for fit in fits:
        if not any(o.traits and set(o.traits) <= set(fit.traits) and o.pick in (None, fit.pick) for o in kept):
            kept.append(fit)
            if len(kept) == limit:
                break
    return kept


def _seeds(regions: Sequence[Region], bags: Sequence[Bag]) -> list[tuple[Region, int]]:
    """One node for each place in the template that holds values."""
    seeds: dict[object, tuple[Region, int]] = {}
    for bag in spread(sorted(bags, key=lambda bag: len(bag.nodes))[: max(2, len(bags) * 2 // 3)], 3):
        page = regions[bag.region].page
        for place, node in enumerate(bag.nodes):
            kind = tuple((page.tag[n], page.attributes[n].get("class")) for n in (node, *page.ancestors(node)[:6]))
            seeds.setdefault((kind, place if len(bag.nodes) <= 3 else 0), (regions[bag.region], node))
    return list(seeds.values())[:_MAX_SEEDS]


@lru_cache(maxsize=1024)
def _compiled(body: str) -> CompiledRule:
    node = parse(f"found(S, X) :- scope(S), {body}.").statements[0]
    assert isinstance(node, ast.Rule)
    return compile_alone(node, _CATALOG, "scope")


def _in_order(places: dict[Any, Any]) -> list[Any]:
    return sorted(places, key=lambda value: sort_key(places[value])) if len(places) > 1 else list(places)


def try_body(body: str, scopes: Sequence[WebObject], pick: int | None = None) -> list[list[Any]]:
    """For each scope as S, the values of X in document order. It needs an entered context.

    A body that does not compile gives nothing: pages have names that no path can spell.
    """
    try:
        rule = _compiled(body)
    except ProgramError:
        return [[] for _ in scopes]
    # A value that is not a web object comes with the one that it was made from, and is ordered by that.
    found: dict[Any, dict[Any, Any]] = {scope: {} for scope in scopes}
    for fact in rule.whole(Database({"scope": Relation((scope,) for scope in scopes)})):
        found[fact[0]].setdefault(fact[1], fact[-1])
    groups = [list(found[scope]) if rule.ordered else _in_order(found[scope]) for scope in scopes]
    return at_position(groups, pick)


def at_position(groups: list[list[Any]], pick: int | None) -> list[list[Any]]:
    return groups if pick is None else [group[pick - (pick > 0) :][:1] for group in groups]


def try_without_blanks(body: str, scopes: Sequence[WebObject]) -> tuple[str, list[list[Any]]]:
    """The body, with a test against blank values if it gives any, and its values."""
    groups = try_body(body, scopes)
    if all(text_of(value) for group in groups for value in group):
        return body, groups
    body += ', X != ""'
    return body, try_body(body, scopes)


def try_in_regions(body: str, regions: Sequence[Region]) -> Iterator[list[int]]:
    """For each region, the nodes in it that the body gives from its scope."""
    scopes = list(dict.fromkeys((region.page, region.scope) for region in regions))
    found = dict(zip(scopes, try_body(body, [page.object(scope) for page, scope in scopes]), strict=True))
    for region in regions:
        nodes = (region.page.number.get(item.node, -1) for item in found[region.page, region.scope])
        yield [node for node in nodes if node in region.nodes]
