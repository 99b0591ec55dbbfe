"""Narrowing a pattern by a wrong match or a condition, and widening it by a missed match.

Generated rules are induced anew. A rule that the user wrote or changed only gains a condition, or a rule beside it.
"""

from collections.abc import Iterator, Set
from dataclasses import dataclass, replace
from itertools import islice

from elog.engine.compiler.ir import ROOT
from elog.engine.dom.objects import text_of
from elog.engine.syntax import ast
from elog.engine.syntax.printer import quote
from elog.errors import ElogError, UsageError
from elog.frontends.studio.fields import body_for
from elog.frontends.studio.generator import Match, Scopes
from elog.frontends.studio.picks import Pick, host, region_of, twins
from elog.frontends.studio.workbench import Workbench
from elog.induction.rules.marks import Mark, caption_fragility, marks_of
from elog.induction.rules.outline import TEXT, Outline
from elog.induction.rules.readings import Reading, escape, spread
from elog.induction.rules.repeats import item_like
from elog.induction.rules.search import Space
from elog.induction.rules.traits import Trait, braced, literals, mark_path, traits_of
from elog.induction.templates.drafts import is_a
from elog.text import clipped
from elog.wrappers.explain.explanation import quoted

_CONCEPTS = ("price", "date", "number", "email", "url", "gtin", "currency", "country", "city")
_MAX_ATTRIBUTES = 3
_MAX_TRAITS_TRIED = 6


@dataclass(frozen=True, slots=True)
class Condition:
    kind: str
    label: str
    text: str
    """A range, or a literal in which `{S}` is the scope, `{E}` the node that a rule selects and `{X}` its value."""


def restricted(bench: Workbench, pattern: str, condition: Condition) -> Workbench:
    """Each of the pattern's rules gains the condition, under its own names for the variables."""
    bench.rules(pattern)
    if condition.kind == "range":
        return bench.of(bench.script.with_range(pattern, condition.text))
    return bench.of(bench.script.with_literals(pattern, lambda rule: condition.text.format(**_variables(rule))))


def _variables(rule: ast.Rule) -> dict[str, str]:
    value = rule.head.args[-1].span.text
    steps = [goal for goal in rule.body if isinstance(goal, ast.Atom) and goal.name in ("subelem", "subsq")]
    scope = rule.head.args[0] if len(rule.head.args) == 2 or not steps else steps[0].args[0]
    return {"S": scope.span.text, "E": steps[-1].args[-1].span.text if steps else value, "X": value}


def conditions(bench: Workbench, pattern: str, node: int) -> Iterator[tuple[Condition, Workbench]]:
    """Those that leave the pattern a match, each with its outcome."""
    bench.rules(pattern)
    for condition in dict.fromkeys(_offers(bench, pattern, node)):
        try:
            outcome = restricted(bench, pattern, condition)
            if outcome.run.count(pattern):
                yield condition, outcome.relaxed(pattern)
        except ElogError:  # as for a path from a value that is no element
            continue


def _offers(bench: Workbench, pattern: str, node: int) -> Iterator[Condition]:
    page, match = bench.page, bench.match_at(pattern, node)
    if match is None:
        for label, path in _landmarks(page, node):
            for kind, side in (("before", "after"), ("after", "before")):
                yield Condition(kind, f"comes right {side} {label}", f"{kind}({{S}}, {{E}}, {path}, 0, 0)")
                yield Condition(kind, f"comes anywhere {side} {label}", f"{kind}({{S}}, {{E}}, {path})")
        return
    if match not in twins(page, node):
        for label, path in _landmarks(page, node):
            yield Condition("contains", f"contains {label}", f"contains({{E}}, {path})")
            yield Condition("contains", f"does not contain {label}", f"not contains({{E}}, {path})")
    for name, value in list(page.attributes[match].items())[:_MAX_ATTRIBUTES]:
        test = f"subatt({{E}}, {braced(quote(name))}"
        yield Condition("attribute", f"has the attribute {name}", f"{test}, _)")
        if 0 < len(value) <= 60:
            yield Condition("attribute", f"has {name}={quoted(value)}", f"{test}, {braced(quote(value))})")
            yield Condition("attribute", f"has not {name}={quoted(value)}", f"not {test}, {braced(quote(value))})")
    reading = bench.reading(pattern)
    text = next(text_of(value) for value in bench.run.instances(pattern) if host(value, reading) == match)
    for concept in (concept for concept in _CONCEPTS if is_a(concept, text, page.doc.lang)):
        yield Condition("concept", f"reads as {concept}", f"is{concept.title()}({{X}})")
    if 0 < len(text) <= 40:
        regex = braced(quote(escape(text)))
        yield Condition("contains", f"does not say {quoted(text)}", f"not contains({{X}}, re({regex}))")
    yield from _ranges(bench, pattern, match)


