"""Tells a page's content from what surrounds it: menus, footers, filters and the like."""

import re

from elog.induction.rules.outline import Outline, cached_per_page

_TAGS = {"nav": 0.05, "footer": 0.05, "aside": 0.2, "header": 0.3, "dialog": 0.1, "menu": 0.1, "label": 0.2}
_CONTROLS = frozenset({"select", "datalist", "textarea", "button", "head"})
_ROLES = frozenset({"navigation", "banner", "contentinfo", "complementary", "menu", "menubar", "dialog", "tablist"})
_NAMES = re.compile(
    r"(?<![a-z])(?:\w{0,6}nav|navbar|navigation|\w{0,6}menu|foot(?:er)?|masthead|side ?bar|filter|facet|refine\w*"
    r"|breadcrumb|crumb|pag(?:er|ing|ination)|cookie|consent|modal|popup|flyout|dropdown|social|share|related"
    r"|recommend\w*|sponsor\w*|advert\w*|ad|toolbar|toc)s?(?![a-z])"
)
_ACCESSORY = re.compile(
    r"(?<![a-z])(?:reviews?|comments?|similar|related|recommend\w*|also (?:bought|viewed|like)|you (?:may|might)"
    r"|recently viewed|(?:cross|up)\W?sells?)(?![a-z])"
)
_FOOT = re.compile(r"(?<![a-z])(?:foot(?:er)?|filter|facet|refine\w*|modal|popup|cookie|consent)s?(?![a-z])")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|_")


@cached_per_page
def prominence(page: Outline) -> list[float]:
    """For each node: 1 in the content, and nearer to 0 the more surely it lies outside."""
    weights = [1.0] * len(page)
    for node in range(1, len(page)):
        weights[node] = min(weights[page.parent[node]], _own(page, node))
    return weights


def _own(page: Outline, node: int) -> float:
    tag, attributes = page.tag[node], page.attributes[node]
    if tag in _CONTROLS:
        return 0.0
    if not attributes and tag not in _TAGS:
        return 1.0
    # An unclosed menu, or a frame called `has-sidebar`, holds the content too.
    holds_main = any(page.holds(node, main) for main in page.by_tag.get("main", ()))
    if holds_main or page.text_size(node) > 0.6 * len(page.visible_text):
        return 1.0
    if attributes.get("role") in _ROLES:
        return 0.05
    if tag in ("header", "footer") and any(page.tag[n] in ("article", "li") for n in page.ancestors(node)):
        return 1.0  # an item's own
    if tag in _TAGS:
        return _TAGS[tag]
    return 0.15 if _NAMES.search(_names(page, node)) else 1.0


def _names(page: Outline, node: int) -> str:
    return _HUMP.sub(" ", " ".join(page.attributes[node].get(key, "") for key in ("id", "class"))).lower()


def is_accessory(page: Outline, record: int) -> bool:
    """By the names around a list's first record, or the heading above it: reviews, related items and the like."""
    around = [node for node in (record, *page.ancestors(record)[:5]) if page.tag[node] not in ("body", "html")]
    heading = max((node for node in page.headings if page.end[node] <= record), default=None)
    said = [page.text(heading).lower()] if heading and page.tag[heading] != "h1" else []
    return any(map(_ACCESSORY.search, [*said, *(_names(page, node) for node in around)]))


def is_beside(page: Outline, node: int) -> bool:
    """In a side column, which may hold an item's facts, as a footer or a filter does not."""
    above = page.ancestors(node)
    is_apart = any(page.tag[n] in ("footer", "header", "label") or _FOOT.search(_names(page, n)) for n in above[:-2])
    return 0.15 <= prominence(page)[node] < 1 and not is_apart
