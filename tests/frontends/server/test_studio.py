"""The studio in a real Chromium."""

import json
import subprocess
import sys

import pytest

import elog
from elog.io.inputs.files import read_labels

expect = pytest.importorskip("playwright.sync_api").expect

RESULTS = """<!doctype html><ul><li class=hit><a href=/1>One</a><li class="hit ad"><a href=/x>Buy</a><li class=hit><a href=/2>Two</a></ul>
<ol><li><a href=/3>Three</a></ol>"""


def test_a_list_of_three_fields_takes_four_clicks_and_runs_on_another_page(studio, served):
    served.copy("repair/before")
    studio.open("1.html")
    studio.name("Fifty Useful Knots", "title")
    expect(studio.frame.locator("[data-elog-mark]")).to_have_count(3)
    studio.name("Harbour Press", "publisher")
    studio.name("£8.50", "price")
    studio.keys.press("Control+s")
    studio.dialog.get_by_label("File name").fill("books.elog")
    studio.keys.press("Enter")
    expect(studio.page.get_by_text("Saved books.elog")).to_be_visible()
    done = subprocess.run(
        [sys.executable, "-m", "elog", "run", "books.elog", "2.html"],
        cwd=served.folder,
        capture_output=True,
        check=True,
    )
    assert json.loads(done.stdout)["product"] == json.loads((served.folder / "2.json").read_bytes())["book"]


def test_it_works_by_keyboard_alone(studio):
    studio.open("list.html", "<ul><li><b>Oak</b> <i>tall</i><li><b>Elm</b> <i>wide</i></ul>")
    studio.page.get_by_role("application").focus()
    for keys, name in ((["ArrowRight", "ArrowUp", "ArrowDown"], "tree"), (["ArrowRight"] * 2, "look")):
        for key in (*keys, "Enter"):
            studio.keys.press(key)
        studio.keys.type(f"{name}\n")
    studio.shows("Oak", "tall", "Elm", "wide")
    studio.keys.press("Control+z")
    studio.shows("Oak", "Elm")
    studio.page.get_by_role("tree").focus()
    studio.keys.press("End")
    expect(studio.page.locator(".crumbs [aria-current=true]")).to_have_text("li")


def test_pointing_and_typing_share_one_text_and_one_history(studio):
    studio.open("list.html", RESULTS)
    studio.name("One", "title")
    studio.shows("One", "Buy", "Two")
    studio.source.fill(typed := "% 🙂 Mine.\n" + studio.source.input_value().replace("title+", "title*"))
    studio.frame.get_by_text("Buy").click(modifiers=["Alt"])
    studio.shows("One", "Two")
    studio.frame.get_by_text("Three").click()
    studio.button("Should match").click()
    studio.shows("One", "Two", "Three")
    last = studio.source.input_value()
    assert last.startswith("% 🙂 Mine.\n@model {\n  title*: text")
    expect(studio.page.locator(".twin .Declaration")).to_have_text("@model")
    studio.button("Undo").click(click_count=2, delay=50)
    expect(studio.source).to_have_value(typed)
    studio.button("Redo").click(click_count=2, delay=50)
    studio.page.reload()
    expect(studio.source).to_have_value(last)


def test_the_source_has_diagnostics_and_completion(studio):
    studio.open("list.html", RESULTS)
    studio.source.fill('v(S, X) :- root(S), subelm(S, "//ol//a", X).')
    expect(studio.page.get_by_label("Diagnostics")).to_contain_text("did you mean `subelem`?")
    expect(studio.page.locator(".twin .error").first).to_contain_text("subelm")
    studio.source.fill("v(S, X) :- root(S), ")
    studio.keys.type("subel")
    expect(studio.page.get_by_role("listbox").get_by_role("option")).to_have_count(1)
    studio.keys.type('\n(S, "//ol//a", X).')
    studio.shows("Three")


def test_each_pane_highlights_the_others_and_says_why(studio, served):
    served.copy("shop")
    studio.open("page.html", wrapper="shop.elog")
    studio.output.get_by_text("12.99 GBP").click()
    expect(studio.page.get_by_role("treeitem", selected=True)).to_contain_text("£12.99")
    expect(studio.page.locator("[data-pattern][aria-pressed=true]")).to_have_attribute("data-pattern", "price")
    expect(studio.page.locator(".twin .lit").last).to_contain_text("price(S, X)")
    expect(studio.frame.locator("[data-elog-mark~=strong]").first).to_have_text("£12.99")
    studio.button("Why is this price?").click()
    expect(studio.page.locator(".summary")).to_contain_text("book[0].price is")
    studio.frame.get_by_text("£2.50").click()
    studio.keys.press("?")
    expect(studio.page.locator(".line.failed")).to_contain_text("before(S, X")


