"""Predicates about what a text means."""

from collections.abc import Iterator, Sequence
from typing import Any

from elog.builtins.reading import lang_of
from elog.builtins.registry import BUILTINS, add_concept, predicate
from elog.dom.objects import text_of
from elog.dom.paths import parts_of
from elog.values.concepts import CONCEPTS, Concept, capital_of, country_name

for _concept in CONCEPTS:
    add_concept(BUILTINS, _concept)


@predicate("isCapital(+X:any, -Country)")
def countries_of_capital(value: object) -> Sequence[str]:
    """X's text is the capital of Country."""
    return capital_of(text_of(value), lang_of(value))


@predicate("isCapital(+X:any, +Country)")
def is_capital(value: object, country: str) -> bool:
    return country_name(country, lang_of(value)) in countries_of_capital(value)


@predicate("mention(+S:any, +Concept:concept, -X:part)", ordered=True)
def mentions(scope: object, concept: Concept) -> Sequence[Any]:
    """X is a mention of the concept in S's text."""
    return parts_of(scope, [(found.start, found.end) for found in concept.find(text_of(scope), lang_of(scope))])


@predicate("part(+S:any, +Concept:concept, -Name, -X:part)")
def parts(scope: object, concept: Concept) -> Iterator[tuple[str, Any]]:
    """X is the part with this name of a mention of the concept in S's text."""
    found = list(concept.find(text_of(scope), lang_of(scope)))
    for name in concept.parts:
        for piece in parts_of(scope, [mention.parts[name] for mention in found if name in mention.parts]):
            yield name, piece
