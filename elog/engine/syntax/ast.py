"""The syntax tree. Nodes compare by meaning: where they stood in the source is left out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any, TypeVar

from elog.engine.diagnostics import NOWHERE, Span, is_schema
from elog.engine.model import Field, XmlDocument

S = TypeVar("S", bound="Syntax")


@dataclass(frozen=True)
class Syntax:
    """Any node of the tree."""

    span: Span = field(default=NOWHERE, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Variable(Syntax):
    name: str


@dataclass(frozen=True)
class Constant(Syntax):
    value: str | int | Decimal


@dataclass(frozen=True)
class Symbol(Syntax):
    """A bare word: `true`, `false`, or else the text that it spells."""

    name: str

    @property
    def value(self) -> str | bool:
        return {"true": True, "false": False}.get(self.name, self.name)


@dataclass(frozen=True)
class Parameter(Syntax):
    name: str


@dataclass(frozen=True)
class Call(Syntax):
    name: str
    args: tuple["Term", ...]


@dataclass(frozen=True)
class Operation(Syntax):
    operator: str
    left: "Term"
    right: "Term"


@dataclass(frozen=True)
class Aggregate(Syntax):
    name: str
    term: "Term"
    separator: "Term | None"
    body: tuple["Literal", ...]


Term = Variable | Constant | Symbol | Parameter | Call | Operation | Aggregate


@dataclass(frozen=True)
class Atom(Syntax):
    name: str
    args: tuple[Term, ...] = ()


@dataclass(frozen=True)
class Comparison(Syntax):
    operator: str
    left: Term
    right: Term


@dataclass(frozen=True)
class Negation(Syntax):
    literal: Atom | Comparison


Literal = Atom | Comparison | Negation


@dataclass(frozen=True)
class Range(Syntax):
    first: int
    last: int


@dataclass(frozen=True)
class Rule(Syntax):
    head: Atom
    body: tuple[Literal, ...] = ()
    range: Range | None = None
    is_fallback: bool = False
    """It starts with `else`."""


@dataclass(frozen=True)
class Option(Syntax):
    name: str
    value: Constant | Symbol


@dataclass(frozen=True)
class Route(Syntax):
    """A field's path in the model. Each step starts from what the one before has found."""

    steps: tuple[Constant | Parameter | Call, ...]
    range: Range | None = None


@dataclass(frozen=True)
class FieldDecl(Syntax):
    """A model field: it has a `type`, or `refers_to` an enclosing record, or else is a record of `fields`."""

    pattern: str
    cardinality: str = ""
    key: str | None = None
    type: Symbol | None = None
    refers_to: Symbol | None = None
    fields: tuple["FieldDecl", ...] = ()
    options: tuple[Option, ...] = ()
    paths: tuple[Route, ...] = ()
    """For each parent, the first that finds something counts."""
    imported: Field | None = field(default=None, compare=False, repr=False, kw_only=True)
    """For a field of a schema: its constraints, its default and its XML name, which need not have a syntax."""
    is_idle: bool = field(default=False, repr=False, kw_only=True)
    """A field of a schema that has no rule, and needs none."""


@dataclass(frozen=True)
class ModelDecl(Syntax):
    fields: tuple[FieldDecl, ...]
    inferred: bool = field(default=False, repr=False, kw_only=True)
    xml: XmlDocument | None = field(default=None, repr=False, kw_only=True)
    """Both as in `Model`. Only a schema sets them."""


@dataclass(frozen=True)
class Param(Syntax):
    name: str
    type: Symbol | None = None
    default: Constant | Symbol | None = None


@dataclass(frozen=True)
class Import(Syntax):
    path: str

    @property
    def file(self) -> str:
        return self.path


@dataclass(frozen=True)
class ModelImport(Import):
    """`@model from`. Its path may end in `#` and a part of the schema."""

    @property
    def file(self) -> str:
        return self.path if is_schema(self.path) else self.path.rpartition("#")[0] or self.path


@dataclass(frozen=True)
class RelationDecl(Syntax):
    name: str
    columns: tuple[str, ...]
    source: Call | None = None


@dataclass(frozen=True)
class Locale(Syntax):
    tag: str


@dataclass(frozen=True)
class Namespace(Syntax):
    prefix: str
    uri: str


@dataclass(frozen=True)
class Error(Syntax):
    """Each fact of this predicate is a reason why a page cannot be extracted."""

    name: str


@dataclass(frozen=True)
class Failure(Syntax):
    """Each fact of this predicate is a reason not to trust the data."""

    name: str


@dataclass(frozen=True)
class Empty(Syntax):
    """Each fact of this predicate says that its page may have no data."""

    name: str


Statement = Rule | ModelDecl | Param | Import | RelationDecl | Locale | Namespace | Error | Failure | Empty


@dataclass(frozen=True)
class Module(Syntax):
    """One file."""

    statements: tuple[Statement, ...]
    damaged: frozenset[str] = field(default=frozenset(), compare=False)
    """Names that statements with a syntax error seem to define, so that their uses raise no second error."""


def walk(node: Syntax, *, into_aggregates: bool = True) -> Iterator[Syntax]:
    """A node and all below it, in source order."""
    yield node
    if isinstance(node, Aggregate) and not into_aggregates:
        return
    for value in vars(node).values():
        for child in value if isinstance(value, tuple) else (value,):
            if isinstance(child, Syntax):
                yield from walk(child, into_aggregates=into_aggregates)


def find(kind: type[S], *roots: Syntax) -> list[S]:
    """The nodes of one kind, at any depth, in source order."""
    return [node for root in roots for node in walk(root) if isinstance(node, kind)]


def with_children(node: S, change: Callable[[Any], Any]) -> S:
    """With `change` applied to each node right below it."""

    def changed(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(changed, value))
        return change(value) if isinstance(value, Syntax) else value

    return replace(node, **{name: changed(value) for name, value in vars(node).items()})


def keeps_some(bounds: Range | None) -> bool:
    """Whether a rule with this range has an instance wherever it has a match."""
    return bounds is None or (bounds.first in (1, -1) and (bounds.last == -1 or bounds.first == 1 <= bounds.last))
