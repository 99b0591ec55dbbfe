"""`std:product`, on small pages in the manner of the widespread shop platforms."""

import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import elog

URL = "https://shop.example/products/arc-lamp"
BUY = "<button>Add to cart</button>"


@pytest.fixture(scope="module", params=["turbohtml", "lxml"])
def product(request):
    return elog.load("std:product", parser=request.param)


def page(body, *data, head="", title="Arc Lamp – Lumen & Co", lang="en"):
    scripts = "".join(f'<script type="application/ld+json">{json.dumps(one)}</script>' for one in data)
    menu = '<nav><a href="/">Home</a> <a href="/b">Brand</a> <a href="/c">Basket $0.00</a></nav>'
    return f'<html lang="{lang}"><title>{title}</title>{head}{scripts}<body>{menu}<main>{body}</main></body></html>'


def marked(price="40.00", name="Arc Lamp", currency="USD", **more):
    offer = {"@type": "Offer", "price": price, "priceCurrency": currency, "availability": "https://schema.org/InStock"}
    return {"@context": "https://schema.org", "@type": "Product", "name": name, "offers": offer, **more}


def tiles(*prices):
    item = '<li class="tile t{0}"><a href="/p/{0}"><img src="/{0}.jpg"></a><h2>Lamp {0}</h2><b class="price">{1}</b>{2}</li>'
    return f"<ul>{''.join(item.format(number, price, BUY) for number, price in enumerate(prices))}</ul>"


def read(product, markup, url=URL):
    result = product.extract(markup, url)
    assert result.status == "success", result.problems
    return {key: str(value["amount"]) if isinstance(value, dict) else value for key, value in result.data.items()}


def test_all_fields(product):
    data = marked(
        sku="AL-1",
        gtin13="4006381333931",
        mpn="X9",
        brand={"@type": "Brand", "name": "Lumo"},
        image=["/a.jpg", {"@type": "ImageObject", "url": "/b.jpg"}],
        description="<p>Bright &amp; <b>tall</b></p>",
        aggregateRating={"ratingValue": "4.5", "reviewCount": "12"},
    )
    result = product.extract(
        page('<h1>Arc Lamp</h1><p class="price"><del>$50.00</del> <ins>$40.00</ins></p>', data), URL
    )
    assert result.status == "success"
    assert result.data == {
        "name": "Arc Lamp",
        "price": {"amount": Decimal("40.00"), "currency": "USD"},
        "regular_price": {"amount": Decimal("50.00"), "currency": "USD"},
        "availability": "InStock",
        "sku": "AL-1",
        "gtin": "4006381333931",
        "mpn": "X9",
        "brand": "Lumo",
        "image": ["https://shop.example/a.jpg", "https://shop.example/b.jpg"],
        "description": "Bright & tall",
        "rating": Decimal("4.5"),
        "review_count": 12,
    }


