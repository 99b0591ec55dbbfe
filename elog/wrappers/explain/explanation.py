"""An answer as plain data (one sentence, and a tree of lines), and how values and places are worded in it."""

from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Literal

from elog.engine.context import current_context
from elog.engine.diagnostics import NOWHERE, Span
from elog.engine.dom.document import Document, Node
from elog.engine.dom.objects import Attribute, Element, SiblingRun, Value, WebObject, text_of
from elog.engine.dom.stream import Token
from elog.engine.secrets import hide
from elog.engine.syntax import ast
from elog.engine.syntax.printer import show
from elog.terminal import printable
from elog.text import clipped
from elog.wrappers.output.places import place_of

if TYPE_CHECKING:
    from rich.text import Text

Role = Literal["heading", "rule", "passed", "failed", "skipped", "value", "hint", "note"]
_MARKS: dict[Role, str] = {"passed": "✓ ", "failed": "✗ ", "skipped": "· ", "hint": "hint: "}
_STYLES: dict[Role, str] = {
    "heading": "bold",
    "rule": "cyan",
    "passed": "green",
    "failed": "bold red",
    "skipped": "dim",
    "hint": "yellow",
}
_ALIGNED_WIDTH = 60
MAX_SAMPLES = 50
"""How many scopes or values are looked at for near misses."""
_MAX_XPATH = 100


def _one_line(text: str) -> str:
    return text if text.isprintable() else printable(" ".join(text.split()))


