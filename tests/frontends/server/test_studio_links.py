"""Following links from the studio, in a real Chromium, on a shop on this machine."""

import pytest

import elog
from tests.frontends.server.studio_kit import expect


def follow(studio, text, kind):
    studio.click(text)
    studio.button(kind).click()


def test_a_crawl_through_all_pages_and_their_details_is_marked(studio, webshop):
    first = webshop.products[0]
    studio.visit(f"{webshop.url}/products")
    studio.name(first.name, "name")
    follow(studio, "Next", "The next page")
    links = studio.output.get_by_role("group", name="Links")
    expect(links).to_contain_text("From 2 pages, with 1 link still to follow")
    expect(studio.page.locator(".dock header .badge")).to_have_text("incomplete")
    expect(studio.page.locator(".page-tab")).to_have_count(2)
    follow(studio, first.name, "A detail page")
    expect(studio.frame.locator("h1")).to_have_text(first.name)
    asked = webshop.requested()
    studio.name(first.ean, "ean")
    expect(studio.output).to_contain_text(webshop.products[1].ean)
    expect(studio.frame.locator("[data-elog-mark]")).to_have_text([first.ean])
    assert webshop.requested() == asked
    while "still to follow" in (before := links.inner_text()):
        studio.button("Follow links").click()
        expect(links).not_to_have_text(before, use_inner_text=True)
    expect(studio.page.locator(".dock header .badge")).to_have_text("success")
    result = elog.compile(studio.source.input_value()).crawl(f"{webshop.url}/products")
    (records,) = result.data.values()
    assert result.status == "success"
    assert [(one["name"], str(one["ean"])) for one in records] == [(one.name, one.ean) for one in webshop.products]
    assert "ean:" in studio.source.input_value()


PAGERS = {
    "words": lambda n: f"<a href=/p/{n - 1}>Older</a> " * (n > 1) + f"<a href=/p/{n + 1}>More</a>" * (n < 4),
    "numbers": lambda n: " ".join(f"<b>{k}</b>" if k == n else f"<a href=/p/{k}>{k}</a>" for k in range(1, 5)),
}


@pytest.mark.parametrize(("pager", "text"), [("words", "More"), ("numbers", "2")])
def test_the_next_link_is_found_where_later_pages_have_other_links(studio, webshop, pager, text):
    for n in range(1, 5):
        items = "".join(f"<li><i>Item {n}{letter}</i>" for letter in "abc")
        webshop.serve(f"/p/{n}", f"<p>{PAGERS[pager](n)}</p><ul>{items}</ul><p>{PAGERS[pager](n)}</p>")
    studio.visit(f"{webshop.url}/p/1")
    studio.name("Item 1a", "item")
    follow(studio, text, "The next page")
    studio.button("Follow links").click()
    studio.shows(*(f"Item {n}{letter}" for n in range(1, 5) for letter in "abc"))
    studio.button("Edit next").click()
    studio.button("Remove").click()
    studio.shows("Item 1a", "Item 1b", "Item 1c")


def test_a_link_that_cannot_be_followed_says_why(studio, webshop, watched):
    watched.tolerate("status of 400")
    webshop.serve("/robots.txt", "User-agent: *\nDisallow: /closed")
    studio.visit(webshop.serve("/list", "<h1>List</h1><p><a href=/closed>Closed</a><p><a href=#>Script</a>"))
    studio.name("List", "title")
    for text, why in (("Closed", "robots.txt forbids it"), ("Script", "needs a flow")):
        follow(studio, text, "The next page")
        expect(studio.page.get_by_text(why)).to_be_visible()
    assert "/closed" not in webshop.requested()
    assert "getDocument" not in studio.source.input_value()