@pytest.mark.parametrize(
    ("box", "price", "regular"),
    [
        ('<p class="price">$40</p>', "40", None),
        ("<p>Was $50 Now $40</p>", "40", "50"),
        ('<div><span class="x1">RRP: $50</span></div><div><span class="x2">$40</span></div>', "40", "50"),
        ('<p>Free shipping over <b>$75</b></p><p>Save <b>$5</b></p><p class="a9">$40</p>', "40", None),
        ('<p class="price"><span>$</span><span>39</span><sup>99</sup></p>', "39.99", None),
        ('<p class="price">$40</p><p>or 4 payments of <b>$10</b></p>', "40", None),
        ('<p class="price" hidden>$99</p><p class="price">$40</p>', "40", None),
        ('<p class="price">£10.00 ex VAT <b>£12.00 inc VAT</b></p>', "12.00", None),
        (
            '<div class="price-box"><span class="old-price"><span class="price-label">Regular Price</span> '
            '<span class="price">$50.00</span></span> <span class="special-price"><span class="price-label">Special '
            'Price</span> <span class="price">$40.00</span></span></div>',
            "40.00",
            "50.00",
        ),
        (
            '<p class="price"><del aria-hidden="true"><span class="amount"><bdi><span>$</span>50.00</bdi></span></del> '
            '<span class="screen-reader-text">Original price was: $50.00.</span><ins aria-hidden="true"><span '
            'class="amount"><bdi><span>$</span>40.00</bdi></span></ins><span class="screen-reader-text">Current price '
            "is: $40.00.</span></p>",
            "40.00",
            "50.00",
        ),
        (
            '<div class="price price--on-sale"><div class="price__regular"><span class="visually-hidden">Regular price'
            '</span><span class="price-item price-item--regular">$40.00</span></div><div class="price__sale"><span '
            'class="visually-hidden">Regular price</span><span><s class="price-item price-item--regular">$50.00</s>'
            '</span><span class="visually-hidden">Sale price</span><span class="price-item price-item--sale">$40.00'
            "</span></div></div>",
            "40.00",
            "50.00",
        ),
    ],
)
def test_a_page_without_data_is_read_as_a_visitor_reads_it(product, box, price, regular):
    data = read(product, page(f"<h1>Arc Lamp</h1>{box}{BUY}<h2>You may like</h2>{tiles('$1', '$2', '$3')}"))
    assert (data["price"], data["regular_price"], data["availability"]) == (price, regular, "InStock")


def test_related_products_and_breadcrumbs_are_not_the_product(product):
    other = marked("15.00", "Arc Lamp Mini", sku="AL-2", brand="Other")
    crumbs = {"@type": "BreadcrumbList", "itemListElement": [{"@type": "ListItem", "name": "Home"}]}
    body = f'{tiles("$15.00", "$16.00")}<h1>Arc Lamp</h1><div class="related">SKU: AL-2 <b>$15.00</b></div>'
    data = read(product, page(body, crumbs, other, marked(sku="AL-1", brand="Lumo", isRelatedTo=other)))
    assert (data["name"], data["price"], data["sku"], data["brand"]) == ("Arc Lamp", "40.00", "AL-1", "Lumo")


@pytest.mark.parametrize(
    ("query", "wanted"), [("", ("40", "S1", "InStock")), ("?variant=22", ("55", "S2", "OutOfStock"))]
)
def test_the_address_picks_a_variant(product, query, wanted):
    def variant(number, price, stock):
        offer = {"@type": "Offer", "price": price, "availability": stock, "url": f"{URL}?variant={number * 11}"}
        return {"@type": "Product", "name": f"Arc Lamp - size {number}", "sku": f"S{number}", "offers": offer}

    variants = [variant(1, 40, "InStock"), variant(2, 55, "OutOfStock")]
    group = {"@type": "ProductGroup", "name": "Arc Lamp", "brand": "Lumo", "hasVariant": variants}
    data = read(product, page("<h1>Arc Lamp</h1>", group), URL + query)
    assert (data["price"], data["sku"], data["availability"], data["brand"]) == (*wanted, "Lumo")


def test_microdata_rdfa_open_graph_and_frameworks(product):
    microdata = """<div itemscope itemtype="https://schema.org/Product"><h1 itemprop="name">Arc Lamp</h1>
        <p itemprop="brand" itemscope><meta itemprop="name" content="Lumo"></p>
        <p itemprop="offers" itemscope><meta itemprop="price" content="40"></p></div>"""
    rdfa = """<div vocab="https://schema.org/" typeof="Product"><h1 property="name">Arc Lamp</h1>
        <b property="brand">Lumo</b><p property="offers" typeof="Offer"><meta property="price" content="40"></p></div>"""
    tags = {"og:type": "product", "product:price:amount": "40", "product:brand": "Lumo"}
    graph = "".join(f'<meta property="{key}" content="{value}">' for key, value in tags.items())
    state = {
        "props": {"more": [{"name": "Cup", "price": 3}], "it": {"title": "Arc Lamp", "price": 40, "vendor": "Lumo"}}
    }
    app = f'<h1>Arc Lamp</h1><script id="__NEXT_DATA__" type="application/json">{json.dumps(state)}</script>'
    for markup in (page(microdata), page(rdfa), page("<h1>Arc Lamp</h1>", head=graph), page(app)):
        data = read(product, markup)
        assert (data["name"], data["price"], data["brand"]) == ("Arc Lamp", "40", "Lumo")


