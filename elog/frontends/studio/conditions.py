"""The conditions that a node suggests for a pattern, and adding one to its rules."""

from collections.abc import Iterator
from dataclasses import dataclass

from elog.engine.builtins.layout import SIDES, style
from elog.engine.compiler.ir import ROOT
from elog.engine.dom.geometry import PROPERTIES, has_layout
from elog.engine.dom.neighbours import OPPOSITES, Side
from elog.engine.dom.objects import text_of
from elog.engine.syntax import ast
from elog.engine.syntax.printer import quote
from elog.errors import ElogError
from elog.frontends.studio.picks import host, region_of, twins
from elog.frontends.studio.workbench import Workbench
from elog.induction.rules.layout import caption_for
from elog.induction.rules.marks import Mark, caption_fragility, marks_of
from elog.induction.rules.outline import TEXT, Outline
from elog.induction.rules.readings import escape
from elog.induction.rules.traits import braced, mark_path
from elog.induction.templates.drafts import is_a
from elog.text import clipped
from elog.wrappers.explain.explanation import quoted

_CONCEPTS = ("price", "date", "number", "email", "url", "gtin", "currency", "country", "city")
_MAX_ATTRIBUTES = 3
_LINES = {"none": "has no line through or under it", "line-through": "is struck out", "underline": "is underlined"}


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
    if has_layout(page.doc):
        yield from _by_layout(bench, node, match)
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


def _by_layout(bench: Workbench, node: int, match: int | None) -> Iterator[Condition]:
    """For a caption, that a match is drawn beside it. For a match, the captions beside it, and how it looks."""

    def built_in(name: str) -> str:
        return "elog." * (name in bench.run.program.arities) + name

    item = bench.page.object(node if match is None else match)
    captions: dict[Side, str] = dict.fromkeys(SIDES, item.text)
    if match is not None:
        captions = {side: caption.text for side in SIDES if (caption := caption_for(item, side))}
    for side, text in captions.items():
        literal = f"{built_in(OPPOSITES[side])}({{E}}, {braced(quote(text))})"
        yield Condition("layout", f"is drawn {SIDES[side]} {quoted(text, 24)}", literal)
    for name in PROPERTIES if match is not None else ():
        for value in style(item, name):
            literal = f"{built_in('style')}({{E}}, {quote(name)}, {braced(quote(value))})"
            label = _LINES.get(value, f"has the {name} {value}")
            yield Condition("style", label, literal)
            if value == "line-through":
                yield Condition("style", "is not struck out", f"not {literal}")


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
