from email import message_from_bytes
from urllib.parse import parse_qsl, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st
from webshop import PASSWORD, USER

import elog
from elog.io.browser.chromium import find_chromium
from elog.io.browser.window import FREEZE
from tests.io.http.kit import ORDERS, SEARCH, WRAPPERS, crawl, messages, names
from tests.support import values

LOGIN = {"user": USER, "password": PASSWORD}


def query(controls, *pairs, target="//form", **options):
    arguments = "".join(f', "{word}"' for word in pairs)
    markup = controls if "<form" in controls else f'<form action="/go?old=1">{controls}</form>'
    found = values(
        f'subelem(S, "{target}", F), X = submit(F{arguments})', markup, url="https://a.example/here", **options
    )
    return found[0].removeprefix("https://a.example/go?") if found else None


def submitting(*pairs):
    arguments = "".join(f', "{word}"' for word in pairs)
    return elog.compile(f'sent(F, D) :- root(S), subelem(S, "//form", F), getDocument(submit(F{arguments}), D).')


DEFAULTS = [
    (
        '<input name=a value="x y&z"><input type=hidden name=b value=2><input name=c><input value=4>',
        "a=x+y%26z&b=2&c=",
    ),
    (
        "<input type=checkbox name=a checked><input type=checkbox name=b><input type=checkbox name=c value=3 checked>",
        "a=on&c=3",
    ),
    (
        "<input type=radio name=a value=1 checked><input type=radio name=a value=2 checked><input type=radio name=b>",
        "a=2",
    ),
    (
        "<select name=a><option disabled>0<option> one  1 <option>2</select><select name=b><option>1<option value=2 selected>x</select>",
        "a=one+1&b=2",
    ),
    (
        "<select name=a multiple><optgroup><option selected>1<option selected>2</optgroup></select><select name=b multiple><option>1</select>",
        "a=1&a=2",
    ),
    ("<textarea name=a>x\n y</textarea>", "a=x%0D%0A+y"),
    ("<input name=a disabled><fieldset disabled><legend><input name=b></legend><input name=c></fieldset>", "b="),
    (
        "<input type=reset name=r><button type=button name=b></button><button name=go value=1></button><input type=submit name=no>",
        "go=1",
    ),
    ("<input type=image name=map>", "map.x=0&map.y=0"),
    (
        "<input name=a form=f><form id=f action=/go><input name=b><input name=c form=other></form><input name=d>",
        "a=&b=",
    ),
    ("<table><form action=/go><tr><td><input name=a value=1></td></tr></form></table><input name=b>", "a=1"),
    ("<div><form action=/go><input name=a></div><div><input name=b></div></form><input name=c>", "a=&b="),
    (
        "<table><tr><td><form action=/go><input name=a></td><td><input name=b></form><input name=c></td></tr></table>",
        "a=&b=",
    ),
    (
        "<table><form action=/go><tr><td><input name=a></td></tr></form><tr><td><input name=a value=2></td></tr></table>",
        "a=",
    ),
    ("<div><form action=/go></div><input name=a><form action=/ignored><input name=b></form><input name=c>", "a=&b="),
    (
        "<div><form action=/go></div><script>'</form>'</script><!--</form>--><template></form><input name=a></template><input name=a>",
        "a=",
    ),
    ("<p id=f></p><form id=f action=/go><input name=a form=f><input name=b form=''><input name=c></form>", "c="),
    ("<input type=submit name=go>", "go=Submit"),
    ("<button name=go>Text</button>", "go="),
    ("<input type=hidden name=_CHARSET_ value=x><input name=_charset_>", "_CHARSET_=UTF-8&_charset_="),
    (
        "<form action=/go accept-charset='none sjis'><input type=hidden name=_charset_><input name=a value=あ></form>",
        "_charset_=Shift_JIS&a=%82%A0",
    ),
    ("<form action=/go accept-charset=utf-16><input type=hidden name=_charset_></form>", "_charset_=UTF-8"),
    (
        "<select name=a><option>&nbsp; x\n y </select><select name=b size=1px><option>1</select><select name=c size=2><option>1</select>",
        "a=%C2%A0+x+y&b=1",
    ),
    (
        "<input name=a dirname=d><p dir=rtl><textarea name=b dirname=e></textarea><input type=tel name=c dirname=f>",
        "a=&d=ltr&b=&e=rtl&c=&f=ltr",
    ),
    (
        "<input name=a dir=auto value=1א dirname=d><input type=number name=b dirname=e><input type=hidden name=c dirname=f>",
        "a=1%D7%90&d=rtl&b=&c=&f=ltr",
    ),
    *(
        (f"<input name=a type={field}>", f"a={quote_plus(value)}")
        for field, value in {
            "range": "50",
            "range min=0 max=5": "3",
            "range min=1 max=10 step=4 value=12": "9",
            "range min=0 max=1 step=0.1 value=0.25": "0.3",
            "range max=5 step=any": "2.5",
            "range value=7.50": "7.5",
            "range min=10 max=5 value=x": "10",
            "range min=-10 max=10 step=0 value=1e1": "10",
            "number value=1,5": "",
            "number value=-.5e3": "-.5e3",
            "number value=' 1'": "",
            "color": "#000000",
            "color value=#AABBCC": "#aabbcc",
            "color value=#A1c": "#aa11cc",
            "email value=' a@b.c '": "a@b.c",
            "email multiple value=' a@b.c , d@e.f'": "a@b.c,d@e.f",
            "url value=' http://a/\n '": "http://a/",
            "unknown value=' a\nb'": " ab",
            "date value=2024-02-29": "2024-02-29",
            "date value=2023-02-29": "",
            "date value=29.02.2024": "",
            "date value=0000-01-01": "",
            "month value=2024-13": "",
            "week value=2020-W53": "2020-W53",
            "week value=2021-W53": "",
            "time value=09:30:00": "09:30:00",
            "time value=24:00": "",
            "datetime-local value='2024-01-02 03:04:00'": "2024-01-02T03:04",
            "datetime-local value=2024-01-02T03:04:10.500": "2024-01-02T03:04:10.5",
        }.items()
    ),
]


