"""`elog.suggest`: whole wrappers for a page that nobody labelled."""

from dataclasses import replace
from typing import Any

from elog.engine.context import Context, entered
from elog.errors import UsageError
from elog.induction.rules.outline import outline_of
from elog.induction.rules.proposals import document_of
from elog.induction.templates.details import detail_drafts
from elog.induction.templates.drafts import TEMPLATES, Suggestion, Template, try_draft
from elog.induction.templates.lists import list_drafts, table_drafts

__all__ = ["TEMPLATES", "Suggestion", "Template", "suggest"]
_AN_ITEM = 110
"""The merit of a title with three captioned values."""


def suggest(page: Any, *, template: Template | None = None) -> list[Suggestion]:
    """Suggest wrappers for a page, the best first. Each has been run on it. A page without data gets none.

    Args:
        page: Markup, a path or a parsed tree, as for `Wrapper.extract`.
        template: Suggest only this kind: "table", "list", "detail" or "product".

    Raises:
        UsageError: There is no such template.
    """
    if template not in (None, *TEMPLATES):
        raise UsageError(f"there is no template `{template}`; there are: {', '.join(TEMPLATES)}")
    document = document_of(page)
    outline = outline_of(document)
    with entered(Context(document=document)):
        drafts = [
            *(table_drafts(outline) if template in (None, "table") else ()),
            *(list_drafts(outline) if template in (None, "list") else ()),
            *(draft for draft in detail_drafts(outline) if template in (None, draft.template)),
        ]
        item = max((draft.merit for draft in drafts if draft.template == "detail"), default=0.0)
        if item >= _AN_ITEM:  # its reviews and related items come after it, however many they are
            drafts = [replace(one, merit=min(one.merit, 0.8 * item)) if one.is_accessory else one for one in drafts]
        ranked = list(filter(None, (try_draft(draft, outline) for draft in drafts)))
    return [suggestion for _, suggestion in sorted(ranked, key=lambda entry: -entry[0])]
