"""Where a path runs out, and what nearly matched.

An XPath or a CSS selector is cut into its steps and their tests, so that each prefix of it can be tried alone. Small
edits to the piece that failed are guesses, and one is only offered after it has worked on the page.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from typing import Literal

from elog.engine.dom.objects import Element, Value, WebObject
from elog.engine.dom.path_text import LocationStep, XPathText
from elog.engine.dom.paths import CssPath, Path, compile_path
from elog.engine.dom.text import is_hidden
from elog.engine.regexes import PathError
from elog.engine.syntax.printer import quote
from elog.text import clean
from elog.wrappers.explain.explanation import MAX_SAMPLES, Line, LiteralFailure, describe, listed, quoted
from elog.wrappers.explain.text_search import markup_out_of_reach, similar

_STRING = r""""[^"]*"|'[^']*'"""
_NAME = r"(?:[\w-]|\\.)+"
_CSS_PART = re.compile(
    rf"""(?P<comma>\s*,\s*)|(?P<combinator>\s*[>+~]\s*|\s+)|(?P<tag>{_NAME}|\*)"""
    rf"""|[.#]{_NAME}|\[(?:{_STRING}|[^\]"'])*\]|::?{_NAME}(?:\((?:{_STRING}|\([^()]*\)|[^()"'])*\))?|.""",
    re.DOTALL,
)
_Kind = Literal["element", "attribute", "test", "other"]
_Edit = tuple[str, str]
"""Another source for the path, and what makes the difference, where that is not plain to see."""
_MAX_ELEMENTS = 20_000
_MAX_WALKED = 200
_MAX_CAPTION = 80
_WORD = re.compile(r"""(["'])(?P<string>.+?)\1|(?P<sign>[.#@\[=]|attr\(|)(?P<name>[^\W\d][\w-]*)(?![\w(-]|::)""")
_CLASS_EQUALS = re.compile(r"""@class\s*=\s*(["'])([\w\s-]+)\1""")
_TEXT_EQUALS = re.compile(r"""(?:\.|text\(\)|normalize-space\(\.?\))\s*=\s*("[^"]*"|'[^']*')""")
_MAX_SCOPES = 1_000
_MAX_REPAIRS = 24
_MAX_TAGS = 12
_MAX_POSITION = 30
_POSITION = re.compile(r"\s*\d+\s*|\)*\[\d+\]|:nth-[\w-]+\(\d+\)")
_Wanted = Callable[[WebObject], bool]


@dataclass(frozen=True, slots=True)
class _Cut:
    """A piece of a path. Offsets count into the path's source."""

    kind: _Kind
    label: str
    start: int
    end: int
    prefix: str
    """The path up to the end of this piece."""
    joint: tuple[int, int]
    """The `/` or the combinator before its step."""
    tag: tuple[int, int] | None = None
    """Its step's name test."""
    may_be_scope: bool = False
    """It is in the first compound of a longer selector, which the context itself may match."""


def _branches(path: Path) -> list[Path]:
    """The alternatives of a union."""
    source = path.source.strip()
    if isinstance(path, CssPath):
        marks = [part.span() for part in _CSS_PART.finditer(source) if part["comma"]]
    else:
        marks = [(bar.start, bar.end) for bar in XPathText(source).tokens if bar.text == "|" and not bar.depth]
    edges = [(0, 0), *marks, (len(source), 0)]
    return [like(path, source[start:end].strip()) for (_, start), (end, _) in pairwise(edges)]


def like(path: Path, source: str) -> Path:
    return compile_path(CssPath if isinstance(path, CssPath) else Path, source, path.namespaces)


def _cut(path: Path) -> list[_Cut]:
    """For a path that is no union. The last one reaches its end."""
    source = path.source
    found = list(_css_cuts(source) if isinstance(path, CssPath) else _xpath_cuts(XPathText(source)))
    if not found or found[-1].prefix != source:
        start = found[-1].end if found else 0
        found.append(_Cut("test" if found else "other", source[start:].lstrip(")"), start, len(source), source, (0, 0)))
    return found


