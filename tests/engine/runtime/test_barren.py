"""A page that was loaded for data and gave none is a problem, unless it is simply empty."""

import json

import pytest

import elog
from tests.support import problems

SITE = "https://shop.example"
LIST = """
    @model { title*: text  product* { name: text } }
    title(S, X) :- root(S), subelem(S, "//h1", X).
    product(S, X) :- root(S), subelem(S, css(".p"), X).
    name(S, X) :- product(S), subelem(S, "//b", X).
"""
NEXT = """root(U, D) :- root(S), subelem(S, "//a[@rel='next']/@href", U), getDocument(U, D)."""
DETAILS = """
    @model { product+ { ean?: text } }
    product(S, X) :- root(S), subelem(S, "//li", X).
    ean(S, X) :- product(S), subelem(S, "a/@href", U), getDocument(U, D), subelem(D, css(".ean"), X).
"""
RECORDS = '<li class="p"><b>Lamp</b></li><li class="p"><b>Saw</b></li>'
ON = '<a rel="next" href="/list?page=2">on</a>'
BOT_CHECK = '<title>Just a moment…</title><h1>One moment</h1><div class="cf"></div><script src="/c.js"></script>'
LOGIN = '<form><input name="user"><input type="password" name="password"></form>'


def framed(main, title="Lamps", heading="Lamps"):
    links = "".join(f'<a href="/{name}">{name}</a>' for name in ("home", "help", "about"))
    heading = heading and f"<h1>{heading}</h1>"
    return f'<title>{title}</title><script src="/a.js"></script><nav>{links}</nav><main>{heading}{main}</main>'


def second(page, first=None, rules=NEXT):
    first = first or framed(f'<ul class="list">{RECORDS}</ul>{ON}')
    return elog.compile(LIST + rules).extract(first, f"{SITE}/list", pages={f"{SITE}/list?page=2": page})


@pytest.mark.parametrize(
    ("page", "said"),
    [
        (BOT_CHECK, '"Just a moment…") gives no data, and is a bot check'),
        ("<script src='/challenge.js'></script>", "a bot check"),
        (framed("", "404 Not Found", "Oh no"), '"404 Not Found") gives no data, and is an error page'),
        (framed('<ul class="list"></ul>', heading="Page not found"), "is an error page"),
        (framed("<p>Diese Seite gibt es nicht.</p>", "Hoppla", "Hoppla"), '"Hoppla") gives no data, no link'),
        (framed("<p>Too much traffic.</p>", heading=""), "no link to follow"),
        (framed(f'<ul class="list"></ul>{LOGIN}'), "asks for a password"),
        (
            framed('<ul class="list"><li class="new"><i>Lamp</i><li class="new"><i>Saw</i></ul>', heading="Sale"),
            "no link",
        ),
        ('{"error": "slow down"}', "no link to follow"),
        ("Service paused", '"Service paused"'),
    ],
)
def test_a_page_that_ends_a_crawl_with_nothing_is_named(page, said):
    result = second(page)
    assert (result.status, problems(result), len(result.data["product"])) == ("error", [("barren", None)], 2)
    assert result.problems[0].message.startswith(f"{SITE}/list?page=2") and said in result.problems[0].message


@pytest.mark.parametrize(
    "page",
    [
        framed('<ul class="list"></ul>'),
        framed('<ul class="list empty"></ul><p>No more products.</p>', "Hats", "Hats"),
        framed('<ul class="list"><li>Nothing here yet</li></ul>', heading=""),
        framed("<p>No products were found.</p>"),
        framed("<p>Keine Treffer.</p>", "Lamps – Seite 2 von 2"),
    ],
)
def test_the_list_without_its_records_ends_a_crawl(page):
    assert second(page).status == "success"


@pytest.mark.parametrize(
    ("full", "empty"),
    [
        (
            '<table><tr><th>Name<tr class="p"><td><b>A</b><tr class="p"><td><b>B</b></table>',
            "<table><tr><th>Name</table>",
        ),
        ('<table><tr class="p"><td><b>A</b><tr class="p"><td><b>B</b></table>', "<table></table>"),
        ('<div id="r"><h2>Found</h2><p class="p"><b>A</b></div>', '<div id="r"><h2>Found</h2></div>'),
        ('<title>Shop</title><p class="p"><b>A</b>', "<title>Shop</title>"),
    ],
)
def test_any_holder_of_records_may_be_empty(full, empty):
    assert second(empty, full + ON).status == "success"