def test_a_stated_price_keeps_the_currency_of_its_own_offer(product):
    data = marked()
    data["offers"] = [{**data["offers"], "priceCurrency": "CAD"}, {**data["offers"], "price": 30}]
    assert product.extract(page("<h1>Arc Lamp</h1>", data)).data["price"] == {"amount": 40, "currency": "CAD"}


@pytest.mark.parametrize(
    ("stated", "box", "price"),
    [("50", "<del>$50</del> $40", "40"), ("3999", "$39.99", "39.99"), ("1.299", "$1,299", "1299")],
)
def test_the_page_settles_data_that_is_stale_or_miswritten(product, stated, box, price):
    assert read(product, page(f'<h1>Arc Lamp</h1><p class="price">{box}</p>', marked(stated)))["price"] == price


def test_codes_and_brands_after_captions(product):
    body = """<h1>Bogenlampe</h1><p class="preis">1.299,00 €</p><button>In den Warenkorb</button>
        <table><tr><th>Marke<td>Lumo<tr><th>EAN<td>4006381333931</table><p>Art.-Nr. 47-11</p>"""
    data = read(product, page(body, title="Bogenlampe kaufen", lang="de"))
    assert (data["price"], data["brand"], data["gtin"], data["sku"]) == ("1299.00", "Lumo", "4006381333931", "47-11")


def test_a_product_that_is_sold_out_needs_no_price(product):
    data = read(product, page("<h1>Arc Lamp</h1><p>Currently unavailable</p><p>SKU: AL-1</p>"))
    assert (data["price"], data["availability"]) == (None, "OutOfStock")


@pytest.mark.parametrize(
    ("markup", "field", "said"),
    [
        (page('<h1>Arc Lamp</h1><p class="price">$45</p>', marked()), "price", "shows $45, but its data says 40"),
        (page(f'<h1>Arc Lamp</h1><p class="price"><b>$50</b> <b>$40</b></p>{BUY}'), "price", "both $50 and $40"),
        (page("<h1>Arc Lamp</h1>", {"@type": "Product", "name": "Arc Lamp"}), "price", "shows no price"),
        (page(f"<h1>Lamps</h1>{tiles('$1', '$2', '$3')}", title="Lamps"), None, "lists several products"),
        (
            page(
                f"<h1>Lamps</h1>{tiles('$1', '$2', '$3')}",
                {"@type": "Product", "name": "Lamps", "offers": {"@type": "AggregateOffer", "lowPrice": 1}},
                title="Lamps",
            ),
            None,
            "lists several products",
        ),
        (page(f"<h1>Lamps</h1><p>From $1</p>{tiles('$1', '$2', '$3')}", title="Lamps"), None, "lists several products"),
        (page("<h1>Why lamps cost $40</h1><p>They cost $40.</p>", title="Why lamps cost $40"), None, "not a product's"),
        ("<title>Just a moment...</title><h1>Checking your browser</h1>", None, "not a product's"),
    ],
)
def test_what_nothing_settles_is_a_failure(product, markup, field, said):
    result = product.extract(markup, URL)
    assert result.status == "failure"
    assert any(problem.field == field and said in problem.message for problem in result.problems), result.problems


@given(st.lists(st.integers(1, 999), min_size=2, max_size=6), st.integers(1, 999), st.booleans())
def test_other_products_never_give_the_price(product, others, own, are_first):
    parts = [f'<div><h1>Arc Lamp</h1><p class="price">${own}</p>{BUY}</div>', tiles(*(f"${one}" for one in others))]
    assert read(product, page("".join(parts[::-1] if are_first else parts)))["price"] == str(own)


