import pytest

import elog


@pytest.fixture(params=["turbohtml", "lxml"])
def found(request):
    def run(body, page):
        wrapper = elog.compile(f"@model {{ x*: text }} x(S, X) :- root(S), {body}.", parser=request.param)
        return wrapper.extract(page).data["x"]

    return run


@pytest.mark.parametrize(
    ("page", "values"),
    [
        ("<p>SKU: A1</p><p>sku #B2</p><p>Art.-Nr. 47-11</p>", ["A1", "B2", "47-11"]),
        ("<p><b>SKU</b>: A1</p><p><b>SKU</b> <i>:</i> <i>B2</i> more</p>", ["A1", "B2"]),
        ("<table><tr><th>SKU<td>A1<tr><td>SKU<td>B2</table><dl><dt>SKU<dd>C3<dt>x<dd>y</dl>", ["A1", "B2", "C3"]),
        ("<table><tr><th>SKU<th>Name<th>Price</table>", []),
        ("<div><h3>SKU</h3><ul><li>A1<li>B2</ul></div>", []),
        ("<p>SKUs differ</p><p>SKU numbers are long</p><p hidden>SKU: A1</p>", []),
        ("<p><b>SKU:</b> <b>Name:</b> x</p>", []),
    ],
)
def test_captioned(found, page, values):
    assert found('captioned(S, "SKU, art nr", X)', page) == values


def test_occurrence_takes_whole_visible_words(found):
    page = "<p>Code AB-1.</p><p>AB-12</p><script>AB-1</script><p>ab-1</p><p>型号AB-1型</p>"
    assert found('occurrence(S, "AB-1", X)', page) == ["Code AB-1.", "ab-1", "型号AB-1型"]


def test_near_and_distance(found):
    page = "<p>a</p><p>b</p><h1>c</h1><p hidden>no</p> <p>d</p><p>e</p>"
    assert found('subelem(S, "//h1", H), near(H, -1, 1, X)', page) == ["b", "c", "d"]
    assert found('subelem(S, "//h1", H), subelem(S, "//p", X), distance(H, X) = -2', page) == ["a"]
    assert found('subelem(S, "//h1", H), near(H, -9, -5, X)', page) == []


def test_visible(found):
    page = "<style>.off{display:none}</style><div hidden><b>1</b></div><p>a <i class=off><b>2</b></i> <b>3</b></p>"
    assert found('subelem(S, "//b", X), visible(X)', page) == ["3"]


@pytest.mark.parametrize(
    ("first", "second", "share"),
    [("Café lamp", "LAMP, cafe", "1"), ("a b", "b c", "0.5"), ("", "a", "0"), ("台灯", "灯", "0.5")],
)
def test_overlap(found, first, second, share):
    assert found(f'X = overlap("{first}", "{second}")', "<p>") == [share]


def test_price_tags(found):
    page = """<h1>Lamp 2000</h1><p><s>$50</s> <b>$39<sup>99</sup></b> Save $10</p><p>Free delivery over $75</p>
        <p>4.5 stars</p>"""
    body = 'near(S, 0, 99, T), pricetag(T, Y, Role), X = concat(Role, " ", amount(Y))'
    assert sorted(set(found(body, page))) == ["current 39.99", "discount 10", "limit 75", "old 50"]
