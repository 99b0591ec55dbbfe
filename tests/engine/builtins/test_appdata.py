import base64
import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import elog
from tests.support import data, values


def script(code, attributes=""):
    return f"<script {attributes}>{code}</script>"


def json_script(value, attributes):
    return script(json.dumps(value), f'type="application/json" {attributes}')


def flight(*chunks):
    return "".join(script(f"self.__next_f.push([1,{json.dumps(chunk)}])") for chunk in chunks)


def nuxt(table):
    return json_script(table, "id=__NUXT_DATA__")


def turbo(*lines):
    return "".join(
        script(f"__reactRouterContext.streamController.enqueue({json.dumps(line + chr(10))});") for line in lines
    )


def payloads(page, **options):
    return values("appdata(S, X)", page, "json", **options)


def at(path, page):
    return values(f'appdata(S, J), json(J, "{path}", X)', page)


BRAND = {"name": "Lumo"}
SHOP = {"items": [{"name": "Lamp", "brand": BRAND}, {"name": "Desk", "brand": BRAND}]}
TEXT = json.dumps(SHOP)
ITEMS = '[{name:"Lamp",brand:a},{name:"Desk",brand:a}]'
PAGES = {
    "Next.js pages": json_script({"props": {"pageProps": SHOP}}, "id=__NEXT_DATA__"),
    "flight": flight(
        '1:I[7,[],"Grid"]\n:HL["/a.css","style"]\n2:T4,Lamp0:["$","$L1",null,{"items":[{"name":"$2","brand":"$a"},"$L',
        'b"]}]\na:{"name":"Lumo"}\nb:{"name":"Desk","brand":"$0:props:items:0:brand"}\n',
    ),
    "binary flight": script(f'self.__next_f.push([3,"{base64.b64encode(f"0:{TEXT}".encode()).decode()}"])'),
    "Nuxt 2": script(f'window.__NUXT__=(function(a,b){{a.name=b;return {{data:[{{items:{ITEMS}}}]}}}}({{}},"Lumo"));'),
    "Nuxt 3": nuxt(
        [["Reactive", 1], {"items": 2}, [3, 4], {"name": 5, "brand": 6}, {"name": 7, "brand": 6}, "Lamp", {"name": 8}, "Desk", "Lumo"]
    ),
    "Apollo 3": script(
        'window.__APOLLO_STATE__={"B:1":{"name":"Lumo"},"P:2":{"name":"Desk","brand":{"__ref":"B:1"}},'
        '"P:1":{"name":"Lamp","brand":{"__ref":"B:1"}},"ROOT_QUERY":{"items":[{"__ref":"P:1"},{"__ref":"P:2"}]}}'
    ),
    "Apollo 2, nested": json_script(
        {"props": {"cache": {"B": BRAND, "Q": {"items": [{"name": name, "brand": {"type": "id", "id": "B", "generated": False}} for name in ("Lamp", "Desk")]}}}},
        "id=__NEXT_DATA__",
    ),
    "Relay": script('__RELAY__={r:{items:{__refs:["1","2"]}},1:{name:"Lamp",brand:{__ref:"b"}},2:{name:"Desk",brand:{__ref:"b"}},b:{name:"Lumo"}}'),
    "Remix": script(f'window.__remixContext = {{"state": {{"loaderData": {TEXT}}}}};'),
    "Remix, deferred": script(f'__remixContext.r("routes/shop", "items", {json.dumps(SHOP["items"])});'),
    "single fetch": turbo(
        '[{"_1":2},"items",["P",2]]', 'P2:[[4,10],{"_5":6,"_7":8},"name","Lamp","brand",{"_5":9},"Lumo",{"_5":11,"_7":8},"Desk"]'
    ),
    "SvelteKit": script(
        '{ __sveltekit_x1 = { base: new URL(".", location).pathname.slice(0, -1) };'
        'Promise.all([import("./start.js")]).then(([kit, app]) => { kit.start(app, element, { node_ids: [0, 2],'
        f'data: [null, {{type:"data",data:(function(){{let a={{}};a.name="Lumo";return {{items:{ITEMS}}}}}())}}] }}); }}); }}'
    ),
    "SvelteKit, fetched": json_script({"status": 200, "body": TEXT}, "data-sveltekit-fetched"),
    "Angular": json_script({"123": {"b": SHOP}}, "id=ng-state"),
    "older Angular": script(TEXT.replace('"', "&q;"), "id=serverApp-state type=application/json"),
    "Inertia": f"""<div id=app data-page='{{"component": "Shop", "props": {TEXT}}}'></div>""",
    "JSON.parse": script(f"""var q = /'/; window["__INITIAL_STATE__"] = JSON.parse({json.dumps(TEXT)}); go()"""),
    "a string": script(f"window.__PRELOADED_STATE__ = {json.dumps(TEXT)}"),
    "a plain name": script(f"// it's here\nconst initialState = {TEXT}"),
}  # fmt: skip


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_each_framework_gives_the_same_records(page, parser):
    rules = (
        '@model { item+ = appdata() / json("..items[*]") { name: text = json("name")  brand: json = json("brand") } }'
    )
    assert data(rules, page, parser=parser) == {"item": SHOP["items"]}


