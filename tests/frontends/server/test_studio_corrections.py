"""Corrections, and overrides of a standard wrapper, in a real Chromium."""

import elog
from tests.frontends.server.studio_kit import expect
from tests.frontends.studio.test_correcting import FILMS, UNSEEN
from tests.support import REPO


def test_a_missed_value_gives_one_rule_for_all_pages(studio):
    studio.open_all(a=FILMS[0], b=FILMS[1], c=FILMS[2])
    studio.source.fill('@model {\n  director+: text = "//tr[2]//a[1]"\n}\n')
    studio.shows("Cy")
    studio.page.locator("[data-pattern=director]").click()
    studio.click("Di", "Shift")
    studio.shows("Cy", "Di")
    studio.turn_to("b.html")
    studio.shows("Gus", "Hal", "Ida")
    text = studio.source.input_value()
    assert ":-" not in text
    assert elog.compile(text).extract(UNSEEN).data == {"director": ["Tom", "Uma", "Val", "Wes"]}


def test_a_correction_on_one_page_keeps_that_of_another(studio):
    page = "<p>{}<span class=usual>{}</span>".format
    studio.open_all(a=page("", "£5"), b=page("<b class=sale>£7</b> ", "£9"), c=page("<b class=sale>£2</b> ", "£3"))
    studio.name("£5", "Our Price")
    studio.shows("5.00 GBP")
    studio.turn_to("b.html")
    studio.shows("9.00 GBP")
    studio.click("£7", "Shift")
    studio.shows("7.00 GBP")
    for name, price in (("c.html", "2.00 GBP"), ("a.html", "5.00 GBP")):
        studio.turn_to(name)
        studio.shows(price)
    expect(studio.page.locator("[data-pattern]")).to_have_attribute("data-pattern", "our_price")


def adopt(studio, title, markup):
    studio.open("page.html", markup)
    studio.button("Templates").click()
    studio.dialog.get_by_role("region", name=title).get_by_role("button", name="Use this").click()


def lights(studio, pattern, *texts):
    studio.page.locator(f"[data-pattern={pattern}]").click()
    expect(studio.page.locator(f"[data-pattern={pattern}]")).to_have_attribute("aria-pressed", "true")
    lit = """() => [...[...document.querySelectorAll("[data-elog-mark~=strong]")].map((one) => one.textContent),
        ...[...CSS.highlights].filter(([name]) => name.endsWith("strong")).flatMap(([, all]) => [...all].map(String))]"""
    assert studio.page.frames[1].evaluate(lit) == list(texts)


def test_a_standard_product_is_highlighted_and_overridden(studio):
    adopt(studio, "Retail product", (REPO / "examples/product/page.html").read_text())
    lights(studio, "name", "Storm Lantern")
    lights(studio, "sku", "SL-276")
    studio.click("276-Z", "Shift")
    expect(studio.output.locator("[data-path=sku]")).to_have_text("276-Z")
    studio.name("£2.50", "price")
    expect(studio.output.locator("[data-path=price]")).to_have_text("2.50 GBP")
    studio.name("276-Z", "mpn")
    expect(studio.output.locator("[data-path=mpn]")).to_have_text("276-Z")
    studio.button("Edit gtin").click()
    studio.button("Remove").click()
    expect(studio.page.locator("[data-pattern=gtin]")).to_have_count(0)
    studio.save("shop.elog")
    text = (studio.folder / "shop.elog").read_text()
    assert text.startswith('@import "std:product"')
    assert 'mpn?: text = css("b.maker-no")' in " ".join(text.split())
    result = elog.load(studio.folder / "shop.elog").extract(studio.folder / "page.html")
    assert (result.status, result.data["brand"], result.data["sku"]) == ("success", "Northlight", "276-Z")


def test_a_standard_article_is_highlighted_and_overridden(studio):
    texts = [f"The moon pulls at the sea, and the sea follows it {times} a day, on every coast." * 2 for times in "24"]
    adopt(studio, "Article", f"""<title>Tides</title><meta property=og:type content=article>
    <meta name=author content="Ada Byron"><article><h1>Tides</h1><p>{texts[0]}<p>{texts[1]}</article>
    <footer><i>Ada Byron</i> <b class=guest>Tom Reed</b></footer>""")  # fmt: skip
    lights(studio, "body", *texts)
    lights(studio, "author", "Ada Byron")
    studio.click("Tom Reed", "Shift")
    expect(studio.output.locator("[data-path^=author]")).to_have_text(["Tom Reed"])
    assert 'author*: text = css("b.guest")' in studio.source.input_value()
