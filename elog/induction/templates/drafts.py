"""From guessed fields to a wrapper's text, with the types that its values bear out."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from elog.engine.diagnostics import ProgramError, Source
from elog.engine.runtime.records import Records
from elog.engine.syntax.printer import format_source, show
from elog.engine.values.concepts import CONCEPTS
from elog.errors import ExtractionError
from elog.induction.learner.scans import extractor_of, run_on
from elog.induction.rules import marks
from elog.induction.rules.outline import TEXT, Outline
from elog.wrappers.ocer.learned import Learned, LearnedField
from elog.wrappers.ocer.program import ROOT, field_rules, model_of

# The type that a field's texts suggest.


_TESTS = {concept.name: concept.test for concept in CONCEPTS}
_IDENTIFIER = re.compile(
    r"(?:^|_)(?:id|sku|isbn|gtin|ean|upc|asin|mpn|zip|postal|phone|telephone|fax|code|model|part|no|number(?!_of)|version"
    r"|title|name)\d*(?:_|$)"
)
_MONEY = re.compile(r"price|cost|fee|msrp|preis|prix|precio|prezzo")
_WHOLE = re.compile(r"[-−+]?(?:0|[1-9]\d{0,5}|[1-9]\d{0,2}(?:,\d{3})+)")
_FRACTION = re.compile(r"[-−+]?(?:0|[1-9][\d,]*)[.,]\d+")
_CLOCK = re.compile(r"\d:\d\d")


def is_a(concept: str, text: str, lang: str | None) -> bool:
    return len(text) <= 120 and _TESTS[concept](text, lang)


def type_of(name: str, texts: Sequence[str], lang: str | None) -> str:
    """A name counts too: an article number is no quantity, and a bare number under "Price" is one."""
    texts = list(dict.fromkeys(texts))
    are_numbers = all(_WHOLE.fullmatch(text) or _FRACTION.fullmatch(text) for text in texts)
    if are_numbers and _MONEY.search(name):
        return "price"
    if are_numbers:
        return "text" if _IDENTIFIER.search(name) else "int" if all(map(_WHOLE.fullmatch, texts)) else "number"
    if all(is_a("price", text, lang) for text in texts) and any(map(str.isdigit, "".join(texts))):
        return "price"
    if all(is_a("date", text, lang) for text in texts):
        return "datetime" if any(map(_CLOCK.search, texts)) else "date"
    return "text"


# From guessed fields to a wrapper's text, with the types that its values bear out.


Template = Literal["table", "list", "detail", "product"]
TEMPLATES: tuple[Template, ...] = ("table", "list", "detail", "product")


@dataclass(frozen=True, slots=True)
class Suggestion:
    """A whole wrapper, and what it gave on the page."""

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


def tried(draft: SuggestedDraft, page: Outline) -> tuple[float, Suggestion] | None:
    """The suggestion and its merit, or None if the rules do not work. The run has the last word on every guess."""
    is_listing = draft.fields[0].type is None
    values, anchor = draft.fields[0].fields if is_listing else draft.fields, draft.fields[0].anchor

    def run(inner: Sequence[LearnedField]) -> tuple[str, Records, list[dict[str, Any]]]:
        source = _written((replace(draft.fields[0], fields=tuple(inner), anchor=anchor),) if is_listing else inner)
        output = run_on(extractor_of(source), page.doc).records
        return source, output, output.data[draft.fields[0].key] if is_listing else [output.data]

    try:
        *_, records = run([replace(field, type="text") for field in values])
        if not (values := tuple(_typed(values, records, page.doc.lang))):
            return None
        if draft.template == "list":
            anchor = anchor or _anchor(values, records)
        source, output, records = run(values)
        if unread := {re.sub(r".*\.|\[\d+]$", "", problem.field or "") for problem in output.problems}:
            source, output, records = run([replace(f, type="text") if f.key in unread else f for f in values])
    except (ProgramError, ExtractionError):
        return None
    if output.problems:
        return None
    agreement = min(len(records), draft.expected) / max(len(records), draft.expected)
    suggestion = Suggestion(draft.template, source, len(records), tuple(field.key for field in values))
    return draft.merit * agreement, suggestion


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
    rules = "\n".join(field_rules(Learned(tuple(fields)), fields, ROOT, ROOT))
    text = f"{show(replace(model, fields=(first, *model.fields[1:])))}\n\n{rules}\n"
    return format_source(Source("<suggested>", text))


# Names for fields, from what a page calls them.


_HUMP = re.compile(r"(?<=[a-z\d])(?=[A-Z][a-z])|(?<=[a-z]{2})(?=[A-Z])")
_SIGNS = {"#": " number ", "%": " percent ", "'": "", "’": ""}
_IDLE = frozenset(
    "a b i js ui el c o u s p div span box block inner outer wrap wrapper container content holder item items info "  # noqa: SIM905
    "product prod result results card list listing views field value label link url cell data main primary secondary "
    "entry post node row col left right top bottom small medium large big bold normal first last btn button style "
    "red green blue black white grey gray dark light nowrap muted font txt body default std".split()
)
_MAX_WORDS = 4


def spelled(text: str) -> str:
    """`Price (incl. VAT):` and `priceInclVat` give `price_incl_vat`. Empty for a text without a letter."""
    text = unicodedata.normalize("NFKC", _HUMP.sub(" ", text)).lower().translate(str.maketrans(_SIGNS))
    words = re.findall(r"[^\W_]+", text)[:_MAX_WORDS]
    return "_".join(words)[:40].rstrip("_") if any(map(str.isalpha, "".join(words))) else ""


def stated_name(page: Outline, nodes: Iterable[int]) -> str:
    """The microdata property that all these nodes have."""
    found = {page.attributes[node].get("itemprop", "").partition(" ")[0] for node in nodes}
    return spelled(found.pop()) if len(found) == 1 else ""


def class_name(page: Outline, nodes: Iterable[int]) -> str:
    """The telling words of a class that all these nodes have: `product-card__price` gives `price`."""
    first, *others = (node if page.tag[node] != TEXT else page.parent[node] for node in nodes)
    for name in page.classes(first):
        if all(name in page.classes(other) for other in others) and not marks.is_for_looks(name):
            name = (marks.stable_part(name) or "") if marks.is_generated(name) else name
            words = spelled(name.rpartition("__")[2].partition("--")[0]).split("_")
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


# Texts that name the value after them.


def is_caption(page: Outline, text_node: int) -> bool:
    known: dict[int, bool] = page.cache.setdefault(is_caption, {})
    if text_node not in known:
        known[text_node] = _is_set_as_one(page, text_node) and _is_worded_as_one(page.text(text_node))
    return known[text_node]


def _is_worded_as_one(text: str) -> bool:
    return len(text.split()) <= 5 and not ('"' in text and "'" in text) and bool(spelled(text))


def _is_set_as_one(page: Outline, text_node: int) -> bool:
    text = page.text(text_node)
    if len(text) > 40:
        return False
    if text.endswith((":", "：")):
        return True
    cell = next((n for n in page.ancestors(text_node)[:5] if page.tag[n] in ("dt", "th", "td")), None)
    if cell is None or len(page.texts_in(cell)) > 1 or "a" in page.tag[cell : page.end[cell]]:
        return False
    if page.tag[cell] == "dt":
        return True
    row = [n for n in page.children[page.parent[cell]] if page.tag[n] != TEXT]
    is_set_off = page.tag[cell] == "th" or any(page.tag[n] in ("b", "strong") for n in page.ancestors(text_node, cell))
    return is_set_off and len(row) == 2 and row[0] == cell and page.tag[row[1]] == "td"
