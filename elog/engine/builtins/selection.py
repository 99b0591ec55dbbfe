"""Predicates that find objects inside others: by a path, as the cells of a table, and by what a text means."""

from collections.abc import Iterator, Sequence
from typing import Any

from elog.engine.builtins.registry import BUILTINS, add_concept, predicate
from elog.engine.context import current_context, remember
from elog.engine.dom.document import Document, Node
from elog.engine.dom.objects import Attribute, Element, SiblingRun, WebObject, lang_of, text_of
from elog.engine.dom.paths import Path, parts_of, select
from elog.engine.dom.tables import Grid
from elog.engine.regexes import Regex
from elog.engine.values.concepts import CONCEPTS, Concept
from elog.engine.values.places import capital_of, country_name
from elog.text import clean

_new = tuple.__new__
Selector = Path | Regex


@predicate("subelem(+S:any, +Path:path, -X:part)", ordered=True)
def subelem(scope: object, path: Selector) -> Sequence[Any]:
    """X is selected by Path from S."""
    return select(scope, path)


@predicate("subtext(+S:any, +Regex:regex, -X:part)", ordered=True)
def subtext(scope: object, regex: Regex) -> Sequence[Any]:
    """X is a match in S's text, or its first group if it has one."""
    return select(scope, regex)


@predicate("capture(+S:any, +Regex:regex, -Match:part, -Name, -X:part)")
def capture(scope: object, regex: Regex) -> Sequence[tuple[Any, str, Any]]:
    """Match is a whole match in S's text, and X is its group with this Name. A group without a name has its number."""
    return remember(_captures, scope, regex) if isinstance(scope, WebObject) else _captures(scope, regex)


def _captures(scope: object, regex: Regex) -> list[tuple[Any, str, Any]]:
    text, names = text_of(scope), {number: name for name, number in regex.compiled.groupindex.items()}
    found = [
        (match.span(), names.get(number, str(number)), span)
        for match in regex.matches(text)
        for number in range(1, regex.compiled.groups + 1)
        for span in match.spans(number)
        if text[slice(*span)].strip() and match[0].strip()
    ]
    spans = sorted({span for whole, _, part in found for span in (whole, part)})
    parts = dict(zip(spans, parts_of(scope, spans), strict=True))
    return [(parts[whole], name, parts[part]) for whole, name, part in found]


@predicate("subatt(+S:object, +Name, -X:object)", single=True, ordered=True)
def subatt(scope: WebObject, name: str) -> Sequence[Attribute]:
    """X is that attribute of S."""
    node, doc = scope.node, scope.doc
    if type(scope) is Element and doc.any_context and name.islower() and node is not doc.top:
        return () if doc.attribute(node, name) is None else (_new(Attribute, (node, doc, name)),)
    element = scope.element()
    key = None if element is None else doc.attribute_key(element, name)
    return () if key is None else (Attribute(element, doc, key),)


@predicate("contains(+X:any, +Path:path)")
def contains(scope: object, path: Selector) -> bool:
    """Something in X matches Path, or X's text matches a regular expression."""
    if isinstance(path, Regex):
        return path.search(text_of(scope))
    return path.holds_in(scope)


predicate("contains(+X:any, +Path:path, -Y:part)", "Y is something in X that matches Path.", ordered=True)(select)


@predicate("notcontains(+X:any, +Path:path)")
def notcontains(scope: object, path: Selector) -> bool:
    """The same as `not contains(X, Path)`."""
    return not contains(scope, path)


@predicate("below(+X:object, +Path:path)")
def below(item: WebObject, path: Selector) -> bool:
    """An ancestor of X matches Path."""
    return any(_matches(item.doc, node, path) for node in item.elements_above())


@predicate("subsq(+S:object, +Path:path, +First:path, +Last:path, -X:object)")
def shortest_runs(scope: WebObject, path: Selector, first: Selector, last: Selector) -> Iterator[SiblingRun]:
    """X is a shortest run of children of an element at Path, from one that matches First to one that matches Last."""
    doc = scope.doc
    for children in _children_at(scope, path):
        start = None
        for child in filter(doc.is_element, children):
            if _matches(doc, child, first):
                start = child
            if start is not None and _matches(doc, child, last):
                yield SiblingRun(start, doc, child)
                start = None


@predicate("subsq(+S:object, +Path:path, +First:path, -X:object)")
def runs_to_next(scope: WebObject, path: Selector, first: Selector) -> Iterator[SiblingRun]:
    """X is a run of children of an element at Path, from one that matches First up to the next that does."""
    doc = scope.doc
    for children in _children_at(scope, path):
        start = end = None
        for child in children:
            is_element = doc.is_element(child)
            if is_element and _matches(doc, child, first):
                if start is not None:
                    yield SiblingRun(start, doc, end)
                start = child
            if is_element or (type(child) is doc.text_type and clean(child.data)):
                end = child
        if start is not None:
            yield SiblingRun(start, doc, end)


