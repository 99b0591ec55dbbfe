"""What explanations cost `extract(page).to_dict()`, as times the same without them. All is measured in one run."""

from collections.abc import Callable
from time import perf_counter

from pages import URL, list_page

import elog

ROUNDS = 40
RULES = """
@model { product+ { title: text  link: url  price: price  stock?: text  tag*: text } }
product(S, X) :- root(_, S), subelem(S, css("article.product"), X).
title(S, X)   :- product(S), subelem(S, css("h3 a"), X).
link(S, X)    :- title(S, A), subatt(A, "href", X).
price(S, X)   :- product(S), subelem(S, css("p.price"), X).
stock(S, X)   :- product(S), subelem(S, css("p.stock"), X).
tag(S, X)     :- product(S), subelem(S, css("a.tag"), X).
"""
CASES = {
    "success": RULES,
    "failure, no record found": RULES.replace("article.product", "article.prodct"),
    "failure, a field missing in all 48 records": RULES.replace("p.price", "p.prise"),
    "failure, a field missing in some records": RULES.replace("stock?", "stock"),
}


def with_reasons(result: elog.Result) -> object:
    return result.to_dict()


def without_reasons(result: elog.Result) -> object:
    result._reasons = {}
    return result.to_dict()


def best_seconds(wrapper: elog.Wrapper, pages: list[str], *finishers: Callable[[elog.Result], object]) -> list[float]:
    """They take turns on each page, and each one's best time for a page counts, so that a busy machine hits all."""
    best = [[float("inf")] * len(pages) for _ in finishers]
    turns = list(zip(finishers, best, strict=True))
    for _ in range(ROUNDS):
        turns.reverse()
        for number, page in enumerate(pages):
            for finish, times in turns:
                start = perf_counter()
                finish(wrapper.extract(page, URL))
                times[number] = min(times[number], perf_counter() - start)
    return [sum(times) / len(pages) for times in best]


if __name__ == "__main__":
    pages = [list_page(seed) for seed in range(5)]
    print(f"List pages of {len(pages[0]) // 1000} kB")
    for name, rules in CASES.items():
        plain, explained = best_seconds(elog.compile(rules), pages, without_reasons, with_reasons)
        print(f"  {name:44} {plain * 1000:6.2f} ms  {explained * 1000:6.2f} ms  {explained / plain:6.3f}x")
