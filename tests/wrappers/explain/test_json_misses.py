import pytest

import elog

PAGE = """<p itemscope itemtype="https://schema.org/Product"><b itemprop="name">A</b></p><!--<i>a</i>-->
<script id="__NEXT_DATA__" type="application/json">{"shop": {"none": null, "inner": "{\\"a\\": 1}", "main": {"kind": "lamp"},
"items": [{"kind": "lamp", "price": "5", "offer": {"sku": 1}}, {"kind": "desk", "price": "7"}]}}</script>"""


def why(path, page=PAGE):
    return str(elog.compile(f"@model {{ v: text = {path} }}").extract(page).why("v"))


@pytest.mark.parametrize(
    ("path", "words"),
    [
        (
            "shop.items.prise",
            ["no key `prise`", "as far as `shop.items`", '"shop.items.price"', "are kind, price, offer"],
        ),
        ("shop.itmes[0].kind", ["did you mean `items`?", "as far as `shop`"]),
        ("..Offer.sku", ['"..offer.sku"']),
        ("shop.sku", ["`..sku` finds it"]),
        ("shop.items[2]", ["no item [2]", "a list of 2 items", "count from 0"]),
        ("shop.items[5:]", ["no item [5:]"]),
        ("shop.none", ["null or an empty list"]),
        ("shop.none.a", ["there is only null"]),
        ("shop.inner.a", ["JSON within a string"]),
        (
            "shop.items[?@.kind == 'Lamp']",
            ["removes all 2 items", '`@.kind` is "lamp", "desk"', 'did you mean "lamp"?'],
        ),
        ("shop.items[?@.kinds == 'lamp']", ["no item has `@.kinds`", "did you mean `kind`?"]),
        ("shop.items[?@.price < 6]", ["the page has strings there"]),
        ("shop.main[?@.kind == 'lamp']", ["filter one level up"]),
    ],
)
def test_a_json_path_says_how_far_it_came_and_what_was_there(path, words):
    answer = " ".join(why(f'appdata() / json("{path}")').split())
    assert [word for word in words if word not in answer] == [], answer


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ('microdata("Prodcut")', 'did you mean "Product"?'),
        ('microdata("Product") / property("nmae")', 'did you mean "name"?'),
        ('"//b" / property("name")', "no `itemprop` or `property` of its own"),
        ('appdata() / member("shops")', 'did you mean "shop"?'),
        ('"//comment()" / parse() / "//u"', "//u"),
        ('"//b" / json("a")', "finds no JSON"),
    ],
)
def test_other_steps_say_why_not(path, words):
    assert words in " ".join(why(path).split())


def test_a_page_without_a_framework_points_to_its_json():
    assert "holds JSON: select it" in " ".join(why("appdata()", '<script>show({"a": 1})</script>').split())
