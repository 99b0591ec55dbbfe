"""Paths in the model, `else`, defaults and groups."""

from decimal import Decimal

import pytest

import elog
from elog.engine.diagnostics import Source
from elog.engine.syntax.printer import format_source
from tests.support import command, data, errors, problems

PAGE = """<title>Shop</title>
<li><b>Lamp</b> <i class=cost>9</i> <i class=sale>7</i> <u>3</u> <s>Sold out</s> <q>30 x 40 cm</q>
<li><b>Saw</b> <i class=cost>5</i>"""


def books(fields, rules="", page=PAGE):
    return data(f'@model {{ book+ = css("li") {{ {fields} }} }} {rules}', page)["book"]


def column(fields, rules="", page=PAGE):
    return [book["v"] for book in books(fields, rules, page)]


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ('v: text = "b"', ["Lamp", "Saw"]),
        ('v: int = css(".sale") else css(".cost")', [7, 5]),
        ('v: text = css(".none") else "u" else "i/@class"', ["3", "cost"]),
        ('v*: int = "i" [2] else "i"', [[7], [5]]),
        ('v: int = "i" [-1]', [7, 5]),
        ('v?: int = "q" / re("x (\\d+)")', [40, None]),
        ('v: text = concat("*[", 1, "]")', ["Lamp", "Saw"]),
        ('v: text = "i[1]" / subatt("class")', ["cost", "cost"]),
        ('v: int [default = 0] = "u"', [3, 0]),
        ('v?: text [default = ""] = "s"', ["Sold out", ""]),
        ('v: price [default = 0, currency = "EUR"] = "u"', [{"amount": n, "currency": "EUR"} for n in (3, 0)]),
        ('v: bool [default = false] = "s"', [True, False]),
        ('v: bool [default = false] = "i"', [True, True]),
    ],
)
def test_a_field_with_its_path(field, values):
    assert column(field) == values


@pytest.mark.parametrize(
    ("field", "page", "value"),
    [
        ('v: bool [default = false] = "td"', "<td>No", False),
        ('v: bool [default = false] = "@data-j" / json("a")', "<li data-j='{\"a\": false}'>", False),
        ('v: bool [default = false] = "@data-j" / json("a")', '<li data-j=\'{"a": "perhaps"}\'>', None),
        ('v: bool [default = false] = "@data-j"', "<li data-j=perhaps>", None),
        ('v: bool [default = false] = "@title"', "<li title='Out of stock'>", None),
        ('v: bool [default = false] = "text()"', "<li>Out of stock", None),
        ('v: bool [default = false] = "meta"', "<li><meta content=OutOfStock>", None),
        ('v: bool [default = false] = "input/@disabled"', "<li><input disabled=x>", True),
        ('v: bool [default = false] = re("In stock")', "<li>Saw. In stock", True),
        ('v: bool [default = false] = "b"', "<li>Saw<b hidden>New</b>", False),
        ('v: bool [default = false] = "b"', "<style>.off {display: none}</style><li>Saw<b class=off>New</b>", False),
        ('v: bool [default = false] = "i/b"', "<li>Saw<i style='display: none'><b>New</b></i>", False),
        ('v: bool [default = false] = "b"', "<li>Saw<b hidden>New</b><b>New</b>", True),
        ('v: bool [default = false] = "b"', "<li>Saw<b hidden>true</b>", True),
        ('v: bool [default = false] = "b"', "<ul hidden><li>Saw<b>New</b></ul>", True),
        ('v: int [default = 0] = "b"', "<li><b>many</b>", None),
    ],
)
def test_a_default_never_stands_in_for_a_value_that_is_there(field, page, value):
    result = elog.compile(f'@model {{ r = "//li | //tr" {{ {field} }} }}').extract(
        page.replace("<td", "<table><tr><td")
    )
    assert (result.data["r"]["v"], problems(result)) == (value, [("type", "r.v")] * (value is None))


def test_rules_read_such_a_pattern_and_add_to_it():
    rules = 'v(S, X) :- book(S), subelem(S, "u", X).  loud(S, upper(X)) :- v(S, X), contains(X, re("a")).'
    assert books('v*: text = "b"  loud: text', rules)[0] == {"v": ["Lamp", "3"], "loud": "LAMP"}
    assert column('v: text = "u"', 'else v(S, "none") :- book(S).') == ["3", "none"]


