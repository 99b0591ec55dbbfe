"""A crawl that is read a part at a time gives what a whole run gives, and holds few pages."""

import asyncio
import gc
import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import elog
from elog.engine.dom.document import Document
from elog.engine.page import RawPage
from elog.engine.runtime import parts
from elog.errors import InputError
from elog.io.web import PageLoader

SITE = "https://shop.example/"
CHECK = "<title>Just a moment...</title><script>check()</script>"
NEXT = """
next(S, U) :- root(S), subelem(S, "//a[@rel='next']/@href", U).
root(U, D) :- next(U), getDocument(U, D).
"""
ITEMS = """
item(S, X) :- root(S), subelem(S, "//li", X).
name(S, X) :- item(S), subelem(S, "b", X).
link(S, U) :- item(S), subelem(S, "a/@href", U).
"""
DETAILS = """
detail(S, D) :- link(S, U), getDocument(U, D).
size(S, X) :- detail(S), subelem(S, "//i", X).
"""
DETAILED = "@model { item* { name: text  size?: int } }" + ITEMS + DETAILS
PAGES_AS_RECORDS = """
@model { item* { size: int } }
item(S, D) :- root(S), subelem(S, "//li/a/@href", U), getDocument(U, D).
size(S, X) :- item(S), subelem(S, "//i", X).
"""
NUMBERED = """
number(0) :- root(_).
page(N, D) :- number(N), getDocument(concat("/list", N), D, 200).
number(M) :- page(N, _), M = N + 1.
"""
STREAMING = {
    "a list": "@model { title: text  item+ [min_count = 3] { name: text } }" + NEXT + ITEMS
    + 'title(S, X) :- root(S), subelem(S, "//h1", X).',
    "details": DETAILED,
    "pages and details": DETAILED + NEXT,
    "no model": NEXT + ITEMS + DETAILS,
    "paths": """@model { item* = "//li" { name: text = "b"  size*: int = "a/@href" / getDocument() / "//i" } }""" + NEXT,
    "pages as records": PAGES_AS_RECORDS,
    "pages as records of many lists": PAGES_AS_RECORDS + NEXT,
    "a fallback": "@model { item* { label: text } }" + NEXT + ITEMS + DETAILS + """
        label(S, X) :- item(S), detail(S, D), size(D, X).
        label(S, X) :- item(S), name(S, X), not sized(S, _).
        sized(S, X) :- item(S), detail(S, D), size(D, X).""",
    "a total of each record": "@model { item* { count: int } }" + NEXT + ITEMS + DETAILS
    + "count(S, N) :- item(S), N = count{D : detail(S, D)}.",
    "unary patterns": """@model { item* { name: text } }
        item(X) :- root(S), subelem(S, "//li", X).
        name(X) :- item(S), subelem(S, "b", X).""" + NEXT,
    "numbered pages": """@model { item* { name: text  size?: int } }
        item(S, X) :- root(S), page(_, D), subelem(D, "//li", X).
        name(S, X) :- item(S), subelem(S, "b", X).
        link(S, U) :- item(S), subelem(S, "a/@href", U).""" + DETAILS + NUMBERED,
    "details of the link": "@model { item* { size?: int } }" + NEXT + ITEMS
    + DETAILS.replace("detail(S, D) :- link(S,", "detail(U, D) :- link(_,"),
    "an alarm": DETAILED + NEXT + '@error odd.\nodd(X) :- size(_, X), X = "3".',
}  # fmt: skip
JOINING = {
    "`item` on other pages": "@model { total: int }" + NEXT + ITEMS + "total(N) :- N = count{X : item(_, X)}.",
    "`name` on other pages": "@model { item* { twin*: text } }" + NEXT + ITEMS
    + "twin(S, X) :- name(S, N), name(T, X), S != T, text(N) = text(X).",
    "every page that links to it": "@model { item* { label*: text } }" + NEXT + ITEMS + DETAILS
    + "label(D, X) :- detail(S, D), name(S, X).",
    "of every page that links": PAGES_AS_RECORDS.replace("size: int", "size: int  shelf*: text") + NEXT
    + 'shelf(D, N) :- root(S), subelem(S, "//li/a", A), getDocument(A, D), subelem(S, "//p", N).',
    "may also load the page": PAGES_AS_RECORDS.replace("size: int", "size: int  first*: bool") + NEXT
    + 'lead(S, D) :- root(S), subelem(S, "//li[1]/a", A), getDocument(A, D).\nfirst(D, true) :- lead(_, D).',
    "how a page was reached": "@model { via*: text }" + NEXT + "via(S, U) :- root(U, S).",
}  # fmt: skip


