"""Correcting a pattern by a wrong match or a missed one.

Each correction is one more example, and the rules are searched for anew, from all the examples on all the pages. Only
rules that do more than select nodes, which no search would write again, gain a condition or a rule beside them.
"""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace

from elog.engine.compiler.ir import ROOT
from elog.engine.dom.objects import text_of
from elog.engine.syntax.printer import quote
from elog.errors import UsageError
from elog.frontends.studio.conditions import Condition, restricted
from elog.frontends.studio.generator import Match, Scopes
from elog.frontends.studio.guesses import Guess, Split, guesses_for, in_one_list, splits
from elog.frontends.studio.picks import Pick, host, twins
from elog.frontends.studio.search import RuleSearch
from elog.frontends.studio.workbench import Workbench
from elog.induction.rules.readings import Reading
from elog.induction.rules.repeats import item_like
from elog.induction.rules.traits import braced, literals, mark_path

_MAX_GUESSES = 3
_ONLY_THOSE = 12.0
"""The cost of guessing that the wrong matches have nothing in common with any other."""


def narrow(bench: Workbench, pattern: str, node: int) -> Workbench:
    """Drops the match at a node, and those that are wrong in the same way."""
    bench.check_correctable(pattern)
    page, shown = bench.page, bench.match_at(pattern, node)
    if shown is None:
        raise UsageError(f"this is no `{pattern}`")
    scopes, matches = bench.matches(pattern)
    is_last = bench.nodes(pattern) == [shown]
    is_standard = bench.script.is_standard(pattern)
    if (is_last and len(matches) < 2) or (is_standard and (is_last or not bench.run.field(pattern).repeats)):
        raise UsageError(f"this is the only `{pattern}`; point at the right one instead")
    right, wrong = bench.examples(pattern, scopes, matches)
    unwanted = scopes.locate(page, [shown])
    right = {one: way for one, way in right.items() if one not in unwanted}
    search = RuleSearch(scopes, right, {*wrong, *unwanted}, not bench.run.field(pattern).repeats, firmness=30)
    before, kept = set(bench.nodes(pattern)), {one[1] for one in right if scopes.page(one) is page}
    for option in _narrowings(bench, pattern, search, matches, shown):
        after = set(option.nodes(pattern))
        if (after or is_last) and kept <= after <= before - {shown}:
            bench.hints.feedback[page, pattern][shown] = None
            return option.optional(pattern) if is_last else option.relaxed(pattern)
    raise UsageError(f"nothing was found that sets this `{pattern}` apart from the others")


def _narrowings(
    bench: Workbench, pattern: str, search: RuleSearch, matches: Mapping[Match, Reading], wrong: int
) -> Iterator[Workbench]:
    scopes = search.scopes
    if bench.is_selection(pattern):
        bodies = search.best(_without_wrong(search, Guess(matches, near=_near(search))))
        if bodies:
            yield bench.rewritten(pattern, bodies)
    if bench.script.is_standard(pattern):
        return
    for split in splits(scopes, matches.keys(), scopes.locate(bench.page, [wrong]), list(search.right)):
        for literal in _literals_for(scopes, split):
            yield restricted(bench, pattern, Condition("", "", f"not {literal}" if split.trait.negated else literal))
    for value in (value for value in bench.run.instances(pattern) if host(value, bench.reading(pattern)) == wrong):
        yield restricted(bench, pattern, Condition("", "", f"{{X}} != {braced(quote(text_of(value)))}"))


def _without_wrong(search: RuleSearch, guess: Guess) -> list[Guess]:
    """The guess without the wrong matches and their like, for each idea of what is like them."""
    wrong = sorted(search.wrong & guess.nodes.keys())
    if not wrong:
        return [guess]
    costs: dict[Set[Match], float] = {}
    for split in splits(search.scopes, guess.nodes.keys(), wrong, list(search.right)):
        costs.setdefault(split.kept, split.cost + 5 * (1 - len(split.kept) / len(guess.nodes)))
    options = [*list(costs.items())[:_MAX_GUESSES], (guess.nodes.keys() - set(wrong), _ONLY_THOSE)]
    return [Guess({one: guess.nodes[one] for one in kept}, guess.cost + cost, guess.near) for kept, cost in options]


def _likes(search: RuleSearch) -> Iterator[Guess]:
    """Of the last few right examples, the latest first."""
    for one, reading in list(search.right.items())[::-1][:_MAX_GUESSES]:
        yield guesses_for(search.scopes, one, Pick(one[1]), reading, single=search.single)[0]


