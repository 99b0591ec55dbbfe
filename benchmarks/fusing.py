"""Three ways to find the fields of a list's records in turbohtml. The engine takes the first."""

import sys
from collections import Counter
from itertools import chain, compress, repeat
from time import process_time
from typing import Any

import turbohtml
from pages import list_page
from turbohtml import Element

RECORD = "article.product"
FIELDS = ["h3 > a", "p.price", "p.stock", "a.tag"]
Columns = list[tuple[list[Element], list[int]]]
"""For each field: its matches, and how many of them each record has."""


def query_each_record(page: Any, records: list[Element]) -> Columns:
    found = (list(map(Element.select, records, repeat(field))) for field in FIELDS)
    return [(list(chain.from_iterable(groups)), list(map(len, groups))) for groups in found]


def walk_each_record_once(page: Any, records: list[Element]) -> Columns:
    groups = list(map(Element.select, records, repeat(", ".join(FIELDS))))
    matches = list(chain.from_iterable(groups))
    owners = list(chain.from_iterable(map(repeat, records, map(len, groups))))
    masks = (list(map(Element.matches, matches, repeat(field))) for field in FIELDS)
    return [(list(compress(matches, mask)), sizes(compress(owners, mask), records)) for mask in masks]


def query_the_page(page: Any, records: list[Element]) -> Columns:
    found = (page.select(f"{RECORD} {field}") for field in FIELDS)
    return [(matches, sizes(map(Element.closest, matches, repeat(RECORD)), records)) for matches in found]


def sizes(owners: Any, records: list[Element]) -> list[int]:
    return list(map(Counter(owners).get, records, repeat(0)))


if __name__ == "__main__":
    pages = [(page := turbohtml.parse(list_page(seed)), page.select(RECORD)) for seed in range(20)]
    best = dict.fromkeys((query_each_record, walk_each_record_once, query_the_page), float("inf"))
    for _ in range(50):
        for way in best:
            start = process_time()
            found = [way(*page) for page in pages]
            best[way] = min(best[way], process_time() - start)
            if found != [query_each_record(*page) for page in pages]:
                sys.exit(f"{way.__name__} gives other matches")
    for way, seconds in best.items():
        print(f"{way.__name__:22} {seconds / len(pages) * 1e6:5.0f} µs  {seconds / best[query_each_record]:.1f}x")
