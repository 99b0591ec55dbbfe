"""Texts that name the value after them."""

from elog.finding.outline import TEXT, Outline
from elog.suggesting.naming import spelled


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