H1 = "<h1>Arc Lamp</h1>"
PRICE = '<p class="price">$40</p>'
BOX = H1 + PRICE + BUY
CARD = '<div><a href="/p/2"><img src="a.jpg"><h3>Arc Lamp Shade</h3></a><b class="price">$10</b></div>'


def offer(price=None, **more):
    return {"@type": "Offer", "price": price, "priceCurrency": "USD", **more}


@pytest.mark.parametrize("blank", ["N/A", "undefined", "{{ product.sku }}", "", "0", False, None, {"name": None}])
def test_a_placeholder_is_no_value(product, blank):
    data = read(product, page(BOX, marked(sku=blank, mpn=blank, brand=blank, description=blank)))
    assert [data[key] for key in ("sku", "mpn", "brand", "description")] == [None] * 4


@pytest.mark.parametrize(
    "script", ['type="application/ld+json">{"@type": "Product", "name": "A "b""', 'id="__NEXT_DATA__">{"a":']
)
def test_broken_json_leaves_the_visible_page(product, script):
    assert read(product, page(BOX, head=f"<script {script}</script>"))["price"] == "40"


@pytest.mark.parametrize(
    ("body", "data", "price"),
    [
        (PRICE, marked(39.9996), "40"),
        ("<p>RRP: $50</p>" + PRICE, marked(50), "40"),
        ('<p><b class="regular-price">$50</b><b class="sale-price">$40</b></p>', marked(50), "40"),
        ('<p class="price-item--regular">$50</p><label>Subscribe <b class="price">$40</b></label>', marked(50), "50"),
        ('<p class="price">$48 inc. VAT</p><p class="price">$40 ex. VAT</p>', marked(), "48"),
        (PRICE, marked(offers={"@type": "AggregateOffer", "lowPrice": 30, "highPrice": 50}), "40"),
        (
            "",
            marked(offers=offer(priceSpecification=[{"price": 8, "referenceQuantity": {"value": 1}}, {"price": 4}])),
            "4",
        ),
        (
            "",
            marked(
                offers=offer(priceSpecification=[{"@type": "DeliveryChargeSpecification", "price": 8}, {"price": 4}])
            ),
            "4",
        ),
        (PRICE + BUY + CARD, marked(10, "Arc Lamp Shade"), "40"),
        ("<p>No longer available</p>" + CARD, marked(offers=offer(availability="OutOfStock")), None),
        (tiles("$1", "$2", "$3"), marked(offers=offer(availability="OutOfStock")), None),
    ],
)
def test_the_price_is_what_a_buyer_pays_for_this_product(product, body, data, price):
    assert read(product, page(H1 + body, data))["price"] == price


def test_a_json_number_is_not_read_in_the_page_s_language(product):
    assert read(product, page(H1, marked(19.995, currency="EUR"), lang="de"))["price"] == "19.995"


def test_the_sku_is_that_of_the_variant_whose_price_is_shown(product):
    assert read(product, page(BOX, marked(offers=[offer(30, sku="S"), offer(40, sku="M")])))["sku"] == "M"


def test_a_review_widget_s_item_does_not_hide_the_product(product):
    widget = {"@type": "Product", "name": "Arc Lamp", "aggregateRating": {"ratingValue": 4}}
    data = read(product, page(BOX, widget, marked(name="Lumo Arc Lamp in Brass", sku="A1")))
    assert (data["sku"], data["rating"]) == ("A1", 4)


def test_a_logo_is_no_heading(product):
    assert (
        read(product, page(f'<h1><a href="/">Lumen & Co</a></h1><h2>Arc Lamp</h2>{PRICE}{BUY}'))["name"] == "Arc Lamp"
    )


