"""A learned wrapper, as plain data."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from elog.ocer.content import Tree
from elog.ocer.transducers import Direction, TransducerRule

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
        if found := [record[one.key] for record in records if record[one.key] is not None and record[one.key] != []]:
            shares[one.pattern] = len(found) / len(records)
            if one.fields:
                shares |= filled_patterns(one.fields, [r for own in found for r in own] if one.repeated else found)
    return shares


def flattened(fields: Iterable[LearnedField]) -> Iterator[LearnedField]:
    """With the fields of each single record in its place, since that shares its parent's instance."""
    for one in fields:
        yield from flattened(one.fields) if one.type is None and not one.repeated else (one,)
