"""A flow as a wrapper: loading, parameters, the model, failures, the cache and the command."""

import json
import pickle
import re
import shutil
from decimal import Decimal

import pytest
from click.testing import CliRunner
from webshop import catalogue, pages

import elog
from elog.engine.dom.parser import parse_page
from elog.engine.page import RawPage
from elog.flows import NotFound, fingerprints
from elog.frontends.cli import main
from tests.support import REPO, command, problems

FLOWS = REPO / "examples/webshop/flows"
LOGIN = ["--param", "user=demo", "--param", "password=open-sesame"]


def test_the_example_runs_in_a_process_without_its_files(client, webshop, tmp_path):
    shutil.copytree(FLOWS, tmp_path / "flows")
    packed = pickle.dumps(elog.load(tmp_path / "flows/deals.py", params={"user": "demo"}))
    shutil.rmtree(tmp_path / "flows")
    result = pickle.loads(packed).crawl(
        f"{webshop.url}/login", client, params={"password": "open-sesame", "below": "21"}
    )
    cheap = sorted((product for product in webshop.products if product.price < 21), key=lambda product: product.price)
    deals = [{"name": p.name, "price": {"amount": p.price, "currency": "USD"}, "stock": p.stock} for p in cheap]
    assert (result.status, result.data) == ("success", {"customer": "demo", "deal": deals})
    assert webshop.requested().count("/logo.svg") == 1


def test_the_command_records_a_flow_without_its_password_and_replays_it(chromium, webshop, tmp_path):
    arguments = [
        FLOWS / "deals.py",
        f"{webshop.url}/login",
        "--param",
        "below=18",
        "--cache",
        tmp_path / "c.warc",
        "--format",
        "csv",
    ]
    live = command("run", *arguments, *LOGIN)
    assert live.returncode == 0 and b"Dunmore Saw S118,17.52,USD,14" in live.stdout
    assert b"sesame" not in (tmp_path / "c.warc").read_bytes()
    webshop.log.clear()
    replayed = command("run", *arguments, "--param", "user=demo", "--param", "password=other", "--offline")
    assert (replayed.stdout, replayed.stderr, webshop.log) == (live.stdout, b"", [])


def test_a_failure_keeps_the_records_and_names_the_line_but_no_password(flow, chromium, webshop, tmp_path):
    wrapper = flow("""
        MODEL = "@model { item+: text  last: text }"
        def start(page):
            page.set(css("#password"), "hunter2")
            page.emit(item="first")
            with page.branch(css("#nav-products")) as products:
                inner(products)
        def inner(page):
            page.emit(item=page.find("//h1"))
            int("hunter2")
    """)
    result = wrapper.crawl(f"{webshop.url}/login", elog.Web(screenshots=tmp_path / "shots"))
    assert (result.status, result.data) == ("error", {"item": ["first", "Products"], "last": None})
    ((problem,), (shot,)) = result.problems, (tmp_path / "shots").iterdir()
    assert problem.code == "flow" and "flow.py:10: ValueError" in problem.message and "hunter2" not in problem.message
    assert f"on {webshop.url}/products; screenshot: {shot}" in problem.message and shot.read_bytes()[1:4] == b"PNG"


def test_pages_are_retried_and_held_to_robots_txt(play, webshop):
    webshop.fail("500", "/products")
    result = play("/", 'page.click(css("#nav-products"))\nsee(page.get("//h1"))\npage.go("/private")')
    assert (result.data["seen"], problems(result)) == (["Products"], [("fetch", None)])
    assert re.search(r"flow.py:6: cannot load .*/private: robots.txt", result.problems[0].message)


def test_runs_share_neither_cookies_nor_storage_nor_globals(flow, client, webshop):
    wrapper = flow("""
        MODEL = "@model { seen: json }"
        runs = []
        def start(page):
            page.emit(seen=[page.run("[document.cookie, localStorage.length]"), len(runs)])
            runs.append(page.run("document.cookie = localStorage.a = 'a=b'"))
    """)
    assert [wrapper.crawl(webshop.url, client).data["seen"] for _ in range(2)] == [[["", 0], 0]] * 2


