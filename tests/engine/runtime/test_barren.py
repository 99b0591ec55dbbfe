"""A page that was loaded for data and gave none is a problem, unless it is simply empty."""

import json
from types import SimpleNamespace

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


def response(path, text, kind="text/html"):
    """What a request gives that ends at this path."""
    return SimpleNamespace(url=SITE + path, content=text.encode(), headers={"content-type": kind}, status_code=200)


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
        ('{"error": "slow down"}', "reports an error"),
        ("<b>Fatal error</b>: out of memory", "a site in trouble"),
        (framed("<p>Something went wrong. Please try again later.</p>"), "reports a fault"),
        (framed('<ul class="list"><li>Error loading products</li></ul>'), "reports a fault"),
        (framed('<p><a href="/in">Sign in</a> to see more.</p>'), "reports a fault"),
        (framed('<div class="g-recaptcha" data-sitekey="k"></div>'), "is a bot check"),
        (framed('<ul class="list"><li class="skeleton"><li class="skeleton"></ul>'), "no link"),
        ("Service paused", '"Service paused"'),
    ],
)
def test_a_page_that_ends_a_crawl_with_nothing_is_named(page, said):
    result = second(page)
    assert (result.status, len(result.problems), len(result.data["product"])) == ("error", 1, 2)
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
    assert (problems(result), len(result.data["product"])) == ([("unavailable", None)], 4)


@pytest.mark.parametrize(
    ("last", "status"),
    [
        ({"data": {"items": []}}, "success"),
        ({"data": {"items": None}, "next": None}, "success"),
        ({"data": {}}, "success"),
        ({"data": None}, "error"),
        ({"success": False, "data": {"items": []}}, "error"),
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


API = '@model { item* { name: text } } name(S, X) :- item(S), json(S, "name", X).'
LAMPS, FACETS = [{"name": "Lamp"}], [{"field": "brand"}]


@pytest.mark.parametrize("url", [SITE, None])
@pytest.mark.parametrize(
    ("path", "answer", "found"),
    [
        ("items", {"results": LAMPS}, "results"),
        ("items", {"total": 1, "data": {"items": LAMPS}}, "data.items"),
        ("items", {"hits": [{"title": "Lamp"}]}, "hits"),
        ("items", LAMPS, "$"),
        ("data.items[*]", {"data": {"rows": LAMPS}}, "data.rows"),
        ("..items", {"data": {"rows": LAMPS}}, "data.rows"),
        ("items", {"items": []}, None),
        ("items", [], None),
        ("items", {"total": 0}, None),
        ("items", {"items": None, "total": 0}, None),
        ("items", {"items": [], "facets": FACETS}, None),
        ("items", {"meta": {"total_count": 0}, "facets": FACETS}, None),
        ("items", {"terms": ["lamp"]}, None),
        ("data.items", {"data": None, "facets": FACETS}, None),
        ("..items", {"data": [{"items": []}], "facets": FACETS}, None),
        ("items[?@.name == 'Saw']", {"items": LAMPS}, None),
    ],
)
def test_records_elsewhere_than_the_rules_look_are_no_empty_list(path, answer, found, url):
    result = elog.compile(f'{API} item(S, X) :- root(S), json(S, "{path}", X).').extract(json.dumps(answer), url)
    assert problems(result) == ([("barren", None)] if found else [])
    assert not found or f"no `{path}`, but a list of records at `{found}`" in result.problems[0].message


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        ({"message": "Invalid API key"}, "error"),
        ({"detail": "Not authenticated"}, "error"),
        ({"total": 5}, "error"),
        ({"message": "No results found"}, "success"),
        ({"message": "OK"}, "success"),
        ({"message": "Beta version", "items": []}, "success"),
        ({}, "success"),
    ],
)
def test_a_refusal_or_a_total_in_place_of_the_list_is_no_empty_list(answer, status):
    wrapper = elog.compile(f'{API} item(S, X) :- root(S), json(S, "items", X).')
    assert wrapper.extract(json.dumps(answer), SITE).status == status