def _css_cuts(source: str) -> Iterator[_Cut]:
    parts = list(_CSS_PART.finditer(source))
    first_joint = next((part.start() for part in parts if part["combinator"]), 0)
    joint, tag = (0, 0), None
    for part in parts:
        start, end = part.span()
        if part["combinator"]:
            joint, tag = (start, end), None
            continue
        kind: _Kind = "attribute" if part[0].startswith("::attr") else "test"
        if part["tag"]:
            kind, tag = "element", (start, end)
        label = source[joint[0] if start == joint[1] else start : end].strip()
        yield _Cut(kind, label, start, end, source[:end], joint, tag, end <= first_joint)


def _xpath_cuts(xpath: XPathText) -> Iterator[_Cut]:
    source = xpath.text
    if any(token.role in ("operator", "function") and not token.predicates for token in xpath.tokens):
        return  # the start of a computed value is no path
    for step in xpath.steps:
        if step.in_predicate:
            continue
        closing, joint = ")" * step.depth, (step.start - len(step.separator), step.start)
        kind: _Kind = "other" if step.test.endswith(")") else "element"
        if step.axis == "attribute":
            kind = "attribute"
        tag = (step.test_start, step.test_end) if kind == "element" else None
        label, prefix = source[joint[0] : step.test_end], source[: step.test_end] + closing
        yield _Cut(kind, label, step.test_start, step.test_end, prefix, joint, tag)
        for start, end in _conditions(xpath, step):
            yield _Cut("test", f"[{source[start:end].strip()}]", start, end, f"{source[:end]}]{closing}", joint, tag)


def _conditions(xpath: XPathText, step: LocationStep) -> Iterator[tuple[int, int]]:
    """Each predicate of a step, and each part of one that `and` joins."""
    for index, token in enumerate(xpath.tokens):
        if token.text == "[" and token.depth == step.depth and step.test_end <= token.start < step.end:
            closing = xpath.closing(index)
            operators = [one for one in xpath.tokens[index:closing] if one.role == "operator"]
            own = [one for one in operators if one.depth == step.depth + 1]
            joints = [] if any(one.text == "or" for one in own) else [one for one in own if one.text == "and"]
            yield from ((left.end, right.start) for left, right in pairwise([token, *joints, xpath.tokens[closing]]))


class ElementNames:
    """The names and texts of some elements."""

    def __init__(self, found: Sequence[WebObject]) -> None:
        elements = (item for item in found[:_MAX_ELEMENTS] if isinstance(item, Element))
        self.elements = [item for item in elements if item.element() is not None]

    @cached_property
    def _attributes(self) -> list[dict[str, str]]:
        return [item.doc.attributes(item.node) for item in self.elements]

    def tags(self) -> list[str]:
        return list(dict.fromkeys(item.doc.name(item.node) for item in self.elements))

    def attribute_names(self) -> list[str]:
        return list(dict.fromkeys(name for attributes in self._attributes for name in attributes))

    def values(self, name: str) -> list[str]:
        return list(dict.fromkeys(attributes[name] for attributes in self._attributes if attributes.get(name)))

    def classes(self) -> list[str]:
        return list(dict.fromkeys(name for value in self.values("class") for name in value.split()))

    def captions(self) -> list[str]:
        """Among many elements, only the texts that take no walk to read."""
        shown = [item for item in self.elements if not is_hidden(item.doc, item.node)]
        are_few = len(shown) <= _MAX_WALKED
        texts = (item.text if are_few else clean(item.doc.plain_text(item.node) or "") for item in shown)
        return list(dict.fromkeys(text for text in texts if 0 < len(text) <= _MAX_CAPTION))

    def with_children(self) -> "ElementNames":
        children = (Element(node, item.doc) for item in self.elements for node in item.doc.child_elements(item.node))
        return ElementNames([*self.elements, *islice(children, _MAX_ELEMENTS)])


