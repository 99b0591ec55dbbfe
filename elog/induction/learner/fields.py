"""Learns the structural rules of one field of values."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from elog.engine.dom.objects import text_of
from elog.induction.rules import marks
from elog.induction.rules.generator import InducedRule, keys_at, loss, node_rules, try_body, try_in_regions, value_rules
from elog.induction.rules.occurrences import TYPES, json_sources, key_of
from elog.induction.rules.outline import TOP, Outline
from elog.induction.rules.readings import Example, Reading, ValueSource
from elog.induction.rules.repeats import siblings_of
from elog.induction.rules.search import Bag, Region, Space
from elog.text import squash
from elog.wrappers.ocer.learned import Link, Selection

_SPARES = 5


@dataclass(frozen=True, slots=True)
class Solution:
    rules: tuple[Selection, ...] = ()
    loss: float = 1000.0
    is_exact: bool = False
    spares: tuple[Selection, ...] = ()
    carriers: dict[Reading, list[tuple[Outline, int]]] = field(default_factory=dict)
    """The nodes that the labelled values are in: the alignment that the best rules imply."""
    link: Link = "within"


def selection(induced: InducedRule, *, is_value: bool = True) -> Selection:
    """An empty element is an absent value."""
    may_be_empty = is_value and not induced.reading.pattern
    return Selection(induced.body() + (', X != ""' if may_be_empty else ""), induced.pick)


def solve(examples: Sequence[Example], name: str, *, single: bool, unlabelled: Sequence[Region] = ()) -> Solution:
    """`unlabelled` are more regions of the kind, where a rule does well to find one value each."""
    total = sum(len(example.values) for example in examples)
    options = [(loss(option, total), option) for option in value_rules(examples, single=single, name=name)[:40]]
    if unlabelled and single and all(example.values for example in examples):
        options = [(cost + 5 * _irregularity(option, unlabelled), option) for cost, option in options[:14]]
    best, spares = Solution(), list[tuple[float, Selection]]()
    for cost, option in sorted(options, key=lambda entry: entry[0]):
        is_exact = sum(f.hits for f in option) == total and not any(f.wrong for f in option)
        if not best.rules and all(map(is_faithful, option)):
            best = Solution(tuple(map(selection, option)), cost, is_exact, carriers=_carriers(examples, option))
            chosen = list(option)
        elif best.rules and is_exact and len(option) == 1 and len(spares) < _SPARES and _is_novel(option[0], chosen):
            chosen.append(option[0])
            if is_faithful(option[0]):
                spares.append((cost, selection(option[0])))
    for cost, rule in sorted(_from_json(examples, single), key=lambda entry: entry[0])[:2]:
        if cost < best.loss:
            spares += [(best.loss, own) for own in best.rules[:1] if best.is_exact and len(best.rules) == 1]
            best = replace(best, rules=(rule,), loss=cost, is_exact=True)
        else:
            spares.append((cost, rule))
    return replace(best, spares=tuple(rule for _, rule in sorted(spares, key=lambda entry: entry[0])))


def _is_novel(induced: InducedRule, chosen: list[InducedRule]) -> bool:
    """A spare that leans on the same thing as another would break with it."""

    def grounds(one: InducedRule) -> set[object]:
        return {trait.mark.value or trait.mark for trait in one.traits} or {one.reading.tag}

    is_thin = any(trait.negated or trait.mark.test == "has" for trait in induced.traits)
    return not is_thin and not any(grounds(induced) & grounds(other) for other in chosen)


def is_faithful(induced: InducedRule) -> bool:
    """Whether the engine reads the written rule as the search meant it."""
    expected: dict[tuple[Outline, int], list[str]] = {}
    is_whole = True
    for region, nodes in zip(induced.regions, induced.nodes, strict=True):
        if region.nodes:
            is_whole &= region.is_whole
            pieces = [squash(piece) for node in nodes for piece in induced.reading.pieces(region.page, node)]
            expected.setdefault((region.page, region.scope), []).extend(pieces[:1] if induced.pick else pieces)
    scopes = [page.object(scope) for page, scope in expected]
    groups = try_body(selection(induced).body, scopes, induced.pick if is_whole else None)
    given = [Counter(squash(text_of(value)) for value in group) for group in groups]
    pairs = zip(map(Counter, expected.values()), given, strict=True)
    return all(wanted == got if is_whole else wanted <= got for wanted, got in pairs)


def _irregularity(option: Sequence[InducedRule], regions: Sequence[Region]) -> float:
    rule = selection(option[0])
    counts = list(map(len, try_in_regions(rule.body, regions)))
    return sum(1.0 if not count else 0.4 * (count > 1 and not rule.pick) for count in counts) / len(counts)


def _carriers(examples: Sequence[Example], option: Sequence[InducedRule]) -> dict[Reading, list[tuple[Outline, int]]]:
    found: dict[Reading, list[tuple[Outline, int]]] = {}
    for induced in option:
        for example, nodes in zip(examples, induced.nodes, strict=True):
            right = [(example.region.page, node) for node in nodes if keys_at(example, induced.reading, node)]
            found.setdefault(induced.reading, []).extend(right[:1] if len(example.values) == 1 else right)
    return found


def _from_json(examples: Sequence[Example], single: bool) -> Iterator[tuple[float, Selection]]:
    filled = [example for example in examples if example.values]
    if not filled or not all(e.region.scope == TOP and e.region.is_whole for e in examples):
        return
    first, read = filled[0], TYPES[filled[0].values[0].type].read
    for body, values in json_sources(first.region.page).items():
        sample = text_of(values[0])
        is_likely = first.values[0].type != "text" or "&" in sample or squash(sample) == first.values[0].key
        if is_likely and (single or len(values) == len(first.values)):
            groups = try_body(body, [example.region.page.object(TOP) for example in examples], 1 if single else None)
            given = [[key_of(read(value)) for value in group] for group in groups]
            if given == [[value.key for value in example.values] for example in examples]:
                yield 3.6 + 0.5 * body.count(".") + 2 * body.startswith("subelem"), Selection(body)


def widen(solution: Solution, examples: Sequence[Example], name: str) -> Solution:
    """For a list of which only some values are labelled: the rule for all of their kind."""
    if not solution.carriers:
        return solution
    reading, carriers = next(iter(solution.carriers.items()))
    regions, bags = [example.region for example in examples if example.values], []
    for index, region in enumerate(regions):
        shown = [node for page, node in carriers if page is region.page and node in region.nodes]
        alike = siblings_of(region.page, shown) if shown else []
        bags += [Bag(index, (node,)) for node in alike if node in region.nodes and reading.offers(region.page, node)]
    found = node_rules(Space(regions), ValueSource(reading, bags, 0.0), hint=marks.words(name))
    best = next(filter(is_faithful, sorted(found, key=lambda induced: loss([induced], len(bags)))), None)
    return replace(solution, rules=(selection(best),), spares=()) if best else solution