def _landmarks(page: Outline, node: int) -> Iterator[tuple[str, str]]:
    """Ways to name a node and its like, each as words and as a path: by its text, and by its markup."""
    texts = page.texts_in(node)
    if len(texts) == 1 and caption_fragility(page, texts[0]):
        text = page.text(texts[0])
        yield quoted(text, 24), braced(mark_path(page, Mark(TEXT, "text", value=text)))
    marks = [
        (fragility.base + fragility.doubt, mark)
        for mark, fragility in marks_of(page, node)
        if mark.test in ("tag", "class")
    ]
    for _, mark in sorted(marks)[:1]:
        label = f"<{mark.tag}.{mark.value}>" if mark.value else f"<{mark.tag}>"
        yield clipped(label, 30), braced(mark_path(page, mark))


def _ranges(bench: Workbench, pattern: str, match: int) -> Iterator[Condition]:
    """A range counts one rule's matches, so these suit a pattern that has one rule, and no range yet."""
    rule, *others = bench.rules(pattern)
    parents = bench.run.instances(bench.run.parent(pattern) if len(rule.head.args) == 2 else ROOT)
    home = next((region for region in map(region_of, reversed(parents)) if match in region.nodes), None)
    peers = [node for node in bench.nodes(pattern) if home and node in home.nodes]
    if others or rule.range or len(peers) < 2:
        return
    place, from_end = peers.index(match) + 1, peers.index(match) - len(peers)
    yield Condition("range", f"is number {place}", f"[{place}]")
    if from_end == -1:
        yield Condition("range", "is the last", "[-1]")
        yield Condition("range", "is not the last", "[1, -2]")
    elif place == 1:
        yield Condition("range", "is not the first", "[2, -1]")
    else:
        yield Condition("range", f"is number {place} or later", f"[{place}, -1]")
        yield Condition("range", f"is among the first {place}", f"[1, {place}]")


def narrow(bench: Workbench, pattern: str, node: int) -> Workbench:
    """Drops the match at a node, and those that are wrong in the same way."""
    bench.rules(pattern)
    page, before = bench.page, set(bench.nodes(pattern))
    wrong = bench.match_at(pattern, node)
    if wrong is None:
        raise UsageError(f"this is no `{pattern}`")
    if len(before) == 1:
        raise UsageError(f"this is the only `{pattern}`; point at the right one instead")
    feedback = bench.hints.feedback[page, pattern]
    right = {other for other in before if feedback.get(other) and other != wrong}
    for option in _narrowings(bench, pattern, wrong, right):
        after = set(option.nodes(pattern))
        if after and right <= after <= before - {wrong}:
            feedback.update(dict.fromkeys(before - after, False))
            return option.relaxed(pattern)
    raise UsageError(f"nothing was found that sets this `{pattern}` apart from the others")


