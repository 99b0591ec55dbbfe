"""Writes traits as the literals of a rule: with a CSS selector where one can say it, and otherwise with XPath."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from elog.engine.syntax.printer import quote
from elog.induction.rules.marks import Mark, is_spellable, marked
from elog.induction.rules.outline import TEXT, TOP, Outline
from elog.induction.rules.traits import Trait

_CSS_NAME = re.compile(r"[A-Za-z_][A-Za-z\d_-]*")
_XPATH_BLANKS = re.compile(r"[ \t\r\n]+")
_CONDITIONS = {"before": "before", "after": "after", "since": "before", "until": "after"}


@dataclass
class _Step:
    tag: str
    traits: list[Trait] = field(default_factory=list)
    is_child: bool = True


def literals(page: Outline, picked: Sequence[tuple[Outline, int]], scope: int, traits: Sequence[Trait]) -> list[str]:
    """The literals that lead from `{S}` to `{X}`. `picked` are the nodes meant, the first one on `page`."""
    steps = _steps(page, picked, scope, [trait for trait in traits if trait.relation not in _CONDITIONS])
    found = [f"subelem({{S}}, {braced(_path(page, steps))}, {{X}})"]
    for relation, level, mark, _ in traits:
        if relation in _CONDITIONS:
            distance = f", {level}, {level}" if relation in ("before", "after") else ""
            found.append(f"{_CONDITIONS[relation]}({{S}}, {{X}}, {braced(quote(_landmark(page, mark)))}{distance})")
    return found


def mark_path(page: Outline, mark: Mark) -> str:
    """The path, as an Elog term, of the nodes that have a mark."""
    if mark.tag == TEXT:
        return quote(_landmark(page, mark))
    return _path(page, [_Step(mark.tag, [Trait("at", 0, mark)], is_child=False)])


def braced(text: str) -> str:
    """Escape a text for a literal whose variables are still to be filled in."""
    return text.replace("{", "{{").replace("}", "}}")


def _steps(page: Outline, picked: Sequence[tuple[Outline, int]], scope: int, traits: list[Trait]) -> list[_Step]:
    chains = [(owner, [node, *owner.ancestors(node)]) for owner, node in _one_per_path(picked)]
    seed = [picked[0][1], *page.ancestors(picked[0][1], scope)]
    depth = next((trait.level for trait in traits if trait.relation == "depth"), None)
    height = depth or 1 + max((trait.level for trait in traits), default=0)
    steps = []
    for level in range(height):
        tags = {owner.tag[chain[level]] if level < len(chain) else "" for owner, chain in chains}
        steps.append(_Step(_only_tag(tags) or "*"))
    outer: dict[int, _Step] = {}
    for trait in traits:
        if trait.relation == "inside" and not trait.negated:
            # The outermost such ancestor, which leaves the most room for the steps below it.
            level = max((k for k, node in enumerate(seed) if node in marked(page, trait.mark)), default=0)
            step = steps[level] if level < height else outer.setdefault(level, _Step(trait.mark.tag, is_child=False))
            step.traits.append(trait._replace(relation="at") if level else trait)
        elif trait.relation != "depth":
            steps[trait.level].traits.append(trait)
    steps[-1].is_child = depth is not None
    path = [*(outer[level] for level in sorted(outer, reverse=True)), *reversed(steps)]
    if scope == TOP and depth and not outer:
        path[0].is_child = path[0].tag != "html"
    return path


def _only_tag(tags: set[str]) -> str | None:
    return next(filter(is_spellable, tags), None) if len(tags) == 1 else None


def _one_per_path(picked: Sequence[tuple[Outline, int]]) -> Iterable[tuple[Outline, int]]:
    return {(owner, owner.tag_path[node]): (owner, node) for owner, node in picked}.values()


def bare_path(page: Outline, node: int, traits: Sequence[Trait]) -> tuple[str, bool]:
    """The text of a path from the top to a node with these traits, and whether it is CSS."""
    return _bare(page, _steps(page, [(page, node)], TOP, list(traits)))


def _path(page: Outline, steps: list[_Step]) -> str:
    text, is_css = _bare(page, steps)
    return f"css({quote(text)})" if is_css else quote(text)


def _bare(page: Outline, steps: list[_Step]) -> tuple[str, bool]:
    tests = [trait.mark.test for step in steps for trait in step.traits]
    parts = [_css_step(step) for step in steps]
    uses_names = "class" in tests or any(t.mark.name == "id" for step in steps for t in step.traits)
    if uses_names and all(parts) and not page.doc.is_xml:
        joined = "".join(f"{' > ' if step.is_child else ' '}{part}" for step, part in zip(steps, parts, strict=True))
        return joined.strip(), True
    text = "".join(("/" if step.is_child else "//") + _xpath_step(page, step) for step in steps)
    return text.removeprefix("/") if steps[0].is_child else text, False


def _css_step(step: _Step) -> str | None:
    if step.tag != "*" and not _CSS_NAME.fullmatch(step.tag):
        return None
    text = step.tag
    for relation, _, mark, negated in step.traits:
        test = _css_test(mark)
        if test is None or relation != "at" or (negated and mark.test in ("nth", "last")):
            return None
        text += f":not({(mark.tag if mark.tag != step.tag else '') + test})" if negated else test
    return text


def _css_test(mark: Mark) -> str | None:
    _, test, name, value = mark
    if (test == "class" or (test, name) == ("equals", "id")) and _CSS_NAME.fullmatch(value):
        return ("." if test == "class" else "#") + value
    operator = {"equals": "=", "class": "~=", "prefix": "^=", "fragment": "*="}.get(test)
    if operator:
        return None if "\\" in value else f"[{name}{operator}'{value}']"
    return {"tag": "", "has": f"[{name}]", "nth": f":nth-of-type({value})", "last": ":last-of-type"}.get(test)


def _xpath_step(page: Outline, step: _Step) -> str:
    conditions: list[str] = []
    # A position counts among all siblings only while it is the first predicate.
    for trait in sorted(step.traits, key=lambda trait: trait.negated or trait.mark.test not in ("nth", "last")):
        relation, _, mark, negated = trait
        test = _xpath_test(page, mark)
        named = _node_test(mark.tag) + (f"[{test}]" if test else "")
        if relation == "at" and mark.test in ("nth", "last") and (conditions or negated):
            test = f"count(preceding-sibling::{mark.tag}) = {int(mark.value) - 1}" if mark.value else ""
            test = test or f"not(following-sibling::{mark.tag})"
        elif relation == "at" and negated and mark.tag != step.tag:
            test = f"self::{named}"
        elif relation != "at":
            test = {
                "inside": f"ancestor::{named}",
                "holds": f".//{named}",
                "follows": f"preceding-sibling::*[1][self::{named}]",
                "under": f"preceding-sibling::{mark.tag}[1][{test}]",
            }[relation]
        if test or negated:
            conditions.append(f"[not({test or f'self::{named}'})]" if negated else f"[{test}]")
    return _node_test(step.tag) + "".join(conditions)


def _node_test(tag: str) -> str:
    return "text()" if tag == TEXT else tag


def _xpath_test(page: Outline, mark: Mark) -> str:
    _, test, name, value = mark
    literal = f'"{value}"' if "'" in value else f"'{value}'"
    if test in ("text", "starts"):
        return _text_test(page, mark, literal)
    return {
        "tag": "",
        "equals": f"@{name}={literal}",
        "class": f"has-class({literal})",
        "has": f"@{name}",
        "prefix": f"starts-with(@{name}, {literal})",
        "fragment": f"contains(@{name}, {literal})",
        "nth": value,
        "last": "last()",
    }[test]


def _text_test(page: Outline, mark: Mark, literal: str) -> str:
    """XPath does not take a non-breaking space for a blank, so a text with one needs more."""
    sources = [page.object(node).raw for node in marked(page, mark)[:5]]
    is_plain = all(_XPATH_BLANKS.sub(" ", source).lstrip(" ").startswith(mark.value) for source in sources)
    is_plain &= mark.test == "starts" or not any("\xa0" in source for source in sources)
    text = "normalize-space()" if is_plain else "normalize-space(translate(., '\xa0', ' '))"
    return f"{text}={literal}" if mark.test == "text" else f"starts-with({text}, {literal})"


def _landmark(page: Outline, mark: Mark) -> str:
    if mark.tag == TEXT:
        # By its element, where that holds nothing else: such a path is shorter to read and quicker to run.
        parents = {page.parent[node] for node in marked(page, mark)}
        tags = {page.tag[parent] if len(page.children[parent]) == 1 else "" for parent in parents}
        mark = mark._replace(tag=_only_tag(tags) or TEXT)
    return f"//{_node_test(mark.tag)}[{_xpath_test(page, mark)}]"