@pytest.mark.parametrize(("controls", "expected"), DEFAULTS)
def test_defaults_are_those_of_a_browser(controls, expected, parser):
    assert query(controls, parser=parser) == expected


@pytest.mark.services
def test_chromium_sends_the_same_and_so_does_its_snapshot(webshop):
    from playwright.sync_api import sync_playwright

    press = """() => { const form = document.forms[0]; form.noValidate = true;
        form.requestSubmit([...document.querySelectorAll("button, input")].find(one => /submit|image/.test(one.type))) }"""
    found = []
    webshop.serve("/go", "sent")
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=find_chromium()).new_page()
        for controls, _ in DEFAULTS:
            markup = controls if "<form" in controls else f"<form action=/go>{controls}</form>"
            tab.goto(webshop.serve("/form", f"<!doctype html>{markup}"))
            frozen = tab.evaluate(f"({FREEZE})().markup")
            with tab.expect_navigation():
                tab.evaluate(press)
            found.append((tab.url.partition("?")[2], query(frozen)))
    assert [(case, got) for case, got in zip(DEFAULTS, found, strict=True) if got != (case[1], case[1])] == []


@pytest.mark.parametrize(
    ("controls", "pairs", "expected"),
    [
        ("<input name=a value=1><input name=b value=2>", ("b", "é"), "a=1&b=%C3%A9"),
        ("<select name=a><option value=1>One<option value=2>Two</select>", ("a", "two"), "a=2"),
        ("<input type=hidden name=a value=0><input type=checkbox name=a value=yes>", ("a", "true"), "a=0&a=yes"),
        ("<input type=checkbox name=a checked>", ("a", "false"), ""),
        (
            "<input type=checkbox name=a value=1 checked><input type=checkbox name=a value=2><input type=checkbox name=a value=3>",
            ("a", "3", "a", "2"),
            "a=2&a=3",
        ),
        ("<input type=radio name=a value=1 checked><input type=radio name=a value=2>", ("a", "2"), "a=2"),
        ("<button name=first></button><button name=go value=next></button>", ("go", "next"), "go=next"),
        ("<input name=a>", ("+b", "1"), "a=&b=1"),
        ("<input name=a>", ("b", "1"), None),
    ],
)
def test_given_values_replace_the_defaults(controls, pairs, expected):
    assert query(controls, *pairs) == expected


