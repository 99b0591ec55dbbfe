"""Ten common fields, from bytes to lists of texts, in Elog, parsel, Scrapling and Frostwork.

Usage: python benchmarks/peers.py [FOLDER]

The folder has pages at any depth, as `.html` or `.html.gz`. Without it, the pages are generated.
"""

import sys
from statistics import median, quantiles
from typing import Any

import frostwork
import parsel
import scrapling
import turbohtml
from contenders import Extract
from pages import detail_page, read_pages
from speed import best_seconds, on_both_heaps

import elog

TEXTS = ["title", "h1", ".price", '[itemprop="brand"]']
ATTRIBUTES = [
    'meta[name="description"]::attr(content)',
    'meta[property="og:image"]::attr(content)',
    'link[rel="canonical"]::attr(href)',
    'link[rel="alternate"]::attr(hreflang)',
    "nav a::attr(href)",
    "form::attr(method)",
]
QUERIES = [*(f"{selector} ::text" for selector in TEXTS), *ATTRIBUTES]


def contenders() -> dict[str, Extract]:
    fields = dict(enumerate([*TEXTS, *ATTRIBUTES]))
    model = " ".join(f"f{n}*: text" for n in fields)
    rules = "\n".join(f"f{n}(S, X) :- root(S), subelem(S, css('{css}'), X)." for n, css in fields.items())
    wrapper = elog.compile(f"@model {{ {model} }}\n{rules}")

    def with_selector(selector: Any) -> Extract:
        def extract(page: bytes) -> list[list[str]]:
            tree = selector(page.decode(errors="replace"))
            return [tree.css(query).getall() for query in QUERIES]

        return extract

    return {
        "parsel": with_selector(lambda text: parsel.Selector(text, type="html")),
        "Scrapling": with_selector(scrapling.Selector),
        "Frostwork": lambda page: frostwork.extract(page, QUERIES, encoding="utf-8"),
        "turbohtml's parse alone": lambda page: turbohtml.parse(page.decode(errors="replace")),
        "Elog": lambda page: list(wrapper.extract(page).data.values()),
    }


def report() -> None:
    """A page counts if all find as many of each attribute. Texts differ by design, as Elog's are the visible ones."""
    pages = read_pages(sys.argv[1]) if sys.argv[1:] else [detail_page(seed).encode() for seed in range(20)]
    runners, speeds = contenders(), list[dict[str, float]]()
    extractors = [run for name, run in runners.items() if "alone" not in name]
    for page in pages:
        if len({tuple(map(len, run(page)[len(TEXTS) :])) for run in extractors}) == 1:
            best = best_seconds(runners, [page])
            speeds.append({name: best["parsel"] / seconds for name, seconds in best.items()})
    print(f"  {len(speeds)} of {len(pages)} pages: the median, and the quartiles")
    for name in runners if len(speeds) > 1 else ():
        own = [speed[name] for speed in speeds]
        low, _, high = quantiles(own)
        print(f"    {name:24} {median(own):4.1f}x  ({low:.1f} to {high:.1f})")


if __name__ == "__main__":
    on_both_heaps(report)
