"""A learned wrapper on changed pages: the right data, or no `success`."""

import re
from urllib.request import urlopen

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import elog
from tests.induction.learner.shop import Shop
from tests.induction.learner.sites import SITES, pages
from tests.induction.recovery.layouts import DETAIL, DETAILS, LIST, LISTS, OTHER_PAGES, detail_page, learned, list_page
from tests.support import problems

CHANGES = [pytest.param(list_page, layout, id=f"list, {name}") for name, layout in LISTS.items()]
CHANGES += [pytest.param(detail_page, layout, id=f"detail, {name}") for name, layout in DETAILS.items()]
KETTLE = {"name": "Altura Kettle K101", "price": 55.86, "stock": 40, "brand": "Altura"}


def without(field, layout):
    return re.sub(rf"<tr><th>\w+</th><td>\{{{field}\}}</td></tr>|<(\w+)[^<>]*>\{{{field}\}}</\1>", "", layout)


@pytest.mark.parametrize("make", [list_page, detail_page])
def test_an_unchanged_page_needs_no_recovery(make):
    page, labels = make(10)
    result = learned(make).extract(page)
    assert (result.status, result.data, result.recovered) == ("success", labels, False)


@pytest.mark.parametrize("site", SITES)
def test_recovery_leaves_an_unchanged_site_s_data_alone(site):
    wrapper = elog.learn(pages(site, range(3)))
    for page, _, url in pages(site, range(3, 9)):
        basic, reviewed = (wrapper.extract(page, url, recover=recover) for recover in (False, True))
        assert (reviewed.status, reviewed.data) == (basic.status, basic.data)


@pytest.mark.parametrize(("make", "layout"), CHANGES)
def test_all_data_is_recovered(make, layout):
    for number in range(10, 14):
        page, labels = make(number, layout)
        result = learned(make).extract(page)
        assert (result.status, result.data) == ("success", labels)


@pytest.mark.parametrize("field", ["title", "author", "price"])
def test_a_field_that_all_records_have_lost_is_reported_and_nothing_takes_its_place(field):
    page, labels = list_page(10, without(field, LIST))
    result = learned(list_page).extract(page)
    assert result.data == {"book": [book | {field: None} for book in labels["book"]]}
    assert result.status == "error"
    assert ("unsure", f"book.{field}") in problems(result)


@pytest.mark.parametrize("field", ["author", "price", "isbn"])
def test_one_field_that_a_page_lacks_is_its_own_gap(field):
    page, labels = detail_page(10, without(field, DETAIL))
    result = learned(detail_page).extract(page)
    assert (result.status, result.data) == ("success", labels | {field: None})


@pytest.mark.parametrize("make", [list_page, detail_page])
@pytest.mark.parametrize("kind", OTHER_PAGES)
def test_a_page_of_another_kind_is_no_success(make, kind):
    assert learned(make).extract(Shop(10).page(OTHER_PAGES[kind])).status == "error"


@pytest.mark.parametrize("page", ["", "<p>", "<title>502 Bad Gateway</title>", "<?xml version='1.0'?><error/>"])
def test_a_page_with_next_to_nothing_is_no_success(page):
    assert {learned(make).extract(page).status for make in (list_page, detail_page)} == {"error"}


def test_values_that_have_changed_places_are_noticed():
    swapped = LIST.replace("{author}", "{0}").replace("{price}", "{author}").replace("{0}", "{price}")
    page, labels = list_page(10, swapped)
    result = learned(list_page).extract(page)
    assert result.status != "success" or result.data == labels