def _attribute_in(piece: str, path: Path) -> str | None:
    """The attribute that a test is about."""
    if isinstance(path, CssPath) and piece[:1] in (".", "#"):
        return "class" if piece[0] == "." else "id"
    named = re.search(r"^\[\s*([\w-]+)" if isinstance(path, CssPath) else r"@([\w:-]+)", piece)
    if named:
        return named[1]
    return "class" if "has-class" in piece else None


def _edits(path: Path, cut: _Cut, candidates: ElementNames, any_tag: ElementNames) -> Iterator[_Edit]:
    """The likeliest first. `candidates` came to the piece; `any_tag` would pass its step if that named no tag."""
    source, piece = path.source, path.source[cut.start : cut.end]
    yield from _row_groups(path, cut)
    if cut.kind != "element":
        for other, reason in (*_loosened(piece, path), *_respelled(piece, path, cut, candidates)):
            yield source[: cut.start] + other + source[cut.end :], reason
    yield from _deeper(path, cut)
    if cut.tag and cut.kind != "attribute":
        start, end = cut.tag
        written, has_tests = source[start:end], source[end : end + 1] in (".", "#", "[", ":")
        tags = similar(written, any_tag.tags(), 8, 0 if has_tests else 0.5)
        # Tag names are too short for likeness to tell much: h3 and th are equally near h2.
        for tag in sorted(tags, key=lambda tag: tag[0] != written[0].lower()):
            yield source[:start] + tag + source[end:], ""


def _row_groups(path: Path, cut: _Cut) -> Iterator[_Edit]:
    source, step = path.source, "tbody > " if isinstance(path, CssPath) else "tbody/"
    without = re.sub(r"\btbody\s*[>/]?\s*(?=tr\b)", "", source)
    if without != source:
        yield without, "these rows are in no <tbody>"
        yield re.sub(r"\btbody\b", "thead", source), "these rows are in a <thead>"
    elif cut.kind == "element" and source[cut.start : cut.end] == "tr":
        yield source[: cut.start] + step + source[cut.start :], "the page has a <tbody> that the path lacks"


def _deeper(path: Path, cut: _Cut) -> Iterator[_Edit]:
    source, (start, end) = path.source, cut.joint
    joint, reason = source[start:end].strip(), "it is deeper than a child"
    if isinstance(path, CssPath):
        if joint == ">":
            yield f"{source[:start]} {source[end:]}".strip(), reason
    elif joint == "/" or (not joint and cut.kind != "other"):
        yield f"{source[:start]}//{source[end:]}", reason


def _loosened(piece: str, path: Path) -> Iterator[_Edit]:
    if isinstance(path, CssPath):
        if piece[0] in ".#":
            yield ("#" + piece[1:], "it is an id") if piece[0] == "." else ("." + piece[1:], "it is a class")
        return
    equals = _CLASS_EQUALS.search(piece)
    if equals:
        names = ", ".join(f"{equals[1]}{name}{equals[1]}" for name in equals[2].split())
        yield piece.replace(equals[0], f"has-class({names})"), "`@class=` compares the whole attribute"
    yield from _normalized(piece, "white space or markup differs")


def _normalized(piece: str, reason: str) -> list[_Edit]:
    """With `normalize-space()` in a test of a text."""
    equals = _TEXT_EQUALS.search(piece)
    return [(piece.replace(equals[0], f"normalize-space()={equals[1]}"), reason)] if equals else []


def _respelled(piece: str, path: Path, cut: _Cut, candidates: ElementNames) -> Iterator[_Edit]:
    attribute, wider = _attribute_in(piece, path), candidates.with_children()
    for word in _WORD.finditer(piece):
        group = "string" if word["string"] else "name"
        if word["sign"] in ("@", "[", "attr(") or (cut.kind == "attribute" and group == "name"):
            known = wider.attribute_names()
        elif word["sign"] == ".":
            known = candidates.classes()
        elif word["sign"] == "":
            known = wider.tags()
        elif attribute:
            known = wider.values(attribute) + (wider.classes() if attribute == "class" else [])
        else:
            known = wider.captions()
        for other in similar(word[group], known):
            changed = piece[: word.start(group)] + other + piece[word.end(group) :]
            reason = "the case differs" if other.lower() == word[group].lower() else ""
            yield changed, reason
            yield from _normalized(changed, reason)


