import pytest

from tests.support import data, values

SPECS = "<h1>T</h1><dl><dt>Size</dt> <dd>10</dd> <dt hidden>x</dt><dd>20</dd><dt>Price</dt><dd><i></i>30</dd></dl>"


@pytest.mark.parametrize(
    ("goal", "expected"),
    [
        ("before(S, X, \"//dt[. = 'Size']\", 0, 0)", ["10"]),
        ("before(S, X, \"//dt[. = 'Size']\", 1, 1)", ["20"]),
        ("before(S, X, \"//dt[. = 'Size']\", 1, -1)", ["20", "30"]),
        ('before(S, X, re("Price"))', ["30"]),
        ('before(S, X, "//dl")', []),
        ('after(S, X, "//dt", 0, 0)', ["10", "20"]),
        ('after(S, X, re("Pri"), 1, 5)', ["10"]),
        ('notbefore(S, X, "//dd")', ["10"]),
        ('notafter(S, X, "//dd", 0, 0)', ["20", "30"]),
        ('before(S, X, "//h1", 0, -1, Y, D), D > 2, Y = "T"', ["30"]),
        ('contains(X, "i")', ["30"]),
        ('notcontains(X, re("^[12]"))', ["30"]),
        ('contains(X, ". > 15")', ["20", "30"]),
        ('contains(X, re("(\\d)0"), "2")', ["20"]),
        ('below(X, "dl"), below(X, css("body > dl")), below(X, "/html"), not below(X, "dd")', ["10", "20", "30"]),
        ("label(Y, i), precedes(X, Y), not encloses(X, Y)", ["10", "20"]),
    ],
)
def test_conditions(goal, expected, parser):
    assert values(f'subelem(S, "//dd", X), {goal}', SPECS, parser=parser) == expected


def test_spans_have_a_place_among_their_neighbours(parser):
    page = "<p>5 Was: 8 <b>No</b>w:  <i>6</i>0</p><p>7</p>"
    assert values('subtext(S, "\\d+", X), before(S, X, re("Now:"), 0, 0)', page, parser=parser) == ["60"]
    assert values('subtext(S, "\\d+", X), after(S, X, re("Was"))', page, parser=parser) == ["5"]
    assert values('subtext(S, "Was: (.*)0", Y), subtext(Y, "\\d", X), below(X, "i")', page, parser=parser) == ["6"]


def test_runs(parser):
    page = "<div><h2>a</h2><h2>b</h2>x<p>1</p><p>2</p>y<h2>c</h2></div>"
    assert values('subsq(S, "//div", "h2", "p", X)', page, parser=parser) == ["b x 1"]
    assert values('subsq(S, "//div", css("h2"), X)', page, parser=parser) == ["a", "b x 1 2 y", "c"]
    assert values('subsq(S, "//div", "self::h2", re("2"), X)', page, "html", parser=parser) == [
        "<h2>b</h2>x<p>1</p><p>2</p>"
    ]
    rows = "<table><tr class=h><td>a<tr><td>b<tr class=h><td>c</table>"
    assert values('subsq(S, "//table", css(".h"), X)', rows, parser=parser) == ["a b", "c"]


def test_attributes_are_found_in_any_case(parser):
    page = '<svg viewBox="0 1" DATA-x=""></svg>'
    assert values(
        'label(E, svg), name(N), subatt(E, N, X). name("viewBox"). name("data-X"). name("a b")', page, parser=parser
    ) == ["0 1", ""]


def test_tokens(parser):
    page = "<p>a<br> <b>c</b></p><script>x</script>"
    names = values('subelem(S, "//p", P), token(P, T), tokenname(T, X)', page, parser=parser)
    assert names == ["<p>", "#text", "<br>", "<b>", "#text", "</b>", "</p>"]
    assert values('token(S, T), tokenname(T, "</b>"), nexttoken(X, T)', page, parser=parser) == ["c"]
    assert values('token(S, X), tokenname(X, "#text")', page, parser=parser) == ["a", "c"]


TABLE = """<table><thead><tr><td></td><td>2024</td><td>2025</td></tr></thead><tbody>
<tr><th>North</th><td rowspan="0">1</td><td>2</td></tr><tr><th colspan="1">South</th><td>3</td></tr></tbody>
<tr><th>West</th><td>4</td><td><table><tr><td>5</td></tr></table></td></tr></table>"""