def shop(lists, details):
    """Each list is its items' numbers and its next lists. A detail is a size, or None for a 404."""
    pages = {}
    for number, (items, nexts) in enumerate(lists):
        rows = "".join(f'<li><b>Item {item}</b><a href="/item{item}">more</a></li>' for item in items)
        links = "".join(f'<a rel="next" href="/list{other}">next</a>' for other in nexts)
        pages[f"{SITE}list{number}"] = f"<h1>Shop</h1><p>Shelf {'abcdefgh'[number % 8]}{number}<ul>{rows}</ul>{links}"
    for number, size in enumerate(details):
        if size is not None:
            pages[f"{SITE}item{number}"] = f"<h1>Item {number}</h1><i>{size}</i>"

    def serve(url):
        serve.asked[url] += 1
        if url in pages:
            return pages[url]
        error = InputError("HTTP 404")
        error.page = RawPage("<p>gone", url, status=404)
        raise error

    serve.asked = Counter()
    return serve


def chain(lists, each):
    shelves = [(range(n * each, n * each + each), [n + 1] if n + 1 < lists else []) for n in range(lists)]
    return shop(shelves, range(lists * each))


def whole(wrapper, pages):
    load = PageLoader(pages, f"{SITE}list0", elog.Limits())
    extraction = wrapper.extractor.run(load.first_page(), {}, load)
    return wrapper.result_of(extraction, f"{SITE}list0", None, False)


@st.composite
def shops(draw):
    size = draw(st.integers(1, 5))
    shelf = st.tuples(st.lists(st.integers(0, 9), min_size=1, max_size=5), st.lists(st.integers(0, size), max_size=3))
    details = st.lists(st.sampled_from([1, 2, 3, 4, "many", None]), min_size=10, max_size=10)
    return draw(st.lists(shelf, min_size=size, max_size=size)), draw(details)


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(parts, "_BATCH_SIZE", 2)
    monkeypatch.setattr(parts, "_PAGES_AHEAD", 2)


@pytest.mark.parametrize("name", STREAMING)
def test_a_streamed_run_equals_a_whole_one(name, small_parts):
    wrapper = elog.compile(STREAMING[name])
    assert wrapper.extractor.stream_plan.obstacle is None

    @given(shops())
    @settings(max_examples=25)
    def check(site):
        pages = shop(*site)
        streamed, expected = wrapper.crawl(f"{SITE}list0", pages), whole(wrapper, shop(*site))
        assert (streamed.data, streamed.status) == (expected.data, expected.status)
        assert Counter(streamed.problems) == Counter(expected.problems)
        assert set(pages.asked.values()) == {1}
        assert [one.data for one in records_of(wrapper, shop(*site))[0]] == expected.data["item"]

    check()


def records_of(wrapper, pages, each="item", **options):
    records = []
    try:
        for record in wrapper.stream(f"{SITE}list0", pages, each=each, **options):
            records.append(record)
    except elog.StreamError as error:
        return records, error
    return records, None


@pytest.mark.parametrize("reason", JOINING)
def test_a_program_that_joins_across_pages_runs_whole(reason):
    wrapper = elog.compile(JOINING[reason])
    assert reason in wrapper.extractor.stream_plan.obstacle.message
    site = [([0, 1], [1]), ([1, 2], [])], [1, 2, 3]
    result = wrapper.crawl(f"{SITE}list0", shop(*site))
    assert (result.status, result.data) == ("success", whole(wrapper, shop(*site)).data)
    if "item" in result.data:
        assert [one.data for one in records_of(wrapper, shop(*site))[0]] == result.data["item"]


@pytest.mark.parametrize(
    ("name", "lists", "each"),
    [("pages and details", 40, 10), ("numbered pages", 40, 10), ("details", 1, 400), ("pages as records", 1, 400)],
)
def test_few_trees_are_alive_at_once(name, lists, each):
    def trees():
        return sum(issubclass(type(one), Document) for one in gc.get_objects())

    before, alive = trees(), []
    for count, _ in enumerate(elog.compile(STREAMING[name]).stream(f"{SITE}list0", chain(lists, each), each="item")):
        if count % 130 == 0:
            alive.append(trees() - before)
    assert count == 399
    assert max(alive) < 120


def test_a_record_comes_before_later_pages_are_asked_for():
    pages = chain(5, 2)
    first = next(elog.compile(DETAILED + NEXT).stream(f"{SITE}list0", pages, each="item"))
    assert first == {"name": "Item 0", "size": 0, "_source": f"{SITE}list0", "_status": "success"}
    assert f"{SITE}list1" not in pages.asked


def test_a_dead_link_is_a_problem_of_its_record():
    wrapper, site = elog.compile(DETAILED + NEXT), ([([0], [1]), ([1, 2], [])], [1, None, 3])
    result = wrapper.crawl(f"{SITE}list0", shop(*site))
    assert result.status == "failure"
    assert result.problems == (elog.Problem("dead-link", "item[1]", f"cannot load {SITE}item1: HTTP 404"),)
    records, error = records_of(wrapper, shop(*site))
    assert error is None
    assert [(one.source[-5:], one.status) for one in records] == [
        ("list0", "success"),
        ("list1", "failure"),
        ("list1", "success"),
    ]