def test_a_wrapper_can_say_what_its_empty_page_is():
    rules = NEXT + '@empty ended  ended(S) :- root(S), subelem(S, css(".end"), _).'
    assert second('<p class="end">That is all.</p>', rules=rules).status == "success"
    assert second(BOT_CHECK, rules=rules).status == "error"
    with pytest.raises(elog.ProgramError, match="no rule defines `ended`"):
        elog.compile("@empty ended " + LIST)


def test_a_page_that_leads_on_needs_no_records():
    pages = {f"{SITE}/list?page=2": '<a rel="next" href="/3">on</a>', f"{SITE}/3": f"<ul>{RECORDS}</ul>"}
    assert elog.compile(LIST + NEXT).extract(ON, SITE, pages=pages).status == "success"


def test_a_crawl_of_a_whole_site_may_meet_other_pages():
    wrapper = elog.compile(LIST + 'root(U, D) :- root(S), subelem(S, "//a/@href", U), getDocument(U, D).')
    pages = {f"{SITE}/home": framed(LOGIN, "In"), f"{SITE}/help": framed("Ask", "Help"), f"{SITE}/about": framed("We")}
    assert wrapper.extract(framed(RECORDS), SITE, pages=pages).status == "success"
    pages[f"{SITE}/about"] = framed("", "Error 404")
    assert problems(wrapper.extract(framed(RECORDS), SITE, pages=pages)) == [("barren", None)]


def test_a_bot_check_amid_counted_pages_is_named():
    rules = 'n(2). n(3). root(U, D) :- n(N), U = concat("/list?page=", N), getDocument(U, D).'
    pages = {f"{SITE}/list?page=2": BOT_CHECK, f"{SITE}/list?page=3": framed(RECORDS, "Saws")}
    result = elog.compile(LIST + rules).extract(framed(RECORDS), SITE, pages=pages)
    assert (problems(result), len(result.data["product"])) == ([("barren", None)], 4)


@pytest.mark.parametrize(
    ("last", "status"),
    [
        ({"data": {"items": []}}, "success"),
        ({"data": {"items": None}, "next": None}, "success"),
        ({"message": "rate limited"}, "error"),
        ({"data": {"items": []}, "errors": ["timeout"]}, "error"),
    ],
)
def test_an_api_ends_with_an_empty_list(last, status):
    wrapper = elog.compile("""@model { name*: text }
        name(S, X) :- root(S), json(S, "data.items.name", X).
        root(U, D) :- root(S), json(S, "next", U), getDocument(U, D).""")
    first = json.dumps({"data": {"items": [{"name": "Lamp"}]}, "next": f"{SITE}/2"})
    assert wrapper.extract(first, SITE, pages={f"{SITE}/2": json.dumps(last)}).status == status


@pytest.mark.parametrize(
    ("page", "status"),
    [
        (framed("<p>No barcode is known.</p>", "Saw", "Saw"), "success"),
        (framed("", "Peugeot 404", "404 jeans"), "success"),
        (BOT_CHECK, "error"),
        (framed("", "Shop", "404 - gone"), "error"),
        (LOGIN, "error"),
        ('<div class="wall"><h2>Sorry</h2><p>Unusual traffic.</p></div>', "error"),
    ],
)
def test_a_detail_page_may_lack_its_optional_fields_but_must_be_one(page, status):
    pages = {f"{SITE}/1": framed('<span class="ean">1</span>', "Lamp"), f"{SITE}/2": page}
    result = elog.compile(DETAILS).extract('<li><a href="/1">a</a><li><a href="/2">b</a>', SITE, pages=pages)
    assert (result.status, [product["ean"] for product in result.data["product"]]) == (status, ["1", None])


def test_details_that_are_all_blocked_are_all_named():
    pages = dict.fromkeys([f"{SITE}/1", f"{SITE}/2"], BOT_CHECK)
    result = elog.compile(DETAILS).extract('<li><a href="/1">a</a><li><a href="/2">b</a>', SITE, pages=pages)
    assert problems(result) == [("barren", None)] * 2


def test_the_input_itself_may_be_empty_but_no_bot_check():
    wrapper = elog.compile(LIST)
    assert wrapper.extract(framed("<p>Nothing matches.</p>", "Search", "Product not found"), SITE).status == "success"
    assert problems(wrapper.extract(BOT_CHECK, SITE)) == [("barren", None)]
    assert wrapper.extract(BOT_CHECK.replace("h1", "p") + RECORDS, SITE).status == "success"
