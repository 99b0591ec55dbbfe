"""The same two extractions in each tool, from HTML text to equal dicts."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any
from urllib.parse import urljoin

import parsel
import scrapling
import turbohtml
from lxml import etree
from pages import URL, detail_page, list_page

import elog

Extract = Callable[[str], Any]


def has(name: str) -> str:
    return f"contains(concat(' ', normalize-space(@class), ' '), ' {name} ')"


LIST_MODEL = "@model { product+ { title: text  link: url  price: price  stock?: text  tag*: text } }"
LIST_CSS = f"""{LIST_MODEL}
product(S, X) :- root(_, S), subelem(S, css("article.product"), X).
title(S, X) :- product(S), subelem(S, css("h3 a"), X).
link(S, X)  :- title(S, A), subatt(A, "href", X).
price(S, X) :- product(S), subelem(S, css("p.price"), X).
stock(S, X) :- product(S), subelem(S, css("p.stock"), X).
tag(S, X)   :- product(S), subelem(S, css("a.tag"), X)."""
LIST_PATHS = [
    f"//article[{has('product')}]",
    "h3/a",
    "h3/a/@href",
    ".//p[@class='price']",
    ".//p[@class='stock']",
    "a[@class='tag']",
]
LIST_XPATH = LIST_MODEL + "".join(
    f'{name}(S, X) :- {"root" if name == "product" else "product"}(S), subelem(S, "{path}", X).\n'
    for name, path in zip(("product", "title", "link", "price", "stock", "tag"), LIST_PATHS, strict=True)
)
DETAIL_MODEL = "@model { title: text  photo: url  price: price  brand: text  description: text  feature*: text }"
DETAIL_PATHS = {
    "title": "//h1",
    "photo": "//img[@id='photo']/@src",
    "price": "//p[@class='price']",
    "brand": "//th[.='Brand']/following-sibling::td",
    "description": "//div[@id='description']",
    "feature": "//ul[@class='features']/li",
}
DETAIL_XPATH = DETAIL_MODEL + "".join(
    f'{name}(S, X) :- root(S), subelem(S, "{path}", X).\n' for name, path in DETAIL_PATHS.items()
)


def with_elog(rules: str, **options: Any) -> Extract:
    wrapper = elog.compile(rules, **options)
    return lambda html: wrapper.extract(html, URL).data


def with_learning(rules: str, make: Callable[[int], str]) -> Extract:
    """Learned from three other pages, which the written wrapper labels. It runs with all its checks."""
    written = with_elog(rules)
    wrapper = elog.learn([(page, written(page), URL) for page in map(make, range(100, 103))])
    return lambda html: wrapper.extract(html, URL).data


def price(text: str) -> dict[str, Any]:
    return {"amount": Decimal(text[1:]), "currency": "GBP"}


def tidy(text: str) -> str:
    return " ".join(text.split())


def with_selectors(selector: Callable[[str], Any]) -> tuple[Extract, Extract]:
    """As in a Scrapy spider. Scrapling has the same interface."""

    def text(node: Any, path: str) -> str:
        return tidy("".join(node.xpath(f"{path}//text()").getall()))

    def listing(html: str) -> Any:
        products, title, link, cost, stock, tag = LIST_PATHS
        return {
            "product": [
                {
                    "title": tidy(card.xpath(f"{title}/text()").get()),
                    "link": urljoin(URL, card.xpath(link).get()),
                    "price": price(card.xpath(f"{cost}/text()").get()),
                    "stock": text(card, stock) or None,
                    "tag": [tidy(word) for word in card.xpath(f"{tag}/text()").getall()],
                }
                for card in selector(html).xpath(products)
            ]
        }

    def detail(html: str) -> Any:
        page, paths = selector(html), DETAIL_PATHS
        return {
            "title": text(page, paths["title"]),
            "photo": urljoin(URL, page.xpath(paths["photo"]).get()),
            "price": price(text(page, paths["price"])),
            "brand": text(page, paths["brand"]),
            "description": text(page, paths["description"]),
            "feature": [tidy(item) for item in page.xpath(paths["feature"] + "/text()").getall()],
        }

    return listing, detail


def by_hand(parse: Extract, compile_path: Callable[[str], Any], raw: Callable[[Any], str]) -> tuple[Extract, Extract]:
    """With each XPath compiled once."""
    products, title, link, cost, stock, tag = map(compile_path, LIST_PATHS)
    paths = {name: compile_path(path) for name, path in DETAIL_PATHS.items()}

    def listing(html: str) -> Any:
        return {
            "product": [
                {
                    "title": tidy(raw(title(card)[0])),
                    "link": urljoin(URL, link(card)[0]),
                    "price": price(raw(cost(card)[0])),
                    "stock": tidy(raw(found[0])) if (found := stock(card)) else None,
                    "tag": [tidy(raw(word)) for word in tag(card)],
                }
                for card in products(parse(html))
            ]
        }

    def detail(html: str) -> Any:
        page = parse(html)
        return {
            "title": tidy(raw(paths["title"](page)[0])),
            "photo": urljoin(URL, paths["photo"](page)[0]),
            "price": price(raw(paths["price"](page)[0])),
            "brand": tidy(raw(paths["brand"](page)[0])),
            "description": tidy(raw(paths["description"](page)[0])),
            "feature": [tidy(raw(item)) for item in paths["feature"](page)],
        }

    return listing, detail


def contenders() -> dict[str, tuple[Extract, Extract | None]]:
    """Each one's way with a list page and with a detail page. The first is the yardstick."""
    return {
        "parsel": with_selectors(lambda html: parsel.Selector(html)),
        "Scrapling": with_selectors(scrapling.Selector),
        "lxml by hand": by_hand(
            etree.HTML, lambda path: etree.XPath(path, smart_strings=False), lambda node: "".join(node.itertext())
        ),
        "turbohtml by hand": by_hand(turbohtml.parse, turbohtml.XPath, lambda node: node.text),
        "Elog": (with_elog(LIST_XPATH), with_elog(DETAIL_XPATH)),
        "Elog, CSS selectors": (with_elog(LIST_CSS), None),
        "Elog, learned": (with_learning(LIST_XPATH, list_page), with_learning(DETAIL_XPATH, detail_page)),
        "Elog on lxml": (with_elog(LIST_XPATH, parser="lxml"), with_elog(DETAIL_XPATH, parser="lxml")),
    }
