"""Wrappers and short ways to crawl, for the tests of fetching."""

import json

import elog
from tests.support import REPO, command

WRAPPERS = REPO / "examples/webshop/wrappers"
PRODUCTS, DETAILS, SEARCH, ORDERS = (
    elog.load(WRAPPERS / f"{name}.elog") for name in ("products", "details", "search", "orders")
)
FOLLOW = elog.compile("""
    @model { item*: text }
    item(S, X) :- root(S), subelem(S, "//li", X).
    root(U, D) :- root(S), subelem(S, "//a/@href", U), getDocument(U, D).
""")


def page(item, *links):
    return f"<li>{item}</li>" + "".join(f'<a href="{link}">on</a>' for link in links)


def crawl(url, wrapper=FOLLOW, params=None, **settings):
    return wrapper.crawl(url, elog.Web(**{"retry_delay": 0, **settings}), params=params)


def messages(result):
    return [problem.message for problem in result.problems]


def names(result):
    return [product["name"] for product in result.data["product"]]


def run(*args, **options):
    done = command("run", *args, **options)
    return done.returncode, [json.loads(line) for line in done.stdout.splitlines()], done.stderr.decode()
