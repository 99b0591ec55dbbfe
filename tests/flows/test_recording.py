"""The recording browser is driven by real mouse and keyboard events, and its flows are replayed."""

import ast
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import elog
from elog.flows import css
from elog.flows.recorder import Recorder, recording
from elog.flows.recorder.selectors import Description
from elog.flows.recorder.source import RecordedStep, write_flow
from tests.support import REPO, command

LISTING = REPO / "examples/webshop/flows/listing.elog"


class Person:
    def __init__(self, recorder: Recorder):
        self.recorder, self.window, self.frame = recorder, recorder.window, recorder.tab.main_frame

    def do(self, work):
        self.window.call(work)
        self.window.settle(self.frame)
        self.recorder.catch_up()

    def click(self, selector, **how):
        # Not the middle of its box: where a label wraps, which depends on the fonts, nothing is there.
        self.do(self.frame.locator(selector).click(no_wait_after=True, **how))

    def type(self, text):
        self.do(self.frame.page.keyboard.type(text))

    def press(self, key):
        self.do(self.frame.page.keyboard.press(key))

    def until(self, text, present=True):
        deadline = time.monotonic() + 30
        while (text in self.recorder.source()) != present:
            assert time.monotonic() < deadline, self.recorder.source()
            self.recorder.catch_up(0.1)


@pytest.fixture
def person(client):
    @contextmanager
    def at(url, wrapper=None):
        with recording(url, client, wrapper) as recorder:
            yield Person(recorder)

    return at


def steps(source):
    return [line.strip() for line in source.partition("-> None:\n")[2].splitlines()]


