"""Turns a query into the requests that one source understands, and the checks that make up for the rest."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, product

from elog.wrappers.sites.queries import Query, QueryAnd, QueryNot, QueryOr, QueryRange, Term, leaves, spelled

Leaf = Term | QueryRange
Values = tuple[tuple[str, str], ...]
"""Names with their values, sorted."""
_MOST_BRANCHES = 256


@dataclass(frozen=True, slots=True)
class Abilities:
    """`[source.search]`. Each name that a field maps to is a value for the source's URL and parameters."""

    text: str | None
    covers: Sequence[str]
    """The fields in which the words of `text` are looked for."""
    has_phrases: bool
    or_word: str | None
    not_word: str | None
    exact: Mapping[str, str]
    ranges: Mapping[str, tuple[str | None, str | None]]
    """The names of the lower and the upper bound. One of them may be lacking."""
    required: Sequence[str]

    @property
    def names(self) -> list[str]:
        bounds = (name for pair in self.ranges.values() for name in pair)
        return list(dict.fromkeys(filter(None, (self.text, *self.exact.values(), *bounds))))


@dataclass(frozen=True, slots=True)
class Operators:
    """What a source with a query language of its own can be asked: AND and OR of the leaves that it `takes`."""

    takes: Callable[[Leaf], bool]
    is_exact: bool
    """Whether it finds just what a leaf matches, and so can also do NOT. Otherwise it may find more, but never less."""


@dataclass(frozen=True, slots=True)
class Filter:
    """The records that meet all of `sent` there, and then all of `checks` here. Only those count towards a limit."""

    sent: tuple[Query, ...]
    checks: tuple[Query, ...]


Request = Values | Filter
_NO_FORM = Abilities(None, (), False, None, None, {}, {}, ())


@dataclass(frozen=True, slots=True)
class Branch:
    """The records of `request` that pass `checks`, are in the answers to all of `also`, and in none to `without`."""

    request: Request
    checks: tuple[Query, ...]
    also: tuple[Request, ...] = ()
    without: tuple[Request, ...] = ()

    @property
    def requests(self) -> tuple[Request, ...]:
        return self.request, *self.also, *self.without


@dataclass(slots=True)
class Translation:
    branches: list[Branch] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    """Why a part of the query cannot be answered by this source."""

    @property
    def requests(self) -> list[Request]:
        return list(dict.fromkeys(request for branch in self.branches for request in branch.requests))


class _Unanswerable(Exception):
    pass


def translate(
    query: Query, abilities: Abilities | Operators, fields: Collection[str], max_requests: int
) -> Translation:
    """`fields` are those of the source's records, which can be checked here."""
    translator, translation = (
        _Translator(abilities if isinstance(abilities, Abilities) else _NO_FORM, fields),
        Translation(),
    )
    try:
        alternatives = translator.alternatives(query)
    except _Unanswerable as reason:
        return Translation([], [str(reason)])
    for conditions in alternatives:
        try:
            branch = translator.branch(conditions)
            translation.branches.append(
                Branch(_filter(branch.checks, abilities), ()) if isinstance(abilities, Operators) else branch
            )
        except _Unanswerable as reason:
            translation.gaps += [] if str(reason) in translation.gaps else [str(reason)]
    count = len(translation.requests)
    if count > max_requests:
        return Translation([], [f"the query would take {count} requests; narrow it, or raise `max_requests`"])
    return translation


def _filter(conditions: Sequence[Query], can: Operators) -> Filter:
    parts = list(_conjuncts(conditions))
    checks = (part for part in parts if not (can.is_exact and all(map(can.takes, leaves(part)))))
    return Filter(tuple(filter(None, (_widened(part, can) for part in parts))), tuple(checks))


def _conjuncts(conditions: Sequence[Query]) -> Iterator[Query]:
    for condition in conditions:
        yield from _conjuncts(condition.parts) if isinstance(condition, QueryAnd) else [condition]


def _widened(query: Query, can: Operators, negated: bool = False) -> Query | None:
    """The part of a query that the source takes, with NOT only before leaves. None stands for all records."""
    if isinstance(query, QueryNot):
        return _widened(query.part, can, not negated)
    if isinstance(query, Leaf):
        if not can.takes(query) or (negated and not can.is_exact):
            return None
        return QueryNot(query) if negated else query
    parts = tuple(filter(None, (_widened(part, can, negated) for part in query.parts)))
    if isinstance(query, QueryAnd) == negated:
        return QueryOr(parts) if len(parts) == len(query.parts) else None
    return QueryAnd(parts) if len(parts) > 1 else next(iter(parts), None)


