"""`elog.suggest`: whole wrappers for a page that nobody labelled."""

from dataclasses import replace
from typing import Any

from elog.engine.builtins.embedded import json_ld
from elog.engine.builtins.microdata import items
from elog.engine.context import Context, entered
from elog.engine.dom.document import Document
from elog.engine.dom.objects import Element
from elog.errors import UsageError
from elog.induction.rules.abridgement import abridged
from elog.induction.rules.outline import outline_of
from elog.induction.rules.proposals import document_of
from elog.induction.templates.details import SURE, detail_drafts
from elog.induction.templates.drafts import TEMPLATES, Suggestion, Template, try_draft
from elog.induction.templates.lists import list_drafts, table_drafts
from elog.induction.templates.standard import standard_suggestion

__all__ = ["TEMPLATES", "Suggestion", "Template", "suggest"]
_AN_ITEM = 110
"""The merit of a title with three captioned values."""


def suggest(page: Any, *, template: Template | None = None) -> list[Suggestion]:
    """Suggest wrappers for a page, the best first. Each has been run on it. A page without data gets none.

    Args:
        page: Markup, a path or a parsed tree, as for `Wrapper.extract`.
        template: Suggest only this kind: "table", "list", "detail", "product" or "article".

    Raises:
        UsageError: There is no such template.
    """
    if template not in (None, *TEMPLATES):
        raise UsageError(f"there is no template `{template}`; there are: {', '.join(TEMPLATES)}")
    whole = document_of(page)
    return _suggestions(abridged(whole), whole, template)


def _suggestions(document: Document, whole: Document, template: Template | None) -> list[Suggestion]:
    """Drafts are made on `document`, which may be an abridged copy, and tried on the whole page."""
    outline = outline_of(document)
    with entered(Context(document=document)):
        drafts = [
            *(table_drafts(outline) if template in (None, "table") else ()),
            *(list_drafts(outline) if template in (None, "list") else ()),
            *(detail_drafts(outline) if template in (None, "detail") else ()),
        ]
        item = max((draft.merit for draft in drafts if draft.template == "detail"), default=0.0)
        if item >= _AN_ITEM:  # its reviews and related items come after it, however many they are
            drafts = [replace(one, merit=min(one.merit, 0.8 * item)) if one.is_accessory else one for one in drafts]
        tried = [(draft, try_draft(draft, document, whole)) for draft in drafts]
    # If no list reaches into what was left out, that was no mere repeat.
    lists = [(draft, one[1]) for draft, one in tried if one and draft.template != "detail"]
    if document is not whole and lists and all(one.records <= draft.expected for draft, one in lists):
        return _suggestions(whole, whole, template)
    ranked = [one for _, one in tried if one]
    # Much that has a long text reads as an article, so one leads only where the page says that it is one.
    is_declared = any(kind.endswith(("Article", "BlogPosting")) for kind in _types_in(document))
    merits: dict[Template, float] = {"product": 3 * SURE, "article": 2 * SURE if is_declared else 0.9 * max(item, 30)}
    for name, merit in merits.items():
        standard = standard_suggestion(name, document) if template in (None, name) else None
        ranked += [(merit, standard)] if standard else []
    return [suggestion for _, suggestion in sorted(ranked, key=lambda entry: -entry[0])]


def _types_in(document: Document) -> set[str]:
    top = Element(document.top, document)
    return {kind for kind, _ in (*json_ld(top), *items(top))}
