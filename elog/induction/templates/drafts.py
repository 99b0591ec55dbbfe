"""From guessed fields to a wrapper's text, with the names that the page gives them and the types that they suit."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal

from elog.engine.diagnostics import ProgramError, Source
from elog.engine.dom.document import Document
from elog.engine.runtime.records import Records
from elog.engine.syntax import ast
from elog.engine.syntax.parser import parse
from elog.engine.syntax.printer import format_source, show
from elog.engine.values.concepts import CONCEPTS
from elog.errors import ExtractionError
from elog.induction.learned_wrapper import extractor_of, run_on
from elog.induction.rules import marks
from elog.induction.rules.marks import snake_case
from elog.induction.rules.outline import TEXT, Outline
from elog.induction.rules.routes import shortened
from elog.wrappers.ocer.learned import Learned, LearnedField
from elog.wrappers.ocer.program import ROOT, field_rules, model_of

_TESTS = {concept.name: concept.test for concept in CONCEPTS}
_IDENTIFIER = re.compile(
    r"(?:^|_)(?:id|sku|isbn|gtin|ean|upc|asin|mpn|zip|postal|phone|telephone|fax|code|model|part|no|number(?!_of)|version"
    r"|title|name)\d*(?:_|$)"
)
_MONEY = re.compile(r"price|cost|fee|msrp|preis|prix|precio|prezzo")
_WHOLE = re.compile(r"[-−+]?(?:0|[1-9]\d{0,5}|[1-9]\d{0,2}(?:,\d{3})+)")
_FRACTION = re.compile(r"[-−+]?(?:0|[1-9][\d,]*)[.,]\d+")
_CLOCK = re.compile(r"\d:\d\d")
Template = Literal["table", "list", "detail", "product", "article"]
TEMPLATES: tuple[Template, ...] = ("table", "list", "detail", "product", "article")
_IDLE = frozenset(
    "a b i js ui el c o u s p div span box block inner outer wrap wrapper container content holder item items info "  # noqa: SIM905
    "product prod result results card list listing views field value label link url cell data main primary secondary "
    "entry post node row col left right top bottom small medium large big bold normal first last btn button style "
    "red green blue black white grey gray dark light nowrap muted font txt body default std".split()
)


@lru_cache(maxsize=4096)
def is_a(concept: str, text: str, lang: str | None) -> bool:
    return len(text) <= 120 and _TESTS[concept](text, lang)


def type_of(name: str, texts: Sequence[str], lang: str | None) -> str:
    """A name counts too: an article number is no quantity, and a bare number under "Price" is one."""
    texts = list(dict.fromkeys(texts))
    if all(_WHOLE.fullmatch(text) or _FRACTION.fullmatch(text) for text in texts):
        if _MONEY.search(name):
            return "price"
        if _IDENTIFIER.search(name):
            return "text"
        return "int" if all(map(_WHOLE.fullmatch, texts)) else "number"
    if all(is_a("price", text, lang) for text in texts) and any(map(str.isdigit, "".join(texts))):
        return "price"
    if all(is_a("date", text, lang) for text in texts):
        return "datetime" if any(map(_CLOCK.search, texts)) else "date"
    return "text"


@dataclass(frozen=True, slots=True)
class Suggestion:
    """A wrapper from `elog.suggest`: its Elog `source`, and the number of `records` and the `fields` that it gave."""

    template: Template
    source: str
    records: int
    fields: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class SuggestedDraft:
    template: Template
    fields: tuple[LearnedField, ...]
    """One list of records, or the values of a single item. `text` may still give way to a closer type."""
    merit: float
    expected: int = 1
    """The number of records that were seen on the page."""
    is_accessory: bool = False
    """A list of the kind that comes with an item, such as its reviews."""


def try_draft(draft: SuggestedDraft, seen: Document, doc: Document) -> tuple[float, Suggestion] | None:
    """The suggestion and its merit, or None if the rules do not work. The run has the last word on every guess.

    The draft was made on `seen`, which may be an abridged copy of `doc`.
    """
    is_listing = draft.fields[0].type is None
    values = draft.fields[0].fields if is_listing else draft.fields
    anchor = draft.fields[0].anchor

    def run(inner: Sequence[LearnedField], on: Document = doc) -> tuple[str, Records, list[dict[str, Any]]]:
        source = _written((replace(draft.fields[0], fields=tuple(inner), anchor=anchor),) if is_listing else inner)
        output = run_on(extractor_of(source), on).records
        return source, output, output.data[draft.fields[0].key] if is_listing else [output.data]

    try:
        *_, records = run([replace(field, type="text") for field in values], seen)
        values = tuple(_typed(values, records, doc.lang))
        if not values:
            return None
        if draft.template == "list":
            anchor = anchor or _anchor(values, records)
        source, output, records = run(values)
        unread = {re.sub(r".*\.|\[\d+]$", "", problem.field or "") for problem in output.problems}
        if unread:
            values = tuple(replace(field, type="text") if field.key in unread else field for field in values)
            source, output, records = run(values)
    except (ProgramError, ExtractionError):
        return None
    if output.problems:
        return None
    # A test against blank values costs a field its place in the model, so it stays only where the page needs it.
    for keys in [{field.key for field in values}, *({field.key} for field in values)]:
        leaner = tuple(_unguarded(field) if field.key in keys else field for field in values)
        if leaner != values and (seen is doc or run(leaner, seen)[2] == run(values, seen)[2]):
            text, other, _ = run(leaner)
            if other.data == output.data and not other.problems:
                source, values = text, leaner
    found = len(records if seen is doc else run(values, seen)[2])
    agreement = min(found, draft.expected) / max(found, draft.expected)
    suggestion = Suggestion(draft.template, source, len(records), tuple(field.key for field in values))
    return draft.merit * agreement, suggestion


def _unguarded(field: LearnedField) -> LearnedField:
    return replace(field, rules=tuple(replace(one, body=one.body.removesuffix(', X != ""')) for one in field.rules))


def _anchor(fields: Sequence[LearnedField], records: Sequence[Mapping[str, Any]]) -> str | None:
    """Where some records have no value at all, such as a heading built like them: a field that all others have."""
    filled = [record for record in records if any(record[field.key] for field in fields)]
    sure = (field.pattern for field in fields if field.link == "within" and all(own[field.key] for own in filled))
    return next(sure, None) if len(filled) < len(records) else None


def _typed(
    fields: Sequence[LearnedField], records: Sequence[Mapping[str, Any]], lang: str | None
) -> Iterator[LearnedField]:
    """Without those that found nothing, or only what an earlier one did."""
    seen = []
    for field in fields:
        column = [record[field.key] for record in records]
        texts = [text for value in column for text in (value if field.repeated else [value]) if text]
        if texts and not (len(records) > 2 and column in seen):
            seen.append(column)
            yield replace(field, type=type_of(field.key, texts, lang)) if field.type == "text" else field


def _written(fields: Sequence[LearnedField]) -> str:
    """Only the first field is required, so that a page of another kind is a failure and a mere gap is not."""
    model = model_of(fields)
    first = replace(model.fields[0], cardinality="+" if fields[0].repeated else "")
    if first.type == ast.Symbol("text") and not fields[0].repeated and fields[0] == _unguarded(fields[0]):
        first = replace(first, options=(ast.Option("pattern", ast.Constant(".+")),))  # a blank one is no better
    rules = ast.find(ast.Rule, parse("\n".join(field_rules(Learned(tuple(fields)), fields, ROOT, ROOT))))
    model, rules = shortened(replace(model, fields=(first, *model.fields[1:])), rules)
    return format_source(Source("<suggested>", f"{show(model)}\n\n{show(ast.Module(tuple(rules)))}"))


def stated_name(page: Outline, nodes: Iterable[int]) -> str:
    """The microdata property that all these nodes have."""
    found = {page.attributes[node].get("itemprop", "").partition(" ")[0] for node in nodes}
    return snake_case(found.pop()) if len(found) == 1 else ""


def class_name(page: Outline, nodes: Iterable[int]) -> str:
    """The telling words of a class that all these nodes have: `product-card__price` gives `price`."""
    first, *others = (node if page.tag[node] != TEXT else page.parent[node] for node in nodes)
    for name in page.classes(first):
        if all(name in page.classes(other) for other in others) and not marks.is_for_looks(name):
            name = marks.lasting_name(name)
            words = snake_case(name.rpartition("__")[2].partition("--")[0]).split("_")
            words = [word for word in words if word not in _IDLE and len(word) > 2 and word.isalpha()]
            if words and not marks.is_state(name):
                return "_".join(words[-2:])
    return ""


def distinct(wanted: Iterable[str]) -> list[str]:
    """A second `price` becomes `price_2`."""
    given: list[str] = []
    for name in wanted:
        options = (name, *(f"{name}_{number}" for number in range(2, len(given) + 2)))
        given.append(next(option for option in options if option not in given))
    return given
