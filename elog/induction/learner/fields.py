"""Learns the structural rules of one field of values."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from elog.engine.dom.objects import text_of
from elog.induction.learner.embedded import JsonExample, Rules, is_data, json_rules
from elog.induction.rules import marks
from elog.induction.rules.generator import InducedRule, keys_at, loss, node_rules, try_body, try_in_regions, value_rules
from elog.induction.rules.outline import TOP, Outline, words_in
from elog.induction.rules.readings import Example, Reading, ValueSource
from elog.induction.rules.repeats import siblings_of
from elog.induction.rules.search import Bag, Region, Space
from elog.text import squash
from elog.wrappers.ocer.learned import Link, Selection

_SPARES = 5
_WITNESSES = 2
_STEADY = 7.0
"""A rule that costs more breaks too often to serve as a witness."""


@dataclass(frozen=True, slots=True)
class Solution:
    rules: tuple[Selection, ...] = ()
    loss: float = 1000.0
    is_exact: bool = False
    spares: tuple[Selection, ...] = ()
    carriers: dict[Reading, list[tuple[Outline, int]]] = field(default_factory=dict)
    """The nodes that the labelled values are in: the alignment that the best rules imply."""
    link: Link = "within"

    @property
    def cuts_data(self) -> bool:
        """Whether it takes a script or a JSON response for text, and so knows nothing of their escapes."""
        places = (place for own in self.carriers.values() for place in own[:1])
        return any(is_data(page, node) for page, node in places)


def selection(induced: InducedRule, *, is_value: bool = True) -> Selection:
    """An empty element is an absent value."""
    may_be_empty = is_value and not induced.reading.pattern
    return Selection(induced.body() + (', X != ""' if may_be_empty else ""), induced.pick)


def _is_by_heart(option: Sequence[InducedRule], examples: Sequence[Example]) -> bool:
    """A rule for one value that quotes a label makes the samples come out right, and no other page."""

    def quotes_label(rule: InducedRule) -> bool:
        texts = [trait.mark.value for trait in rule.traits if trait.mark.test in ("text", "starts")]
        quoted = words_in(" ".join([*texts, rule.reading.pattern or ""]))
        labels = (value.key for example in examples for value in example.values)
        return any(label.replace(" ", "").isalpha() and words_in(label) <= quoted for label in labels)

    return len(option) > 1 and any(rule.hits == 1 and quotes_label(rule) for rule in option)


def solve(examples: Sequence[Example], name: str, *, single: bool, unlabelled: Sequence[Region] = ()) -> Solution:
    """`unlabelled` are more regions of the kind, where a rule does well to find one value each."""
    total = sum(len(example.values) for example in examples)
    found = value_rules(examples, single=single, name=name)[:80]
    options = [(loss(option, total), option) for option in found if not _is_by_heart(option, examples)]
    if unlabelled and single and all(example.values for example in examples):
        options = [(cost + 5 * _irregularity(option, unlabelled), option) for cost, option in options[:14]]
    best, exact = Solution(), list[tuple[float, InducedRule]]()
    for cost, option in sorted(options, key=lambda entry: entry[0]):
        is_exact = sum(f.hits for f in option) == total and not any(f.wrong for f in option)
        if not best.rules and all(map(is_faithful, option)):
            best = Solution(tuple(map(selection, option)), cost, is_exact, carriers=_carriers(examples, option))
            chosen = list(option)
        elif best.rules and is_exact and len(option) == 1:
            exact.append((cost, option[0]))
    elsewhere, alike = _spares(exact, chosen) if best.rules else ([], [])
    in_json = _from_json(examples, name, single)[:2]
    others = [rules[0] for _, rules in in_json if len(rules) == 1]
    if in_json and (in_json[0][0] < best.loss or best.cuts_data):
        cost, rules = in_json[0]
        if best.cuts_data:
            best, alike = Solution(), []
        elif best.is_exact and len(best.rules) == 1:
            elsewhere.insert(0, best.rules[0])
        best = replace(best, rules=rules, loss=cost, is_exact=True)
        routes = [*elsewhere, *(rule for rule in others if rule not in rules)]
    else:
        routes = [*others[:1], *elsewhere, *others[1:]]
    return replace(best, spares=(*routes, *alike))


def _spares(
    exact: list[tuple[float, InducedRule]], chosen: list[InducedRule]
) -> tuple[list[Selection], list[Selection]]:
    """The rules that read the values in other places, and so are witnesses, and others for the same places."""
    elsewhere, alike = list[Selection](), list[Selection]()
    exact = [(cost, induced) for cost, induced in exact if not is_data(*_first_place(induced)[1:])]
    for cost, induced in exact:
        if len(elsewhere) < _WITNESSES and cost < _STEADY and _is_elsewhere(induced, chosen) and is_faithful(induced):
            chosen.append(induced)
            elsewhere.append(selection(induced))
    for _, induced in exact:
        if len(elsewhere) + len(alike) < _SPARES and induced not in chosen and _is_novel(induced, chosen):
            chosen.append(induced)
            alike += [selection(induced)] if is_faithful(induced) else []
    return elsewhere, alike


def _first_place(induced: InducedRule) -> tuple[int, Outline, int]:
    index = next(index for index, nodes in enumerate(induced.nodes) if nodes)
    return index, induced.regions[index].page, induced.nodes[index][0]


def _is_elsewhere(induced: InducedRule, chosen: list[InducedRule]) -> bool:
    index, page, node = _first_place(induced)
    others = (
        other for rule in chosen for other in rule.nodes[index] if rule.reading.attribute == induced.reading.attribute
    )
    return not any(page.holds(node, other) or page.holds(other, node) for other in others)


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


def _from_json(examples: Sequence[Example], name: str, single: bool) -> list[tuple[float, Rules]]:
    scoped = [JsonExample(one.region.page, one.region.page.object(one.region.scope), one.values) for one in examples]
    return json_rules(scoped, name, single=single) if all(one.region.is_whole for one in examples) else []


def widen(solution: Solution, examples: Sequence[Example], name: str) -> Solution:
    """For a list of which only some values are labelled: the rule for all of their kind."""
    if not solution.carriers:
        return solution
    reading, carriers = next(iter(solution.carriers.items()))
    regions, bags = [example.region for example in examples if example.values], list[Bag]()
    for index, region in enumerate(regions):
        shown = [node for page, node in carriers if page is region.page and node in region.nodes]
        alike = siblings_of(region.page, shown) if shown else []
        bags += [Bag(index, (node,)) for node in alike if node in region.nodes and reading.offers(region.page, node)]
    # Like nodes under other captions are other fields, as a film's actors are beside its directors.
    caption, *others = {marks.section_of(*place) for place in carriers}
    if caption and not others:
        own = [bag for bag in bags if marks.section_of(regions[bag.region].page, bag.nodes[0]) in (caption, None)]
        bags = own if len(own) > 1 else bags
    if len(bags) == len(carriers) and regions[0].scope != TOP:
        return solution
    found = node_rules(Space(regions), ValueSource(reading, bags, 0.0), hint=marks.words(name))
    best = next(filter(is_faithful, sorted(found, key=lambda induced: loss([induced], len(bags)))), None)
    return replace(solution, rules=(selection(best),), spares=()) if best else solution