def spelled(path: Path) -> str:
    return f"css({quote(path.source)})" if isinstance(path, CssPath) else quote(path.source)


def examine_path(path: Path, scopes: Sequence[object]) -> LiteralFailure:
    walks = _walks(path, scopes, None)
    if walks:
        return _best_failure(walks)
    remarks = [] if _with_nodes(scopes) else [f"{describe(scopes[0])} is a value, and holds no elements"]
    return LiteralFailure("selects nothing", remarks=remarks)


def where_path_loses(path: Path, scopes: Sequence[object], wanted: _Wanted) -> LiteralFailure | None:
    """The piece after which nothing that the path selects is, or holds, the wanted object."""
    walks = _walks(path, scopes, wanted)
    return _best_failure(walks) if walks and not any(walk.arrives for walk in walks) else None


def _with_nodes(scopes: Sequence[object]) -> list[WebObject]:
    return [scope for scope in scopes[:_MAX_SCOPES] if isinstance(scope, WebObject) and not isinstance(scope, Value)]


def _walks(path: Path, scopes: Sequence[object], wanted: _Wanted | None) -> list["_Walk"]:
    objects = _with_nodes(scopes)
    try:
        return [_Walk(branch, objects, wanted) for branch in _branches(path) if objects]
    except PathError:  # a `|` that was no union of paths
        return []


def _best_failure(walks: list["_Walk"]) -> LiteralFailure:
    failures = [walk.failure() for walk in walks]
    best = max(failures, key=lambda failure: bool(failure.fixes))
    if len(walks) > 1:
        parts = zip(walks, failures, strict=True)
        best.details = [Line("note", walk.path.source, "", tuple(failure.details)) for walk, failure in parts]
    return best


