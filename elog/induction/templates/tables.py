"""The table template: rows, and their cells by column header."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from elog.engine.dom.objects import Element
from elog.engine.dom.tables import Grid
from elog.engine.syntax.printer import quote
from elog.errors import LimitError
from elog.induction.learner.labels import infer_fields
from elog.induction.rules.marks import snake_case
from elog.induction.rules.outline import Outline
from elog.induction.rules.selectors import braced
from elog.induction.templates.drafts import SuggestedDraft, distinct
from elog.induction.templates.lists import merit
from elog.limits import Limits
from elog.wrappers.ocer.learned import Selection

_OFFERED = 3
_HEADED = 1.6
"""Named columns beat the same rows seen as a list."""


def table_drafts(page: Outline) -> Iterator[SuggestedDraft]:
    """Tables with equal headers are one, as those of a list that is split by month."""
    kinds: dict[tuple[str, ...], dict[int, Grid]] = {}
    for table in page.by_tag.get("table", ()):
        grid = None if page.hidden[table] else _grid(page, table)
        if grid:
            kinds.setdefault(tuple(" ".join(own) for own in grid.column_headers), {})[table] = grid
    scored = [(_merit(page, list(grids.values())), grids) for grids in kinds.values()]
    for score, grids in sorted(scored, key=lambda entry: -entry[0])[:_OFFERED]:
        if score:
            yield _draft(page, grids, score)


def _grid(page: Outline, table: int) -> Grid | None:
    """None for a table that only lays out the page, or has no headers."""
    try:
        grid = Grid(Element(page.nodes[table], page.doc), Limits().max_facts)
    except LimitError:
        return None
    headers = {text for own in grid.column_headers for text in own if text}
    names = {own[-1] for own in grid.column_headers if own} - {""}
    rows = _rows(grid)
    if len(names) < 2 or not rows or any(len(text) > 80 for text in headers):
        return None
    top = [page.number[cell.node] for cell in grid.cells[grid.header_rows[-1]] if cell and cell.text]
    if top and (any(page.tag[cell] == "th" for cell in top) or page.tag[page.parent[page.parent[top[0]]]] == "thead"):
        return grid
    # Without `th`, a first row is a header only if it has no figures and is set off from the rows below.
    below = [page.number[cell.node] for cell in grid.cells[rows[len(rows) // 2]] if cell]
    is_worded = not any(character.isdigit() for text in headers for character in text)
    has_figures = all(any(map(str.isdigit, grid.rows[row].text)) for row in rows)
    is_set_off = bool(top) and all(_look(page, cell) - set().union(*(_look(page, n) for n in below)) for cell in top)
    is_captions = any(text.endswith(":") for text in headers)
    return grid if len(rows) > 1 and is_worded and not is_captions and (is_set_off or has_figures) else None


def _look(page: Outline, cell: int) -> set[str]:
    nodes = [page.parent[cell], *range(cell, min(page.end[cell], cell + 6))]
    return {mark for n in nodes for mark in (page.tag[n], *page.classes(n), page.attributes[n].get("bgcolor", ""))}


def _rows(grid: Grid) -> list[int]:
    """Without those that have only one text, such as a group's heading."""
    return [n for n in grid.data_rows if len({cell for cell in grid.cells[n] if cell and cell.text}) > 1]


def _merit(page: Outline, grids: Sequence[Grid]) -> float:
    rows = sorted((page.number[grid.rows[number].node],) for grid in grids for number in _rows(grid))
    return _HEADED * merit(page, rows) if len(rows) > 1 else 0.1


def _draft(page: Outline, grids: dict[int, Grid], score: float) -> SuggestedDraft:
    first = next(iter(grids.values()))
    lines = [grid.cells[number] for grid in grids.values() for number in _rows(grid)]
    wanted: list[tuple[str, str, str]] = []
    for index, headers in enumerate(first.column_headers):
        cells = [page.number[cell.node] for line in lines for cell in line[index : index + 1] if cell]
        name = snake_case(" ".join(headers[-2:])) or snake_case(f"column {' '.join(headers) or index + 1}")
        place = _place(first.column_headers, index)
        wanted.append((name, "text", f'{place.format(X="X")}, X != ""'))
        for suffix, tag, attribute in (("link", "a", "href"), ("image", "img", "src")):
            found = {_attribute(page, cell, tag, attribute) for cell in cells} - {""}
            if 2 * len(found) > len(cells):
                path = quote(f"//{tag}/@{attribute}")
                own = f"{name}_{suffix}" if any(headers) else suffix
                wanted.append((own, "url", f"{place.format(X='C')}, subelem(C, {path}, X)"))
    *keys, row = distinct([*(name for name, _, _ in wanted), "row"])
    (field,) = infer_fields([{row: [dict.fromkeys(keys, "text")]}])
    inner = [
        replace(f, type=kind, rules=(Selection(body),)) for f, (_, kind, body) in zip(field.fields, wanted, strict=True)
    ]
    has_banners = any(len(_rows(grid)) < len(grid.data_rows) for grid in grids.values())
    body = _row_body(first.column_headers, lines, has_banners)
    return SuggestedDraft("table", (replace(field, fields=tuple(inner), rules=(Selection(body),)),), score, len(lines))


def _row_body(headers: Sequence[Sequence[str]], lines: Sequence[Sequence[Element | None]], has_banners: bool) -> str:
    """A table is known by the headers of its two fullest columns, wherever it is on a page."""
    fills = {
        own[-1]: sum(bool(cell and cell.text) for line in lines for cell in line[index : index + 1])
        for index, own in enumerate(headers)
        if own and own[-1]
    }
    first, second = (quote(header) for header in sorted(fills, key=lambda header: -fills[header])[:2])
    is_filled = ', contains(X, "*[normalize-space()][2]")' if has_banners else ""
    return f'subelem(S, "//table", T), datarow(T, X), column(X, {first}, _), column(X, {second}, _){is_filled}'


def _place(headers: Sequence[Sequence[str]], index: int) -> str:
    """The literals that lead from a row S to its cell `{X}`: by header where that tells, and else by position."""
    own = headers[index]
    for needed in (own[-1:], own):
        if all(needed) and needed and sum(set(needed) <= set(other) for other in headers) == 1:
            return ", ".join(f"column(S, {braced(quote(text))}, {{X}})" for text in needed)
    return f'subelem(S, "*[{index + 1}]", {{X}})'


def _attribute(page: Outline, cell: int, tag: str, name: str) -> str:
    found = (page.text(node, name) for node in range(cell, page.end[cell]) if page.tag[node] == tag)
    return next((text for text in found if not text.startswith(("#", "javascript:"))), "")
