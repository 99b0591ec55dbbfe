"""Tells a page's content from what surrounds it: menus, footers, filters and the like."""

import re

from elog.finding.outline import Outline

_TAGS = {"nav": 0.05, "footer": 0.05, "aside": 0.2, "header": 0.3, "dialog": 0.1, "menu": 0.1, "label": 0.2}
_CONTROLS = frozenset({"select", "datalist", "textarea", "button", "head"})
_ROLES = frozenset({"navigation", "banner", "contentinfo", "complementary", "menu", "menubar", "dialog", "tablist"})
_NAMES = re.compile(
    r"(?<![a-z])(?:\w{0,6}nav|navbar|navigation|\w{0,6}menu|foot(?:er)?|masthead|side ?bar|filter|facet|refine\w*"
    r"|breadcrumb|crumb|pag(?:er|ing|ination)|cookie|consent|modal|popup|flyout|dropdown|social|share|related"
    r"|recommend\w*|sponsor\w*|advert\w*|ad|toolbar|toc)s?(?![a-z])"
)
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|_")


def prominence(page: Outline) -> list[float]:
    """For each node: 1 in the content, and nearer to 0 the more surely it lies outside."""
    if prominence not in page.cache:
        page.cache[prominence] = weights = [1.0] * len(page)
        for node in range(1, len(page)):
            weights[node] = min(weights[page.parent[node]], _own(page, node))
    found: list[float] = page.cache[prominence]
    return found


def _own(page: Outline, node: int) -> float:
    tag, attributes = page.tag[node], page.attributes[node]
    if tag in _CONTROLS:
        return 0.0
    if not attributes and tag not in _TAGS:
        return 1.0
    # An unclosed menu, or a frame called `has-sidebar`, holds the content too.
    if page.ink_size(node) > 0.6 * len(page.ink) or _holds_main(page, node):
        return 1.0
    if attributes.get("role") in _ROLES:
        return 0.05
    if tag in _TAGS:
        is_an_items = tag in ("header", "footer") and any(
            page.tag[n] in ("article", "li") for n in page.ancestors(node)
        )
        return 1.0 if is_an_items else _TAGS[tag]
    names = _HUMP.sub(" ", f"{attributes.get('id', '')} {attributes.get('class', '')}").lower()
    return 0.15 if _NAMES.search(names) else 1.0


def _holds_main(page: Outline, node: int) -> bool:
    return any(page.holds(node, main) for main in page.by_tag.get("main", ()))
