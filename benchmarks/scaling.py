"""How work grows with the page, in time and in Python calls, and how memory behaves over many pages."""

import json
import resource
import sys
from collections.abc import Callable
from time import perf_counter
from typing import Any

from measuring import peak_megabytes
from pages import list_page

import elog

ROWS = "@model { v*: text } v(S, X) :- root(S), "


def grid_page(cells: int) -> str:
    """As a browser would save ten columns, whose source runs from the last cell to the first."""
    boxes = [[100 * (cell % 10), 20 * (cell // 10), 80, 18] for cell in reversed(range(cells))]
    layout = {
        "count": 3 + cells,
        "styles": [["16px", "400", "rgb(0, 0, 0)", "none", "ltr"]],
        "elements": [[number, 0, 0, 0, *box] for number, box in enumerate(boxes, 3)],
        "lines": [[number, 0, *box] for number, box in enumerate(boxes, 3)],
    }
    return f"<html><head></head><body>{'<p>x</p>' * cells}</body></html><!--elog layout 1 {json.dumps(layout)}-->"


CASES: dict[str, tuple[str, Callable[[int], str], int]] = {
    "list page": (
        """@model { p* { t: text  c: price  tag*: text } }
        p(S, X) :- root(S), subelem(S, css("article"), X).
        t(S, X) :- p(S), subelem(S, "h3", X).
        c(S, X) :- p(S), subelem(S, css(".price"), X).
        tag(X) :- p(S), subelem(S, css(".tag"), X).""",
        lambda n: list_page(0, n, 0),
        1_000,
    ),
    "before and after": (
        ROWS + 'subelem(S, "//dd", X), before(S, X, "//dt", 0, 0), after(S, X, "//dt", 0, -1).',
        lambda n: "<dl>" + "<dt>name</dt><dd>value</dd>" * n,
        10_000,
    ),
    "before, on spans": (
        ROWS + r'subtext(S, re("\d+"), X), before(S, X, re("No\."), 0, 0).',
        lambda n: "<p>" + "No. <b>12</b> and " * n,
        5_000,
    ),
    "recursion by nextsibling": (
        '@model { v*: text } v(X) :- root(S), subelem(S, "//li[1]", X). v(Y) :- v(X), nextsibling(X, Y).',
        lambda n: "<ul>" + "<li>x</li>" * n,
        10_000,
    ),
    "recursion by XPath": (
        ROWS + 'subelem(S, "//li[1]", X). v(S, Y) :- v(S, X), subelem(X, "following-sibling::li[1]", Y).',
        lambda n: "<ul>" + "<li>x</li>" * n,
        10_000,
    ),
    "join on computed texts": (
        ROWS + 'subelem(S, "//dt", X), subelem(S, "//dd", Y), lower(X) = lower(Y).',
        lambda n: "<dl>" + "".join(f"<dt>Key {i}</dt><dd>key {n - i}</dd>" for i in range(n)),
        5_000,
    ),
    "rightof and beneath": (ROWS + 'subelem(S, "//p", L), rightof(L, Y), beneath(Y, X).', grid_page, 2_000),
    "runs": (
        """@model { r* { v: text } }
        r(S, X) :- root(S), subsq(S, "//dl", "dt", X).
        v(S, X) :- r(S), subelem(S, "dd", X).""",
        lambda n: "<dl>" + "<dt>name</dt><dd>value</dd>" * n,
        5_000,
    ),
}


def seconds(wrapper: elog.Wrapper, page: str) -> float:
    start = perf_counter()
    if wrapper.extract(page).status != "success":
        sys.exit("the extraction failed")
    return perf_counter() - start


def steps(wrapper: elog.Wrapper, page: str) -> int:
    """Calls, to Python and to C, and resumptions of generators."""
    count = 0

    def note(frame: Any, event: str, argument: Any) -> None:
        nonlocal count
        count += event in ("call", "c_call")

    sys.setprofile(note)
    wrapper.extract(page)
    sys.setprofile(None)
    return count


def growth() -> None:
    print("Ten times the page")
    for name, (rules, make, size) in CASES.items():
        wrapper, pages = elog.compile(rules), (make(size), make(10 * size))
        small, large = (min(seconds(wrapper, page) for _ in range(3)) for page in pages)
        few, many = (steps(wrapper, page) for page in pages)
        print(
            f"  {name:26} {10 * size:7,} items in {large:5.2f} s: {large / small:4.1f}x time, {many / few:4.1f}x steps"
        )


def memory() -> None:
    wrapper, pages = elog.compile(CASES["list page"][0]), [list_page(seed) for seed in range(50)]
    print("Peak memory")
    for number in range(1, 10_001):
        wrapper.extract(pages[number % 50].replace("£", f"£{number}"), f"https://shop.example/{number}/")
        if number in (1_000, 10_000):
            print(f"  after {number:6,} pages: {peak_megabytes(resource.getrusage(resource.RUSAGE_SELF)):.1f} MB")


if __name__ == "__main__":
    memory()
    growth()
