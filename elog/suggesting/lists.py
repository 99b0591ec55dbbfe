"""The list template: finds what repeats on a page, guesses its labels, and lets the learner write the rules."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import sqrt
from statistics import fmean, median

from elog.finding.marks import HEADINGS
from elog.finding.outline import TEXT, Outline
from elog.finding.readings import spread
from elog.finding.search import Region
from elog.finding.siblings import item_of
from elog.learning.records import Setting
from elog.learning.schema import infer_fields
from elog.learning.structure import Structure
from elog.recovery.groups import roles
from elog.suggesting.columns import Column, columns_of, substance
from elog.suggesting.drafts import Draft
from elog.suggesting.naming import class_name, distinct, spelled, stated_name
from elog.suggesting.surroundings import prominence
from elog.suggesting.types import is_a

Run = tuple[int, ...]
"""A record: one element, or siblings in a row."""

_EXAMINED = 60
_SAMPLE = 40
_OFFERED = 2
_MAX_FIELDS = 12
_PARTS_OF_ROWS = frozenset({"th", "option", "thead"})


@dataclass(frozen=True, slots=True)
class _Listing:
    records: tuple[Run, ...]
    merit: float


def list_drafts(page: Outline) -> Iterator[Draft]:
    """For the best lists that do not overlap."""
    rough = sorted(_cuts(page), key=lambda records: -_promise(page, records))[:_EXAMINED]
    listings = sorted((_Listing(records, merit(page, records)) for records in rough), key=lambda one: -one.merit)
    taken: set[int] = set()
    offered = 0
    for listing in listings[:20]:
        texts = {text for record in listing.records for node in record for text in page.texts_in(node)}
        if offered == _OFFERED or listing.merit <= 0.15 * listings[0].merit:
            return
        if 2 * len(texts & taken) <= len(texts) and (draft := _draft(page, listing)):
            taken |= texts
            offered += 1
            yield draft


def _cuts(page: Outline) -> set[tuple[Run, ...]]:
    """Nodes of one role mark one record each, which reaches as far as it can without taking in another's mark."""
    found: set[tuple[Run, ...]] = set()
    marks = {*roles(page, None, regional=True), *roles(page, "href", regional=True)}
    shown = ([node for node in group if not page.hidden[node]] for group in marks)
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


def _promise(page: Outline, records: Sequence[Run]) -> float:
    """A quick estimate of the merit."""
    size = median(sum(map(page.ink_size, record)) for record in records)
    pieces = median(sum(len(page.texts_in(node)) for node in record) for record in records)
    return len(records) * sqrt(min(size, 600) * min(pieces, 8)) * _standing(page, records)


def _standing(page: Outline, records: Sequence[Run]) -> float:
    weights = prominence(page)
    return fmean(weights[record[0]] for record in records)


def merit(page: Outline, records: Sequence[Run]) -> float:
    """How likely these are the records that someone came to the page for."""
    sample = spread(records, _SAMPLE)
    columns = columns_of(page, sample)
    if not (texts := [column for column in columns if not column.attribute]):
        return 0.0
    score = substance(page, columns, len(sample)) * len(records) / len(sample)
    # A few big blocks are a page's layout, or rows of a grid, sooner than its records.
    score *= (1 - 1 / len(records)) ** 2 * min(1.0, _MAX_FIELDS / len(texts))
    if len(texts) == 1:
        is_linked = len(columns) > 1
        is_short = fmean(map(len, texts[0].texts)) < 25
        score *= 0.25 if not is_linked else 0.4 if is_short else 0.7
    return score * _standing(page, records) * _likeness(page, sample) * _closeness(page, records)


