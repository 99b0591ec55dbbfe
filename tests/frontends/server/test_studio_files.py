"""Opening, showing and saving pages and wrappers, in a real Chromium."""

import elog
from elog.io.inputs.files import read_labels
from tests.frontends.server.kit import Served, Watched
from tests.frontends.server.studio_kit import Studio, expect

DOT = '<svg xmlns="http://www.w3.org/2000/svg" width="37" height="21"/>'


def test_a_saved_page_keeps_its_address_its_styles_and_its_images_and_takes_no_labels(studio, webshop, watched):
    watched.allow(webshop.url)
    watched.tolerate("status of 400")
    webshop.serve("/shop/look.css", "h1 { color: rgb(1, 2, 3) }", headers={"Content-Type": "text/css"})
    webshop.serve("/shop/dot.svg", DOT, headers={"Content-Type": "image/svg+xml"})
    markup = "<!doctype html><html lang=en><head><link rel=stylesheet href=look.css><h1>Lamp</h1><img src=dot.svg><a href=more>More</a>"
    (studio.folder / "old.json").write_text(old := '{"title": "Kettle"}')
    studio.visit(url := webshop.serve("/shop/lamp", markup))
    studio.button("Save page").click()
    expect(name := studio.dialog.get_by_label("File name")).to_have_value("lamp.html")
    name.fill("old")
    studio.keys.press("Enter")
    expect(studio.dialog).to_contain_text("old.json holds the labels of another page")
    name.fill("lamp")
    studio.keys.press("Enter")
    studio.button("Close lamp.html").click()
    assert ((studio.folder / "old.json").read_text(), read_labels(studio.folder / "lamp.json")) == (
        old,
        {"_source": url},
    )
    studio.open("lamp.html")
    studio.page.get_by_label("Styles and images").check()
    expect(studio.frame.locator("h1")).to_have_css("color", "rgb(1, 2, 3)")
    expect(studio.frame.locator("img")).to_have_css("width", "37px")
    studio.frame.locator("img").click()
    studio.keys.press("Enter")
    studio.shows(f"{webshop.url}/shop/dot.svg")
    found = elog.compile(studio.source.input_value()).extract(studio.folder / "lamp.html")
    assert found.data == {"image": f"{webshop.url}/shop/dot.svg"}


def test_a_rendered_page_is_marked_and_its_links_are_rendered_too(studio, webshop):
    def built(path, markup):
        return webshop.serve(path, f"<!doctype html><div id=app></div><script>app.innerHTML = `{markup}`</script>")

    for name in ("Oak", "Elm"):
        built(f"/{name}", f"<h1>{name}</h1><p class=height>{ord(name[0])} m</p>")
    studio.page.goto("/")
    studio.page.get_by_label("Render it in a browser").check()
    studio.page.get_by_label("Address").fill(
        built("/trees", "<ul><li><a href=/Oak>Oak</a><li><a href=/Elm>Elm</a></ul>")
    )
    studio.keys.press("Enter")
    studio.click("Oak")
    studio.button("A detail page").click()
    studio.name("79 m", "height")
    studio.shows(f"{webshop.url}/Oak", "79 m", f"{webshop.url}/Elm", "69 m")


def test_enter_in_the_filter_opens_the_first_wrapper_and_a_name_is_completed(studio):
    for number in range(10):
        (studio.folder / f"w{number}.elog").write_text(f'@model {{ v{number}: text = "//h1" }}\n')
    studio.open_all(a="<h1>Oak</h1>")
    studio.name("Oak", "title")
    studio.save("trees")
    assert (studio.folder / "trees.elog").exists()
    studio.button("trees.elog").click()
    studio.dialog.get_by_label("Filter the wrappers").fill("w7")
    studio.keys.press("Enter")
    expect(studio.page.locator("[data-pattern]")).to_have_attribute("data-pattern", "v7")


def test_pages_with_one_base_name_stay_apart(studio, watched):
    watched.tolerate("status of 400")
    for name in ("old/p.html", "new/p.html", "new/p.htm"):
        (studio.folder / name).parent.mkdir(exist_ok=True)
        (studio.folder / name).write_text(f"<h1>{name}</h1>")
    (studio.folder / "w.elog").write_text('@model { title: text = "//h1" }\n')
    studio.open("old/p.html", wrapper="w.elog")
    studio.add_page("new/p.html")
    expect(studio.page.locator(".page-tab")).to_have_text(["old/p.html", "new/p.html"])
    studio.button("Repair").click()
    expect(studio.dialog).to_contain_text("No fault was found")
    expect(studio.dialog).to_contain_text("old/p.html: the basic scan is right")
    studio.keys.press("Escape")
    studio.button("Open a page").click()
    studio.button("new/p.htm").click()
    studio.tab("Labels")
    studio.name("new/p.htm", "title")
    expect(studio.page.get_by_text("would share new/p.json")).to_be_visible()


def test_the_tabs_come_back_after_a_restart(browser, tmp_path):
    with Served(tmp_path) as first, Watched(browser, first) as watched:
        studio = Studio(watched.page, tmp_path)
        studio.open_all(a="<h1>Oak</h1>", b="<h1>Elm</h1>", gone="<h1>Ash</h1>")
        studio.name("Oak", "title")
        studio.shows("Oak")
        studio.page.on("dialog", lambda dialog: dialog.accept())
        first.process.kill()
        first.process.wait()
        (tmp_path / "gone.html").unlink()
        (tmp_path / "a.html").write_text("<h1>Yew</h1>")
        with Served(tmp_path, "--port", str(first.port)) as second:
            studio.page.goto(second.address)
            expect(studio.page.locator(".page-tab")).to_have_text(["a.html", "b.html"])
            studio.shows("Yew")
            studio.turn_to("b.html")
            studio.shows("Elm")
