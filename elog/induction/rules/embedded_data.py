"""Where a page keeps data as JSON, and the rules that reach a value in it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain, islice
from typing import Any, NamedTuple

from elog.engine.builtins.embedded import json_in, json_ld
from elog.engine.context import remember
from elog.engine.dom.document import Document
from elog.engine.dom.objects import Attribute, Element, JsonValue, WebObject, text_of
from elog.engine.dom.paths import Path
from elog.engine.dom.text import unescape_html
from elog.engine.syntax.printer import quote
from elog.induction.rules.generator import try_body
from elog.induction.rules.json_shapes import Shape, json_string, path_of, step_to
from elog.induction.rules.marks import is_generated, is_spellable, words
from elog.induction.rules.occurrences import TYPES
from elog.text import squash

_ELEMENTS = Path("descendant-or-self::*")
_MAY_HOLD = Path(
    "descendant-or-self::*[@id or self::script or self::textarea or self::pre or self::code"
    " or @*[contains(., '{') or contains(., '[')]]"
)
_OPENS_DATA = re.compile(r"""\s*(?:\{\s*[\w"'&$]|\[\s*[{\["'\d])""")
_NAME = re.compile(r"[A-Za-z_][\w-]*")
_ASSIGNED = re.compile(r"""([A-Za-z_$][\w$]{2,})["'\]\s]*(?:=|\.push\()\s*(?:[{\[]|JSON\.parse)""")
_NUMBER = re.compile(r"[^\d\s]{0,3}\s?(?!0\d)\d[\d.,\s']{0,20}[^\d\s]{0,3}")
_CAPTION_KEYS = ("name", "key", "label", "code", "propertyID", "property", "title", "type", "id")
_VALUE_KEY = re.compile(r"val|content|text", re.IGNORECASE)
_MOST_TRIED = 16
_UNMARKED = 7.5
"""The cost of a script that no path tells from the others."""
_BY_PLACE = 3.0
_DEEP = 4
_LONG_PATH = 6


class Step(NamedTuple):
    """A predicate, and its arguments between the first and the last."""

    predicate: str
    argument: str = ""

    def __str__(self) -> str:
        return self.argument if self.predicate == "subelem" else f"{self.predicate}({self.argument})"


@dataclass(frozen=True)
class DataSource:
    steps: tuple[Step, ...]
    """From the scope to the data."""
    values: list[Any]
    cost: float
    """How easily the steps break, on the scale of the rules for markup."""
    is_inner: bool = False
    """Another source holds all of it."""

    @property
    def is_worth_listing(self) -> bool:
        return not self.is_inner and self.cost < _UNMARKED

    @property
    def route(self) -> str:
        """The steps, as a path in the model."""
        return " / ".join(map(str, self.steps))


def is_json_page(doc: Document) -> bool:
    """The parser, like a browser, puts such a page in a `<pre>`."""
    inner = [
        node for part in doc.child_elements(doc.root) if doc.name(part) == "body" for node in doc.child_elements(part)
    ]
    is_bare = not doc.is_xml and [doc.name(node) for node in inner] == ["pre"]
    return is_bare and isinstance(json_in(Element(doc.top, doc)), dict | list)


def data_of(item: object) -> Any:
    """The JSON that an object is or holds, or None. The text of an ordinary element is not taken for JSON."""
    if isinstance(item, JsonValue) and not isinstance(item.value, str):
        return item.value
    if not isinstance(item, WebObject):
        return json_in(item) if isinstance(item, str) and _OPENS_DATA.match(item) else None
    if type(item) is Element:
        doc, node = item.doc, item.node
        if node is doc.top or node is doc.root or doc.name(node) == "body":
            return json_in(Element(doc.top, doc)) if is_json_page(doc) else None
        if doc.name(node) == "script":
            data = json_in(item)
            return data if data and isinstance(data, dict | list) else None
        # Without an object, it is more likely a footnote's mark, as in `[1]`.
        if any(True for _ in doc.child_elements(node)) or "{" not in item.raw:
            return None
    return json_in(item) or None if _OPENS_DATA.match(item.raw) else None


def data_sources(scopes: Sequence[WebObject], needle: str = "") -> list[DataSource]:
    """The JSON within these objects. Scripts and attributes without `needle` are not read. It needs a context."""
    own = [data for data in map(data_of, scopes) if data is not None]
    if own:
        return [DataSource((), own, 0.0)]
    elements = [scope for scope in scopes if type(scope) is Element]
    sources = list(_linked_data(elements))
    state = [item.value for group in try_body("appdata(S, X)", elements) for item in group]
    sources += [DataSource((Step("appdata"),), state, 5.2)] if state else []
    found: dict[tuple[str, float], list[Any]] = {}
    for scope in elements:
        for holder in _holders(scope, needle):
            data = data_of(holder)
            if data is not None:
                found.setdefault(_path_to(holder, scope, data), []).append(data)
    return sources + [DataSource((Step("subelem", path),), values, cost) for (path, cost), values in found.items()]


def _linked_data(scopes: Sequence[WebObject]) -> Iterator[DataSource]:
    by_type: dict[str, list[JsonValue]] = {}
    for scope in scopes:
        for kind, item in json_ld(scope):
            by_type.setdefault(kind, []).append(item)
    places = {(item.source, item.trail) for items in by_type.values() for item in items}
    for kind, items in by_type.items():
        is_inner = all(any((item.source, item.trail[:n]) in places for n in range(len(item.trail))) for item in items)
        yield DataSource((Step("jsonld", quote(kind)),), [item.value for item in items], 4.6 + 0.9 * is_inner, is_inner)


def _holders(scope: Element, needle: str) -> Iterator[WebObject]:
    doc = scope.doc
    for element in _MAY_HOLD.select(scope):
        tag, attributes = doc.name(element.node), doc.attributes(element.node)
        if not is_spellable(tag):
            continue
        for name, value in attributes.items():
            if _OPENS_DATA.match(value) and needle in value and is_spellable(name):
                yield Attribute(element.node, doc, name)
        is_typed = "ld+json" in attributes.get("type", "").lower() and any(json_ld(element))
        may_hold = tag in ("script", "textarea", "pre", "code") or "id" in attributes
        if (
            may_hold
            and not is_typed
            and not any(True for _ in doc.child_elements(element.node))
            and needle in element.raw
        ):
            yield element


def _path_to(holder: WebObject, scope: Element, data: Any) -> tuple[str, float]:
    """A path that should find it on other pages too, with its cost."""
    doc = holder.doc
    tag, attributes = doc.name(holder.node), doc.attributes(holder.node)
    stable = {name: value for name, value in attributes.items() if _is_stable(value)}
    if isinstance(holder, Attribute):
        step = f"@{holder.key}" if _NAME.fullmatch(holder.key) else f"@*[name()='{holder.key}']"
        if holder.node is scope.node:
            return quote(step), 5.2
        # Attributes of these names are on many elements that have nothing in common.
        marks = (f"[@{name}='{stable[name]}']" for name in ("id", "name") if name in stable)
        mark = next(marks, "") if holder.key in ("value", "content", "data-value") else ""
        return quote(f"//{tag}{mark}/{step}"), 5.4
    if "id" in stable:
        return f'css("{tag}#{stable["id"]}")', 4.6
    kind = attributes.get("type", "")
    if "json" in kind or tag != "script":
        for name in (name for name in attributes if name.startswith("data-") and _is_stable(name)):
            return f'css("{tag}[{name}={stable[name]}]")' if name in stable else f'css("{tag}[{name}]")', 5.4
    # The name that the data is assigned to tells its script from the others. Failing that, one of its keys does.
    keys = (child.key or "" for child in Shape([data]).children if not child.keys)
    assigned = (match[1] for match in _ASSIGNED.finditer(holder.raw, 0, 2000) if "json" not in kind)
    names = islice((word for word in chain(assigned, keys) if len(word) > 3 and _is_stable(word)), _MOST_TRIED)
    rivals = remember(_texts_of, scope, tag)
    word = min(names, key=lambda word: sum(word in text for text in rivals), default=None)
    return (quote(f"//{tag}[contains(., '{word}')]"), 6.5) if word else (quote(f"//{tag}"), _UNMARKED)


def _texts_of(scope: Element, tag: str) -> list[str]:
    return [element.raw for element in _ELEMENTS.select(scope) if scope.doc.name(element.node) == tag]


def _is_stable(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and not is_generated(name) and not re.search(r"\d{3}", name)


def data_rules(scopes: Sequence[WebObject], texts: Sequence[str], name: str = "") -> list[tuple[float, str]]:
    """The bodies of rules that were seen to get all these texts from JSON, each with its cost, the cheapest first.

    A rule takes every item of the lists on its way. It needs an entered context.
    """
    holders = data_sources(scopes, _needle(texts[0]))
    options = [one for source in holders for one in _options(source, texts, words(name))]
    found, seen = [], set[object]()
    for cost, steps, shorter in sorted(options, key=lambda option: option[:2])[:_MOST_TRIED]:
        values = _run(steps, scopes)
        # Two ways to the same places are one proposal: by two types of JSON-LD, or by `appdata` and by its script.
        sources = tuple(value.source for value in values)
        ways = {(sources, tuple(value.trail for value in values)), (sources, steps[-1])}
        if seen.isdisjoint(ways) and gives_all(values, texts):
            seen |= ways
            found.append((cost, _body(shorter if shorter and _run(shorter, scopes) == values else steps)))
    return found


def _needle(text: str) -> str:
    """JSON may escape all but ASCII letters and digits, and write a number in another way."""
    return "" if _NUMBER.fullmatch(text) else max(re.findall(r"[A-Za-z\d]+", text), key=len, default="")


def placed_rules(scope: WebObject, text: str) -> Iterator[tuple[float, str]]:
    """Like `data_rules`, but one step of each takes a list's item by its position, or any member of a table."""
    shapes = ((one, shape) for one in data_sources([scope], _needle(text)) for shape in Shape(one.values).walk())
    for source, shape in islice((pair for pair in shapes if gives_all(pair[1].plain, [text])), _DEEP):
        for steps in islice(shape.variants(), _MOST_TRIED):
            route = _with_path(source, steps)
            if gives_all(_run(route, [scope]), [text]):
                yield source.cost + 0.4 * min(len(steps) - 1, _DEEP) + _BY_PLACE, _body(route)


_Option = tuple[float, tuple[Step, ...], tuple[Step, ...]]


def _options(source: DataSource, texts: Sequence[str], hint: frozenset[str]) -> Iterator[_Option]:
    """Each with the steps of a shorter way, which is better if it gives the same."""
    for shape in Shape(source.values).walk():
        if not shape.plain:
            continue
        if gives_all(shape.plain, texts):
            steps = shape.steps
            cost = source.cost + 0.4 * min(len(steps) - 1, _DEEP) - bool(hint & words(shape.key or ""))
            whole = [*steps, shape.items]
            tail = (
                [".", *steps[-2:], shape.items]
                if len(steps) > _LONG_PATH and steps[-2].startswith(".") and steps[-2] != ".*"
                else []
            )
            yield cost, _with_path(source, whole), _with_path(source, tail) if tail else ()
            for test in _caption_tests(shape, texts):
                yield cost - 0.1, _with_path(source, [*steps[:-1], test, *whole[-2:]]), ()
        inner = [data for data in map(data_of, shape.plain) if data is not None]
        if inner and len(source.steps) < _DEEP:
            deeper = DataSource(_with_path(source, [*shape.steps, shape.items]), inner, source.cost + 1)
            yield from _options(deeper, texts, hint)


def _caption_tests(shape: Shape, texts: Sequence[str]) -> Iterator[str]:
    """In a list of names and values, each item is a field of its own. This is the filter that picks it."""
    parent, key = shape.parent, shape.key or ""
    if parent and parent.nesting == 1 and len(parent.objects) > 1 and _VALUE_KEY.search(key):
        holders = [
            one for one in parent.objects if any(gives_all(Shape([one.get(key)]).plain, [text]) for text in texts)
        ]
        for name in (name for name in _CAPTION_KEYS if name != key):
            caption = holders[0].get(name) if holders else None
            if isinstance(caption, str) and caption.isprintable() and not re.search(r"\d{3}", caption):
                yield f"[?@{step_to(name)} == {json_string(caption)}]"
                return


def _with_path(source: DataSource, steps: Iterable[str]) -> tuple[Step, ...]:
    return *source.steps, Step("json", quote(path_of(steps)))


def _body(steps: Sequence[Step]) -> str:
    names = ["S", *("J" if n == 1 else f"J{n}" for n in range(1, len(steps))), "X"]
    arguments = (
        filter(None, (start, step.argument, end)) for step, start, end in zip(steps, names, names[1:], strict=False)
    )
    return ", ".join(f"{step.predicate}({', '.join(own)})" for step, own in zip(steps, arguments, strict=True))


def _run(steps: Sequence[Step], scopes: Sequence[WebObject]) -> list[JsonValue]:
    return [value for group in try_body(_body(steps), scopes) for value in group]


def gives_all(values: Iterable[object], texts: Sequence[str]) -> bool:
    """Whether each text is among the values, or is a number that is: data has 24.9 where the page shows `24,90 €`."""
    written = {text_of(value) for value in values}
    keys = {squash(unescape_html(one)) for one in written if "&" in one} | set(map(squash, written))
    return all(squash(text) in keys or _has_number(written, text) for text in texts)


def _has_number(written: Iterable[str], text: str) -> bool:
    if not _NUMBER.fullmatch(text):
        return False
    alike = [one for one in written if _NUMBER.fullmatch(one) and _digits(one) == _digits(text)]
    return bool(alike) and _number(text) is not None and _number(text) in map(_number, alike)


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text).strip("0")


def _number(text: str) -> Decimal | None:
    price = TYPES["price"].read(text)
    return price["amount"] if price else None