def _children_at(scope: WebObject, path: Selector) -> Iterator[Iterator[Node]]:
    doc = scope.doc
    for parent in select(scope, path):
        if isinstance(parent, SiblingRun):
            yield parent.members()
        elif isinstance(parent, Element):
            yield doc.children(parent.node)
            # Rows that the source has right under their table count as its children, as they do in paths.
            for child in doc.child_elements(parent.node):
                if doc.tbody_is_implied and child.tag == "tbody" and doc.line(child) is None:
                    yield doc.children(child)


def _matches(doc: Document, element: Node, path: Selector) -> bool:
    if isinstance(path, Regex):
        return path.search(Element(element, doc).text)
    return element in remember(_matching_elements, doc, path)


def _matching_elements(doc: Document, path: Path) -> set[Node]:
    """An element also matches through an attribute of its own, as in `@data-id`."""
    return {found.node for found in path.matching(doc) if isinstance(found, Element | Attribute)}


def _grid(table: WebObject) -> Grid | None:
    is_table = isinstance(table, Element) and table.element() is not None and table.doc.name(table.node) == "table"
    return remember(Grid, table, current_context().limits.max_facts) if is_table else None


def _headed_cells(grid: Grid, number: int) -> Iterator[tuple[str, Element]]:
    for headers, cell in zip(grid.column_headers, grid.cells[number], strict=False):
        if cell:
            yield from ((header, cell) for header in headers or [""])


@predicate("datarow(+Table:object, -Row:object)", ordered=True)
def data_rows(table: WebObject) -> list[Element]:
    """Row is a row of Table that is not a header."""
    grid = _grid(table)
    return [grid.rows[number] for number in grid.data_rows] if grid else []


@predicate("column(+Row:object, -Header, -X:object)")
def columns(row: WebObject) -> Iterator[tuple[str, Element]]:
    """X is the cell that covers Row in a column headed Header."""
    table = next((node for node in row.elements_above() if row.doc.name(node) == "table"), None)
    grid = None if table is None else _grid(Element(table, row.doc))
    if grid and isinstance(row, Element) and grid.row_numbers.get(row) in grid.data_rows:
        yield from _headed_cells(grid, grid.row_numbers[row])


@predicate("cell(+Table:object, -RowHeader, -ColumnHeader, -X:object)")
def cells(table: WebObject) -> Iterator[tuple[str, str, Element]]:
    """X is the cell of Table where the row and the column with these headers meet."""
    grid = _grid(table)
    if grid:
        for number in grid.data_rows:
            row_headers = {cell: cell.text for cell in grid.row_headers(number)}
            for header, cell in _headed_cells(grid, number):
                if cell not in row_headers:
                    yield from ((text, header, cell) for text in row_headers.values())


@predicate("cellat(+Table:object, -Row:integer, -Column:integer, -X:object)")
def numbered_cells(table: WebObject) -> Iterator[tuple[int, int, Element]]:
    """X covers this row and column of Table, both counted from 1, headers included."""
    grid = _grid(table)
    for row, line in enumerate(grid.cells if grid else (), 1):
        yield from ((row, column, cell) for column, cell in enumerate(line, 1) if cell)


@predicate("cellat(+Table:object, +Row:integer, -Column:integer, -X:object)")
def cells_of_row(table: WebObject, row: int) -> list[tuple[int, Element]]:
    grid = _grid(table)
    line = grid.cells[row - 1] if grid and 0 < row <= len(grid.cells) else []
    return [(column, cell) for column, cell in enumerate(line, 1) if cell]


for _concept in CONCEPTS:
    add_concept(BUILTINS, _concept)


@predicate("isCapital(+X:any, -Country)")
def countries_of_capital(value: object) -> Sequence[str]:
    """X's text is the capital of Country."""
    return capital_of(text_of(value), lang_of(value))


@predicate("isCapital(+X:any, +Country)")
def is_capital(value: object, country: str) -> bool:
    return country_name(country, lang_of(value)) in countries_of_capital(value)


@predicate("mention(+S:any, +Concept:concept, -X:part)", ordered=True)
def mentions(scope: object, concept: Concept) -> Sequence[Any]:
    """X is a mention of the concept in S's text."""
    return parts_of(scope, [(found.start, found.end) for found in concept.find(text_of(scope), lang_of(scope))])


@predicate("part(+S:any, +Concept:concept, -Name, -X:part)")
def parts(scope: object, concept: Concept) -> Iterator[tuple[str, Any]]:
    """X is the part with this name of a mention of the concept in S's text."""
    found = list(concept.find(text_of(scope), lang_of(scope)))
    for name in concept.parts:
        for piece in parts_of(scope, [mention.parts[name] for mention in found if name in mention.parts]):
            yield name, piece