def test_fields_of_one_name_do_not_mix():
    model = """@model { v: text = "//title"  a+ = "//li" { v+: text = "b" }  b+ = "//li" { v: text = "i[1]" }
        c+ = "//li[u]" { v: text }  n: int  all: int }
        v(S, X) :- a(S), subelem(S, "u", X).
        v(S, X) :- c(S), subelem(S, "s", X).
        n(R, N) :- root(R), N = count{X : a(S), v(S, X)}.
        all(R, N) :- root(R), N = count{X : v(_, X)}."""
    found = data(model, PAGE)
    assert (found["v"], found["a"], found["b"]) == (
        "Shop",
        [{"v": ["Lamp", "3"]}, {"v": ["Saw"]}],
        [{"v": "9"}, {"v": "5"}],
    )
    assert (found["c"], found["n"], found["all"]) == ([{"v": "Sold out"}], 3, 7)


def test_one_name_may_have_two_keys():
    assert books('v? as now: int = css(".sale")  v as was: int = css(".cost")  v? as raw: text')[0] == {
        "now": 7,
        "was": 9,
        "raw": "7",
    }


def test_a_thread():
    model = '@model { post+ = "//body/div" { by: text = "b"  reply*: ^post = "div" } }'
    assert data(model, "<div><b>A</b><div><b>B</b><div><b>C</b></div></div></div>")["post"] == [
        {"by": "A", "reply": [{"by": "B", "reply": [{"by": "C", "reply": []}]}]}
    ]


def test_one_expression_fills_several_fields():
    fields = 'v? = "q" / re("(?<=^|: )(?<w>\\d+) x (?<h>\\d+)(?: (?<unit>cm))?") { w: int  h: int  unit?: text }'
    assert column(fields) == [{"w": 30, "h": 40, "unit": "cm"}, None]
    pairs = data('@model { p+ = re("(?<k>\\w)=(?:(?<v>\\d),?)+") { k: text  v+: int } }', "<p>a=1,2 b=<b>3</b>")
    assert pairs["p"] == [{"k": "a", "v": [1, 2]}, {"k": "b", "v": [3]}]


def test_a_field_may_be_named_like_a_built_in_or_else():
    model = """@model { json: int = "//p" / json("a")  subelem: text = "//b"  else: text = "//i" else "//b" }"""
    assert data(model, '<p>{"a": 1}</p><b>x</b>') == {"json": 1, "subelem": "x", "else": "x"}
    assert data("@model { else*: text } else(X) :- label(X, b). else (X) :- label(X, i).", "<b>a</b><i>b</i>") == {
        "else": ["a", "b"]
    }


def test_else_applies_where_the_rules_above_give_nothing():
    rules = """v(S, upper(X)) :- book(S), subelem(S, "s | u", X).
        else v(S, X) :- book(S), subelem(S, "i", X), X > 100.
        else v(S, X) :- book(S), subelem(S, "b", X).
        else v(S, "none") :- book(S).
        v(S, X) :- book(S), subelem(S, "q", X)."""
    assert column("v*: text", rules, PAGE + "<li>") == [["3", "SOLD OUT", "30 x 40 cm"], ["Saw"], ["none"]]


def test_an_importing_file_stands_below_and_its_path_replaces_an_imported_one(tmp_path):
    (tmp_path / "base.elog").write_text("""@model { book+ = "//li" { name: text = "b"  note: text } }
        note(S, X) :- book(S), child(S, X), label(X, s).""")
    (tmp_path / "w.elog").write_text('else note(S, "none") :- book(S), not label(S). label(0). @import "base.elog"')
    (tmp_path / "own.elog").write_text('@import "w.elog" @model { book+ { name: text = "i[1]"  note: text } }')
    listing = command("compile", "own.elog", cwd=tmp_path).stdout.decode()
    wanted = [{"name": "9", "note": "Sold out"}, {"name": "5", "note": "none"}]
    assert elog.load(tmp_path / "own.elog").extract(PAGE).data["book"] == data(listing, PAGE)["book"] == wanted
    assert "else" not in listing and "@import" not in listing