def test_a_condition_an_attribute_and_a_part_by_pointing(studio, served):
    served.copy("shop")
    (served.folder / "cells.elog").write_text('@model { cell*: text }\ncell(S, X) :- root(S), subelem(S, "//td", X).\n')
    studio.open("page.html", wrapper="cells.elog")
    studio.frame.get_by_text("Postage").first.click()
    studio.button("Condition").click()
    studio.dialog.get_by_role("button", name='comes right after "Postage"').click()
    studio.shows("£2.50", "£1.80")
    studio.frame.get_by_text("Tide Tables").click()
    studio.button("href").click()
    studio.keys.press("Enter")
    studio.frame.get_by_text("7 in stock").dblclick(position={"x": 3, "y": 8})
    studio.keys.type("left\n")
    site = "https://books.example/catalogue"
    studio.shows("£2.50", f"{site}/tide-tables.html", "7", "£1.80", f"{site}/knots.html", "none")


def test_a_template_is_checked_against_the_other_pages(studio, served):
    served.copy("repair/before")
    (served.folder / "2.json").unlink()
    (served.folder / "empty.html").write_text("<p>Closed today</p>")
    studio.open("2.html")
    studio.button("Templates").click()
    studio.dialog.get_by_role("button", name="Use this").first.click()
    samples = studio.tab("Samples")
    studio.button("Add pages from this folder").click()
    expect(samples.locator("td:nth-child(2)")).to_have_text(["success", "success", "failure"])


def test_a_page_is_labelled_and_learned_from(studio, served):
    served.copy("learning/new")
    studio.open("1.html", (served.folder / "3.html").read_text())
    labels, walks = studio.tab("Labels"), read_labels(served.folder / "3.json")["walk"]
    expect(labels).to_contain_text("no labels")
    for walk in walks:
        studio.name(walk["name"], "walk.name")
        expect(labels).to_contain_text(walk["name"])
    assert read_labels(served.folder / "1.json") == {"walk": [{"name": walk["name"]} for walk in walks]}
    for name in ("Learn", "Learn", "Open it"):
        studio.button(name).click()
    studio.shows(*(walk["name"] for walk in walks))
    assert elog.load(served.folder / "learned.ocer").extract(served.folder / "3.html").status == "success"


def test_a_repair_is_reviewed_rejected_and_accepted(studio, served):
    served.copy("repair/after")
    served.copy("repair/written")
    old = (wrapper := served.folder / "books.elog").read_text()
    studio.open("4.html", wrapper="books.elog")
    for verdict in ("Reject", "Accept"):
        studio.button("Repair").click()
        expect(studio.dialog.locator("ins").first).to_be_visible()
        expect(studio.dialog.get_by_role("region", name="Output now")).to_contain_text("failure")
        expect(studio.dialog.get_by_role("region", name="Output after the repair")).to_contain_text("success")
        assert wrapper.read_text() == old
        studio.button(verdict).click()
    expect(studio.page.locator(".dock header .badge")).to_have_text("success")
    assert studio.source.input_value() == wrapper.read_text() != old
    assert elog.load(wrapper).extract(served.folder / "3.html").status == "success"


def test_a_file_that_changed_on_disk_is_not_overwritten_in_silence(studio, served, watched):
    watched.tolerate("status of 409")
    served.copy("shop")
    studio.open("page.html", wrapper="shop.elog")
    studio.source.fill(mine := studio.source.input_value() + "% mine\n")
    (served.folder / "shop.elog").write_text(theirs := mine.replace("mine", "theirs"))
    studio.button("Save").click()
    expect(studio.dialog).to_contain_text("has changed on disk")
    studio.button("Load it from disk").click()
    expect(studio.source).to_have_value(theirs)
    studio.button("Undo").click()
    expect(studio.source).to_have_value(mine)
    assert (served.folder / "shop.elog").read_text() == theirs


def test_a_page_runs_no_script_and_loads_nothing_until_asked(studio, webshop, watched):
    mark = "document.title = top.document.title = 'ran'"
    webshop.serve("/busy", f"""<!doctype html><title>calm</title><meta http-equiv=refresh content="11;url=/moved">
    <link rel=stylesheet href=/a.css><link rel=prefetch href=/ahead><style>p {{ background: url(/b.png) }}</style>
    <script>{mark}</script><script src=/c.js></script><body onload="{mark}"><img src=/logo.svg onerror="{mark}" onload="{mark}">
    <iframe src=/framed></iframe><object data=/object></object><svg onload="{mark}"><script>{mark}</script></svg>
    <a href="javascript:{mark}">Link</a><form action=/sent><button onclick="{mark}">Send</button></form>
    <p>&lt;img src=x onerror="{mark}"&gt;</p>""")  # fmt: skip
    studio.page.goto("/")
    studio.page.get_by_label("Address").fill(f"{webshop.url}/busy")
    studio.keys.press("Enter")
    for text in ("Link", "Send", "<img"):
        studio.frame.get_by_text(text).click()
    studio.keys.type("text\n")
    studio.shows(f'<img src=x onerror="{mark}">')
    expect(studio.page.locator("iframe")).to_have_attribute("sandbox", "allow-same-origin")
    assert webshop.requested() == ["/busy"]
    watched.allow(webshop.url)
    watched.tolerate("status of 404")
    webshop.serve("/a.css", "p { color: rgb(1, 2, 3) }", headers={"Content-Type": "text/css"})
    with studio.page.expect_response("**/logo.svg"):
        studio.page.get_by_label("Styles and images").check()
    expect(studio.frame.locator("p")).to_have_css("color", "rgb(1, 2, 3)")
    assert set(webshop.requested()) <= {"/busy", "/a.css", "/b.png", "/logo.svg"}
    assert [frame.title() for frame in studio.page.frames] == ["Studio · Elog", ""]