def _narrowings(bench: Workbench, pattern: str, wrong: int, right: set[int]) -> Iterator[Workbench]:
    page = bench.page
    scopes, matches = bench.matches(pattern)
    for unwanted in scopes.locate(page, [wrong]):
        splits = _splits(scopes, matches, unwanted, scopes.locate(page, right))[:_MAX_TRAITS_TRIED]
        if bench.is_generated(pattern):
            for kept in dict.fromkeys([*(kept for _, _, kept in splits[:2]), frozenset(matches - {unwanted})]):
                if option := _induced(bench, pattern, scopes, kept, bench.reading(pattern)):
                    yield option
        for trait, seed, _ in splits:
            for literal in _literals_for(scopes, trait, seed):
                yield restricted(bench, pattern, Condition("", "", f"not {literal}" if trait.negated else literal))
    for value in (value for value in bench.run.instances(pattern) if host(value, bench.reading(pattern)) == wrong):
        yield restricted(bench, pattern, Condition("", "", f"{{X}} != {braced(quote(text_of(value)))}"))


def _splits(
    scopes: Scopes, matches: set[Match], wrong: Match, right: list[Match]
) -> list[tuple[Trait, Match, frozenset[Match]]]:
    """Traits that keep the right matches and not the wrong one, the plainest first: each with a node that has it."""
    space, costs = Space(scopes.regions), dict[Trait, tuple[float, Match]]()
    for seed in (wrong, *(right[:2] or spread(sorted(matches - {wrong}), 3))):
        region = scopes.regions[seed[0]]
        for trait, fragility in traits_of(region.page, seed[1], region.scope).items():
            costs.setdefault(trait._replace(negated=seed == wrong), (fragility.base + fragility.doubt / 3, seed))
    bits = {match: space.mask(match[0], [match[1]]) for match in {*matches, wrong}}
    everything, needed = sum(set(bits.values())), sum({bits[match] for match in right if match in bits})
    ranked = []
    for trait, (cost, seed) in costs.items():
        kept = space.having(trait) & everything
        if kept and not kept & bits[wrong] and kept & needed == needed:
            # Dropping many is a bolder guess, above all while no match is known to be right.
            ranked.append((cost + (4 if right else 6) * (1 - kept.bit_count() / len(bits)), trait, seed, kept))
    best = islice(sorted(ranked), _MAX_TRAITS_TRIED)
    return [(trait, seed, frozenset(m for m in matches if bits[m] & kept)) for _, trait, seed, kept in best]


def _literals_for(scopes: Scopes, trait: Trait, seed: Match) -> Iterator[str]:
    """Ways to say that a match has a trait. Which of them works depends on what kind of object a match is."""
    region, plain = scopes.regions[seed[0]], trait._replace(negated=False)
    path = braced(mark_path(region.page, trait.mark)) if trait.mark.tag else None
    if path and trait.relation == "holds":
        yield f"contains({{E}}, {path})"
    if path and trait.relation in ("at", "inside"):
        yield f"below({{E}}, {path})"
    if seed[1] != region.scope:
        yield literals(region.page, [(region.page, seed[1])], region.scope, [plain])[-1].replace("{X}", "{E}")


