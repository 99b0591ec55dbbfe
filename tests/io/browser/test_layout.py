"""Selection by how a page looks, on pages that a real Chromium drew."""

import pytest

import elog
from elog.engine.syntax.printer import quote
from elog.frontends.studio.pages import OpenPages, parsed
from elog.io.inputs.workspace import Workspace
from tests.support import data, problems, values

BASE = "<!doctype html><meta charset=utf-8><style>body {margin: 0; font: 16px/20px sans-serif} .row {display: flex; gap: 20px}</style>"


def at(left, top, text, style=""):
    return f'<div style="position: absolute; left: {left}px; top: {top}px; {style}">{text}</div>'


@pytest.fixture(scope="module")
def client(chromium):
    with elog.Web(browser=True, retry_delay=0, retries=1, timeout=60).open() as opened:
        yield opened


@pytest.fixture
def render(client, webshop):
    return lambda body: client.get(webshop.serve("/p", BASE + body, headers={"Content-Type": "text/html"}))


def beside(page, side, label):
    """The same on both back ends. A label is an element's own text, or a path."""
    path = label if label.startswith("re(") else quote(label if label[0] == "/" else f"//*[text() = '{label}']")
    one, other = (values(f"subelem(S, {path}, L), {side}(L, X)", page, parser=name) for name in ("turbohtml", "lxml"))
    assert one == other
    return one


def box(page, path):
    found = values(f'subelem(S, "{path}", E), box(E, L, T, W, H), X = concat(L, " ", T, " ", W, " ", H)', page)
    return [float(number) for one in found for number in one.split()]


def test_a_grid_is_read_as_it_is_drawn(render):
    cells = {"9 kg": "2/2", "Price": "1/1", "Weight": "2/1", "12 EUR": "1/2", "net": "1/3"}
    items = "".join(f'<div style="grid-area: {area}"><span>{text}</span></div>' for text, area in cells.items())
    page = render(f'<main style="display: grid; grid-template-columns: 99px 99px 99px; line-height: 1">{items}</main>')
    for label in ("Price", "//div[. = 'Price']", "//text()[. = 'Price']", 're("Price")'):
        found = [beside(page, side, label) for side in ("rightof", "beneath", "leftof", "above")]
        assert found == [["12 EUR"], ["Weight"], [], []]
    assert (beside(page, "leftof", "9 kg"), beside(page, "above", "9 kg")) == (["Weight"], ["12 EUR"])
    assert values("""subelem(S, "//div[2]", L), rightof(L, Y), label(Y, X)""", page) == ["span"]
    assert beside(page, "rightof", "//main") == []


def test_cells_are_in_line_where_their_texts_are_not(render):
    page = render("""<table width=600><tr><th align=left>Qty<th align=left>Sum<tr><td align=right>3<td align=right>9
        <tr style="height: 90px"><td valign=top>Note<td valign=bottom>late</table>
        <div><span style="float: right">12</span><div>Total</div></div>
        <div class=row><b>Address</b><div><div style="margin-left: 9px">Quay 1</div><div>Hull</div></div></div>""")
    assert [beside(page, "beneath", label) for label in ("Qty", 're("Qty")')] == [["3"], ["3"]]
    assert [beside(page, "rightof", label) for label in ("Note", "Total", "Address")] == [["late"], ["12"], ["Quay 1"]]


def test_lines_that_are_set_close_are_still_apart(render):
    page = render("""<div style="line-height: .9"><div style="font-size: 10px">Sales</div>
        <div><span style="font-size: 64px">12</span></div><div style="font-size: 10px">today</div></div>""")
    assert [beside(page, *asked) for asked in [("beneath", "Sales"), ("above", "today"), ("rightof", "Sales")]] == [
        ["12"],
        ["12"],
        [],
    ]


def test_what_is_not_seen_is_no_neighbour(render):
    hidden = ["display: none", "visibility: hidden", "opacity: 0", "width: 1px; height: 1px; overflow: hidden"]
    hidden += ["clip: rect(0, 0, 0, 0)", "height: 0; overflow: hidden", "font-size: 0", "content-visibility: hidden"]
    decoys = "".join(at(100, 50, "decoy", style) for style in hidden) + at(100, 50, "&nbsp;&#8203;")
    decoys += at(-9999, 50, "decoy") + at(100, 30, "<details><summary></summary>decoy<p>decoy</p></details>")
    page = render(at(10, 50, "Price") + decoys + at(100, 50, "banner", "position: fixed") + at(300, 50, "12"))
    assert (beside(page, "rightof", "Price"), beside(page, "leftof", "Price")) == (["12"], [])
    assert box(page, "/html/body/div[2] | /html/body/div[3]") == []


