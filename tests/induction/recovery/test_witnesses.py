"""Pages that state a value in several places, and wrappers that check one place against another."""

import json
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import elog

ITEMS = [("Arc Lamp", "40.50"), ("Cobalt Saw", "1299.00"), ("Hemp Rope", "7.25")]


def page(name, price, *, box=None, stated=True, teaser=""):
    offer = {"@type": "Offer", "price": price, "priceCurrency": "EUR"}
    data = json.dumps({"@type": "Product", "name": name, "offers": offer})
    script = f'<script type="application/ld+json">{data}</script>' * stated
    box = box or f'<span class="amount">€{Decimal(price):,}</span>'
    return f"""<html lang="en"><title>{name} | Shop</title>{script}<body>{teaser}<main><h1>{name}</h1>
        <div class="price">{box}</div><button>Add to cart</button><p>Ships in 2 days</p></main>"""


def learned(items=ITEMS[:2], **options):
    return elog.learn(
        [(page(name, price, **options), {"name": name, "price": Decimal(price)}) for name, price in items]
    )


SALE = '<del><span class="amount">€9.00</span></del> <span class="amount">€7.25</span>'


@pytest.mark.parametrize("stated", [True, False])
def test_the_former_price_in_the_usual_place_is_not_taken(stated):
    result = learned(stated=stated).extract(page(*ITEMS[2], box=SALE, stated=stated))
    assert (result.status, result.data["price"]) == ("success", Decimal("7.25"))


def test_stale_data_gives_way_to_the_page():
    result = learned().extract(
        page("Hemp Rope", "9.00", box=SALE.replace('<span class="amount">€9.00</span>', "€9.00"))
    )
    assert (result.status, result.recovered, result.data["price"]) == ("success", True, Decimal("7.25"))


def test_the_subjects_data_is_the_rule_and_the_page_its_witness():
    field = learned().learned.fields[1]
    assert "jsonld" in field.rules[0].body
    assert "subelem" in field.spares[0].body


def test_a_teaser_before_the_heading_is_not_the_name():
    result = learned(stated=False).extract(
        page(*ITEMS[2], stated=False, teaser="<aside><h1>Pick Of The Week</h1></aside>")
    )
    assert result.data["name"] == "Hemp Rope"


@settings(max_examples=8)
@given(st.lists(st.tuples(st.sampled_from(ITEMS), st.booleans()), min_size=1, max_size=3, unique_by=lambda one: one[0]))
def test_no_wrapper_recovers_on_its_own_samples(chosen):
    samples = []
    for (name, price), has_note in chosen:
        markup = page(name, price).replace("</main>", '<p class="note">Last one</p></main>' * has_note)
        samples.append((markup, {"name": name, "price": Decimal(price), "note": "Last one" if has_note else None}))
    wrapper = elog.learn(samples)
    results = [wrapper.extract(markup) for markup, _ in samples]
    assert [(result.status, result.recovered) for result in results] == [("success", False)] * len(samples)


def test_a_written_wrapper_is_checked_by_its_companion(tmp_path):
    path = tmp_path / "shop.elog"
    path.write_text('@model { name: text = "//h1"  price: price = css(".amount") [1] }')
    elog.learn_companion(path, [(page(*item), None) for item in ITEMS[:2]])
    wrapper, changed = elog.load(path), page(*ITEMS[2], box=SALE)
    assert wrapper.extract(changed, recover=False).data["price"]["amount"] == 9
    result = wrapper.extract(changed)
    assert (result.status, result.recovered, result.data["price"]["amount"]) == ("success", True, Decimal("7.25"))
    assert not wrapper.extract(page(*ITEMS[2])).recovered


def test_one_sample_of_digits_does_not_rule_out_letters():
    markup = '<h1>Lamp</h1><p class="code">Product code: {}</p>'.format
    assert elog.learn([(markup("50998733"), {"sku": "50998733"})]).extract(markup("DR2401")).data == {"sku": "DR2401"}


@pytest.mark.parametrize(
    "script",
    ["<script>window.__STATE__ = {}</script>", '<script id="__NEXT_DATA__" type="application/json">{}</script>'],
)
@pytest.mark.parametrize("partial", [False, True])
def test_records_that_only_the_data_has(script, partial):
    def shop(items):
        listed = [{"title": name, "cost": {"now": float(price)}, "tags": name.split()} for name, price in items]
        return "<h1>Shop</h1>" + script.format(json.dumps({"props": {"items": listed}}))

    def labels(items):
        return {"item": [{"name": name, "price": Decimal(price), "tag": name.split()} for name, price in items]}

    wrapper = elog.learn([(shop(ITEMS), labels(ITEMS[: 2 if partial else 3]))], partial=partial)
    others = [('Mug "X"', "2.5"), ("Ünique 1", "3")]
    result = wrapper.extract(shop(others))
    assert (result.status, result.data) == ("success", labels(others))
    assert wrapper.extract(shop(others).replace("cost", "amount")).status == "error"
    assert wrapper.extract("<h1>Blocked</h1>").status == "error"


def test_data_that_the_page_belies_is_no_success():
    result = learned().extract(page(*ITEMS[2], box='<span class="amount">€99.00</span>'))
    assert (result.status, [problem.field for problem in result.problems]) == ("error", ["price"])


def test_a_recovered_value_is_spelt_as_the_labels_are():
    wrapper = elog.learn([(page(name, price), {"name": name, "price": price}) for name, price in ITEMS[::2]])
    result = wrapper.extract(page("X1", "19.00", teaser="<aside><h1>Pick Of The Week</h1></aside>", stated=False))
    assert (result.recovered, result.data["price"]) == (True, "19.00")


def test_a_companion_does_not_dispute_a_case_that_only_the_rules_know(tmp_path):
    path = tmp_path / "shop.elog"
    path.write_text('@model { full_price: price = css("del") else css(".amount") }')
    elog.learn_companion(path, [(page(*item), None) for item in ITEMS[:2]])
    result = elog.load(path).extract(page(*ITEMS[2], box=SALE))
    assert (result.status, result.data["full_price"]["amount"]) == ("success", 9)


def test_of_two_headings_the_one_in_the_title_is_the_name():
    markup = '<title>{0} - Encyclopedia of all the ball games</title>{1}<div><h1 id="top">{0}</h1></div>'.format
    wrapper = elog.learn([(markup(name, ""), {"name": name}) for name in ("Ann Lee", "Bo Chan")])
    assert wrapper.extract(markup("Cy Dunn", '<div><h1 id="top">Our Pick</h1></div>')).data == {"name": "Cy Dunn"}
