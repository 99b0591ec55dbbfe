import pytest

CONTROLS = """<form action=/sent><input id=t name=t><input id=d name=d type=date><textarea id=a name=a></textarea>
<select id=s name=s multiple><option value=1>One<option value=2>Two<option>Three</select>
<label><input id=c name=c type=checkbox style="display:none">Styled</label>
<input id=r1 name=r type=radio value=1 checked><input id=r2 name=r type=radio value=2><button name=go value=1>Go</button></form>
<style>#menu a {display: none} #menu:hover a {display: inline}</style><div id=menu>Menu <a href="#m" id=item>Item</a></div>
<canvas id=map width=50 height=50></canvas><x-box></x-box>
<script>log = []; addEventListener("click", e => log.push([e.composedPath()[0].id, e.isTrusted]));
map.onclick = e => window.at = [e.offsetX, e.offsetY]; map.ondblclick = () => window.twice = true;
document.querySelector("x-box").attachShadow({mode: "open"}).innerHTML = "<button id=deep>Deep</button>"</script>"""


def seen(result):
    assert result.problems == ()
    return result.data["seen"]


@pytest.mark.parametrize("by", ["mouse", "event"])
def test_controls(by, play, webshop):
    webshop.serve("/controls", CONTROLS)
    webshop.serve("/sent", "<p>Thanks")
    result = play("/controls", f"""
        by = {by!r}
        page.click(css("#deep"), by=by)
        page.click(css("#item"), by=by)
        see(page.run("log"))
        page.click(css("#map"), by=by, at=(10, 20), count=2)
        see(page.run("Math.abs(at[0] - 10) < 2 && Math.abs(at[1] - 20) < 2 && twice"))
        page.set(css("#t"), "old", by=by)
        page.set(css("#t"), "é ", by=by)
        page.append(css("#t"), 42, by=by)
        page.set(css("#d"), "2025-01-31", by=by)
        page.set(css("#a"), "two\\nlines", by=by)
        page.select(css("#s"), "Two", "Three")
        page.check(css("#c"), by=by)
        page.check(css("#r2"), by=by)
        see([page.get(css("#t")), page.get("//input[@checked][@name='r']/@value"), page.click_if_exists("//nothing")])
        page.submit(css("#t"))
        see(page.get("//p"))
    """)  # fmt: skip
    assert seen(result) == [["deep", by == "mouse"], ["item", by == "mouse"], True, "é 42", "2", False, "Thanks"]
    sent = next(request for request in webshop.log if request.path == "/sent")
    assert sent.target == "/sent?t=%C3%A9+42&d=2025-01-31&a=two%0D%0Alines&s=2&s=Three&c=on&r=2&go=1"


def test_what_cannot_be_done_says_why_and_can_be_caught(play, webshop, monkeypatch):
    monkeypatch.setattr("elog.flows.flow._PATIENCE", 0.01)
    webshop.serve("/p", "<form><input name=n required><select><option>A</select></form><p>1<p>2")
    result = play("/p", """
        for attempt in (
            lambda: page.click("//b"), lambda: page.click("//p"), lambda: page.select("//select", "B"),
            lambda: page.set("//p[1]", "x"), lambda: page.submit("//form"), page.popup, page.back,
            lambda: page.run("boom()"), lambda: page.wait_for("//p", gone=True, seconds=0.1),
        ):
            try:
                attempt()
            except FlowError as error:
                see(str(error))
    """)  # fmt: skip
    expected = [
        "nothing matches //b",
        "2 elements match //p",
        'no option "B", only: A',
        "not a text field",
        'refuses its field "n"',
    ]
    expected += ["no popup is open", "no page to go back to", "boom is not defined", "//p is still there after 0.1 s"]
    assert [part for part, message in zip(expected, seen(result), strict=True) if part not in message] == []


def test_dialogs_popups_frames_and_downloads(play, webshop, caplog):
    result = play("/product/1", """
        page.click(css("#buy"))
        see(page.get(css("#basket")))
        with page.answer_dialogs("Ada"):
            page.click(css("#buy"))
            page.click(css("#engrave"))
        see([page.get(css("#basket")), page.get(css("#engraving")), page.dialogs[-1]])
        page.go("/contact")
        see(page.frame(css("#hours")).get("//tr[th='Saturday']/td"))
        page.click(css("#terms"))
        page.click(css("#help"))
        see([tab.get("//h1") for tab in (page.popup(), page.popup(first=True), page.popup(title="Help"))])
        with page.popup(name="terms", having="//p[contains(., '30 days')]") as terms:
            see(terms.get("//h1"))
        page.go("/")
        file = page.download(css("#download"))
        see([file.name, file.content.decode()[:14]])
        page.back()
        see(page.get("//h1"))
    """)  # fmt: skip
    assert seen(result) == [
        *("Basket is empty", "1 item in basket", "Ada", "What shall we engrave?", "10 to 14"),
        *("Help", "Terms", "Help", "Terms", "prices.csv", "name,ean,price", "Contact"),
    ]
    assert 'flow.py:4: the dialog "Add this to your basket?" was dismissed' in caplog.text


def test_blocking_scrolling_and_scripts(play, webshop):
    webshop.serve("/endless", """<body><img src=/logo.svg><script src=/ads/a.js></script><p style="height:2000px">0</p><script>let n = 0;
        onscroll = async () => n < 2 && document.body.insertAdjacentHTML("beforeend", `<p style="height:2000px">${++n && await (await fetch("/n")).text()}`)</script>""")  # fmt: skip
    webshop.serve("/n", "more")
    result = play("/endless", """
        page.block("images", "*/ads/*")
        while page.scroll():
            pass
        see([p.text for p in page.find_all("//p")])
        see(page.run("(p, word) => p.textContent + word", page.find("//p[1]"), "!"))
        with page.block("scripts"):
            page.go("/deals")
            see(len(page.find_all("//li")))
    """)  # fmt: skip
    assert seen(result) == ["0", "more", "more", "0!", 0]
    assert webshop.requested() == ["/endless", "/n", "/n", "/deals"]


def test_extracted_nodes_are_acted_on_where_they_have_moved_and_after_coming_back(play, webshop, tmp_path):
    row = """<li><b>{0}</b> <button onclick="location = '/product/{1}'">Open</button></li>""".format
    webshop.serve("/rows", f"<ul>{row('a', 1)}{row('b', 2)}{row('c', 3)}</ul>")
    (tmp_path / "rows.elog").write_text("""@model { row* { name: text  open: text } }
        row(S, X) :- root(S), subelem(S, "//li", X).
        name(S, X) :- row(S), subelem(S, "b", X).
        open(S, X) :- row(S), subelem(S, "button", X).""")
    result = play("/rows", """
        rows = page.extract("rows.elog")["row"]
        page.run("document.querySelector('ul').append(document.querySelector('li'))")
        for row in rows:
            with page.branch(row.node("open")) as detail:
                see(row["name"] + detail.url[-1])
        see(page.url[-5:])
    """)  # fmt: skip
    assert seen(result) == ["a1", "b2", "c3", "/rows"]


def test_a_wrapper_in_a_flow_has_the_layout_of_its_frame(play, tmp_path):
    (tmp_path / "hours.elog").write_text("""@model { v: text = "//th[. = 'Saturday']" / rightof() }""")
    assert seen(play("/contact", 'see(page.frame(css("#hours")).extract("hours.elog")["v"])')) == ["10 to 14"]
