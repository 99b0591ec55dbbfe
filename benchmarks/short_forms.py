"""Paths in the model and `else`, against the same wrapper in rules."""

import sys

from contenders import LIST_PATHS, LIST_XPATH, with_elog
from pages import list_page
from speed import best_seconds

SHORT = """@model {{ product+ = "{}" {{
  title: text = "{}"  link: url = "{}"  price: price = "{}"  stock?: text = "{}"  tag*: text = "{}"
}} }}""".format(*LIST_PATHS)
PRODUCT = '@model {{ product+ = css("article.product") {{ note: text {} }} }}'
PAIRS = {
    "paths": (SHORT, LIST_XPATH),
    "else between paths": (
        PRODUCT.format('= css("p.stock") else css("h3")'),
        PRODUCT.format("")
        + """note(S, X) :- product(S), subelem(S, css("p.stock"), X).
             note(S, X) :- product(S), subelem(S, css("h3"), X), not contains(S, css("p.stock")).""",
    ),
    "else between rules": (
        PRODUCT.format("")
        + """note(S, X) :- product(S), subelem(S, css("p"), X), contains(X, re("stock")).
             else note(S, X) :- product(S), subelem(S, css("h3"), X).""",
        PRODUCT.format("")
        + """stock(S, X) :- product(S), subelem(S, css("p"), X), contains(X, re("stock")).
             note(S, X) :- stock(S, X).
             note(S, X) :- product(S), subelem(S, css("h3"), X), not stock(S, _).""",
    ),
}

if __name__ == "__main__":
    pages = [list_page(seed) for seed in range(20)]
    for name, (short, long) in PAIRS.items():
        runners = {"short": with_elog(short), "long": with_elog(long)}
        if list(map(runners["short"], pages)) != list(map(runners["long"], pages)):
            sys.exit(f"{name}: the two forms give other data")
        best = best_seconds(runners, pages)
        print(f"{name:20} {best['short'] / best['long']:.2f} of the time")
