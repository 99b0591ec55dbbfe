"""Tells from an API's own JSON that it has more records than a wrapper has fetched."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from elog.engine.notices import answer_members, stated_total

_NEXT = re.compile(r"next(page)?(url|link|token|cursor)?|odatanextlink|has(more|next|nextpage)")


@dataclass(frozen=True, slots=True)
class JsonPage:
    size: int
    """Of its longest list."""
    total: int
    has_next: bool | None


def json_page(body: bytes) -> JsonPage | None:
    """None unless it is a JSON object with a list. What lies within a list is data, and says nothing of pages."""
    data = None
    with suppress(ValueError, RecursionError):
        data = json.loads(body) if body.lstrip()[:1] == b"{" else None
    members = list(answer_members(data))
    sizes = [len(value) for _, value in members if isinstance(value, list)]
    if not sizes:
        return None
    nexts = [value for key, value in members if _NEXT.fullmatch(key)]
    flags = [value for value in nexts if isinstance(value, bool)]
    return JsonPage(max(sizes), stated_total(data) or 0, any(flags or nexts) if nexts else None)


def unfetched(pages: Sequence[JsonPage]) -> str | None:
    """What the pages say is left. Their order does not count, as they may be fetched at once."""
    linked = [page for page in pages if page.has_next is not None]
    if linked and all(page.has_next and page.size for page in linked):
        return "it has a next page, which the wrapper does not follow"
    total, size = max((page.total for page in pages), default=0), sum(page.size for page in pages)
    return f"it has {total:,} records, and the wrapper fetched {size:,}" if total > size else None
