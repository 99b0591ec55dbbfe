import gc
import http.server
import io
import json
import multiprocessing
import pickle
import sqlite3
import threading
import urllib.request
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from decimal import Decimal

import jsonschema
import lxml.html
import pandas
import parsel
import pydantic
import pytest
from lxml import etree

import elog
from elog.engine.dom.document import Document
from tests.support import EXAMPLES, REPO, data, selected

SHOP = elog.load(REPO / "examples/shop/shop.elog")
PAGE = REPO / "examples/shop/page.html"
EXPECTED = json.loads(PAGE.with_suffix(".json").read_bytes(), parse_float=Decimal)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_examples(path, parser):
    wrapper = elog.load(path, parser=parser)
    printed = json.loads(wrapper.extract(path.with_name("page.html")).to_json())
    expected = json.loads(path.with_name("page.json").read_bytes())
    assert printed == expected | {"_source": str(path.with_name("page.html")), "_status": "success"}
    jsonschema.validate(printed, wrapper.json_schema())


@pytest.mark.parametrize(
    "make",
    [str, str.encode, io.StringIO, lxml.html.fromstring, lambda text: etree.HTML(text).getroottree(), parsel.Selector],
)
def test_every_kind_of_page(make):
    assert SHOP.extract(make(PAGE.read_text(encoding="utf-8"))).data == EXPECTED


def test_a_real_response_gives_its_url_and_charset():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html; charset=koi8-r")
            self.end_headers()
            self.wfile.write("<a href=next>Да</a>".encode("koi8-r"))

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request).start()
        address = f"http://127.0.0.1:{server.server_port}/"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as response:
            found = data("@model { a: text  a as link: url } a(X) :- label(X, a).", response)
    assert found == {"a": "Да", "link": address + "next"}


def test_a_part_of_a_tree_is_a_document_of_its_own_and_is_left_unchanged():
    selector = parsel.Selector("<p>out</p><div><p>in</p><template><p>no</p></template></div>")
    before = selector.get()
    assert selected("//p", selector.css("div")[0]) == ["in"]
    assert selected("//p", selector) == ["out", "in"]
    assert selector.get() == before


def test_wrong_calls_raise_and_bad_pages_do_not(tmp_path):
    with pytest.raises(TypeError, match="cannot extract from int"):
        SHOP.extract(5)
    with pytest.raises(elog.UsageError, match="absolute"):
        SHOP.extract("<p>", "shop.example")
    with pytest.raises(elog.UsageError, match="parser"):
        elog.compile("a.", parser="html5lib")
    with pytest.raises(elog.InputError, match=r"gone\.elog"):
        elog.load(tmp_path / "gone.elog")
    assert SHOP.extract(tmp_path / "gone.html").status == "error"


def test_rows_for_pandas():
    frame = pandas.DataFrame(SHOP.extract(PAGE).rows())
    assert list(frame.columns) == ["title", "link", "price", "price.currency", "stock", "tag"]
    assert frame["price"].sum() == Decimal("37.94")


def test_into_a_dataclass_or_a_pydantic_model():
    @dataclass
    class Book:
        title: str
        price: Decimal

    @dataclass
    class Listing:
        book: list[Book]

    class Strict(pydantic.BaseModel):
        book: list[pydantic.create_model("Stocked", stock=(int, ...))]

    assert SHOP.extract(PAGE).into(Listing).book[1] == Book("Fifty Useful Knots", Decimal("24.95"))
    with pytest.raises(elog.ValidationError, match=r"book\[1\].stock"):
        SHOP.extract(PAGE).into(Strict)


def test_each_value_knows_its_place(parser):
    places = elog.load(REPO / "examples/shop/shop.elog", parser=parser).extract(PAGE, "https://a.example/").places()
    assert places["book[1].link"] == elog.Place(
        "https://a.example/", "attribute", "/html/body/main/article[3]/h3/a/@href", 23, "knots.html"
    )
    assert (places["book[0].stock"].kind, places["book[0].stock"].text) == ("span", "7")
    assert "book[1].stock" not in places
    for place in places.values():
        assert place.text in selected(place.xpath, PAGE, parser=parser)[0]


def test_threads_share_a_wrapper():
    pages = [PAGE.read_text(encoding="utf-8").replace("7 in", f"{n} in") for n in range(200)]
    with ThreadPoolExecutor(8) as pool:
        assert [result.data["book"][0]["stock"] for result in pool.map(SHOP.extract, pages)] == list(range(200))


def test_a_wrapper_goes_to_another_process_without_its_files(tmp_path):
    (tmp_path / "lib.elog").write_text('@relation known(name) = csv("known.csv")')
    (tmp_path / "known.csv").write_text("name\nb\n")
    (tmp_path / "main.elog").write_text('@import "lib.elog" v(X) :- label(X, p), known(X).')
    wrapper = elog.load(tmp_path / "main.elog")
    for path in tmp_path.iterdir():
        path.unlink()
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(wrapper.extract, "<p>a<p>b").result().data == {"v": ["b"]}


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_a_tree_is_freed_without_the_garbage_collector(path):
    wrapper = elog.load(path)
    gc.collect()
    gc.disable()
    try:
        before = sum(isinstance(item, Document) for item in gc.get_objects())
        result = wrapper.extract(path.with_name("page.html"))
        assert (result.status, sum(isinstance(item, Document) for item in gc.get_objects())) == ("success", before)
    finally:
        gc.enable()


MAKERS = "@model { country*: text } country(C) :- label(X, p), maker(X, C)."


@pytest.mark.parametrize(
    "rows",
    [
        [("b", "AT")],
        {"b": "AT"},
        [{"country": "AT", "name": "b"}],
        pandas.DataFrame({"name": ["a", "b"], "country": [None, "AT"]}),
    ],
)
def test_relations_from_python(rows):
    assert data("@relation maker(name, country)" + MAKERS, "<p>a<p>b", relations={"maker": rows}) == {"country": ["AT"]}


@pytest.mark.parametrize(
    "source", ['csv("m.csv")', 'sql("m.db", "select * from m")', 'sql("sqlite:///m.db", "select * from m")']
)
def test_relations_from_files_beside_the_wrapper(tmp_path, source):
    (tmp_path / "m.csv").write_bytes("\ufeffOur makers\r\n\r\nCountry;Name\r\nAT;b\r\n".encode())
    connection = sqlite3.connect(tmp_path / "m.db")
    connection.executescript("create table m as select 'b', 'AT'")
    connection.close()
    (path := tmp_path / "w.elog").write_text(f"@relation maker(name, country) = {source} {MAKERS}")
    assert elog.load(path).extract("<p>a<p>b").data == {"country": ["AT"]}


def test_errors_and_results_pickle():
    with pytest.raises(elog.ProgramError) as raised:
        elog.compile("p(X).")
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)
    assert pickle.loads(pickle.dumps(SHOP.extract(PAGE))).rows() == SHOP.extract(PAGE).rows()