@dataclass(frozen=True, slots=True)
class Line:
    role: Role
    text: str
    detail: str = ""
    """A count or a place, shown to the right."""
    children: tuple["Line", ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", _one_line(self.text))
        object.__setattr__(self, "detail", _one_line(self.detail))

    def to_dict(self) -> dict[str, Any]:
        children = [child.to_dict() for child in self.children]
        return {"role": self.role, "text": self.text, "detail": self.detail, "children": children}


@dataclass(frozen=True, slots=True, repr=False)
class Explanation:
    """The answer of `Result.why`, `Result.why_not` or `Result.plan`. Print it to read it.

    It holds no part of the page's tree, and no control character that could steer a terminal.
    """

    summary: str
    """The answer in one line."""
    lines: tuple[Line, ...] = ()
    """The details, as a tree. Each has a `role`, a `text`, a `detail` and `children`."""
    culprit: Span | None = None
    """The literal that is to blame, where something is missing."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "summary", _one_line(self.summary))

    def __str__(self) -> str:
        body = ["".join(text for text, _ in row) for row in _rows(self.lines, "")]
        return "\n".join([self.summary, "", *body] if body else [self.summary])

    __repr__ = __str__

    def __rich__(self) -> "Text":
        from rich.text import Text

        rows = [Text.assemble(*row) for row in _rows(self.lines, "")]
        return Text("\n").join([Text(self.summary, "bold"), *([Text(), *rows] if rows else [])])

    def to_dict(self) -> dict[str, Any]:
        """The summary, the culprit's place and the lines, as JSON data."""
        span = self.culprit
        culprit = span and {"file": span.source.name, "line": span.line, "column": span.column, "text": span.text}
        return {"summary": self.summary, "culprit": culprit, "lines": [line.to_dict() for line in self.lines]}


def _rows(lines: tuple[Line, ...], indent: str) -> Iterator[list[tuple[str, str]]]:
    """Each row as texts with their styles. The details of sibling lines start in one column."""
    labels = [_MARKS.get(line.role, "") + line.text for line in lines]
    widths = (len(label) for label, line in zip(labels, lines, strict=True) if line.detail)
    width = max((width for width in widths if width <= _ALIGNED_WIDTH), default=0)
    for position, (label, line) in enumerate(zip(labels, lines, strict=True)):
        if position and not indent and (line.children or lines[position - 1].children):
            yield []
        row = [(indent, ""), (label, _STYLES.get(line.role, ""))]
        if line.detail:
            row.append((" " * max(0, width - len(label)) + "  " + line.detail, "dim"))
        yield row
        yield from _rows(line.children, indent + ("    " if line.role in _MARKS else "  "))


@dataclass(slots=True)
class LiteralFailure:
    """Why one literal let no candidate through."""

    complaint: str
    """Follows the literal in a sentence, as in "selects nothing"."""
    fixes: list[str] = field(default_factory=list)
    """Near misses that were tried, and work."""
    remarks: list[str] = field(default_factory=list)
    """What the page has instead."""
    details: list[Line] = field(default_factory=list)

    def lines(self) -> list[Line]:
        return [*self.details, *(Line("hint", hint) for hint in self.fixes + self.remarks)]

    def __str__(self) -> str:
        return "; ".join([self.complaint, *(self.fixes or self.remarks)[:1]])


def shortened(text: str, width: int) -> str:
    """Without the tokens that the rules send, which go first: cut in half, one would not be known."""
    return clipped(hide(text, chain.from_iterable(current_context().secrets.values())), width)


def quoted(text: str, width: int = 40) -> str:
    return f'"{shortened(text, width)}"'


def listed(items: Iterable[str], most: int = 4) -> str:
    """The first distinct ones. It reads no further, so `items` may be costly."""
    shown: dict[str, None] = {}
    for item in islice(items, 50 * most):
        shown[item] = None
        if len(shown) > most:
            return ", ".join([*list(shown)[:most], "…"])
    return ", ".join(shown)


def texts(values: Iterable[object], most: int = 4) -> str:
    return listed((quoted(text) if (text := text_of(value)) else describe(value) for value in values), most)


def more_than(shown: int, items: Sized) -> list[Line]:
    """A note on the items that are not shown, if there are any."""
    return [Line("note", f"… and {len(items) - shown:,} more")] if len(items) > shown else []


def code(node: ast.Syntax) -> str:
    return shortened(show(node), 120)


def file_line(node: ast.Syntax) -> str:
    return node.span.source.name if node.span is NOWHERE else f"{node.span.source.name}:{node.span.line}"


def start_tag(doc: Document, element: Node) -> str:
    names = (name for name in ("id", "class") if doc.attribute(element, name))
    attributes = "".join(f" {name}={quoted(doc.attribute(element, name) or '', 30)}" for name in names)
    return f"<{doc.name(element)}{attributes}>"


def is_document(value: object) -> bool:
    return isinstance(value, Element) and value.element() is None


def describe(value: object) -> str:
    if not isinstance(value, WebObject):
        return quoted(value, 60) if isinstance(value, str) else shortened(text_of(value), 60)
    if is_document(value):
        if value.doc.origin is not None:
            return f"the parsed text {quoted(value.doc.origin.text, 40)}"
        return f"the document {value.doc.url or ''}".strip()
    if isinstance(value, Token) and value.name != "#text":
        return f"the token {value.name}"
    if isinstance(value, Attribute):
        return f"@{value.key}={quoted(value.text)}"
    if isinstance(value, Value) and isinstance(value.value, dict | list):
        return shortened(value.text, 50)
    if isinstance(value, Element | SiblingRun):
        tag = start_tag(value.doc, value.node) + ("…" if isinstance(value, SiblingRun) else "")
        return f"{tag} {quoted(value.text, 30)}" if value.text else tag
    return quoted(value.text)


def page_line(value: object) -> str:
    """As in ` at page line 12`, or nothing."""
    place = None if is_document(value) else place_of(value)
    return f" at page line {place.line}" if place and place.line else ""


def located(value: object, label: str = "") -> Line:
    """A value, with its XPath and its line in the page."""
    place = None if is_document(value) else place_of(value)
    parts = []
    if place and isinstance(value, WebObject):
        parts = [place.xpath if len(place.xpath) <= _MAX_XPATH else "…" + place.xpath[-_MAX_XPATH:]]
        parts += [f"line {place.line}"] if place.line else []
        parts += [f"parsed: {path[-_MAX_XPATH:]}" for path in place.within]
        parts += [place.url] if place.url and value.doc.order else []
    return Line("value", label + describe(value), ", ".join(parts))
