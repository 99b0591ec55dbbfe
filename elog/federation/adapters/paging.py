"""Tells from an API's own JSON that it has more records than a wrapper has fetched."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

# Keys, without case and separators.
_TOTAL = re.compile(r"total(count|results?|items|records|hits|elements)?|count|numfound|nbhits|odatacount")
_NEXT = re.compile(r"next(page)?(url|link|token|cursor)?|odatanextlink|has(more|next|nextpage)")
_DEPTH = 3


@dataclass(frozen=True, slots=True)
class JsonPage:
    size: int
    """Of its longest list."""
    total: int
    has_next: bool | None


def json_page(body: bytes) -> JsonPage | None:
    """None unless it is a JSON object with a list. What lies within a list is data, and says nothing of pages."""
    members: list[tuple[str, object]] = []
    with suppress(ValueError, RecursionError):
        members = list(_members(json.loads(body), _DEPTH)) if body.lstrip()[:1] == b"{" else []
    sizes = [len(value) for _, value in members if isinstance(value, list)]
    if not sizes:
        return None
    totals = [value for key, value in members if _TOTAL.fullmatch(key) and type(value) is int]
    nexts = [value for key, value in members if _NEXT.fullmatch(key)]
    flags = [value for value in nexts if isinstance(value, bool)]
    return JsonPage(max(sizes), next(iter(totals), 0), any(flags or nexts) if nexts else None)


def _members(value: object, depth: int) -> Iterator[tuple[str, object]]:
    """Each object's own first."""
    if isinstance(value, dict) and depth:
        yield from ((re.sub(r"[\W_]", "", key.lower()), item) for key, item in value.items())
        for item in value.values():
            yield from _members(item, depth - 1)


def unfetched(pages: Sequence[JsonPage]) -> str | None:
    """What the pages say is left. Their order does not count, as they may be fetched at once."""
    linked = [page for page in pages if page.has_next is not None]
    if linked and all(page.has_next and page.size for page in linked):
        return "it has a next page, which the wrapper does not follow"
    total, size = max((page.total for page in pages), default=0), sum(page.size for page in pages)
    return f"it has {total:,} records, and the wrapper fetched {size:,}" if total > size else None