class _Walk:
    """Runs each prefix of a path that is no union. With `wanted`, only the objects that pass that test count."""

    def __init__(self, path: Path, scopes: list[WebObject], wanted: _Wanted | None) -> None:
        self.path, self._scopes, self._wanted, self._cuts = path, scopes, wanted, _cut(path)
        found = [self._select(cut.prefix, scopes, may_be_scope=cut.may_be_scope) for cut in self._cuts]
        self._found = [list(filter(wanted, items)) for items in found] if wanted else found
        # From the end, since an early step need not hold what a later axis reaches.
        self._passed = next((n for n in range(len(found), 0, -1) if self._found[n - 1]), 0)
        self.arrives = self._passed == len(self._cuts)

    def _select(self, source: str, scopes: Sequence[WebObject], *, may_be_scope: bool = False) -> list[WebObject]:
        try:
            path = like(self.path, source)
            found = [item for scope in scopes for item in path.select(scope)]
            if may_be_scope:
                itself = compile_path(Path, path.xpath().replace("descendant::", "self::", 1), path.namespaces)
                found += [item for scope in scopes if scope.element() is not None for item in itself.select(scope)]
        except PathError:
            return []
        return list(dict.fromkeys(found))

    def failure(self) -> LiteralFailure:
        details = [
            Line("passed", cut.label, f"{len(found):,}")
            for cut, found in zip(self._cuts[: self._passed], self._found, strict=False)
        ]
        if self.arrives:
            return LiteralFailure(f"selects {len(self._found[-1]):,}", details=details)
        cut, *later = self._cuts[self._passed :]
        details += [Line("failed", cut.label, "0"), *(Line("skipped", other.label) for other in later)]
        complaint = f"{'loses it' if self._wanted else 'selects nothing'} at `{cut.label}`"
        candidates = ElementNames(self._candidates(cut))
        any_tag = ElementNames(self._with_any_tag(cut))
        whole_step = [other for other in self._cuts if other.tag == cut.tag][-1]
        other_tags = any_tag if whole_step is cut else ElementNames(self._with_any_tag(whole_step))
        fixes = list(islice(self._fixes(cut, candidates, other_tags), 1))
        needs_no_remark = fixes or (self._wanted and cut.kind == "element")
        remarks = [] if needs_no_remark else list(self._remarks(cut, candidates, any_tag))
        return LiteralFailure(complaint, fixes, remarks, details if len(details) > 1 else [])

    def _candidates(self, cut: _Cut) -> list[WebObject]:
        """What a piece had to choose from."""
        source, scopes = self.path.source, self._scopes[:MAX_SAMPLES]
        if isinstance(self.path, CssPath) and cut.kind == "test" and cut.start == cut.joint[1]:  # it names no tag
            return self._kept(self._select(source[: cut.start] + "*", scopes))
        if cut.kind == "attribute" and source[slice(*cut.joint)] == "//":
            return self._kept(self._select(source[: cut.joint[1]] + "*", scopes))
        return self._found[self._passed - 1] if self._passed else scopes

    def _with_any_tag(self, cut: _Cut) -> list[WebObject]:
        if cut.tag is None:
            return []
        source = cut.prefix[: cut.tag[0]] + "*" + cut.prefix[cut.tag[1] :]
        return self._kept(self._select(source, self._scopes[:MAX_SAMPLES]))

    def _kept(self, found: list[WebObject]) -> list[WebObject]:
        return list(filter(self._wanted, found)) if self._wanted else found

    def _fixes(self, cut: _Cut, candidates: ElementNames, any_tag: ElementNames) -> Iterator[str]:
        scopes, source = self._scopes[:MAX_SAMPLES], self.path.source
        if not isinstance(self.path, CssPath) and re.fullmatch(r"[\w-]+(\.[A-Za-z_][\w-]*)+", source):
            selector = compile_path(CssPath, source)
            if any(self._kept(selector.select(scope)) for scope in scopes):
                yield f"did you mean {spelled(selector)}? (a plain string is XPath)"
        if _POSITION.fullmatch(source[cut.start : cut.end]):
            return
        for other, reason in islice(_edits(self.path, cut, candidates, any_tag), _MAX_REPAIRS):
            if self._kept(self._select(other, scopes)):
                yield f"did you mean {spelled(like(self.path, other))}?" + (f" ({reason})" if reason else "")

    def _last_position(self, cut: _Cut) -> Iterator[str]:
        def reaches(position: int) -> bool:
            piece = re.sub(r"\d+", str(position), cut.prefix[cut.start :], count=1)
            return bool(self._select(cut.prefix[: cut.start] + piece, self._scopes[:MAX_SAMPLES]))

        for last in islice(filter(reaches, range(_MAX_POSITION, 0, -1)), 1):
            yield f"the positions there go from 1 to {last}" + (" and on" if last == _MAX_POSITION else "")

    def _remarks(self, cut: _Cut, candidates: ElementNames, any_tag: ElementNames) -> Iterator[str]:
        piece = self.path.source[cut.start : cut.end]
        if _POSITION.fullmatch(piece):
            yield from () if self._wanted else self._last_position(cut)
            return
        if not self._wanted:
            yield from markup_out_of_reach(self._scopes[0].doc, piece, is_tag=cut.kind == "element")
        attribute = _attribute_in(piece, self.path) if cut.kind == "test" else None
        if cut.kind == "element":
            tags = any_tag.tags()
            if 0 < len(tags) <= _MAX_TAGS:
                yield f"the elements there are {', '.join(f'<{tag}>' for tag in tags)}"
            elif not self._passed and not isinstance(self._scopes[0], Element):
                yield f"it starts from {describe(self._scopes[0])}"
        elif attribute == "class" and candidates.classes():
            yield f"the classes there are {listed(candidates.classes(), 8)}"
        elif attribute and candidates.values(attribute):
            yield f"`{attribute}` there is {listed(map(quoted, candidates.values(attribute)))}"
        elif attribute or cut.kind == "attribute":
            names = listed(candidates.attribute_names(), 8)
            yield f"the attributes there are {names}" if names else "the elements there have no attributes"
        elif cut.kind == "test" and re.search("[\"']", piece) and candidates.captions():
            yield f"the texts there are {listed(map(quoted, candidates.captions()), 6)}"
