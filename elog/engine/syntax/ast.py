"""The syntax tree. Nodes compare by meaning: where they stood in the source is left out."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal

from elog.engine.diagnostics import NOWHERE, Span

Scalar = str | int | Decimal


@dataclass(frozen=True)
class Node:
    span: Span = field(default=NOWHERE, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Variable(Node):
    name: str


@dataclass(frozen=True)
class Constant(Node):
    value: Scalar


@dataclass(frozen=True)
class Symbol(Node):
    """A bare word: `true`, `false`, or else the text that it spells."""

    name: str

    @property
    def value(self) -> str | bool:
        return {"true": True, "false": False}.get(self.name, self.name)


@dataclass(frozen=True)
class Parameter(Node):
    name: str


@dataclass(frozen=True)
class Call(Node):
    name: str
    args: tuple["Term", ...]


@dataclass(frozen=True)
class Operation(Node):
    operator: str
    left: "Term"
    right: "Term"


@dataclass(frozen=True)
class Aggregate(Node):
    name: str
    term: "Term"
    separator: "Term | None"
    body: tuple["Literal", ...]


Term = Variable | Constant | Symbol | Parameter | Call | Operation | Aggregate


@dataclass(frozen=True)
class Atom(Node):
    name: str
    args: tuple[Term, ...] = ()


@dataclass(frozen=True)
class Comparison(Node):
    operator: str
    left: Term
    right: Term


@dataclass(frozen=True)
class Negation(Node):
    literal: Atom | Comparison


Literal = Atom | Comparison | Negation


@dataclass(frozen=True)
class Range(Node):
    first: int
    last: int


@dataclass(frozen=True)
class Rule(Node):
    head: Atom
    body: tuple[Literal, ...] = ()
    range: Range | None = None


@dataclass(frozen=True)
class Option(Node):
    name: str
    value: Constant | Symbol


@dataclass(frozen=True)
class Field(Node):
    """A model field: it has a `type`, or `refers_to` an enclosing record, or else is a record of `fields`."""

    pattern: str
    cardinality: str = ""
    key: str | None = None
    type: Symbol | None = None
    refers_to: Symbol | None = None
    fields: tuple["Field", ...] = ()
    options: tuple[Option, ...] = ()


@dataclass(frozen=True)
class Model(Node):
    fields: tuple[Field, ...]


@dataclass(frozen=True)
class Param(Node):
    name: str
    type: Symbol | None = None
    default: Constant | Symbol | None = None


@dataclass(frozen=True)
class Import(Node):
    path: str


@dataclass(frozen=True)
class Relation(Node):
    name: str
    columns: tuple[str, ...]
    source: Call | None = None


@dataclass(frozen=True)
class Locale(Node):
    tag: str


@dataclass(frozen=True)
class Namespace(Node):
    prefix: str
    uri: str


@dataclass(frozen=True)
class Error(Node):
    """Each fact of this predicate is a reason why a page cannot be extracted."""

    name: str


Statement = Rule | Model | Param | Import | Relation | Locale | Namespace | Error


@dataclass(frozen=True)
class Module(Node):
    """One file."""

    statements: tuple[Statement, ...]
    damaged: frozenset[str] = field(default=frozenset(), compare=False)
    """Names that statements with a syntax error seem to define, so that their uses raise no second error."""


def walk(node: Node, *, into_aggregates: bool = True) -> Iterator[Node]:
    """A node and all below it, in source order."""
    yield node
    if isinstance(node, Aggregate) and not into_aggregates:
        return
    for value in vars(node).values():
        for child in value if isinstance(value, tuple) else (value,):
            if isinstance(child, Node):
                yield from walk(child, into_aggregates=into_aggregates)