def test_a_frame_keeps_what_it_does_not_show_to_itself(render):
    rows = "".join(f"<div class=row><b>k{n}</b><i>v{n}</i></div>" for n in range(9))
    page = render(f"""<div>Head</div><div style="height: 40px; overflow: auto">{rows}</div>
        <div class=row><b>After</b><i style="margin-left: 99px">end</i></div>
        <div class=row><b style="width: 50px; overflow: hidden; white-space: nowrap">A label that is cut short</b><i>cut</i></div>
        <div style="height: 0; overflow: hidden">{at(0, 300, "Free")}</div>{at(99, 300, "out")}""")
    assert beside(page, "rightof", "//b") == [*(f"v{n}" for n in range(9)), "end", "cut"]
    assert [beside(page, *asked) for asked in [("beneath", "Head"), ("above", "After"), ("rightof", "Free")]] == [
        ["k0"],
        ["k1"],
        ["out"],
    ]


def test_wrapped_text_and_its_relatives(render):
    page = render("""<p style="width: 200px; font-family: monospace"><u>First</u> <b>a label that has to wrap</b> <i>next</i></p>
        <p>Own <b>Cost</b> text <i>5</i></p><p>Outer <s>inner</s></p><p>Size<!-- -->: <i>XL</i></p>""")
    assert (beside(page, "rightof", "//p[1]/b"), beside(page, "leftof", "//p[1]/b")) == (["next"], ["First"])
    assert (beside(page, "rightof", "Cost"), beside(page, "leftof", "Cost")) == (["text 5"], ["Own"])
    assert (beside(page, "rightof", "//p[3]"), beside(page, "rightof", 're("Size:")')) == ([], ["XL"])


def test_a_value_that_starts_with_an_inline_element_is_given_whole(render):
    page = render("<div class=row><div>Price</div><div><a><sup>$</sup></a>12<sup>99</sup></div><div>Tax</div></div>")
    assert beside(page, "rightof", "Price") == beside(page, "leftof", "Tax") == ["$1299"]


def test_the_text_around_a_label_is_nearer_than_the_next_column(render):
    page = render("""<div class=row><ul><li><b>Year:</b> 2020<li><b>Make</b>: Ford <i>Focus</i> GT<li><b>Site</b>: <a>here</a>
        <li><b>Doors:</b> 3 <b>Seats:</b> 4<br>more<li>Sold <!-- -->by <u>Ada</u> in <u>Hull</u></ul><p>x<br>x<br>x<br>x<br>x</div>
        <div><h3>Notes</h3>None yet<br>really</div><p>Footer</p><table><tr><td>Name<td>:<td>Bob</table>""")
    assert beside(page, "rightof", "//b") == ["2020", "Ford Focus GT", "here", "3", "4"]
    assert values('subelem(S, "//li[3]/b", L), rightof(L, Y), label(Y, X)', page) == ["a"]
    assert beside(page, "leftof", "//u") == ["Sold by", "in"]
    asked = [("beneath", "Notes"), ("rightof", "Name"), ("leftof", "Bob")]
    assert [beside(page, *one) for one in asked] == [["None yet"], ["Bob"], ["Name"]]


def test_a_label_that_is_part_of_a_text_has_the_rest_beside_it(render):
    page = render("""<div class=row><p>Colour: dark red<br>Sizes: S to <b>XL</b><br>Stock:</p><p>x<br>x<br>y</div>
        <pre>Net sum   12.00   Due: 4 May\nTax        3.00\n<b>Paid</b> no\nEnd</pre><p dir=rtl>שם: דנה</p>""")
    for side, label, found in [
        ("rightof", 're("Colour")', "dark red"),
        ("leftof", 're("red")', "Colour: dark"),
        ("rightof", 're("Size")', "S to XL"),
        ("beneath", 're("Colour:")', "Sizes: S to XL"),
        ("rightof", 're("Net sum")', "12.00"),
        ("rightof", 're("Due")', "4 May"),
        ("leftof", 're("3.00")', "Tax"),
        ("beneath", 're("12.00")', "3.00"),
        ("above", 're("Tax")', "Net sum"),
        ("rightof", "Paid", "no"),
        ("beneath", "Paid", "End"),
        ("leftof", 're("שם")', "דנה"),
    ]:
        assert beside(page, side, label) == [found], (side, label)
    assert beside(page, "rightof", 're("Stock")') == ["x x y"]


def test_a_number_that_markup_cuts_up_is_given_whole(render):
    page = render("""<div class=row><div>A</div><div><i>$</i><b>12<i>.</i></b><sup>99</sup></div><div>Z</div></div>
        <p><u>B:</u> <i>$</i>12<br><u>C:</u> <i>249</i><i style="margin-left: 9px">199</i><br><u>D:</u><i>7</i> <i>8</i>""")
    assert beside(page, "rightof", "A") == beside(page, "leftof", "Z") == ["$12.99"]
    assert beside(page, "rightof", "//u") == ["$12", "249", "7"]


