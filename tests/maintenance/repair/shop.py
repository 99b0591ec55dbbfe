"""A small shop in several layouts, with the data that each page holds."""

import json
import re
from decimal import Decimal
from functools import cache
from pathlib import Path

import elog
from elog.induction.learner.samples import sample_of
from elog.maintenance.repair.companions import train_companion
from elog.wrappers.ocer.file import dump

URL = "https://books.example/list"
TITLES = [
    "Tide Tables for Beginners", "Fifty Useful Knots", "The Lighthouse Keeper", "Salt and Rope", "A Year of Gales",
    "Charts of the North Sea", "Small Boat Engines", "Reading the Weather", "Harbour Cooking", "The Last Ferry",
    "Stars for Sailors", "Wooden Hulls", "Night Passages", "The Pilot's Daughter", "Sails and Their Repair",
]  # fmt: skip
AUTHORS = ["Ada Marsh", "Tom Reed", "Ines Costa", "Olu Bankole", "Mei Tanaka", "Jon Berg", "Sara Quinn"]

OLD = """<article class="product"><h3><a href="/b/{n}">{title}</a></h3><p class="author">{author}</p>
<table><tr><th>Price</th><td>£{amount}</td></tr></table>{stock}</article>"""
RENAMED = OLD.replace('class="author"', 'class="writer"')
REDESIGNED = """<li class="tile"><div class="tile-head"><a class="name" href="/b/{n}">{title}</a></div>
<div class="tile-foot"><em class="byline">{author}</em> <strong class="cost">£{amount}</strong>{stock}</div></li>"""
AUTHOR = '<p class="author">{author}</p>'
WRAPPED = OLD.replace("<h3>", "<h3><div>").replace("</h3>", "</div></h3>")
DIVS = re.sub("</?table>", "", re.sub(r"(</?)t[rhd]>", r"\1div>", OLD))
REORDERED = OLD.replace(AUTHOR, "").replace("<h3>", '<p class="by">{author}</p><h3>')
WITHOUT_AUTHOR = OLD.replace(AUTHOR, "")
FLAT = '<h2><a href="/b/{n}">{title}</a></h2><p class="author">{author}</p><p class="cost">£{amount}</p>{stock}'
CHANGES = {"renamed": RENAMED, "wrapped": WRAPPED, "divs": DIVS, "reordered": REORDERED}
STOCK = '<span class="stock">{} in stock</span>'
BLOCKED = "<html><body><h1>Access denied</h1><p>Please prove that you are a person.</p></body></html>"

RULES = """\
% The shop's list.
@model {
  book+ {
    title: text
    link: url
    author: text
    price: price
    stock?: int
  }
}

book(S, X)   :- root(_, S), subelem(S, css("article.product"), X).  % one a tile
title(S, X)  :- book(S), subelem(S, "//h3/a", X).
link(S, X)   :- title(S, A), subatt(A, "href", X).
% Translators are not listed.
author(S, X) :- book(S), subelem(S, css("p.author"), X).
price(S, X)  :- book(S), subelem(S, "//td", X), before(S, X, "//th[.='Price']", 0, 0), isPrice(X).
stock(S, X)  :- book(S), subtext(S, re("(\\d+) in stock"), X).
"""


def books(number):
    return [
        {
            "title": TITLES[n % len(TITLES)],
            "link": f"https://books.example/b/{n}",
            "author": AUTHORS[n % len(AUTHORS)],
            "price": {"amount": Decimal(f"{8 + n * 3 % 23}.{50 + n % 50}"), "currency": "GBP"},
            "stock": None if n % 5 == 2 else 3 + n * 7 % 31,
        }
        for n in range(5 * number, 5 * number + 5)
    ]


def labels(number):
    return {"book": books(number)}


def page(number, layout=OLD, stock=STOCK):
    records = "\n".join(
        layout.format(
            n=book["link"].rpartition("/")[2],
            title=book["title"],
            author=book["author"],
            amount=book["price"]["amount"],
            stock=stock.format(book["stock"]) if book["stock"] else "",
        )
        for book in books(number)
    )
    return f"""<html lang="en-GB"><head><title>Harbour Books</title><base href="{URL}"></head><body>
<nav><a href="/">Home</a> <a href="/basket">Basket</a></nav><main><h1>Sea books</h1>
<div id="results">{records}</div></main><footer><p>Open every day</p></footer></body></html>"""


def save(path: Path, markup, labelled=None):
    path.write_text(markup, encoding="utf-8")
    if labelled is not None:
        path.with_suffix(".json").write_text(json.dumps(labelled, default=float), encoding="utf-8")
    return path


def files_in(folder: Path):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@cache
def _companion_text(rules, layout):
    samples = [sample_of(page(n, layout), {}, None, partial=False, name=f"{n}.html") for n in (0, 1)]
    return train_companion(elog.compile(rules), samples).text


@cache
def _learned_text():
    return dump(elog.learn([(page(n), labels(n)) for n in (0, 1)]).learned)


def written(folder: Path, rules=RULES, layout=OLD):
    """With a companion that knows pages 0 and 1."""
    save(folder / "books.elog.ocer", _companion_text(rules, layout))
    return save(folder / "books.elog", rules)


def learned(folder: Path):
    return save(folder / "books.ocer", _learned_text())