@st.composite
def redesigns(draw):
    """The fields of a record in any order, in other tags, with other names or none, and with or without captions."""
    parts = []
    for field in draw(st.permutations(["title", "author", "price"])):
        tag = draw(st.sampled_from(["h2", "h4"] if field == "title" else ["div", "p", "span", "em"]))
        name = draw(st.sampled_from(["", f' class="book-{field}"', f' class="k{len(parts)}"']))
        caption = draw(st.sampled_from(["", f"<b>{field.title()}:</b> "]))
        parts.append(
            draw(st.sampled_from(["{}", "<div>{}</div>"])).format(f"{caption}<{tag}{name}>{{{field}}}</{tag}>")
        )
    box = draw(st.sampled_from(["li", "article", "div"]))
    return f"<{box}>{' '.join(parts)}</{box}>"


@settings(max_examples=40)
@given(redesigns(), st.integers(10, 99))
def test_a_success_is_right(layout, number):
    page, labels = list_page(number, layout)
    result = learned(list_page).extract(page)
    assert result.recovered
    assert result.status != "success" or result.data == labels


def test_a_declared_price_of_zero_is_not_recovered():
    def page(price, shown):
        item = f'<script type="application/ld+json">{{"@type": "Offer", "price": "{price}"}}</script>'
        return f"<html><head>{item}</head><body><h1>Kettle</h1>{shown}<p>Ships in a week</p>"

    wrapper = elog.learn([(page(n, f"<span class=cost>{n}</span>"), {"price": n}) for n in (1679, 249)])
    assert wrapper.extract(page(85, "")).data == {"price": 85}
    assert wrapper.extract(page(0, "<aside><b class=price>279</b></aside>")).data == {"price": None}


def test_a_huge_number_on_a_sample_does_not_stop_learning():
    wrapper = elog.learn([("<p>3e412</p><b>12</b>", {"count": 12})])
    assert wrapper.extract("<p>none</p><b>7</b>").data == {"count": 7}


@pytest.mark.parametrize("tag", ["<li>{0} {1}</li>", "<li><b>{0}</b> <i>{1}</i></li>"])
def test_a_list_that_gains_a_twin_for_phones_is_given_once(tag):
    def sample(names, copies=1):
        rows = [(name, f"{len(name)} cups") for name in names.split()]
        items = "".join(tag.format(*row) for row in rows)
        labels = [{"name": name, "amount": amount} if "<b>" in tag else f"{name} {amount}" for name, amount in rows]
        return "<h1>Soup</h1>" + f"<ul class=needs>{items}</ul>" * copies, {"needs": labels}

    wrapper = elog.learn([sample("leek salt water stock"), sample("carrot oil ginger")])
    page, labels = sample("onion butter wine thyme", copies=2)
    result = wrapper.extract(page)
    assert (result.status, result.data, result.recovered) == ("success", labels, True)


def test_a_listing_s_first_tile_does_not_pass_for_the_product(webshop):
    paths = ("/product/1", "/product/2", "/products", "/search?q=lamp")
    sample, *others = (urlopen(webshop.url + path).read() for path in paths)
    results = list(map(elog.learn([(sample, KETTLE)]).extract, others))
    assert [result.status for result in results] == ["success", "error", "error"]
    assert ("unsure", "price") in problems(results[1])


def test_nor_does_one_that_the_product_s_own_rule_finds():
    tiles = "".join(f"<li><a href=/{n}>Lamp {n}</a> <b class=price>${n}9.00</b></li>" for n in range(1, 6))
    wrapper = elog.learn([("<h1>Kettle</h1><p><b class=price>$55.00</b></p>", {"name": "Kettle", "price": "$55.00"})])
    assert problems(wrapper.extract(f"<h1>Lamps</h1><ul>{tiles}</ul>")) == [("unsure", "price")]
    own = wrapper.extract(f"<h1>Toaster</h1><p><b class=price>$30.00</b></p><ul>{tiles}</ul>")
    assert (own.status, own.data["price"]) == ("success", "$30.00")


def test_a_recovered_value_is_explained_as_such():
    result = learned(detail_page).extract(detail_page(10, DETAILS["captions gone"])[0])
    assert "found by recovery" in str(result.why("price"))