def test_matches_that_read_as_one_value_are_one():
    model = '@model { v: price = "//b" }'
    assert data(model, "<b>$5</b><b>USD 5.00</b>")["v"] == {"amount": Decimal(5), "currency": "USD"}
    assert problems(elog.compile(model).extract("<b>$5</b><b>$6</b>")) == [("extra", "v")]


def test_the_short_form_needs_no_relations():
    wrapper = elog.compile('@model { r+ = "//li" { a: text = "b" [1] else css("i") else "@id" } }')
    assert wrapper.extractor.program.shortcuts.keys() == {"r", "a"}


@pytest.mark.parametrize(
    ("rules", "code", "text"),
    [
        ('@model { v: text = "//b" else css("a >") }', "bad-path", 'css("a >")'),
        ('@model { v: text = "#a" }', "bad-path", '"#a"'),
        ('@model { v: text = json("a[") }', "bad-path", "["),
        ('@model { v: text = "b" [0] }', "bad-range", "[0]"),
        ('@model { v: text = ccs("b") }', "unknown-predicate", "ccs"),
        ("@model { v: text = 3 }", "syntax", "3"),
        ('@model { v: int [default = "many"] = "b" }', "model", '"many"'),
        ('@model { v: int [default = 0, min = 1] = "b" }', "model", "0"),
        ('@model { v*: int [default = 0] = "b" }', "model", "default = 0"),
        ('@model { r = re("(?<wide>a)") { wid: text } }', "unfilled-field", "wid: text"),
        ('else v(S, X) :- root(S), subelem(S, "b", X).', "fallback", "v(S, X)"),
    ],
)
def test_a_slip_is_pointed_at(rules, code, text):
    (error,) = errors(rules)
    assert (error.code, error.span.text) == (code, text)


def test_the_standard_layout():
    text = """@model {
  book+ = css("article.product") {
    title: text  = "//h3"
    link: url    = "//h3/a/@href"
    price: price = css(".sale") else css(".price")
    stock?: int [default = 0] = css(".stock")
    isbn?: text  = "@data-book" / json("gtin13") [1]
    note?: text  = "p"  % first
        else "div"      % second
  }
}
t(S, X)      :- book(S), subelem(S, "a", X).
else t(S, X) :- book(S), subelem(S, "b", X).
"""
    assert format_source(Source("w", text.replace("  =", " =").replace(") :-", "):-"))) == text


def test_explanations_point_at_what_was_written():
    rules = """@model {
      a+ = "//li" {
        v: int = css(".sale")
            else css(".cost")
        n: int [default = 0] = "u"
      }
      b* = "//li" { v?: text = "q" }
    }"""
    result = elog.compile(rules).extract(PAGE)
    assert [result.why(target).summary.rpartition(":")[2] for target in ("a[0].v", "a[1].v", "v")] == ["3", "4", "3"]
    assert result.why("a[1].n").summary.startswith("a[1].n has its default, 0: ")
    culprit = result.why_not("b[1].v").culprit
    assert (culprit.text, culprit.line) == ('"q"', 7)


def test_the_replies_of_a_recursive_record_have_fallbacks():
    model = '@model { c+ = "//body/ul/li" { n: text = "q" else "b"  r*: ^c = "ol/li" else "ul/li" } }'
    page = "<ul><li><b>1</b><ul><li><q>2</q><b>x</b><ol><li><b>3</b></ol><ul><li><b>y</b></ul></ul></ul>"
    assert data(model, page) == {"c": [{"n": "1", "r": [{"n": "2", "r": [{"n": "3", "r": []}]}]}]}


def test_a_fallback_in_a_record_needs_its_parent():
    (error,) = errors('@model { book+ = "//li" { v?: text } } v(X) :- label(X, u). else v(X) :- label(X, b).')
    assert (error.code, error.span.text) == ("fallback", "v(X)")


def test_options_after_the_path_get_a_hint():
    (error,) = errors('@model { v: int = css("u") [default = 0] }')
    assert "before the path" in error.hint


def test_an_empty_match_can_be_passed_over():
    model = '@model { v: text = "//meta/@content[normalize-space()]" else "//h1" }'
    assert data(model, '<meta content=" "><h1>Lamp</h1>') == {"v": "Lamp"}
