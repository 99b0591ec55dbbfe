import pytest

from tests.support import data, values

MICRODATA = """<html lang=de><p id=more><span itemprop="color">rot</span></p>
<div itemscope itemtype="http://schema.org/Product http://schema.org/Thing" itemref="more more gone">
  <h1 itemprop="name headline">Lampe</h1> <img itemprop="image" src="a.jpg">
  <time itemprop="releaseDate" datetime="2025-03-04">gestern</time>
  <div itemprop="offers" itemscope itemtype="https://schema.org/Offer">
    <b itemprop="name">Aktion</b> <span itemprop="price" content="1.234">gut 1 €</span>
    <link itemprop="availability" href="https://schema.org/InStock">
  </div>
</div>"""
RDFA = """<html lang=de><div vocab="https://schema.org/" typeof="Product schema:Thing"><span property="color">rot</span>
  <h1 property="schema:name headline">Lampe</h1> <img property="image" src="a.jpg">
  <time property="releaseDate" datetime="2025-03-04">gestern</time>
  <p about="#other"><i property="name">Tisch</i></p>
  <div property="offers" typeof="Offer">
    <b property="name">Aktion</b> <span property="price" content="1.234">gut 1 €</span>
    <link property="availability" href="https://schema.org/InStock">
  </div>
</div>"""
BOTH = pytest.mark.parametrize("page", [MICRODATA, RDFA], ids=["microdata", "RDFa"])


@BOTH
def test_an_item_has_its_own_properties_with_their_standard_values(page, parser):
    rules = """@model { p = microdata("Product") {
      name: text = property("name")  color: text = property("color")  image: text = property("image")
      day: date = property("releaseDate")  price: number = property("offers") / property("price")
      stock: text = property("offers") / property("https://schema.org/availability") } }"""
    assert data(rules, page, "https://a.example/x/", parser=parser)["p"] == {
        "name": "Lampe",
        "color": "rot",
        "image": "https://a.example/x/a.jpg",
        "day": "2025-03-04",
        "price": 1.234,
        "stock": "https://schema.org/InStock",
    }


@BOTH
@pytest.mark.parametrize("name", ["Product", "product", "https://schema.org/Product", "schema:Product", "Thing"])
def test_a_type_is_matched_as_people_write_it(page, name):
    assert values(f'microdata(S, "{name}", I), property(I, "name", X)', page) == ["Lampe"]


@BOTH
def test_types_and_names_can_be_listed(page):
    assert values("microdata(S, X, _I)", page) == ["Product", "Thing", "Offer"]
    assert values('microdata(S, "Offer", I), property(I, X, Y), Y != ""', page) == ["name", "price", "availability"]


def test_another_vocabulary_is_another_type():
    assert values('microdata(S, "https://other.example/Product", X)', MICRODATA) == []


def test_values_by_element():
    page = """<p itemscope><data itemprop=v value=1>x</data><meter itemprop=v value=2>x</meter><meta itemprop=v>
    <meta itemprop=v content=3><time itemprop=v>4</time><a itemprop=v href=5>x</a><object itemprop=v data=6></object>
    <img itemprop=v src=blank.gif data-src=7.png></p>"""
    assert values('microdata(S, _, I), property(I, "v", X)', page) == ["1", "2", "3", "4", "5", "6", "7.png"]


def test_a_number_for_machines_is_read_in_any_language():
    page = '<html lang=de><p itemscope><data itemprop=v value="1.250">x</data></p>'
    assert values('microdata(S, _, I), property(I, "v", X)', page, "number") == [1.25]


def test_itemref_may_lead_back_to_its_item():
    page = "<div id=a><p itemscope itemprop=self itemref=a><i itemprop=v>1</i></p></div>"
    assert values("microdata(S, _, I), property(I, _, X)", page) == ["1"]


def test_rdfa_links_items_by_rel_and_by_resource():
    page = """<div typeof="gr:Offering"><div rel="gr:hasPrice"><p typeof="gr:Price"><i property="gr:value">5</i></div>
    <link property="seller" resource="#s"></div><p typeof="Shop" resource="#s"><b property="value">Lumo</b>"""
    assert values('microdata(S, "Offering", I), property(I, _, J), property(J, "value", X)', page) == ["5", "Lumo"]


def test_the_document_has_what_belongs_to_no_item():
    page = '<meta property="og:title" content="A"><meta property="twitter:title" content="B"><p typeof=C><i property=title>D'
    assert values('property(S, "og:title", X)', page) == ["A"]
    assert values('property(S, "title", X)', page) == ["A", "B"]