def test_emitted_values_are_read_and_checked_by_the_model(flow, client, webshop):
    result = flow("""
        import datetime
        MODEL = '''@model { one: int  none: text  two: int [default = 2]  post* { cost: price  day?: date  n?: int [min = 1]  link?: url  reply*: ^post } }'''
        def start(page, count: int, rate: float = 0.5, on: bool = False, note: str | None = None):
            assert (count, rate, on, note) == (3, 0.5, True, None) and page.find("//h1")
            page.emit(one=[count, 4], post={"cost": "€1.50", "day": datetime.date(2025, 1, 31), "link": "/a", "other": 1})
            page.emit(post=[{"cost": "ask us", "n": 0, "reply": {"cost": {"amount": 2, "currency": None}}}])
    """).crawl(webshop.url, client, params={"count": "3", "on": "yes"})
    first = {
        "cost": {"amount": Decimal("1.50"), "currency": "EUR"},
        "day": "2025-01-31",
        "n": None,
        "link": f"{webshop.url}/a",
        "reply": [],
    }
    assert (result.status, result.data["one"], result.data["post"][0]) == ("failure", 3, first)
    assert result.data["two"] == 2
    assert result.data["post"][1]["reply"][0]["cost"] == {"amount": 2, "currency": None}
    assert problems(result) == [
        ("type", "post[1].cost"),
        ("constraint", "post[1].n"),
        ("extra", "one"),
        ("missing", "none"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def start(page:\n", "flow.py:2:1: error[syntax]"),
        ("x = 1", "needs a function `start`"),
        ("\n\nx = 1\nimport no_such_module", "flow.py:3:1: error[argument]: ModuleNotFoundError"),
        ("def start(page, ids: list): ...", "must be a str, int"),
        ("async def start(page): ...", "plain function"),
        ("def start(page): ...\nMODEL = '''@model {\n a: txt }'''", "flow.py:4:5: error[unknown-type]"),
        ("def start(page): ...\nMODEL = '@model { a: text = css(\"b\") }'", "can have no paths"),
        ("def start(page): ...\nMODEL = 'gone.elog'", "neither a model nor"),
        ("def start(page): ...\nURL = 'shop'", "flow.py:3:1: error[argument]: write a URL"),
        ("@fingerprint('gone.html')\ndef start(page): ...", "gone.html"),
    ],
)
def test_a_wrong_flow_is_refused_when_it_is_loaded(flow, text, message):
    with pytest.raises(elog.ProgramError, match=re.escape(message)):
        flow(text)


def test_wrong_calls(tmp_path):
    deals = elog.load(FLOWS / "deals.py")
    with pytest.raises(elog.UsageError, match="`user` has no default"):
        deals.crawl()
    with pytest.raises(elog.UsageError, match="did you mean `below`"):
        elog.load(FLOWS / "deals.py", params={"belo": 1})
    assert "starts at a URL" in deals.extract("<p>", params={"user": "a", "password": "b"}).problems[0].message
    assert list(json.loads(command("schema", FLOWS / "deals.py").stdout)["properties"])[:2] == ["customer", "deal"]
    assert b"nor a line with a call" in command("run", FLOWS / "deals.py", *LOGIN, "--break", "2").stderr


def test_steps_and_breakpoints(flow, chromium, webshop, tmp_path):
    flow(f"""
        URL = "{webshop.url}/"
        MODEL = "@model {{ title*: text }}"
        def start(page, n: int = 7):
            page.emit(title="one")
            listing(page)
            page.emit(title="three")
            page.emit(title="four")
        def listing(page):
            page.click(css("#nav-products"))
            page.emit(title="two")
    """)
    done = command(
        "run", "flow.py", "--break", "listing", "--break", "8", stdin=b"\npage.get('//h1')\nc\nv\nq\n", cwd=tmp_path
    )
    said = done.stderr.decode()
    assert re.findall(r"flow.py:(\d+): page", said) == ["10", "11", "8"]
    assert "<element 'Products'>" in said and "(flow) 'Products'" in said and "n = 7" in said
    assert (done.returncode, json.loads(done.stdout)["title"]) == (1, ["one", "two", "three"])


def shop_pages(products):
    bodies = {
        "overview": pages.listing(products, "USD", 9, None, "/n"),
        "detail": pages.detail(products[0], "USD"),
        "login": pages.login_form("x"),
    }
    return {
        name: pages.document("Shop", products[0].name if name == "detail" else name, body)
        for name, body in bodies.items()
    }


def test_fingerprints_tell_page_classes_apart_with_other_data_and_in_another_layout():
    def take(markup):
        return fingerprints.take(parse_page(RawPage(markup), "turbohtml", elog.Limits()))

    classes = {type(name, (), {}): [take(markup)] for name, markup in shop_pages(catalogue()[:10]).items()}
    for products in (catalogue()[10:20], catalogue()[20:22]):
        for name, markup in shop_pages(products).items():
            fits = [fingerprints.best_fit(take(page), classes).__name__ for page in (markup, pages.relaid(markup))]
            assert fits == [name, name]
    for other in ("<h1>Blocked</h1><p>Prove that you are human", pages.document("Shop", "Contact", pages.CONTACT)):
        with pytest.raises(NotFound, match="fits no page class"):
            fingerprints.best_fit(take(other), classes)


def test_a_flow_goes_to_the_page_class_that_fits(flow, client, webshop, tmp_path):
    for name, markup in shop_pages(catalogue()[:10]).items():
        (tmp_path / f"{name}.html").write_text(markup)
    result = flow("""
        MODEL = "@model { kind*: text }"
        def start(page):
            for path in ("/product/12", "/products?page=2"):
                page.go(path)
                page.best_fit(overview, detail)(page)
        @fingerprint("overview.html")
        def overview(page):
            page.emit(kind="list")
        @fingerprint("detail.html")
        def detail(page):
            page.emit(kind="detail")
    """).crawl(webshop.url, client)
    assert (result.problems, result.data) == ((), {"kind": ["detail", "list"]})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def start(page):\n    page.extract('good.elog')", "2 files checked: no problems"),
        ("MODEL = 'good.elog'\nfrom mine import start", "2 files checked: no problems"),
        ("MODEL = '@model {'\nMODEL += '}'\ndef start(page): ...", "1 file checked: no problems"),
        ("return", "flow.py:2:1: error[syntax]"),
        ("def begin(page): ...", "a flow needs a function `start`"),
        ("async def start(page): ...", "must be a plain function"),
        ("MODEL = '@model { a: prise }'\ndef start(page): ...", "flow.py:2:"),
        ("URL = 'shop'\ndef start(page): ...", "flow.py:2:1: error[argument]"),
        ("def start(page):\n    page.extract('none.elog')", "none.elog: no such file"),
        ("def start(page):\n    page.extract('bad.elog')", "bad.elog:1:12: error[unknown-predicate]"),
    ],
)
def test_a_flow_is_checked_without_being_run(tmp_path, monkeypatch, text, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "good.elog").write_text('a(S, X) :- root(S), subelem(S, "//a", X).')
    (tmp_path / "bad.elog").write_text("a(S, X) :- rot(S, X).")
    (tmp_path / "flow.py").write_text(f"open('ran', 'w')\n{text}")
    done = CliRunner().invoke(main, ["check", "flow.py"], catch_exceptions=False)
    assert message in done.output and done.exit_code == (0 if "no problems" in message else 2)
    assert not (tmp_path / "ran").exists()


def test_the_page_past_the_limit_is_not_fetched(flow, client, webshop):
    text = "def start(page):\n    page.go('/products')\n    page.go('/search')"
    result = flow(text, limits=elog.Limits(max_documents=1)).crawl(webshop.url, client)
    assert problems(result) == [("limit", None)] and "flow.py:4: " in result.problems[0].message
    assert "--max-documents" in result.problems[0].message and "/search" not in webshop.requested()


@pytest.mark.parametrize("look", ['page.find_all("//b")', '[page.find("//b")]'])
def test_a_flow_that_ends_at_a_bot_check_is_no_success(chromium, webshop, tmp_path, look):
    webshop.serve("/2", "<title>Just a moment</title>")
    (tmp_path / "flow.py").write_text(f"""MODEL = "@model {{ name*: text }}"
def start(page):
    while True:
        page.emit(name=[node.text for node in {look}])
        if not page.click_if_exists("//a"):
            break
""")
    result = elog.load(tmp_path / "flow.py").crawl(
        webshop.serve("/1", "<b>Lamp</b><a href=/2>on</a>"), elog.Web(timeout=3)
    )
    assert (result.data, problems(result)) == ({"name": ["Lamp"]}, [("unavailable", None)])