def assert_clean(*paths):
    for arguments in (
        ["check", "--isolated"],
        ["format", "--check", "--isolated"],
        ["check", "--config", REPO / "pyproject.toml"],
    ):
        done = subprocess.run(
            [sys.executable, "-m", "ruff", *arguments, "--no-cache", *paths], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout


def saved(tmp_path, user):
    (path := tmp_path / "recorded.py").write_text(user.recorder.source(), encoding="utf-8")
    assert_clean(path)
    return path


def test_a_login_and_a_search_replay_after_the_ids_and_classes_change(person, client, webshop, tmp_path, caplog):
    (tmp_path / "listing.elog").write_bytes(LISTING.read_bytes())
    with person(f"{webshop.url}/account", Path("listing.elog")) as user:
        user.click("#user")
        user.type("demx")
        user.press("Backspace")
        user.type("o")
        user.press("Tab")
        user.type("open-sesame")
        user.click("#sign-in")
        user.click("#nav-search")
        user.click("label[for=in-stock]")
        user.press("Shift+Tab")
        user.type("Ch")
        user.click("#q")
        user.type("lamp\n")
    source = (path := saved(tmp_path, user)).read_text()
    assert "sesame" not in source and "def start(page: Page, password: str)" in source
    assert steps(source) == [
        'page.set(USER_FIELD, "demo")',
        "page.set(PASSWORD_FIELD, password)",
        "page.click(SIGN_IN_BUTTON)",
        "page.click(SEARCH_LINK)",
        "page.check(IN_STOCK_ONLY_BOX)",
        'page.select(ORDER_LIST, "Cheapest")',
        'page.set(WORDS_FIELD, "lamp")',
        'page.press(WORDS_FIELD, "Enter")',
        "page.emit(**page.extract(MODEL))",
    ]
    flow = elog.load(path, params={"password": "open-sesame"})
    before = flow.crawl(web=client)
    prices = [product["price"]["amount"] for product in before.data["product"]]
    assert (before.status, before.recovered, caplog.text) == ("success", False, "")
    assert prices == sorted(p.price for p in webshop.products if "Lamp" in p.name and p.stock) != []

    webshop.layout = 2
    after = flow.crawl(web=client)
    assert (after.status, after.recovered, after.data) == ("success", True, before.data)
    assert len(caplog.messages) == 8 and all("recorded.py:" in line and "found by" in line for line in caplog.messages)


def test_dialogs_popups_frames_downloads_and_the_browser_s_own_buttons(person, client, webshop, tmp_path, monkeypatch):
    with person(f"{webshop.url}/product/1") as user:
        window, tab, answers = user.window, user.recorder.tab, iter([None, "Ada"])

        async def attend():
            tab.on("dialog", lambda dialog: dialog.accept(next(answers)))

        window.call(attend())
        user.click("#buy")
        user.click("#engrave")
        user.click("h1")
        user.until("ELEMENT", present=False)
        user.do(tab.goto(f"{webshop.url}/"))
        user.until("page.go")
        user.click("#download")
        user.until("page.download")
        user.click("#nav-contact")
        user.click("#nav-deals")
        time.sleep(1)
        user.do(tab.go_back())
        user.until("page.back")
        user.frame = tab.frame("hours")
        user.click("#nav-products")
        user.frame = tab.main_frame
        user.click("#terms")
        window.await_tabs()
        user.frame = window.context.pages[-1].main_frame
        window.settle(user.frame)
        user.click("#nav-search")
    assert steps((path := saved(tmp_path, user)).read_text()) == [
        "page.answer_dialogs(True)",
        "page.click(ADD_TO_BASKET_BUTTON)",
        'page.answer_dialogs("Ada")',
        "page.click(ENGRAVE_BUTTON)",
        f'page.go("{webshop.url}/")',
        'page.download(DOWNLOAD_THE_PRICE_LINK).save(".")',
        "page.click(CONTACT_LINK)",
        "page.click(DEALS_LINK)",
        "page.back()",
        "frame = page.frame(OPENING_HOURS_FRAME)",
        "frame.click(PRODUCTS_LINK)",
        "page.click(TERMS_BUTTON)",
        "popup = page.popup()",
        "popup.click(SEARCH_LINK)",
    ]
    monkeypatch.chdir(tmp_path)
    webshop.log.clear()
    assert elog.load(path).crawl(web=client).problems == ()
    assert {"/products", "/terms", "/search"} <= set(webshop.requested())
    assert (tmp_path / "prices.csv").read_text().startswith("name,ean,price")


def test_a_password_that_is_shown_stays_a_parameter_and_scrolling_counts_where_it_loads(person, webshop):
    url = webshop.serve("/p", """<input id=p type=password><button onclick="p.type='text'">Show</button><div style="height:3000px"></div>
        <script>p.oninput = () => p.setAttribute("value", p.value); addEventListener("scroll", () => document.body.insertAdjacentHTML("beforeend", "<p>more"), {once: true})</script>""")  # fmt: skip
    with person(url) as user:
        user.click("button")
        user.click("#p")
        user.type("hunter2\n")
        user.press("Tab")
        user.do(user.frame.evaluate("scrollTo(0, 9999)"))
        user.until("page.scroll()")
    assert "hunter" not in user.recorder.source() and "page.set(P_FIELD, password)" in user.recorder.source()


def test_any_text_stays_text_in_clean_source(tmp_path):
    paths = []

    @settings(max_examples=60)
    @given(st.text(max_size=200) | st.text("\"'\\\n{}#a ", min_size=40, max_size=200))
    def check(text):
        target = Description("A_FIELD", (css("a"),), text, None, "/html")
        source = write_flow(
            "http://shop.test/" + "x" * 150, [RecordedStep("page", "set", [target, text])], [], None, "page"
        )
        calls = {ast.unparse(node.func): node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)}
        assert calls.keys() == {"Target", "css", "page.set"}
        assert calls["page.set"].args[1].value == calls["Target"].keywords[0].value.value == text
        paths.append(tmp_path / f"flow_{len(paths)}.py")
        paths[-1].write_text(source, encoding="utf-8")

    check()
    assert_clean(*paths)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["page.html"], "write a URL"),
        (["URL", "-o", "old.py"], "old.py is there already"),
        (["URL", "-o", "flow.txt"], "must be a .py file"),
        (["URL", "--wrapper", "none.elog"], "not an .elog or .ocer file"),
    ],
)
def test_a_wrong_call(arguments, message, tmp_path, webshop):
    (tmp_path / "old.py").write_text("mine")
    done = command("record", *(webshop.url if word == "URL" else word for word in arguments), cwd=tmp_path)
    assert done.returncode == 2 and message in done.stderr.decode()
    assert (tmp_path / "old.py").read_text() == "mine"
