"""A learned wrapper as plain data: its fields, its content classifier and its OCER transducers.

A transducer is written one rule a line, as in `<td>:name [<td>] </td> -> price`.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, Literal

from elog.engine.diagnostics import did_you_mean
from elog.engine.dom.stream import ANY, LABEL, TEXT, TokenContext, Tokenizer, parse_context, show_context
from elog.engine.regexes import PathError
from elog.engine.values.features import feature
from elog.errors import InputError


@dataclass(frozen=True, slots=True)
class Split:
    feature: str
    at_most: int
    then: int
    otherwise: int


Leaf = Mapping[str, float]
"""The probability of each pattern, and of `none`."""
Tree = tuple[Split | Leaf, ...]
"""A decision tree that tells a text's field. Its root is first, and a split names its branches by their index."""


def classify(tree: Tree, text: str) -> Leaf:
    node = tree[0]
    while isinstance(node, Split):
        node = tree[node.then if feature(text, node.feature) <= node.at_most else node.otherwise]
    return node


Direction = Literal["forward", "backward"]
DIRECTIONS: tuple[Direction, ...] = ("forward", "backward")
NONE = "none"
"""The label of a token that holds no data. One that holds several values has their labels joined by `+`."""
_RESERVED = ("stuck", "labelled")
"""The compiled program has its own use for these."""
_RULE = re.compile(rf"(else\b)?(.*?)->\s*({LABEL})\s*(?:%.*)?")


@dataclass(frozen=True, slots=True)
class TransducerRule:
    context: TokenContext
    label: str
    is_fallback: bool = False
    """It starts with `else`, and gives `none` to the tokens in its context that no other rule labels."""

    def __str__(self) -> str:
        return f"{'else ' * self.is_fallback}{show_context(self.context)} -> {self.label}"

    def overlaps(self, other: "TransducerRule") -> bool:
        """Whether one token can match both."""
        shift = self.context[0].offset - other.context[0].offset
        pairs = zip(self.context[max(0, -shift) :], other.context[max(0, shift) :], strict=False)
        return all(a.symbol.overlaps(b.symbol) and a.label.overlaps(b.label) for a, b in pairs)


def parse_rules(text: str, direction: Direction) -> tuple[TransducerRule, ...]:
    """Raises InputError, naming the rule."""
    rules = []
    for line in map(str.strip, text.split("\n")):
        if not line or line.startswith("%"):
            continue
        try:
            match = _RULE.fullmatch(line)
            if match is None:
                raise PathError("a rule ends in `-> label`")
            context = match[2] if match[2].strip() or not match[1] else "[?]"
            rule = TransducerRule(parse_context(context), match[3], is_fallback=bool(match[1]))
            rules.append(rule)
            if rule.is_fallback and rule.label != NONE:
                raise PathError(f"`else` can give only `{NONE}`")
            if rule.label in _RESERVED:
                raise PathError(f"the label `{rule.label}` is reserved")
            if any(item.label != ANY and (item.offset > 0) == (direction == "forward") for item in rule.context):
                side = "before" if direction == "forward" else "after"
                raise PathError(f"only the tokens {side} the one in brackets have labels yet")
        except PathError as error:
            raise InputError(f"in the {direction} rule `{line}`: {error}") from None
    _check_exclusive([rule for rule in rules if not rule.is_fallback], direction)
    if any(rule.is_fallback for rule in rules):
        _check_none_is_unread(rules, direction)
    return tuple(rules)


def check_tokens(rules: Iterable[TransducerRule], direction: Direction, tokenizer: Tokenizer) -> None:
    """A rule that names a token which is never made would fail in silence."""
    for rule in rules:
        for item, symbol in ((one, name) for one in rule.context for name in sorted(one.symbol.names)):
            if not tokenizer.makes(symbol):
                cure = f"add `{symbol}` to the tokenizer"
            elif not (item.offset or item.symbol.inverted or tokenizer.labels(symbol)):
                cure = f"add `[{symbol if symbol.startswith('<') else TEXT}]` to the tokenizer, so that it takes labels"
            else:
                continue
            raise InputError(f"in the {direction} rule `{rule}`: {cure}")


def check_neighbours(rules: Sequence[TransducerRule], direction: Direction, tokenizer: Tokenizer) -> None:
    """So would a rule that asks a neighbour for a label which it cannot have."""
    given = sorted({rule.label for rule in rules})
    for rule in rules:
        for item in (item for item in rule.context if item.label != ANY):
            unknown = sorted(item.label.names.difference(given))
            if unknown:
                joined = [label for label in given if unknown[0] in label.split("+")]
                hint = f"write it whole, as `{joined[0]}`" if joined else did_you_mean(unknown[0], given)
                cure = f"no rule gives the label `{unknown[0]}`" + (f"; {hint}" if hint else "")
            elif not item.symbol.inverted and not any(map(tokenizer.labels, item.symbol.names)):
                cure = f"`{item.symbol}` takes no labels; put it in square brackets in the tokenizer"
            else:
                continue
            raise InputError(f"in the {direction} rule `{rule}`: {cure}")


