"""The list and table templates.

For a list, it finds what repeats on a page, guesses its labels, and lets the learner write the rules. A table's cells
are found by their column headers.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from math import sqrt
from statistics import fmean, median

from elog.engine.dom.objects import Element
from elog.engine.dom.tables import Grid
from elog.engine.syntax.printer import quote
from elog.errors import LimitError
from elog.induction.learner.labels import Labels, infer_fields, mark_data
from elog.induction.learner.records import Listing, frame_nodes
from elog.induction.learner.structure import Structure
from elog.induction.rules.marks import is_caption, snake_case
from elog.induction.rules.occurrences import Wanted
from elog.induction.rules.outline import HEADINGS, TEXT, Outline
from elog.induction.rules.readings import spread
from elog.induction.rules.repeats import item_of, longest, roles
from elog.induction.rules.search import Bag, Region
from elog.induction.rules.traits import braced
from elog.induction.templates.columns import MAX_FIELDS, ListColumn, columns_of, named_columns, substance
from elog.induction.templates.drafts import SuggestedDraft, distinct
from elog.induction.templates.surroundings import is_accessory, prominence
from elog.limits import Limits
from elog.wrappers.ocer.learned import Link, Selection

Run = tuple[int, ...]
"""A record: one element, or siblings in a row."""
_EXAMINED = 60
_SAMPLE = 40
_SAMPLE_NODES = 8000
_OVERLAID = 400
_LISTS_OFFERED = 2
_OPENERS = HEADINGS | {"dt"}
_PARTS_OF_ROWS = frozenset({"th", "option", "thead"})
_TABLES_OFFERED = 3
_HEADED = 1.6
"""Named columns beat the same rows seen as a list."""


def list_drafts(page: Outline) -> Iterator[SuggestedDraft]:
    """Drafts for the best lists that do not overlap."""
    rough = sorted(_cuts(page), key=lambda records: -_estimate(page, records))[:_EXAMINED]
    ranked = sorted(((_merit(page, records), records) for records in rough), key=lambda entry: -entry[0])
    taken: set[int] = set()
    offered = 0
    for score, records in ranked[:20]:
        if offered == _LISTS_OFFERED or score <= 0.15 * ranked[0][0]:
            return
        texts = {text for record in records for node in record for text in page.texts_in(node)}
        draft = _list_draft(page, records, score) if 2 * len(texts & taken) <= len(texts) else None
        if draft:
            taken |= texts
            offered += 1
            yield draft


def _cuts(page: Outline) -> set[tuple[Run, ...]]:
    """Nodes of one role mark one record each, which reaches as far as it can without taking in another's mark."""
    found: set[tuple[Run, ...]] = set()
    marks = {*roles(page, None, True), *roles(page, "href", True)}
    shown = ([node for node in group if not page.hidden[node]] for group in longest(marks))
    for items in {tuple(item_of(page, node, group) for node in group) for group in shown if len(group) > 1}:
        if page.tag[items[0]] not in _PARTS_OF_ROWS:
            found |= {tuple((item,) for item in items), _runs(page, items)}
    return found


def _runs(page: Outline, items: Sequence[int]) -> tuple[Run, ...]:
    """Each item with the siblings up to the next. The last of a parent ends where the others do."""
    runs = []
    for item, following in pairwise([*items, len(page)]):
        run, stop = [item], min(following, page.end[page.parent[item]])
        while page.end[run[-1]] < stop and page.end[page.end[run[-1]]] <= stop and len(run) < 60:
            run.append(page.end[run[-1]])
        runs.append(run)
    inner = [len(run) for run, following in zip(runs, items[1:], strict=False) if page.end[run[-1]] == following]
    usual = int(median(inner)) if inner else 1
    is_last = [page.end[run[-1]] != following for run, following in zip(runs, [*items[1:], -1], strict=True)]
    return tuple(tuple(run[:usual] if last or usual == 1 else run) for run, last in zip(runs, is_last, strict=True))


