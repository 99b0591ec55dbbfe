"""Texts that name the value after them.

`marks.caption_fragility` grades any text as a caption, for the searches that have examples to test it on, and
`caption_of` is the plainly good one before a node. `is_caption` has no examples, and its captions name fields: it also
asks that a `th` or a bold cell open a row of two, which a column's header does not.
"""

from elog.induction.rules.marks import caption_fragility, snake_case
from elog.induction.rules.outline import TEXT, Outline, cached_per_page


def caption_of(page: Outline, node: int) -> str | None:
    """The text just before a node, if that is plainly a caption."""
    text = page.text_before(node)
    if text and page.text(text) == ":":
        node = text
        text = page.text_before(node)
    if text and page.visible_text.startswith(":", page.text_offset(node)):
        return page.text(text)
    fragility = caption_fragility(page, text) if text else None
    if not text or not fragility or fragility.base >= 1.5:
        return None
    # The last heading of a table's header is no caption of the first cell below it.
    row = next((above for above in page.ancestors(text)[:4] if page.tag[above] == "tr"), None)
    return page.text(text) if row is None or page.holds(row, node) else None


@cached_per_page
def is_caption(page: Outline, text_node: int) -> bool:
    """Whether a text surely names the value after it, and could name a field."""
    text = page.text(text_node)
    if not _is_set_as_caption(page, text_node):
        return False
    return len(text.split()) <= 5 and not ('"' in text and "'" in text) and bool(snake_case(text))


def _is_set_as_caption(page: Outline, text_node: int) -> bool:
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


def column_header(page: Outline, cell: int) -> int | None:
    """The cell above this one in its table's first row, if both rows have as many cells."""
    table = next((node for node in page.ancestors(cell) if page.tag[node] == "table"), None)
    if table is None:
        return None
    row = page.parent[cell]
    top = next(node for node in range(table, cell) if page.tag[node] == "tr" or node == row)
    is_grid = top != row and len(page.children[top]) == len(page.children[row])
    return page.children[top][page.children[row].index(cell)] if is_grid else None
