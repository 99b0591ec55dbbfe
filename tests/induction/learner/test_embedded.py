"""Learning from JSON: an API's response, and the data that a page embeds."""

import json

import pytest

import elog
from elog.wrappers.output.serialization import to_json

SECRET = "sk9Zq7Secretvalue"
HOSTS = {
    "response": "{}",
    "next": '<h1>Shop</h1><script id="__NEXT_DATA__" type="application/json">{}</script>',
    "state": "<h1>Shop</h1><script>window.__STATE__ = {};</script>",
}
PAGES = [
    [("Arc Lamp", 12.5, 1), ("Cobalt Saw", 7, 2), ("Hemp Rope", 3.2, 3)],
    [("Tin Cup", 1.5, 4), ("Oak Stool", 22, 5)],
    [('Mug "X" & co', 2.25, 6), ("Été hat", 1299.99, 7), ("Zinc Pail", 7, 8)],
]


def listed(items):
    return {"item": [{"name": name, "price": price} for name, price, _ in items]}


def under_slugs(items):
    return {"by": {name.lower(): {"title": name, "cost": price} for name, price, _ in items}}, listed(items)


def as_rows(items):
    return {"rows": [[number, name, price] for name, price, number in items]}, listed(items)


def in_two_places(items):
    key = "results" if len(items) == 2 else "items"
    return {key: [{"title": name, "cost": price} for name, price, _ in items]}, listed(items)


def one_in_two_places(items):
    return {"bundle" if len(items) == 2 else "product": {"title": items[0][0]}}, {"name": items[0][0]}


def one_under_its_slug(items):
    return {"by": {items[0][0].lower(): {"title": items[0][0]}}}, {"name": items[0][0]}


def last_of_a_list(items):
    return {"trail": [{"text": name} for name, *_ in items]}, {"name": items[-1][0]}


def with_timestamps(items):
    data = [{"title": name, "at": f"2024-03-0{day}T10:00:00Z"} for name, _, day in items]
    return {"items": data}, {"item": [{"name": name, "day": f"2024-03-0{day}"} for name, _, day in items]}


def sample(host, layout, items):
    data, labels = layout(items)
    return HOSTS[host].format(json.dumps({"token": SECRET, **data})), labels


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize(
    "layout",
    [under_slugs, as_rows, in_two_places, one_in_two_places, one_under_its_slug, last_of_a_list, with_timestamps],
)
def test_data_is_read_by_paths_and_learned_again_without_its_secrets(host, layout, tmp_path):
    *samples, (page, labels) = (sample(host, layout, items) for items in PAGES)
    elog.learn(samples).save(tmp_path / "shop.ocer")
    assert SECRET not in (tmp_path / "shop.ocer").read_text()
    loaded = elog.load(tmp_path / "shop.ocer")
    for wrapper in loaded, elog.learn([(one.markup, one.labels) for one in loaded.learned.samples]):
        result = wrapper.extract(page)
        assert (result.status, json.loads(to_json(result.data))) == ("success", labels)


@pytest.mark.parametrize("name", ["3M 2097", "x", "a very long name, with 12 parts: " * 5 + "end."])
def test_a_value_under_its_key_may_look_like_anything(name):
    wrapper = elog.learn([(json.dumps({"title": one, "id": 1}), {"name": one}) for one in ("Arc Lamp", "Tin Cup")])
    result = wrapper.extract(json.dumps({"title": name, "id": 1}))
    assert (result.status, result.data) == ("success", {"name": name})


def test_a_price_is_taken_from_where_it_has_its_currency():
    def page(amount, sign, code):
        offer = {"@type": "Product", "offers": {"price": amount}}
        markup = f'<script type="application/ld+json">{json.dumps(offer)}</script><p class="cost">{sign}{amount}</p>'
        return markup, {"price": {"amount": amount, "currency": code}}

    markup, labels = page(7, "£", "GBP")
    assert elog.learn([page(12, "€", "EUR"), page(30, "€", "EUR")]).extract(markup).data == labels


def test_labels_that_no_rule_gives_are_refused():
    pages = [({"a": ["Arc Lamp"], "b": "Saw"}, "Arc Lamp"), ({"a": ["Tin Cup"], "b": "Rope"}, "Rope")]
    with pytest.raises(elog.UsageError, match=r"name: .* no rule was found"):
        elog.learn([(HOSTS["next"].format(json.dumps(data)), {"name": name}) for data, name in pages])


@pytest.mark.parametrize(
    "row",
    [
        "<p><b>List price:</b> <i>{other}</i></p><div class=offer><i>{price}</i></div>",
        "<div id=loyalty><p>Earn <b>{other}</b> points</p></div><meta itemprop=price content={price}>",
        "<p id=colour_1_price>{other}</p><p class=price>{price}</p>",
    ],
)
def test_of_two_places_with_a_lone_sample_s_price_the_one_that_means_it_is_learned(row):
    page = f"<h1>Lamp</h1>{row}<p><i>In stock</i> <b>Free returns</b></p>".format
    wrapper = elog.learn([(page(price=115, other=115), {"price": 115})])
    assert wrapper.extract(page(price=90, other=120), recover=False).data == {"price": 90}