@pytest.mark.parametrize(
    ("body", "data", "wanted"),
    [
        ('<button class="add-to-cart">Sold out</button>', {}, "OutOfStock"),
        ('<p>Out of stock</p><button aria-disabled="true">Add to cart</button>', {}, "OutOfStock"),
        (f"<p>Availability: Out Of Stock</p>{BUY}", {}, "OutOfStock"),
        ("<button disabled>Sold out</button>", marked(), "OutOfStock"),
        ("<button disabled>S <i>Sold out</i></button><button>M</button>", marked(), "InStock"),
        ('<p>SKU: AL-1</p><div class="related">Sold out</div>', {}, None),
    ],
)
def test_availability_is_what_the_visitor_is_told(product, body, data, wanted):
    assert read(product, page(H1 + PRICE + body, data))["availability"] == wanted


@pytest.mark.parametrize(
    ("part", "key", "wanted"),
    [
        ('<p class="product-brand"><i>by</i> <a href="/x">Lumo</a></p>', "brand", "Lumo"),
        ('<h2 class="view-brand"><a href="/x"><span>Lumo</span></a></h2>', "brand", "Lumo"),
        ('<a href="/brands/lumo">View all Lumo products</a>', "brand", None),
        ('<p class="text-brand-600">New in</p><a class="brand" href="/">Lumen</a>', "brand", None),
        ("<p>SKU: ARC-LAMP</p>", "sku", "ARC-LAMP"),
        ("<p>Item: 250ml bottle</p>", "sku", None),
    ],
)
def test_brands_and_codes_without_data(product, part, key, wanted):
    assert read(product, page(H1 + part + PRICE + BUY))[key] == wanted


@pytest.mark.parametrize(
    ("markup", "url"),
    [
        (page(f"<h1>Shopping Cart</h1><p>SKU: AL-100</p>{PRICE}", title="Shopping Cart"), URL),
        (page(f"<h1>Search results</h1>{tiles('$1')}", title="Search results"), URL),
        (
            page(f"<h1>Lumen</h1><h2>Arc Lamp</h2>{PRICE}{BUY}{tiles('$1', '$2')}", title="Lumen"),
            "https://shop.example/",
        ),
        (page(f"<h1>Lamp Range</h1>{tiles('$1', '$2', '$3')}", marked(1, "Lamp 0"), title="Lamp Range"), URL),
        (page(f"{H1}<p>It costs $40.</p>", {"@type": "Review", "itemReviewed": marked(offers=None)}), URL),
        (page(f"{H1}<p>Call for price</p><p>Gift wrap: $3</p>", marked(offers=None)), URL),
        (page(H1, head='<script id="__NEXT_DATA__">{"it": {"title": "Arc Lamp", "price": 4000}}</script>'), URL),
    ],
)
def test_a_lone_amount_does_not_make_a_product_s_price(product, markup, url):
    assert product.extract(markup, url).status == "failure"


def test_a_saved_page_may_have_the_shop_s_root_as_its_address(product):
    assert read(product, page(BOX + tiles("$1", "$2")), "https://shop.example/")["price"] == "40"


def test_a_recipe_is_no_product_whatever_open_graph_says():
    page = """<meta property="og:type" content="product"><title>Sushi</title>
    <script type="application/ld+json">{"@type": "Recipe", "name": "Sushi"}</script><h1>Sushi</h1><p>Cost: $3.50</p>"""
    assert [problem.message[:28] for problem in elog.load("std:product").extract(page).problems] == [
        "this is not a product's page"
    ]


@pytest.mark.parametrize(
    ("data", "problems"),
    [
        ("", ["the page shows only $35 for a period, which may be an instalment"]),
        ('<meta property="product:price:amount" content="35">', []),
    ],
)
def test_a_monthly_rate_is_the_price_only_if_the_data_says_so(data, problems):
    result = elog.load("std:product").extract(f"{data}<h1>Lamp</h1><p>As low as $35/mo</p><button>Add to cart</button>")
    assert ([problem.message for problem in result.problems], result.data["price"]["amount"]) == (problems, 35)
