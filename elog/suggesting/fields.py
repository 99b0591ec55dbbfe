"""Chooses which of a list's columns become fields, and what each is called."""

import re
from collections.abc import Sequence
from math import sqrt
from statistics import fmean

from elog.finding.marks import HEADINGS
from elog.finding.outline import TEXT, Outline
from elog.finding.readings import spread
from elog.suggesting.columns import ListColumn, substance
from elog.suggesting.naming import class_name, distinct, spelled, stated_name
from elog.suggesting.types import is_a

MAX_FIELDS = 12
_CONCEPTS = ("price", "date", "email", "url", "number", "quantity", "country")


def named_columns(page: Outline, columns: Sequence[ListColumn], count: int) -> dict[str, ListColumn]:
    """The title first. A link is kept with its text, and the pictures' links only for want of others."""
    plain = [column for column in columns if column.attribute != "href"]
    kept = sorted(plain, key=lambda column: -substance(page, [column], count))[:MAX_FIELDS]
    title = max(kept, key=lambda column: _title_merit(page, column), default=None)
    title = title if title and _title_merit(page, title) else None
    links = [column for column in columns if column.attribute == "href"]
    main = next((link for link in links if title and _is_link_of(page, link, title)), next(iter(links), None))
    chosen = [(_name(page, title, is_title=True), title)] if title else []
    chosen += [("link", main)] if main and title else []
    for column in (column for column in plain if column in kept and column is not title):
        chosen.append((name := _name(page, column), column))
        for link in (link for link in links if link is not main and _is_link_of(page, link, column)):
            if main and not any(
                a[0].startswith(b[0]) for a, b in zip(link.values.values(), main.values.values(), strict=False)
            ):
                chosen.append((f"{name}_link", link))
    chosen += [("link", main)] if main and not title else []
    return dict(zip(distinct(name for name, _ in chosen), (column for _, column in chosen), strict=True))


def _is_link_of(page: Outline, link: ListColumn, text: ListColumn) -> bool:
    pairs = [(own[0], text.nodes[record][0]) for record, own in link.nodes.items() if record in text.nodes]
    return not text.attribute and any(page.holds(a, b) or page.holds(b, a) for a, b in pairs[:1])


def _title_merit(page: Outline, column: ListColumn) -> float:
    text, node = column.texts[0], column.firsts[0]
    if column.attribute or column.is_repeated or not any(map(str.isalpha, text)) or is_a("price", text, page.doc.lang):
        return 0.0
    around = [n for n in page.ancestors(node)[:4] if page.ink_size(n) <= 2 * page.ink_size(node)]
    tags = {page.tag[n] for n in (*around, *range(node, min(page.end[node], node + 4)))}
    marks = 3 * bool(tags & HEADINGS) + 2 * ("a" in tags) + bool(tags & {"b", "strong", "dt"})
    is_named = column.caption or stated_name(page, column.firsts) not in ("", "name", "title", "headline")
    return 0.0 if is_named else marks * len(set(column.texts)) * sqrt(min(fmean(map(len, column.texts)), 30))


def _name(page: Outline, column: ListColumn, *, is_title: bool = False) -> str:
    if column.attribute not in (None, "content"):
        return "image"
    nodes = column.firsts
    # An element around the value speaks for it only if it holds little else.
    is_snug = all(len(page.texts_in(page.parent[node])) <= len(page.texts_in(node)) + 1 for node in nodes)
    holders = [nodes] * (page.tag[nodes[0]] != TEXT) + [[page.parent[node] for node in nodes]] * is_snug
    if name := next(filter(None, (stated_name(page, own) for own in holders)), spelled(column.caption)):
        return name
    by_class = next(filter(None, (class_name(page, own) for own in holders)), "")
    if is_title:
        return by_class if by_class in ("name", "author", "headline") else "title"
    sample = spread(column.texts, 8)
    concept = next((c for c in _CONCEPTS if all(is_a(c, text, page.doc.lang) for text in sample)), "")
    if concept == "price" and "price" not in by_class:
        return concept
    if all(re.fullmatch(r"\d+[.):]", text) for text in sample):
        return "rank"
    return by_class or concept or ("description" if fmean(map(len, sample)) > 60 else "text")