class _Translator:
    def __init__(self, abilities: Abilities, fields: Collection[str]) -> None:
        self._can, self._fields = abilities, fields

    def alternatives(self, query: Query, negated: bool = False) -> list[list[Query]]:
        """The disjunctive normal form, but for parts that are better left whole."""
        if isinstance(query, QueryNot):
            return self.alternatives(query.part, not negated)
        if isinstance(query, Leaf) or self._stays_whole(query, negated):
            return [[QueryNot(query) if negated else query]]
        is_and = isinstance(query, QueryAnd) != negated
        found: list[list[Query]] = [[]] if is_and else []
        for part in query.parts:
            own = self.alternatives(part, negated)
            found = [list(chain(*pair)) for pair in product(found, own)] if is_and else found + own
            if len(found) > _MOST_BRANCHES:
                raise _Unanswerable(f"the query has more than {_MOST_BRANCHES} alternatives; narrow it")
        return found

    def _stays_whole(self, query: QueryAnd | QueryOr, negated: bool) -> bool:
        """An OR that the source has itself, or one of which it can do no part, is no reason for more requests."""
        is_local = not any(self._is_of_use(leaf) for leaf in leaves(query)) and self._is_checkable(query)
        return is_local or (not negated and self._native_or(query) is not None)

    def _is_of_use(self, leaf: Leaf) -> bool:
        is_exact = isinstance(leaf, Term) and leaf.field in self._can.exact
        return is_exact or leaf.field in self._can.ranges or self._words(leaf) is not None

    def _is_checkable(self, query: Query) -> bool:
        return all(leaf.field is None or leaf.field in self._fields for leaf in leaves(query))

    def branch(self, conditions: Sequence[Query]) -> Branch:
        values: dict[str, str] = {}
        checks, others = list[Query](), list[Query]()
        # What cannot be checked here goes first, as a parameter can be taken only once.
        for condition in sorted(conditions, key=lambda part: (isinstance(part, QueryNot), self._is_checkable(part))):
            if not self._put(condition, values):
                (checks if self._is_checkable(condition) else others).append(condition)
        request = self._request(values)
        also = tuple(self._narrowed(request, part) for part in others if not isinstance(part, QueryNot))
        without = tuple(self._narrowed(request, part.part) for part in others if isinstance(part, QueryNot))
        return Branch(request, tuple(checks), also, without)

    def _narrowed(self, request: Values, condition: Query) -> Values:
        """For a field that the source can search by, but does not show: its answer tells which records have it."""
        values: dict[str, str] = {}
        if not self._put(condition, values):
            names = ", ".join(dict.fromkeys(f"`{leaf.field}`" for leaf in leaves(condition) if leaf.field))
            raise _Unanswerable(f"its records lack {names}, and it cannot search for {spelled(condition)}")
        return self._request(dict(request) | values)

    def _request(self, values: dict[str, str]) -> Values:
        for name in self._can.required:
            if not values.get(name):
                raise _Unanswerable(f"it needs a value for `{name}`, and the query gives none")
        return tuple(sorted(values.items()))

    def _put(self, condition: Query, values: dict[str, str]) -> bool:
        """Narrows the request as far as it can, and says whether the source then does all of the condition."""
        text = self._can.text or ""
        if isinstance(condition, QueryRange):
            return self._put_range(condition, values)
        if isinstance(condition, Term) and condition.field and condition.text and "*" not in condition.text:
            name = self._can.exact.get(condition.field)
            if name and values.setdefault(name, condition.text) == condition.text:
                return not (condition.is_whole and self._is_checkable(condition))
            if condition.field in self._can.ranges and condition.text.replace(".", "", 1).isdecimal():
                return self._put_range(QueryRange(condition.field, condition.text, condition.text), values)
        # Few sites answer a search that only rules words out.
        can_exclude = self._can.not_word and values.get(text)
        if can_exclude and isinstance(condition, QueryNot) and self._is_native(condition.part):
            words, is_exact = f"{self._can.not_word}{self._words(condition.part)}", True
        else:
            words = self._native_or(condition) or self._words(condition) or ""
            is_exact = isinstance(condition, QueryOr) or self._is_native(condition)
        if words:
            values[text] = f"{values.get(text, '')} {words}".lstrip()
        return bool(words) and is_exact

    def _put_range(self, wanted: QueryRange, values: dict[str, str]) -> bool:
        """Sites differ on whether a bound is inside, so a range is checked again wherever the records allow."""
        if wanted.field not in self._can.ranges:
            return False
        ends = zip(self._can.ranges[wanted.field], (wanted.low, wanted.high), strict=True)
        taken = [name is not None and values.setdefault(name, value) == value for name, value in ends if value]
        return all(taken) and not wanted.is_strict and not self._is_checkable(wanted)

    def _words(self, term: Query) -> str | None:
        """For the search box. They may find more than the term does, but never less."""
        if not isinstance(term, Term) or not self._can.text or (term.field and term.field not in self._can.covers):
            return None
        if not term.text or "*" in term.text:
            return None
        if self._can.has_phrases and (term.is_phrase or self._looks_like_syntax(term.text)):
            return f'"{term.text}"'
        return " ".join(word for word in term.text.split() if not self._looks_like_syntax(word)) or None

    def _looks_like_syntax(self, word: str) -> bool:
        marks = (mark.strip() for mark in (self._can.or_word, self._can.not_word) if mark)
        return any(word == mark or (not mark.isalpha() and word.startswith(mark)) for mark in marks)

    def _is_native(self, term: Query) -> bool:
        """A word or a phrase that the search box takes as it is meant."""
        if not isinstance(term, Term) or term.field or self._words(term) is None:
            return False
        return self._can.has_phrases or " " not in term.text

    def _native_or(self, query: Query) -> str | None:
        if not (self._can.or_word and isinstance(query, QueryOr) and all(map(self._is_native, query.parts))):
            return None
        return f"({f' {self._can.or_word} '.join(str(self._words(part)) for part in query.parts)})"