def test_a_rendered_page_keeps_a_tree_that_no_markup_parses_to(studio, webshop, served):
    script = "for (const t of ['é1', 'é2', 'é3']) p.appendChild(document.createElement('div')).append(t)"
    webshop.serve("/built", f"<!doctype html><meta charset=utf-8><p id=p></p><script>{script}</script>")
    studio.page.goto("/")
    studio.page.get_by_label("Render it in a browser").check()
    studio.page.get_by_label("Address").fill(f"{webshop.url}/built")
    studio.keys.press("Enter")
    expect(studio.frame.locator("p > div")).to_have_count(3)
    studio.name("é2", "item")
    studio.shows("é1", "é2", "é3")
    studio.button("Save page").click()
    expect(studio.dialog.get_by_label("File name")).to_have_value("built.html")
    studio.keys.press("Enter")
    expect(studio.page.locator(".page-tab")).to_have_text("built.html")
    assert elog.compile(studio.source.input_value()).extract(served.folder / "built.html").data == {
        "item": ["é1", "é2", "é3"]
    }


def test_a_narrow_window_shows_every_pane_and_an_address_on_this_machine_needs_no_scheme(studio, webshop):
    studio.page.set_viewport_size({"width": 420, "height": 800})
    studio.page.goto("/")
    studio.page.get_by_label("Address").fill(f"{webshop.url.removeprefix('http://')}/product/1")
    studio.keys.press("Enter")
    expect(studio.frame.locator("h1")).to_have_text(webshop.products[0].name)
    for part in (studio.button("Save"), studio.source, studio.output, studio.page.get_by_role("tree")):
        box = part.bounding_box()
        assert 0 <= box["x"] < box["x"] + box["width"] <= 420


def test_the_tree_of_a_large_page_draws_only_the_rows_in_view(studio):
    studio.open("long.html", "<ul>" + "".join(f"<li><b>Row {number}</b></li>" for number in range(3400)))
    studio.frame.get_by_text("Row 3399").click()
    expect(studio.page.get_by_role("treeitem", selected=True)).to_contain_text("Row 3399")
    assert studio.page.get_by_role("treeitem").count() < 60
    expect(studio.page.locator(".outlook")).to_contain_text("3,400 matches")


TOOLS = """<!doctype html><h1>Tools</h1><ul>
<li class=tool><h2>Saw</h2> <b class=sale>7</b> <b class=cost>9</b> <u>new</u>
<li class=tool><h2>Axe</h2> <b class=cost>5</b> <u>used</u></ul>"""
SHORT = """\
@model {
  name: text = "//h1"
  tool+ = css("li.tool") {
    name: text = "h2"
    % A sale comes first.
    price: int = css(".sale") else css(".cost")
  }
}
"""


def test_a_new_wrapper_comes_out_short(studio):
    studio.open("tools.html", TOOLS)
    studio.name("Saw", "title")
    studio.name("new", "state")
    studio.shows("Saw", "new", "Axe", "used")
    assert ":-" not in studio.source.input_value()


def test_a_short_wrapper_is_shown_and_edited_by_pointing(studio):
    (studio.folder / "tools.elog").write_text(SHORT)
    studio.open("tools.html", TOOLS, "tools.elog")
    studio.shows("Tools", "Saw", "7", "Axe", "5")
    expect(studio.page.locator("[data-pattern] span.clip")).to_have_text(["name", "tool+", "name", "price"])
    studio.name("new", "state")
    studio.shows("Tools", "Saw", "7", "new", "Axe", "5", "used")
    studio.frame.get_by_text("Axe").click()
    expect(studio.page.get_by_role("group", name="tool.name")).to_be_visible()
    expect(studio.output.locator("th.lit")).to_have_attribute("data-key", "tool.name")
    assert "tool_name" not in studio.page.locator("body").inner_text()
    studio.button("Edit tool.name").click()
    expect(studio.dialog.get_by_label("Name")).to_have_value("name")
    studio.dialog.get_by_label("Name").fill("title")
    studio.button("Apply").click()
    expect(studio.page.locator("[data-pattern=title]")).to_have_attribute("aria-pressed", "true")
    assert ":-" not in studio.source.input_value()
    studio.frame.get_by_text("7", exact=True).click()
    studio.page.get_by_role("group", name="price").get_by_role("button", name="Condition").click()
    studio.dialog.get_by_text('does not say "7"').click()
    studio.shows("Tools", "Saw", "9", "new", "Axe", "5", "used")
    text = studio.source.input_value()
    assert "% A sale comes first.\n    price: int\n" in text
    assert text.count(":-") == 2
