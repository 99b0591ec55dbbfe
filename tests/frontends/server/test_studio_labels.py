"""Labels, and what is made of them, in a real Chromium."""

import json

import pytest

import elog
from elog.io.inputs.files import read_labels
from tests.frontends.server.studio_kit import expect
from tests.maintenance.repair import shop
from tests.maintenance.repair.shop import books
from tests.support import command


def label_two(studio, number):
    for book in books(number)[:2]:
        studio.label(book["title"], "book.title")
        studio.label(book["author"], "book.author")


def test_a_few_labelled_records_are_learned_checked_and_learned_again(studio, watched):
    watched.tolerate("status of 409")
    studio.open_all(a=shop.page(0))
    labels = studio.tab("Labels")
    label_two(studio, 0)
    expect(labels.get_by_label("Only some")).to_be_checked()
    for name in ("Learn", "Learn", "Open it"):
        studio.button(name).click()
    studio.shows(*(book[key] for book in books(0) for key in ("title", "author")))
    expect(studio.tab("Samples")).to_contain_text("has those labelled")
    assert command("test", studio.folder / "learned.ocer", studio.folder / "a.html").returncode == 0
    studio.tab("Labels")
    studio.label("£8.50", "book.price")
    for name in ("Learn", "Learn", "Replace", "Done"):
        studio.button(name).click()
    expect(studio.page.locator("[data-pattern=price] .count")).to_have_text("5")


def test_a_wrapper_that_does_not_give_its_labels_is_not_written(studio, watched):
    watched.tolerate("status of 400")
    rows = "".join(f"<li><b>Tree {number}</b> <i>{number}0 m</i>" for number in range(1, 60))
    (studio.folder / "a.json").write_text(
        json.dumps(
            {
                "tree": [
                    {"name": f"Tree {n}", "height": f"{n}0 m"} for n in (3, 11, 17, 20, 26, 31, 38, 42, 45, 50, 53, 57)
                ]
            }
        )
    )
    studio.open_all(a=f"<ul>{rows}</ul>")
    labels = studio.tab("Labels")
    for name in ("Learn", "Learn"):
        studio.button(name).click()
    expect(studio.dialog).to_contain_text("was not written")
    assert not (studio.folder / "learned.ocer").exists()
    studio.button("Cancel").click()
    labels.get_by_label("Only some").check()
    for name in ("Learn", "Learn", "Open it"):
        studio.button(name).click()
    expect(studio.page.locator("[data-pattern=tree] .count")).to_have_text("59")


def test_a_few_labelled_records_repair_a_wrapper(studio):
    model = 'book+ = css("article") { title: text = "//h3"  author: text = css(".author")  price: price = "//td" }'
    (studio.folder / "books.elog").write_text(f"@model {{ {model} }}\n")
    studio.open("a.html", shop.page(0, shop.REDESIGNED), "books.elog")
    studio.tab("Labels")
    label_two(studio, 0)
    for book in books(0)[:2]:
        studio.label(f"£{book['price']['amount']}", "book.price")
    studio.button("Repair").click()
    studio.button("Accept").click()
    expect(studio.tab("Samples")).to_contain_text("has those labelled")
    found = elog.load(studio.folder / "books.elog").extract(shop.page(1, shop.REDESIGNED)).data["book"]
    assert found == [{key: book[key] for key in ("title", "author", "price")} for book in books(1)]


def test_optional_fields_do_not_make_junk_pass_a_repair(studio):
    (studio.folder / "any.elog").write_text('@model { title?: text = "//h1[@id]"  step*: text = "//ul/li" }\n')
    studio.open("a.html", "<nav><ul><li>Home<li>Shop</ul></nav><h1>Soup</h1><ol><li>Boil</ol>", "any.elog")
    studio.button("Repair").click()
    expect(studio.dialog).to_contain_text("the rules may not fit a.html")


@pytest.mark.parametrize("row", ["<li>{}</li>", "{}<hr>"])
def test_a_skipped_field_does_not_join_another_record(studio, row):
    rows = ("<b>Oak</b> <i>tall</i>", "<b>Elm</b> <i>wide</i>", "<b>Ash</b> <i>thin</i>")
    studio.open_all(a=f"<ul>{''.join(map(row.format, rows))}</ul>")
    studio.tab("Labels")
    for text, path in (("Oak", "t.name"), ("thin", "t.look"), ("Elm", "t.name"), ("tall", "t.look")):
        studio.label(text, path)
    expected = [{"name": "Oak", "look": "tall"}, {"name": "Elm"}, {"look": "thin"}]
    assert read_labels(studio.folder / "a.json") == {"t": expected}


def test_undo_takes_back_labels_and_edits_in_their_order(studio):
    studio.open_all(a="<h1>Oak</h1><p>tall</p>")
    studio.name("Oak", "title")
    studio.shows("Oak")
    text, labels = studio.source.input_value(), studio.tab("Labels")
    studio.label("Oak", "title")
    studio.label("tall", "look")
    studio.keys.press("Control+z")
    expect(labels.locator(".datum")).to_have_text(["Oak"])
    studio.keys.press("Control+z")
    expect(labels).to_contain_text("no labels")
    assert (studio.source.input_value(), (studio.folder / "a.json").exists()) == (text, False)
    studio.keys.press("Control+z")
    expect(studio.source).to_have_value("")
    for _ in range(3):
        studio.keys.press("Control+Shift+z")
    expect(labels.locator(".datum")).to_have_text(["Oak", "tall"])
    assert read_labels(studio.folder / "a.json") == {"title": "Oak", "look": "tall"}


def test_a_companion_is_made_and_recovers_a_changed_page(studio):
    studio.open_all(a=shop.page(0), b=shop.page(1), c=shop.page(2, shop.RENAMED))
    studio.source.fill(shop.RULES)
    studio.save("books.elog")
    for name in ("Companion", "Learn"):
        studio.button(name).click()
    expect(studio.dialog).to_contain_text("book.author, book.price, book.stock from 2 pages")
    expect(studio.dialog).to_contain_text("c.html is left out")
    studio.button("Done").click()
    studio.turn_to("c.html")
    expect(studio.page.locator(".dock header .badge")).to_have_text(["recovered", "success"])
    assert elog.load(studio.folder / "books.elog").extract(shop.page(3, shop.RENAMED)).data == shop.labels(3)