@pytest.mark.parametrize(
    ("goal", "expected"),
    [
        ('cell(T, "South", "2024", X)', ["1"]),
        ('cell(T, re("th$"), 2025, X)', ["2", "3"]),
        ('cell(T, R, C, Y), Y = "4", X = concat(R, C)', ["West2024"]),
        ("cellat(T, 4, 3, X)", ["5"]),
        ("cellat(T, R, 1, X), R > 2", ["South", "West"]),
        ('datarow(T, R), column(R, X, Y), Y = "3"', ["2025"]),
    ],
)
def test_tables(goal, expected, parser):
    assert values(f'subelem(S, "(//table)[1]", T), {goal}', TABLE, parser=parser) == expected


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("<tr><td>Name<td>Age<tr><td>a<td>1", ["a 1"]),
        ("<tr><th>Name<td>a<tr><th>Age<td>1", ["Name a", "Age 1"]),
        ("<tr><th colspan=2>T<tr><th>N<th>A<tr><th colspan=2>Group<tr><td>a<td>1<tr><th>N<th>A", ["a 1"]),
    ],
)
def test_which_rows_are_headers(rows, expected):
    assert values("label(T, table), datarow(T, X)", f"<table>{rows}</table>") == expected


SCRIPT = """<script>var state = {items: [{id: 1, tags: ["a", "a"]}, {id: 2, tags: "b", "x y": null}], name: "a  b"};</script>"""


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("items.id", [1, 2]),
        ("$.items[-1].tags[0]", ["b"]),
        ("items[*].tags", ["a", "a", "b"]),
        ("..id", [1, 2]),
        ("items[1]['x y']", []),
        ("name", ["a  b"]),
        ("nothing.here", []),
    ],
)
def test_json_paths(path, expected):
    assert values(f'label(J, script), json(J, "{path}", X)', SCRIPT, "json") == expected


def test_json_in_an_attribute_and_as_a_whole_page():
    assert values(
        'subelem(S, "//@data-x", A), json(A, "n", X)', '<html lang=de><p data-x=\'{"n": "1.250"}\'>', "number"
    ) == [1.25]
    assert values('json(S, "html", X)', b'[{"html": "<b>x</b> &amp;"}]') == ["<b>x</b> &amp;"]


def test_json_ld_types_in_any_spelling():
    page = """<script type="application/ld+json">broken</script><script type="application/ld+json">
        [{"@type": ["Thing", "http://schema.org/Book"], "name": "a", "about": {"@type": "Book", "name": "b"}}]</script>"""
    assert values('jsonld(S, "Book", B), json(B, "name", X)', page) == ["a", "b"]


@pytest.mark.parametrize(
    ("goal", "expected"),
    [
        ("isPrice(X)", "$5"),
        ("isCurrency(X)", "EUR"),
        ("isDate(X)", "3 April 2025"),
        ("isEmail(X)", "a@b.example"),
        ("isUrl(X)", "https://a.example/"),
        ("isGtin(X)", "2001234567893"),
        ("isNumber(X)", "2001234567893"),
        ("isQuantity(X)", "2 kg"),
        ("isCountry(X)", "Austria"),
        ("isCity(X)", "Vienna"),
        ("isCapital(X, _)", "Vienna"),
        ('isCapital(X, "Austria")', "Vienna"),
        ('subelem(S, "//p", C), isCapital(X, C)', "Vienna"),
    ],
)
def test_concepts(goal, expected):
    texts = [
        "$5",
        "EUR",
        "3 April 2025",
        "a@b.example",
        "https://a.example/",
        "2001234567893",
        "2 kg",
        "Austria",
        "Vienna",
    ]
    assert expected in (found := values(f'subelem(S, "//p", X), {goal}', "<p>" + "<p>".join(texts)))
    assert len(found) <= 2


def test_mentions_and_their_parts():
    rules = """@model { price* { amount: number  currency: text } }
        price(S, X) :- root(S), mention(S, price, X).
        amount(S, X) :- price(S), part(S, price, amount, X).
        currency(S, X) :- price(S), part(S, price, currency, X)."""
    assert data(rules, "<p>For 2 people: <b>$</b>12.50, or 30 EUR with wine.") == {
        "price": [{"amount": 12.5, "currency": "$"}, {"amount": 30, "currency": "EUR"}]
    }


def test_character_references_in_json_ld_are_decoded_in_text_alone():
    script = '<script type="application/%s">{"name": "Salt &amp; &frac12; lime&#8211;R&D ?a&copy=1"}</script>'
    body, written = 'subelem(S, "//script", J), json(J, "name", X)', "Salt &amp; &frac12; lime&#8211;R&D ?a&copy=1"
    assert values(body, script % "ld+json") == ["Salt & ½ lime–R&D ?a&copy=1"]
    assert values(body, script % "ld+json", "json") == values(body, script % "json") == [written]
