"""Broken JSON is not absent data, and is no fault where nothing is lost."""

import pytest

import elog
from tests.support import problems

SITE = "https://shop.example/"
N = 'n: int [default = 0] = "//script" / json("n")'
ITEMS = 'n*: int = appdata() / json("..items")'
LD = '<script type="application/ld+json">{}</script>'.format
PRODUCT, CRUMBS = LD('{"@type": "Product", "name": "Saw"}'), LD('{"@type": "BreadcrumbList", "name": "a "b" c"}')


@pytest.mark.parametrize(
    ("fields", "page"),
    [
        (N, '<script>{"n":5,,</script>'),
        (N, '<script>{"a":5,</script>'),
        (N, '<script>var state = {"n":5,,};</script>'),
        (N, '<script>{"a":1}</script><script>{"n":5,,}</script>'),
        (N, '<script>var env = {"a":1}; var state = {"n":5,"m":"ab</script>'),
        (ITEMS, '<script>window.__ENV__ = {"a":1}; window.__STATE__ = {"items":[1,2</script>'),
        (ITEMS, '<script>start(); window.__STATE__ = {"items":[1,</script>'),
        (ITEMS, '<script>start(); window.__STATE__ = {items:[1],more:"ab</script>'),
        (ITEMS, '<script id=__NEXT_DATA__ type=application/json>{"props":{"items":[1,</script>'),
        (ITEMS, r'<script>self.__next_f.push([1,"1:{\"items\":[1,</script>'),
        ('n*: text = jsonld("Product") / json("name")', PRODUCT + LD('{"@type": "Product", "name": "Ax')),
        (ITEMS, '<script>window.__A__ = {"items":[1]}; window.__B__ = {"items":[2,</script>'),
        (ITEMS, '<script>window.__INITIAL_STATE__ = {"items":[1,</script>'),
        ('n?: text = jsonld("Product") / json("name")', LD('{"@type": "Product", "name": "Sa') + LD('{"@type": "A"}')),
    ],
)
def test_a_field_that_is_lost_in_broken_json_is_a_problem(fields, page):
    result = elog.compile(f"@model {{ {fields} }}").extract(page)
    assert (result.status, problems(result)) == ("failure", [("json", "n")])
    assert "is broken" in result.problems[0].message


@pytest.mark.parametrize(
    ("fields", "page"),
    [
        (N, '<script>{"n":5,,</script><script>{"n":1}</script>'),
        (N, '<script>{"a":5,,</script><script>{"b":1}</script>'),
        (N, "<script>if (a) { b('</script><script>{{ n }}</script><script>[sic</script>"),
        (N, '<script type=text/template>{"n": <%= n</script>'),
        (ITEMS, "<script>window.__STATE__ = {items:,}</script>"),
        (ITEMS, '<script type=application/json>{"items":[1,</script>'),
        ('n?: text = "//h2"  m: text = jsonld("Product") / json("name")', CRUMBS + PRODUCT),
        ('n*: text = jsonld("Product") / json("name")', CRUMBS + PRODUCT),
        ('n?: text = jsonld("Offer") / json("name")', CRUMBS + PRODUCT),
        ('p = jsonld("Product") { name: text = json("name")  sku?: text = json("sku") }', CRUMBS + PRODUCT),
    ],
)
def test_broken_json_that_loses_nothing_is_no_problem(fields, page):
    assert elog.compile(f"@model {{ {fields} }}").extract(page).status == "success"


def test_only_the_record_with_the_broken_json_has_the_problem():
    wrapper = elog.compile('@model { r* = "//li" { n: int [default = 0] = "@data-j" / json("n") } }')
    page = """<li data-j='{"n":1}'><li data-j='{"n":2,,'><li data-j='{}'><li>"""
    assert problems(wrapper.extract(page)) == [("json", "r[1].n")]
    records = wrapper.stream(SITE, {SITE: page}, each="r")
    assert [record.status for record in records] == ["success", "failure", "success", "success"]


def test_a_crawl_names_the_linked_page_and_the_top_level_field():
    fields = f'{N}  r* = "//a" {{ m?: int = "@href" / getDocument() / "//script" / json("m") }}'
    pages = {
        SITE: '<script>{"n":5,,</script><a href=a>a</a><a href=b>b</a><a href=c>c</a>',
        SITE + "a": '<h1>A</h1><script>{"m":1}</script>',
        SITE + "b": '<h1>B</h1><script>{"m":2,,</script>',
        SITE + "c": "<h1>C</h1><script>{}</script>",
    }
    result = elog.compile(f"@model {{ {fields} }}").crawl(SITE, pages)
    assert problems(result) == [("json", "n"), ("json", "r[1].m")]
    assert SITE + "b" in result.problems[1].message


def test_a_helper_rule_reads_for_its_field():
    rules = '@model { n*: int }  state(J) :- root(S), appdata(S, J).  n(S, X) :- root(S), state(J), json(J, "n", X).'
    page = '<script id=__NEXT_DATA__ type=application/json>{"n":[1,</script>'
    assert problems(elog.compile(rules).extract(page)) == [("json", "n")]


def test_a_stream_says_that_its_list_may_lack_items():
    wrapper = elog.compile('@model { r* = jsonld("Product") { name: text = json("name") } }')
    stream = wrapper.stream(SITE, {SITE: PRODUCT + LD('{"@type": "Product", "name": "Ax')}, each="r")
    assert next(stream).data == {"name": "Saw"}
    with pytest.raises(elog.StreamError, match="may lack items"):
        next(stream)