def test_a_dead_list_ends_the_stream_with_an_error():
    records, error = records_of(elog.compile(DETAILED + NEXT), shop([([0], [1])], [1]))
    assert [one.status for one in records] == ["success"]
    assert (error.result.status, str(error)) == ("error", f"cannot load {SITE}list1: HTTP 404")


@pytest.mark.parametrize(("answer", "code"), [(CHECK, "unavailable"), (None, "document")])
def test_a_record_whose_page_did_not_come_is_no_success(answer, code):
    site = chain(1, 3)
    records, error = records_of(elog.compile(DETAILED), lambda url: answer if url.endswith("item1") else site(url))
    assert [[problem.code for problem in one.problems] for one in records] == [[], [code], []]
    assert (records[1].status, [problem.code for problem in error.result.problems]) == ("error", [code])


@pytest.mark.parametrize("bad", ["list70", "item3"])
def test_a_bot_check_is_found_anywhere_in_a_long_crawl(bad):
    site = chain(80, 2)
    result = elog.compile(DETAILED + NEXT).crawl(f"{SITE}list0", lambda url: CHECK if url == SITE + bad else site(url))
    assert [(problem.code, problem.message.split()[0]) for problem in result.problems] == [("unavailable", SITE + bad)]


def test_every_record_that_is_sent_to_one_bot_check_says_so():
    site = chain(4, 2)
    challenge = RawPage(CHECK, f"{SITE}challenge")
    records, _ = records_of(elog.compile(DETAILED + NEXT), lambda url: challenge if "item" in url else site(url))
    assert [one.status for one in records] == ["error"] * 8


def test_a_record_that_is_a_bot_check_itself_is_no_success():
    site, wrapper = chain(1, 3), elog.compile(PAGES_AS_RECORDS.replace("size:", "size?:"))
    records, _ = records_of(wrapper, lambda url: CHECK if url.endswith("item1") else site(url))
    assert [one.status for one in records] == ["success", "error", "success"]


def test_a_related_page_lends_no_values_to_the_record():
    rules = DETAILED + 'related(S, D) :- detail(S), subelem(S, "//a/@href", U), getDocument(U, D).'
    site = chain(1, 2)
    result = elog.compile(rules).crawl(f"{SITE}list0", lambda url: site(url) + '<a href="/item1">' * ("item0" in url))
    assert (result.status, [item["size"] for item in result.data["item"]]) == ("success", [0, 1])


def test_places_follow_the_order_of_the_stream():
    rules = PAGES_AS_RECORDS.replace("getDocument(U, D)", 'getDocument(concat(U, ""), D)') + NEXT
    result = elog.compile(rules).crawl(
        f"{SITE}list0",
        shop(
            [
                ([2], [1]),
                ([1], []),
            ],
            [0, 1, 2],
        ),
    )
    assert [item["size"] for item in result.data["item"]] == [2, 1]
    assert result.places()["item[0].size"].url == f"{SITE}item2"


def test_a_bot_check_that_the_rules_refuse_as_a_root_is_found():
    rules = DETAILED + NEXT.replace("getDocument(U, D).", 'getDocument(U, D), subelem(D, "//li", _).')
    site = chain(3, 2)
    result = elog.compile(rules).crawl(f"{SITE}list0", lambda url: CHECK if url.endswith("list2") else site(url))
    assert [problem.code for problem in result.problems] == ["unavailable"]


def test_a_page_that_was_let_go_comes_back_from_the_spool(monkeypatch):
    monkeypatch.setattr("elog.io.spool._MOST_IN_MEMORY", 0)
    pages = shop([([n, 0], [n + 1] if n < 29 else []) for n in range(30)], range(30))
    result = elog.compile(DETAILED + NEXT).crawl(f"{SITE}list0", pages)
    assert [item["size"] for item in result.data["item"]] == [size for n in range(30) for size in (n, 0)]
    assert result.places()["item[58].size"].url == f"{SITE}item29"
    assert set(pages.asked.values()) == {1}


def test_the_list_must_be_a_top_level_one():
    with pytest.raises(elog.UsageError, match="`name` is no top-level list; there are: item"):
        elog.compile(DETAILED).stream(SITE, each="name")


def test_asyncio_gets_the_same_records():
    wrapper = elog.compile(DETAILED + NEXT)

    async def both():
        streamed = [one.data async for one in wrapper.astream(f"{SITE}list0", chain(3, 2), each="item")]
        return streamed, (await wrapper.acrawl(f"{SITE}list0", chain(3, 2))).data["item"]

    streamed, crawled = asyncio.run(both())
    assert streamed == crawled == json.loads(wrapper.crawl(f"{SITE}list0", chain(3, 2)).to_json())["item"]
    assert len(streamed) == 6