def test_a_button_can_be_pressed_and_may_have_its_own_action():
    controls = "<input name=a><button name=x></button><button name=y value=1 formaction=/other></button>"
    assert query(controls, target="//button[2]") == "https://a.example/other?a=&y=1"
    assert query("<form><input name=a></form>") == "https://a.example/here?a="
    assert query(controls, target="//input") is None


@given(st.text(st.characters(exclude_characters="\r\n", codec="utf-8")))
def test_any_text_arrives_as_it_is(text):
    wrapper = elog.compile(
        '@param q @model { u: text } u(S, U) :- root(S), subelem(S, "//form", F), U = submit(F, "q", $q).'
    )
    url = wrapper.extract("<form><input name=q></form>", "https://a.example/", params={"q": text}).data["u"]
    assert parse_qsl(url.partition("?")[2], keep_blank_values=True) == [("q", text)]


def test_a_search_with_parameters_goes_through_all_its_pages(webshop):
    webshop.per_page = 2
    result = crawl(f"{webshop.url}/search", SEARCH, {"category": "Kitchen", "in_stock": True})
    assert names(result) == [p.name for p in webshop.products if p.category == "kitchen" and p.stock]
    assert webshop.requested()[1] == "/search?from=form&q=&min=&max=&category=kitchen&sort=id&in_stock=1"


def test_a_choice_that_the_form_lacks_is_named(webshop):
    assert (
        'no choice "toys"; it has "", "home"'
        in messages(crawl(f"{webshop.url}/search", SEARCH, {"category": "toys"}))[0]
    )


def test_signing_in_sends_the_token_and_keeps_the_session(webshop):
    result = crawl(f"{webshop.url}/account", ORDERS, LOGIN)
    assert [order["item"] for order in result.data["order"]] == [product.name for product in webshop.products[:3]]
    assert next(request for request in webshop.log if request.method == "POST").headers["origin"] == webshop.url


def test_a_posted_form_is_sent_again_only_if_it_was_turned_away(webshop):
    start = webshop.serve("/form", "<form method=post action=/help></form>")
    webshop.fail("500", "/help")
    assert (crawl(start, submitting()).status, webshop.requested().count("/help")) == ("error", 1)
    webshop.fail("429", "/help", seconds=0)
    assert (crawl(start, submitting()).status, webshop.requested().count("/help")) == ("success", 3)


def test_multipart(webshop):
    form = '<form method=post action=/help enctype="multipart/form-data"><input name=\'a"b\' value=1><input name=c><input type=file name=f></form>'
    crawl(webshop.serve("/form", form), submitting("c", "é"))
    sent = webshop.log[-1]
    parts = message_from_bytes(
        f"Content-Type: {sent.headers['content-type']}\r\n\r\n".encode() + sent.body
    ).get_payload()
    found = [(part.get_param("name", header="content-disposition"), part.get_payload(decode=True)) for part in parts]
    assert found == [("a%22b", b"1"), ("c", "é".encode()), ("f", b"")]


def test_values_are_sent_in_the_page_s_charset(webshop):
    start = webshop.serve(
        "/form", "<form action=/help><input name=q></form>", headers={"Content-Type": "text/html; charset=iso-8859-1"}
    )
    crawl(start, submitting("q", "é€日"))
    assert webshop.requested()[-1] == "/help?q=%E9%80%26%2326085%3B"


def test_a_password_is_in_no_problem_explanation_or_cache(webshop, tmp_path):
    form = '<form id="login" action="/none"><input name="user"><input type="password" name="password"></form>'
    by_get = crawl(webshop.serve("/form", form), ORDERS, LOGIN, cache=tmp_path / "c.warc")
    assert webshop.log[-1].fields["password"] == PASSWORD
    misspelt = elog.compile((WRAPPERS / "orders.elog").read_text().replace('"user"', '"usr"'))
    unsent = crawl(f"{webshop.url}/login", misspelt, LOGIN)
    assert 'finds no field "usr"' in unsent.to_dict()["_problems"][0]["why"]
    said = [text for result in (by_get, unsent) for text in (result.to_json(), str(result.why_not("order")))]
    assert PASSWORD not in "".join(said) + (tmp_path / "c.warc").read_text()