def _likeness(page: Outline, records: Sequence[Run]) -> float:
    """From 0 to 1: how far the records are built alike."""
    shapes = [{page.tag_path[n] for n in range(r[0], min(page.end[r[-1]], r[0] + 300))} for r in records]
    if len({page.depth[record[0]] for record in records}) > 2:  # unclosed tags nest each record deeper
        shapes = [{hash(page.tag[n]) for n in range(r[0], min(page.end[r[-1]], r[0] + 300))} for r in records]
    counts = Counter(path for shape in shapes for path in shape)
    usual = {path for path, count in counts.items() if 2 * count > len(records)}
    return fmean(len(shape & usual) / len(shape | usual) for shape in shapes) ** 2


def _closeness(page: Outline, records: Sequence[Run]) -> float:
    """From 0 to 1: how little other text lies between the records."""
    own = sum(page.ink_size(node) for record in records for node in record)
    return sqrt(own / max(1, page.ink_at(page.end[records[-1][-1]]) - page.ink_at(records[0][0])))


def _draft(page: Outline, listing: _Listing) -> Draft | None:
    columns = columns_of(page, listing.records)
    kept = sorted(columns, key=lambda column: -substance(page, [column], len(listing.records)))[:_MAX_FIELDS]
    columns = [column for column in columns if any(column is other for other in kept)]
    named = dict(zip(distinct(_names(page, columns)), columns, strict=True))
    records = [
        {
            name: list(c.values.get(index, ())) if c.is_repeated else c.values.get(index, [None])[0]
            for name, c in named.items()
        }
        for index in range(len(listing.records))
    ]
    records = [record for record in records if any(record.values())]
    if len(records) < 2:
        return None
    labels = {distinct([*named, "item"])[-1]: records}
    (field,) = Structure(infer_fields([labels]), [Setting(labels, {"within": Region.within(page)})]).fields
    inner = [
        replace(one, type="url") if named[one.key].attribute not in (None, "content") else one
        for one in field.fields
        if one.rules
    ]
    if not field.rules or not inner:
        return None
    return Draft("list", (replace(field, fields=tuple(inner), anchor=None),), listing.merit, len(records))


def _names(page: Outline, columns: Sequence[Column]) -> list[str]:
    texts = [column for column in columns if not column.attribute and not column.is_repeated]
    title = max(texts, key=lambda column: _title_merit(page, column), default=None)
    if title and not _title_merit(page, title):
        title = None
    return [_name(page, column, column is title) for column in columns]


def _title_merit(page: Outline, column: Column) -> float:
    node = column.firsts[0]
    tags = {page.tag[n] for n in (node, *page.ancestors(node)[:2], *page.children[node])}
    if column.caption or not any(map(str.isalpha, column.texts[0])) or is_a("price", column.texts[0], page.doc.lang):
        return 0.0
    marks = 3 * bool(tags & HEADINGS) + 2 * ("a" in tags) + bool(tags & {"b", "strong", "dt"})
    return marks * len(set(column.texts)) * sqrt(min(fmean(map(len, column.texts)), 30))


def _name(page: Outline, column: Column, is_title: bool) -> str:
    if column.attribute not in (None, "content"):
        return "link" if column.attribute == "href" else "image"
    nodes = column.firsts
    parents = [page.parent[node] for node in nodes]
    # An element around the value speaks for it only if it holds little else.
    around = (
        parents
        if all(len(page.texts_in(p)) <= len(page.texts_in(n)) + 1 for p, n in zip(parents, nodes, strict=True))
        else []
    )
    own = nodes if page.tag[nodes[0]] != TEXT else around
    if name := stated_name(page, nodes) or stated_name(page, around) or spelled(column.caption):
        return name
    by_class = (own and class_name(page, own)) or (around and class_name(page, around)) or ""
    if is_title:
        return by_class if by_class in ("name", "author", "headline") else "title"
    sample = spread(column.texts, 8)
    for concept in ("price", "date", "email", "url", "number", "quantity", "country"):
        if all(is_a(concept, text, page.doc.lang) for text in sample):
            return by_class if by_class and (concept != "price" or "price" in by_class) else concept
    return by_class or ("description" if fmean(map(len, sample)) > 60 else "text")