def _near(search: RuleSearch) -> dict[Match, float]:
    """What the rules miss on a page that nobody has looked at is no example of what is unwanted."""
    near: dict[Match, float] = {}
    for like in _likes(search):
        for one, distance in {**dict.fromkeys(like.nodes, 0.0), **like.near}.items():
            near[one] = min(distance, near.get(one, distance))
    return near


def _literals_for(scopes: Scopes, split: Split) -> Iterator[str]:
    """Ways to say that a match has a trait. Which of them works depends on what kind of object a match is."""
    trait, seed = split.trait, split.seed
    region, plain = scopes.regions[seed[0]], trait._replace(negated=False)
    path = braced(mark_path(region.page, trait.mark)) if trait.mark.tag else None
    if path and trait.relation == "holds":
        yield f"contains({{E}}, {path})"
    if path and trait.relation in ("at", "inside"):
        yield f"below({{E}}, {path})"
    if seed[1] != region.scope:
        yield literals(region.page, [(region.page, seed[1])], region.scope, [plain])[-1].replace("{X}", "{E}")


def widen(bench: Workbench, pattern: str, pick: Pick) -> Workbench:
    """Adds the value and those like it. A single field that has another value there takes this one instead,
    unless the user has shown both and they are items of one list.
    """
    bench.check_correctable(pattern)
    page, parent, shape = bench.page, bench.run.parent(pattern), bench.run.field(pattern)
    pick, reading = _matching_pick(bench, pattern, pick)
    if parent != ROOT and parent not in bench.run.loaders and not bench.scopes(parent).locate(page, [pick.node]):
        bench = widen(bench, parent, Pick(pick.node))
        if pick.node in bench.nodes(pattern):
            return bench
    scopes, matches = bench.matches(pattern)
    located = scopes.locate(page, [pick.node])
    if not located:
        raise UsageError(f"`{pattern}` belongs to another page" if parent == ROOT else f"this lies in no `{parent}`")
    shown, single = located[0], not shape.repeats
    likes = guesses_for(scopes, shown, pick, reading, single=single)
    right, wrong = bench.examples(pattern, scopes, matches)
    rivals = {one for one in matches if single and one[0] == shown[0]}
    is_own = not (bench.script.is_standard(pattern) or shape.from_schema)
    if is_own and any(in_one_list(scopes, shown, one, reading) for one in rivals & right.keys()):
        return widen(bench.of(bench.script.with_shape(pattern, "+" if shape.required else "*")), pattern, pick)
    is_instead = bool(rivals) or bench.script.is_standard(pattern)
    seen = {} if is_instead else {one: way for one, way in matches.items() if scopes.page(one) is page}
    right = {one: way for one, way in {**seen, **right}.items() if one not in rivals} | {shown: likes[0].nodes[shown]}
    search = RuleSearch(scopes, right, wrong - {shown}, single, firmness=0 if is_instead else 3)
    bodies = None
    if is_instead or bench.is_selection(pattern):
        bodies = search.best(list(_wider(search, {} if is_instead else matches, likes)))
    if bodies:
        wider = bench.rewritten(pattern, bodies)
    else:
        alone = replace(search, right={shown: right[shown]}, firmness=0)
        bodies = alone.best([one for like in likes for one in _without_wrong(alone, like)])
        if not bodies or is_instead:
            raise UsageError(f"no rule was found that gives this and the other `{pattern}` that you have shown")
        wider = bench.extended(pattern, bodies)
    bench.hints.feedback[page, pattern][pick.node] = right[shown]
    for inner in shape.fields:
        wider = wider.relaxed(inner.pattern)
    return wider.relaxed(pattern)


def _wider(search: RuleSearch, matches: Mapping[Match, Reading], likes: Sequence[Guess]) -> Iterator[Guess]:
    """The matches with the nodes that are like the new example."""
    near = _near(search)
    if not search.single:
        for like in likes:
            yield from _without_wrong(search, Guess({**like.nodes, **matches}, like.cost, near))
        return
    # A scope has one value: the one shown, or the one it had, or else the closest to an example.
    others = sorted((one for like in _likes(search) for one in like.nodes.items()), key=lambda one: near[one[0]])
    values: dict[int, tuple[Match, Reading]] = {}
    for one, reading in (*search.right.items(), *matches.items(), *others):
        if one not in search.wrong:
            values.setdefault(one[0], (one, reading))
    yield Guess(dict(values.values()), near=near)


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
    is_cut_alike = bench.is_selection(pattern) and reading.pieces(page, pick.node)
    return pick, reading if is_cut_alike else reading._replace(pattern=None)