def _check_none_is_unread(rules: list[TransducerRule], direction: Direction) -> None:
    """`else` is decided last, when all other labels are known."""
    for rule in rules:
        if any(item.label != ANY and item.label.admits(NONE) for item in rule.context):
            cure = f"beside an `else`, a neighbour's label cannot be `{NONE}`; give that token a state of its own"
            raise InputError(f"in the {direction} rule `{rule}`: {cure}")


def _check_exclusive(rules: list[TransducerRule], direction: Direction) -> None:
    targets = [(rule, rule.context[-rule.context[0].offset].symbol) for rule in rules]
    for (first, a), (second, b) in combinations(targets, 2):
        if first.label != second.label and a.overlaps(b) and first.overlaps(second):
            raise InputError(f"the {direction} rules `{first}` and `{second}` can match one token; lengthen a context")


FORMAT = 1
"""The version of the `.ocer` format."""
View = Literal["structural", "forward", "backward"]
VIEWS: tuple[View, ...] = ("structural", "forward", "backward")
Link = Literal["within", "after", "before", "shared", "page", "self"]
"""Where a field stands: in its record, between it and the next or the previous one, once above a run of records, once
on the page; or it is the record's own instance."""
LINKS: tuple[Link, ...] = ("within", "after", "before", "shared", "page", "self")


@dataclass(frozen=True, slots=True)
class Take:
    """How a value is taken from a token with this label."""

    label: str
    attribute: str | None = None
    cut: str | None = None
    """A regular expression, whose first group is the value."""


@dataclass(frozen=True, slots=True)
class Selection:
    """A structural rule's body, which leads from S to X, and the position of the match that counts."""

    body: str
    pick: int | None = None


@dataclass(frozen=True, slots=True)
class LearnedField:
    key: str
    pattern: str
    repeated: bool = False
    type: str | None = "text"
    """None for a record."""
    fields: tuple["LearnedField", ...] = ()
    view: View = "structural"
    link: Link = "within"
    rules: tuple[Selection, ...] = ()
    """For a single value, a later rule counts only where the earlier ones find nothing."""
    spares: tuple[Selection, ...] = ()
    """Other rules that were as right on the samples."""
    takes: tuple[Take, ...] = ()
    anchor: str | None = None
    """For a record: the pattern of the field without which it is none."""
    fill: float = 0.0
    """The share of its parents that had it, in the samples."""
    confidence: float = 0.0


@dataclass(frozen=True, slots=True)
class Sample:
    name: str
    markup: str
    labels: Mapping[str, Any]
    url: str | None = None
    partial: bool = False


@dataclass(frozen=True, slots=True)
class Learned:
    fields: tuple[LearnedField, ...]
    views: tuple[View, ...] = VIEWS
    tokenizer: str = ""
    transducers: Mapping[Direction, tuple[TransducerRule, ...]] = field(default_factory=dict)
    content: Tree = ()
    landmarks: tuple[str, ...] = ()
    """Paths, as Elog terms, that pages of this kind have near their data."""
    samples: tuple[Sample, ...] = ()
    revision: int = 1
    validation_threshold: float = 0.01
    recovery_threshold: float = 0.68


def walk(fields: Iterable[LearnedField]) -> Iterator[LearnedField]:
    for one in fields:
        yield one
        yield from walk(one.fields)


def keyed(fields: Iterable[LearnedField], above: str = "") -> Iterator[tuple[str, LearnedField]]:
    """Each with its keys from the top down, as in `book.price`."""
    for one in fields:
        yield above + one.key, one
        yield from keyed(one.fields, f"{above}{one.key}.")


def filled_patterns(fields: Iterable[LearnedField], records: Sequence[Mapping[str, Any]]) -> dict[str, float]:
    """For each field that any of these records has, at any depth: the share of its parents that have it."""
    shares: dict[str, float] = {}
    for one in fields:
        found = [record[one.key] for record in records if record[one.key] not in (None, [])]
        if found:
            shares[one.pattern] = len(found) / len(records)
            if one.fields:
                shares |= filled_patterns(one.fields, [r for own in found for r in own] if one.repeated else found)
    return shares


def flattened(fields: Iterable[LearnedField]) -> Iterator[LearnedField]:
    """With the fields of each single record in its place, since that shares its parent's instance."""
    for one in fields:
        yield from flattened(one.fields) if one.type is None and not one.repeated else (one,)
