"""From guessed fields to a wrapper's text, with the types that its values bear out."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from elog.diagnostics import ProgramError, Source
from elog.errors import ExtractionError
from elog.finding.outline import Outline
from elog.learning.scanning import extractor_of, run_on
from elog.ocer.learned import Learned, LearnedField
from elog.ocer.program import ROOT, field_rules, model_of
from elog.output.records import Records
from elog.suggesting.types import type_of
from elog.syntax.formatter import format_source
from elog.syntax.printer import show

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