def widen(bench: Workbench, pattern: str, pick: Pick) -> Workbench:
    """Adds the value and those like it. A single field that has another value there takes this one instead."""
    bench.rules(pattern)
    page, parent, shape = bench.page, bench.run.parent(pattern), bench.run.field(pattern)
    pick, reading = _matching_pick(bench, pattern, pick)
    if parent != ROOT and not bench.scopes(parent).locate(page, [pick.node]):
        bench = widen(bench, parent, Pick(pick.node))
        if pick.node in bench.nodes(pattern):
            return bench
    scopes, matches = bench.matches(pattern)
    located = scopes.locate(page, [pick.node])
    if not located:
        raise UsageError(f"this lies in no `{parent}`")
    shown, feedback = located[0], bench.hints.feedback[page, pattern]
    found = body_for(scopes, shown, pick, shape.repeats, reading)
    filled = set() if shape.repeats else {index for index, _ in matches}
    if shown[0] in filled:
        return _replaced(bench, pattern, scopes, matches, shown, pick, reading)
    new = {shown} | {
        (index, node)
        for index, node in found.matches - matches
        if index not in filled and scopes.regions[index].page is page and feedback.get(node, True)
    }
    feedback[pick.node] = True
    is_read_alike = found.reading[1:] == bench.reading(pattern)[1:]
    wider = _induced(bench, pattern, scopes, matches | new, found.reading) if is_read_alike else None
    if not wider:
        # For a single field, the new rule must find nothing where the others find something.
        exact = not shape.repeats or found.matches - matches != new
        bodies = scopes.exactly(new, found.reading, single=not shape.repeats) if exact else [found]
        rules = bench.generate_rules(pattern, parent, bodies or [scopes.by_position(shown, found.reading)])
        if bench.run.program.arities[pattern] == 1:
            rules = [rule.replace("(S, X)", "(X)", 1) for rule in rules]
        add = bench.script.with_alternatives if shape.repeats else bench.script.with_fallbacks
        wider = bench.of(add(pattern, rules))
    for inner in shape.fields:
        wider = wider.relaxed(inner.pattern)
    return wider


def _replaced(
    bench: Workbench, pattern: str, scopes: Scopes, matches: set[Match], shown: Match, pick: Pick, reading: Reading
) -> Workbench:
    """The values that the user has shown in other scopes stay."""
    found = body_for(scopes, shown, pick, False, reading)
    feedback = bench.hints.feedback
    confirmed = {(i, n) for i, n in matches if i != shown[0] and feedback[scopes.regions[i].page, pattern].get(n)}
    replaced = {node: False for index, node in matches if index == shown[0]}
    feedback[bench.page, pattern].update(replaced | {shown[1]: True})
    bodies = [found]
    if not confirmed <= found.matches:
        kept = {match for match in matches if match[0] != shown[0]}
        bodies = scopes.exactly({*kept, shown}, found.reading, single=True) or bodies
    rules = bench.generate_rules(pattern, bench.run.parent(pattern), bodies)
    edit = bench.script.with_other_rules if bench.is_generated(pattern) else bench.script.with_rules_disabled
    return bench.of(edit(pattern, rules)).relaxed(pattern)


def _matching_pick(bench: Workbench, pattern: str, pick: Pick) -> tuple[Pick, Reading]:
    """The node that is of the pattern's kind, where a click hit one in or around it, and how to read it."""
    page, nodes, usual = bench.page, bench.nodes(pattern), bench.reading(pattern)
    pick.text(page)
    if bench.run.field(pattern).fields:
        node = item_like(page, pick.node, nodes) if nodes else pick.node
        return Pick(node), Reading(page.tag[node])
    if not pick.attribute and usual.attribute:
        near = (*twins(page, pick.node), *page.ancestors(pick.node)[:3])
        holder = next((node for node in near if usual.attribute in page.attributes[node]), None)
        if holder:
            pick = Pick(holder, usual.attribute)
    elif not pick.attribute:
        tags = {usual.tag, *(page.tag[node] for node in nodes)}
        pick = replace(pick, node=next((n for n in twins(page, pick.node) if page.tag[n] in tags), pick.node))
    if not pick.text(page):
        raise UsageError("this has no text; take one of its attributes, or choose another element")
    reading = Reading(page.tag[pick.node], pick.attribute, None if pick.part else usual.pattern)
    is_cut_alike = bench.is_generated(pattern) and reading.pieces(page, pick.node)
    return pick, reading if is_cut_alike else reading._replace(pattern=None)


def _induced(bench: Workbench, pattern: str, scopes: Scopes, wanted: Set[Match], reading: Reading) -> Workbench | None:
    """New rules in place of generated ones, if there are any for just these nodes."""
    is_by_runs = any(getattr(goal, "name", "") == "subsq" for rule in bench.rules(pattern) for goal in rule.body)
    if is_by_runs or not bench.is_generated(pattern):
        return None
    return bench.regenerated(pattern, scopes, wanted, reading)