@pytest.mark.parametrize(("key", "status"), [("items", "success"), ("results", "error")])
def test_a_moved_list_is_found_through_helpers_and_on_linked_pages(key, status):
    wrapper = elog.compile(f"""{API}
        answer(D) :- root(D).
        answer(D) :- answer(Before), json(Before, "next", U), getDocument(U, D).
        item(S, X) :- root(S), answer(D), json(D, "data", B), json(B, "items", X).""")
    first = json.dumps({"data": {"items": LAMPS}, "next": f"{SITE}/2"})
    assert wrapper.extract(first, SITE, pages={f"{SITE}/2": json.dumps({"data": {key: LAMPS}})}).status == status


@pytest.mark.parametrize(("other", "status"), [(FACETS, "success"), (LAMPS, "error")])
def test_one_thing_may_lack_a_list_and_have_another_of_another_kind(other, status):
    rules = 'item(S, X) :- root(S), json(S, "items", X). title(S, X) :- root(S), json(S, "title", X).'
    wrapper = elog.compile(API.replace("item*", "title: text item*") + rules)
    assert wrapper.extract(json.dumps({"title": "Set", "other": other}), SITE).status == status


@pytest.mark.parametrize(
    ("page", "status"),
    [
        (framed("<p>No barcode is known.</p>", "Saw", "Saw"), "success"),
        (framed("", "Peugeot 404", "404 jeans"), "success"),
        (BOT_CHECK, "error"),
        (framed("", "Shop", "404 - gone"), "error"),
        (LOGIN, "error"),
        (framed("".join(f'<i class="{name}">x</i>' for name in "abcdefghijkl"), "Saw", "Saw"), "success"),
        (response("/2", "size,weight\n1,2\n", "text/csv"), "success"),
        (response("/", framed("<p>Welcome</p>", "Home", "Home")), "error"),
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
    assert problems(result) == [("unavailable", None)] * 2


def test_the_input_itself_may_be_empty_but_no_bot_check():
    wrapper = elog.compile(LIST)
    assert wrapper.extract(framed("<p>Nothing matches.</p>", "Search", "Product not found"), SITE).status == "success"
    assert problems(wrapper.extract(BOT_CHECK, SITE)) == [("unavailable", None)]
    assert wrapper.extract(BOT_CHECK.replace("h1", "p") + RECORDS, SITE).status == "success"


def test_a_bot_check_says_what_to_do_and_is_no_failure_of_the_rules():
    (problem, *_) = elog.compile(LIST.replace("product*", "product+")).extract(BOT_CHECK, SITE).problems
    assert problem.code == "unavailable" and "--delay" in problem.message and "@empty" not in problem.message


def test_a_saved_bot_check_is_no_success():
    wrapper = elog.compile(LIST)
    assert problems(wrapper.extract(BOT_CHECK)) == [("unavailable", None)]
    assert wrapper.extract("<script>1</script>").status == "success"


@pytest.mark.parametrize(
    ("page", "url"),
    [
        (framed("", "Search: captcha", "Search: captcha"), "/search?q=captcha"),
        (f"<header>{LOGIN}</header>" + framed("", "Hats", "Hats"), "/hats"),
        ("<title>Jobs</title><script src=/count.js></script><p>No open positions.</p>", "/jobs"),
    ],
)
def test_an_empty_input_may_resemble_a_stand_in(page, url):
    assert elog.compile(LIST).extract(page, SITE + url).status == "success"


def categories(hats, lamps=None, rules=LIST):
    wrapper = elog.compile(rules + 'root(U, D) :- root(S), subelem(S, css("a.c"), U), getDocument(U, D).')
    home = framed('<a class="c" href="/c/1">Lamps</a><a class="c" href="/c/2">Hats (0)</a>', "Home", "Home")
    pages = {f"{SITE}/c/1": lamps or framed(f'<ul class="list">{RECORDS}</ul>'), f"{SITE}/c/2": hats}
    return wrapper.extract(home, SITE, pages=pages).status


@pytest.mark.parametrize(
    "remark",
    [
        '<div class="woocommerce-info">No products were found matching your selection.</div>',
        '<div class="collection--empty"><h2>No products found<br><a href="/c/2">remove all filters</a></h2></div>',
        '<div class="message info empty"><div>We can\'t find products matching the selection.</div></div>',
        "<p>該当する商品がありません。</p>",
        "",
    ],
)
def test_a_category_may_be_empty(remark):
    empty = framed(remark, "Hats", "Hats")
    assert categories(empty) == categories(empty, framed(remark)) == "success"


def test_a_category_must_be_the_one_that_its_link_names():
    assert categories(framed("<p>Tätä sivua ei ole.</p>", "Hups", "Hups")) == "error"


def test_rules_may_pass_over_all_the_records_of_a_page():
    picky = LIST.replace('css(".p"), X)', 'css(".p"), X), text(X) = "Lamp"')
    others = framed(f'<ul class="list">{RECORDS.replace("Lamp", "Cap")}</ul>', "Sale", "Sale")
    assert categories(others, rules=picky) == "success"


def test_a_form_may_find_nothing():
    rules = 'root(F, D) :- root(S), subelem(S, css("#s"), F), getDocument(submit(F, "q", "x"), D).'
    form, pages = '<form id="s" action="/s"><input name="q"></form>', {f"{SITE}/s?q=x": framed("Ei osumia", "Haku")}
    assert elog.compile(LIST + rules).extract(framed(form), SITE, pages=pages).status == "success"


def listing(number, count=2):
    records = "".join(f'<li class="p"><b>{number}.{index}</b></li>' for index in range(count))
    return framed(f'<ul class="list">{records}</ul><a rel="next" href="/list?page={number + 1}">on</a>')


@pytest.mark.parametrize(
    ("later", "status"),
    [
        ([response("/list", listing(1))], "error"),
        ([listing(2), response("/list", listing(1))], "error"),
        ([listing(2), listing(1)], "error"),
        ([response("/", framed(RECORDS, "Home", "Bestsellers"))], "error"),
        ([framed(RECORDS, "Page not found", "You may like")], "error"),
        ([listing(2, count=1), response("/list", listing(1))], "success"),
        ([listing(2), response("/list?page=2", listing(2))], "success"),
        ([listing(1)], "success"),
    ],
)
def test_a_later_page_that_is_another_one_cuts_the_list_short(later, status):
    pages = {f"{SITE}/list?page={number}": page for number, page in enumerate(later, 2)}
    assert elog.compile(LIST + NEXT).extract(listing(1), f"{SITE}/list", pages=pages).status == status


@pytest.mark.parametrize(
    ("page", "status"),
    [
        (BOT_CHECK, "error"),
        (framed("", heading="Page not found"), "error"),
        (framed("", heading="Access denied"), "success"),
    ],
)
def test_a_heading_is_no_data_where_it_is_a_notice(page, status):
    wrapper = elog.compile(DETAILS.replace("ean?", "name").replace("ean(", "name(").replace('".ean"', '"h1"'))
    assert wrapper.extract('<li><a href="/1">a</a>', SITE, pages={f"{SITE}/1": page}).status == status
    alone = elog.compile('@model { name: text } name(S, X) :- root(S), subelem(S, "//h1", X).')
    assert alone.extract(page, SITE).status == status


def test_a_page_may_be_loaded_for_its_cookie():
    wrapper = elog.compile("""@model { name*: text }
        name(S, X) :- root(S), getDocument("/store", _), getDocument("/list", D), subelem(D, "//b", X).""")
    pages = {f"{SITE}/store": "<script>history.back()</script>", f"{SITE}/list": framed(RECORDS)}
    assert wrapper.extract(framed(""), SITE, pages=pages).status == "success"


@pytest.mark.parametrize(
    ("main", "status"),
    [
        ("<ul id=deals></ul><script>fill(document.getElementById('deals'))</script>", "error"),
        ('<table><tbody id=deals></tbody></table><script>$("#deals").load("/rows")</script>', "error"),
        ("<ul id=deals> <!-- rows --> </ul><script>$('main ul#deals>li')</script>", "error"),
        ("<ul id=deals></ul><script>fill('#deals-banner', 'deals of the day')</script>", "success"),
        ("<ul id=deals></ul><p>No offers today</p><script>fill('#deals')</script>", "success"),
        ("<ul id=deals></ul><script>track('page')</script>", "success"),
        ("<aside><ul id=cart></ul></aside><script>fill('#cart')</script>", "success"),
    ],
)
@pytest.mark.parametrize("url", [SITE, None])
def test_a_list_that_a_script_has_yet_to_fill_is_no_empty_one(main, status, url):
    page = f"<nav><a href=/a>A</a> <a href=/b>B</a> <a href=/c>C</a></nav><h1>Deals</h1>{main}"
    result = elog.compile('@model { deal* = css("#deals > *") { name: text = "." } }').extract(page, url)
    assert result.status == status
    assert status == "success" or "--browser" in result.problems[0].message