def _estimate(page: Outline, records: Sequence[Run]) -> float:
    """A quick estimate of the merit."""
    sample = spread(records, _OVERLAID)
    size = median(sum(map(page.text_size, record)) for record in sample)
    pieces = median(page.texts_before[page.end[record[-1]]] - page.texts_before[record[0]] for record in sample)
    return len(records) * sqrt(min(size, 600) * min(pieces, 8)) * _mean_prominence(page, sample)


def _mean_prominence(page: Outline, records: Sequence[Run]) -> float:
    weights = prominence(page)
    return fmean(weights[record[0]] for record in records)


def _merit(page: Outline, records: Sequence[Run]) -> float:
    """How likely these are the records that someone came to the page for."""
    sample = spread(records, _SAMPLE)
    size = sum(page.end[record[-1]] - record[0] for record in sample)
    sample = spread(sample, max(6, len(sample) * _SAMPLE_NODES // size))
    columns = columns_of(page, sample)
    texts = [column for column in columns if not column.attribute]
    if not texts:
        return 0.0
    score = substance(page, columns, len(sample)) * len(records) / len(sample)
    # A few big blocks are a page's layout, or rows of a grid, rather than its records.
    score *= (1 - 1 / len(records)) ** 2 * min(1.0, MAX_FIELDS / len(texts))
    links = [column for column in columns if column.attribute == "href"]
    # Bare links are a menu, unless they lead to pages of one kind.
    if len(texts) == 1 and not links:
        score *= 0.25
    elif len(texts) == 1:
        as_menu = 0.15 if fmean(map(len, texts[0].texts)) < 25 else 0.5
        score *= 0.8 if _kind_of_links(links[0]) else as_menu
    if len(links) > 1:
        kinds = {(page.tag_path[link.firsts[0]], _kind_of_links(link)) for link in links}
        if len(kinds) == 1 and kinds.pop()[1]:
            score /= len(links)  # several records side by side
    is_brief = len(texts) <= 2 and fmean(map(len, texts[-1].texts)) < 40
    openings = (text for record in sample for text in page.texts_in(record[0])[:1])
    if is_brief and 2 * sum(is_caption(page, text) for text in openings) > len(sample):
        score *= 0.2  # the properties of one item
    first, *rest = (page.tag[node] for node in records[0])
    if first == TEXT or (first not in _OPENERS and _OPENERS.intersection(rest)):
        score *= 0.8  # cut in the wrong place, with the start of the next record
    return score * _mean_prominence(page, records) * _likeness(page, sample) * _closeness(page, records)


def _kind_of_links(column: ListColumn) -> str:
    """What nearly all the addresses have in common, if they differ only in a query's values or a last step."""
    kinds = Counter(re.sub(r"(?<==)[^&]*|\d+|(?<=\w/)[^/?]+/?$", "*", text) for text in column.texts)
    kind, count = kinds.most_common(1)[0]
    return kind if count >= 0.9 * kinds.total() and "*" in kind else ""


def _likeness(page: Outline, records: Sequence[Run]) -> float:
    """From 0 to 1: how far the records are built alike. None is known to be right, so the majority is the model."""
    shapes = [{page.tag_path[n] for n in range(r[0], min(page.end[r[-1]], r[0] + 300))} for r in records]
    if len({page.depth[record[0]] for record in records}) > 2:  # unclosed tags nest each record deeper
        shapes = [{hash(page.tag[n]) for n in range(r[0], min(page.end[r[-1]], r[0] + 300))} for r in records]
    counts = Counter(path for shape in shapes for path in shape)
    usual = {path for path, count in counts.items() if 2 * count > len(records)}
    return fmean(len(shape & usual) / len(shape | usual) for shape in shapes) ** 2


def _closeness(page: Outline, records: Sequence[Run]) -> float:
    """From 0 to 1: how little other text lies between the records."""
    own = sum(page.text_size(node) for record in records for node in record)
    return sqrt(own / max(1, page.text_offset(page.end[records[-1][-1]]) - page.text_offset(records[0][0])))


def _list_draft(page: Outline, records: Sequence[Run], score: float) -> SuggestedDraft | None:
    """The fields come from a sample of the records. The rule for the records themselves must pick them all."""
    overlaid = spread(range(len(records)), _OVERLAID)
    named = named_columns(page, columns_of(page, [records[index] for index in overlaid]), len(overlaid))
    if not named:
        return None
    mark_data(page, [Wanted(text) for column in named.values() if not column.attribute for text in column.texts])
    shown = {overlaid[number]: _labels(named, number) for number in spread(range(len(overlaid)), _SAMPLE)}
    labels = [shown.get(index) for index in range(len(records))]
    known = [own for own in labels if own]
    (field,) = infer_fields([{distinct([*named, "item"])[-1]: known}])
    bags = [(Bag(0, _record_nodes(page, record)), own) for record, own in zip(records, labels, strict=True)]
    framing = frame_nodes(field, [Listing(Region.within(page), known, False)], bags)
    if not framing:
        return None
    # A field lies in its record's first node or after it, so the learner need look nowhere else.
    links: tuple[Link, ...] = ("within", "after") if any(record[1:] for record in records) else ("within",)
    kept = set(spread(range(len(framing.settings)), _OVERLAID))
    settings = [
        replace(setting, regions={link: setting.regions[link] for link in links})
        for index, setting in enumerate(framing.settings)
        if setting.labels is not None or index in kept
    ]
    inner = tuple(
        replace(one, type="url") if named[one.key].attribute not in (None, "content") else one
        for one in Structure(field.fields, settings).fields
        if one.rules
    )
    field = replace(field, fields=inner, rules=framing.solution.rules)
    is_extra = is_accessory(page, records[0][0])
    return SuggestedDraft("list", (field,), score, len(records), is_extra) if inner else None


def _labels(columns: Mapping[str, ListColumn], record: int) -> Labels:
    values = {name: column.values.get(record, ()) for name, column in columns.items()}
    return {name: list(own) if columns[name].is_repeated else next(iter(own), None) for name, own in values.items()}


def _record_nodes(page: Outline, record: Run) -> tuple[int, ...]:
    """Its first node, and the elements that fill that one; the innermost first."""
    chain = [record[0]]
    while len(inner := page.children[chain[-1]]) == 1 and page.tag[inner[0]] not in (TEXT, "a"):
        chain.append(inner[0])
    return tuple(reversed(chain))


def table_drafts(page: Outline) -> Iterator[SuggestedDraft]:
    """Tables with equal headers are one, as those of a list that is split by month."""
    kinds: dict[tuple[str, ...], dict[int, Grid]] = {}
    for table in page.by_tag.get("table", ()):
        grid = None if page.hidden[table] else _grid(page, table)
        if grid:
            kinds.setdefault(tuple(" ".join(own) for own in grid.column_headers), {})[table] = grid
    scored = []
    for grids in kinds.values():
        rows = sorted((page.number[grid.rows[number].node],) for grid in grids.values() for number in _rows(grid))
        scored.append((_HEADED * _merit(page, rows) if len(rows) > 1 else 0.1, grids))
    for score, grids in sorted(scored, key=lambda entry: -entry[0])[:_TABLES_OFFERED]:
        if score:
            yield _table_draft(page, grids, score)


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


def _table_draft(page: Outline, grids: dict[int, Grid], score: float) -> SuggestedDraft:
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
    pairs = zip(field.fields, wanted, strict=True)
    inner = tuple(replace(one, type=kind, rules=(Selection(body),)) for one, (_, kind, body) in pairs)
    has_banners = any(len(_rows(grid)) < len(grid.data_rows) for grid in grids.values())
    body = _row_body(first.column_headers, lines, has_banners)
    return SuggestedDraft("table", (replace(field, fields=inner, rules=(Selection(body),)),), score, len(lines))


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