def test_other_scripts_are_no_state():
    page = script(
        "window.dataLayer = [{a: 1}]; var options = {a: 1}; function f() { var data = {a: 1} } // window.__A = {a: 1}\n"
        'log("window.__B = {a: 1}"); window.__C = window.__C || {a: 1}; window.__D = {a: f()}; restart({a: 1})'
    )
    assert payloads(page + script('{"a": 1}', 'type="application/ld+json" id=data')) == []


def test_serialisers_constructors_are_read_and_code_is_null():
    page = script(
        'window.__S={d:new Date(86400000),m:new Map([["k",1]]),s:new Set([2]),b:7n,u:new URL("https://a.example/"),'
        "o:Object.assign(Object.create(null),{a:.5}),f:alert(1),g:new Date(0).getTime(),h:Array(1e9).length,"
        'r:(function(a,b){a.set("k",b).set("l",2);b[999999999]=1;return a}(new Map,Array(999999999)))};window.__T=[1]'
    )
    state = {"d": "1970-01-02T00:00:00.000Z", "m": {"k": 1}, "s": [2], "b": 7, "u": "https://a.example/"}
    rest = {"o": {"a": Decimal("0.5")}, "f": None, "g": None, "h": None, "r": {"k": [1], "l": 2}}
    assert payloads(page) == [state | rest, [1]]


def test_tagged_values():
    table = [{"d": 1, "s": 2, "m": 4, "u": -1, "e": 5, "b": 7}, ["Date", "2025-03-04"], ["Set", 3], "k", ["Map", 3, 3], ["EmptyRef", 6], "0", ["BigInt", "7"]]  # fmt: skip
    expected = {"d": "2025-03-04", "s": ["k"], "m": {"k": "k"}, "u": None, "e": 0, "b": 7}
    assert payloads(nuxt(table)) == [expected]
    rows = '1:["k"]\n2:[["k","k"]]\n0:{"d":"$D2025-03-04","s":"$W1","m":"$Q2","u":"$undefined","e":"$-0","b":"$n7"}\n'
    assert payloads(flight(rows)) == [expected]


STREAM = '1:T9,$2\n😀é2:o2,\n\n0:{"text":"$1","price":"$$1","again":"$0:price","lost":"$f"}\n'


@given(st.lists(st.integers(0, len(STREAM)), max_size=4).map(sorted))
def test_a_flight_may_be_cut_into_chunks_anywhere(cuts):
    page = flight(*(STREAM[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)))
    assert payloads(page) == [{"text": "$2\n😀é", "price": "$1", "again": "$1", "lost": None}]


def test_a_chunk_may_end_within_a_surrogate_pair():
    assert payloads(flight('0:["\ud83d', '\ude00"]\n')) == [["😀"]]


def test_a_path_goes_round_a_cycle_and_the_output_ends():
    page = flight('1:{"name":"a","next":"$2"}\n2:{"name":"b","next":"$1","all":["$1","$2","$1"]}\n3:"$4"\n4:"$3"\n')
    assert at("next.next.next.name", page) == ["b"]
    assert at("..name", page) == ["a", "b"]
    assert at("next.all[?@.next.name == 'b' && @ == $].name", page) == ["a", "a"]
    assert payloads(page) == [{"name": "a", "next": {"name": "b", "next": None, "all": [None, None, None]}}]


def test_a_search_gives_a_shared_object_once_and_follows_references_out_of_a_record():
    page = flight('1:{"offer":"$2"}\n2:{"price":5}\n0:{"top":"$2","card":{"product":"$1"},"button":{"product":"$1"}}\n')
    assert values('appdata(S, J), json(J, "..product", P), json(P, "..price", X)', page) == ["5"]


BOMB = nuxt([*([n + 1] * 10 for n in range(30)), {"a": 31}, "x"])


def test_a_reference_bomb_can_be_searched_and_explained():
    assert at("..a", BOMB) == ["x"]
    assert set(at("a", BOMB)) == {"x"}
    result = elog.compile('@model { v = appdata() { a: text = json("b") } }').extract(BOMB)
    assert "the keys there are a" in str(result.why("v.a"))


@pytest.mark.parametrize(
    ("field", "page"),
    [
        ("json = appdata()", BOMB),
        (f'text = appdata() / json("{"[*]" * 20}")', BOMB),
        (f'text = appdata() / json("[?@{"[*]" * 20}]")', BOMB),
        ("json = appdata()", nuxt([[1] * 1000, "x" * 10_000])),
        ("json = appdata()", nuxt([[n + 1] for n in range(3000)])),
        ("json = appdata()", flight("".join(f'{n:x}:"${n + 1:x}"\n' for n in range(3000)))),
    ],
    ids=["output", "wildcards", "filter", "long text", "depth", "aliases"],
)
def test_what_passes_a_limit_is_an_error(field, page):
    limits = elog.Limits(max_facts=20_000, max_bytes=1_000_000)
    assert elog.compile(f"@model {{ v*: {field} }}", limits=limits).extract(page).status == "error"


@given(
    st.sampled_from(list(PAGES.values())),
    st.integers(0, 400),
    st.integers(0, 9),
    st.text('[]{}",:$-019_(\\', max_size=3),
)
def test_a_damaged_payload_is_no_crash(page, start, length, junk):
    result = elog.compile("@model { v*: json = appdata() }").extract(f"<p>{page[:start]}{junk}{page[start + length :]}")
    assert {problem.code for problem in result.problems} <= {"json"}