def test_boxes_are_from_the_corner_of_a_scrolled_page(render):
    page = render(at(30.5, 2000, "x", "width: 40px") + at(3000, 4000, "far") + "<script>scrollTo(500, 1900)</script>")
    assert box(page, "//div[1]") == [30.5, 2000, 40, 20]


def test_shadow_roots_templates_and_split_texts(render):
    page = render("""<template><p>inert</p></template><x-a id=a>12<b slot=k>Price</b></x-a><svg><text y=20>A</text><text x=50 y=20>B</text></svg>
        <form class=row><input name=getBoundingClientRect><b id=b></b></form><script>Array.prototype.toJSON = () => 0;
        a.attachShadow({mode: "open"}).innerHTML = "<div style='display: flex; gap: 9px'><slot name=k></slot><slot></slot></div>";
        b.append("3", " ", "kg")</script>""")
    assert [beside(page, "rightof", label) for label in ("Price", "A", "//input")] == [["12"], ["B"], ["3 kg"]]


def test_sides_are_the_screen_s_and_ties_go_to_the_first_read(render):
    rows = "<div>Head</div><div class=row><b>one</b><i>two</i></div>".replace("Head", "A heading over both")
    page = render(f"<div id=l>{rows}</div><div id=r dir=rtl>{rows}</div>")
    assert beside(page, "beneath", "A heading over both") == ["one", "one"]
    assert (beside(page, "rightof", "//*[@id='l']//b"), beside(page, "leftof", "//*[@id='r']//b")) == (["two"], ["two"])


def test_styles_are_the_computed_ones(render):
    page = render("<style>p {font: bold 1.5em serif; color: #c00}</style><p><del><i>9</i></del> 7</p><p hidden>0</p>")
    names = ("font-size", "font-weight", "color", "text-decoration-line")
    found = [values(f'subelem(S, "//i", E), style(E, "{name}", X)', page) for name in names]
    assert found == [["24px"], ["700"], ["rgb(204, 0, 0)"], ["line-through"]]
    rule = 'subelem(S, "//p/text()", X), style(X, "font-weight", 700), style(X, "font-size", V), number(V) > 20'
    assert values(rule, page) == ["7"]


def test_a_cache_replays_the_layout_without_a_browser(chromium, webshop, tmp_path, monkeypatch):
    url = webshop.serve("/p", at(99, 0, "12") + at(0, 0, "Price"))
    wrapper = elog.compile("""@model { v: text = "//div[2]" / rightof() }""")
    assert wrapper.crawl(url, elog.Web(browser=True, cache=tmp_path / "c.warc")).data == {"v": "12"}
    monkeypatch.setenv("ELOG_CHROMIUM", str(tmp_path / "none"))
    assert wrapper.crawl(url, elog.Web(browser=True, cache=tmp_path / "c.warc", offline=True)).data == {"v": "12"}


def test_a_page_that_fits_only_without_its_layout_is_still_read(client, webshop):
    url, limits = webshop.serve("/p", "<b>1</b>" * 200), elog.Limits(max_bytes=3000)
    assert len(elog.compile('@model { v*: text = "//b" }', limits=limits).crawl(url, client).data["v"]) == 200
    result = elog.compile('@model { v*: text = "//b" / rightof() }', limits=limits).crawl(url, client)
    assert problems(result) == [("layout", None)] and "--max-bytes" in result.problems[0].message


def test_a_form_s_notes_and_the_layout_are_both_kept(render):
    page = render("<table><form action=/go><tr><td>Name<td><input name=q value=1><b>x</b></form></table>")
    rules = '@model { v: text  c*: text = "//comment()" } v(S, X) :- root(S), subelem(S, "//form", F), X = submit(F).'
    found = data(rules, page)
    assert found["v"].endswith("/go?q=1") and found["c"] == [] and beside(page, "rightof", "Name") == ["x"]


@pytest.mark.parametrize("head", ["", "<base href=/>"])
def test_so_are_they_when_the_studio_saves_the_page(render, head, tmp_path):
    page = render(f"{head}<table><form action=/go><tr><td>Name<td><input name=q value=1><b>x</b></form></table>")
    pages = OpenPages(Workspace(tmp_path), {})
    pages.save(pages.keep(parsed(page)).id, "p.html", None)
    saved = (tmp_path / "p.html").read_bytes()
    assert values('subelem(S, "//form", F), X = submit(F)', saved)[0].endswith("/go?q=1")
    assert beside(saved, "rightof", "Name") == ["x"]
