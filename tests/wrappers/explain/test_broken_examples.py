"""Each example, broken in the ways that people break wrappers. Why-not has to name the guilty literal."""

import pytest

import elog
from tests.support import EXAMPLES

# The text to replace, its replacement, the start of the guilty literal, and something that the summary says.
BREAKS = {
    "shop": {
        "typo in a class": ("article.product", "article.prodct", 'subelem(S, css("article.prodct")', 'css("article.product")'),
        "wrong tag before a class": ("article.product", "div.product", 'subelem(S, css("div.product")', 'css("article.product")'),
        "id for class": ("article.product", "article#product", "subelem(S, css", "it is a class"),
        "selector as a plain string": ('css("article.product")', '"article.product"', 'subelem(S, "article.product"', "a plain string is XPath"),
        "wrong tag in a test": ('contains(X, "//h3")', 'contains(X, "//h2")', 'contains(X, "//h2")', '"//h3"'),
        "wrong tag": ("//h3/a", "//h4/a", 'subelem(S, "//h4/a"', "at `//h4`"),
        "child for descendant": ('"//td"', '"td"', 'subelem(S, "td"', 'did you mean "//td"'),
        "wrong parent": ("price(S, X) :- book(S)", "price(S, X) :- title(S)", "title(S)", "under `book`"),
        "root for parent": ("title(S, X) :- book(_, S), subelem(S, \"//h3/a\"", "title(S, X) :- root(_, S), subelem(S, \"h3/a\"", "root(_, S)", "under `book`"),
        "wrong distance": ("0, 0)", "3, 4)", "before(", "the distances that occur are 0"),
        "wrong side": ("before(S, X, \"//th[.='Price']\"", "after(S, X, \"//h3\"", "after(", "never after"),
        "wrong caption": ("'Price'", "'Prize'", "before(", "[.='Price']"),
        "case of a caption": ("'Price'", "'price'", "before(", "the case differs"),
        "wrong attribute": ('"href"', '"herf"', 'subatt(A, "herf"', "`href`"),
        "wrong concept": ("isPrice", "isDate", "isDate(X)", '"£12.99"'),
        "case of a regex": ("in stock", "In Stock", "subtext(", "the case differs"),
        "doubled backslash": (r"(\d+)", r"(\\d+)", "subtext(", "strings are raw"),
        "range too far": ("[1].", "[2].", "[2]", "more than 1 match"),
        "a not that removes all": ('not contains(X, "img")', 'not below(X, "article")', "not below", "removes all 4"),
        "row group that the page lacks": ('"//td"', '"table/thead/tr/td"', "subelem(", "at `/thead`"),
    },
    "glossary": {
        "typo in a class": ("dl.glossary", "dl.glosary", "subsq(", 'css("dl.glossary")'),
        "wrong container": ("dl.glossary", "ul.glossary", "subsq(", 'css("dl.glossary")'),
        "wrong first child": ('"dt", X).\nterm', '"th", X).\nterm', "subsq(", 'did you mean "dt"'),
        "wrong tag": ('subelem(S, "dt"', 'subelem(S, "dfn"', 'subelem(S, "dfn"', "at `dfn`"),
        "wrong parent": ("term(S, X)    :- entry(S)", "term(S, X)    :- meaning(S)", "meaning(S)", "under `entry`"),
        "itself for parent": ("entry(S, X)   :- root(_, S)", "entry(S, X)   :- entry(_, S)", "entry(_, S)", "`root`"),
        "typo in an attribute's value": ("@class='see'", "@class='sea'", "subelem(S, \"dd[", "@class='see'"),
        "wrong attribute": ("@class='see'", "@clas='see'", "subelem(S, \"dd[", "@class='see'"),
        "position too far": ('subelem(S, "dt"', 'subelem(S, "dt[2]"', 'subelem(S, "dt[2]"', "at `[2]`"),
        "range too far": (':not(.see)"), X)', ':not(.see)"), X) [3]', "[3]", "more than 2 matches"),
        "child for descendant": ("dd[@class='see']/a", "a", 'subelem(S, "a"', 'did you mean "//a"'),
        "a selector that excludes all": ("dd:not(.see)", "dd:not(dd)", "subelem(S, css", "at `:not(dd)`"),
        "second half of a predicate": ("@class='see'", "@class='see' and @id", "subelem(S, \"dd[", "at `[@id]`"),
    },
    "jsonld": {
        "typo in a type": ('"Product"', '"Prodcut"', "jsonld(", 'did you mean "Product"'),
        "wrong key": ('"name"', '"title"', 'json(S, "title"', "the keys there are @type, name"),
        "typo in a key": ('"offers"', '"offer"', 'json(S, "offer"', "`offers`"),
        "case of a key": ("priceCurrency", "pricecurrency", 'json(S, "pricecurrency"', "`priceCurrency`"),
        "key that lies deeper": ('"gtin13"', '"price"', 'json(S, "price"', "`..price`"),
        "index too far": ('"offers"', '"offers[2]"', 'json(S, "offers[2]"', "no item [2]"),
        "wrong parent": ("amount(S, X)        :- offer(S)", "amount(S, X)        :- product(S)", "product(S)", "under `offer`"),
        "wrong concept": ("isGtin", "isEmail", "isEmail(X)", '"2001234567893"'),
        "bad regex": ('A), contains(A, re("InStock$"', 'A), contains(A, re("^InStock$"', 'contains(A, re("^', "more text around"),
        "typo in a class": ("p.details", "p.detail", "subelem(", 'css("p.details")'),
        "wrong unit": ('"kg")', '"lb")', "part(Q, quantity, unit", '"cm", "kg"'),
        "wrong concept in text": ("mention(P, quantity", "mention(P, email", "mention(P, email", "finds no email"),
        "inside an aggregate": ("offer(S, O), amount(O, P)", "offer(S, O), amount(O, P), P > 100", "P > 100", '"34.90"'),
    },
    "table": {
        "typo in an id": ("table#rates", "table#rate", "subelem(", 'css("table#rates")'),
        "class for id": ("table#rates", "table.rates", "subelem(", "it is an id"),
        "wrong tag": ("table#rates", "div#rates", "subelem(", 'css("table#rates")'),
        "no table": ("table#rates", "table#rates td", "datarow(T, X)", "needs a <table>"),
        "wrong column": ('"Zone"', '"Region"', 'column(S, "Region"', 'among "Zone", "Service"'),
        "typo in a column": ('"Service"', '"Services"', 'column(S, "Services"', 'did you mean "Service"'),
        "case of a column": ('"Days"', '"days"', 'column(S, "days"', "the case differs"),
        "part of a header": ('re("^Parcel")', '"Parcel"', 'column(S, "Parcel"', '"Parcel (2 kg)"'),
        "columns that never meet": ('"Letter"', '"Days"', 'column(S, "Days"', '"Letter"'),
        "case of a regex": ("^Parcel", "^parcel", "column(S, re(", "the case differs"),
        "wrong parent": ("days(S, X)    :- rate(S)", "days(S, X)    :- zone(S)", "zone(S)", "under `rate`"),
        "wrong concept": ("isPrice", "isDate", "isDate(X)", '"€9.00"'),
        "range too far": ("datarow(T, X)", "datarow(T, X) [4, -1]", "[4, -1]", "more than 3 matches"),
    },
    "thread": {
        "typo in a class": ('root(_, S), subelem(S, css("div.comment")', 'root(_, S), subelem(S, css("div.coment")', 'subelem(S, css("div.coment")', 'css("div.comment")'),
        "child for descendant": ('root(_, S), subelem(S, css("div.comment")', 'root(_, S), subelem(S, css("body > div.comment")', "subelem(S, css(\"body >", 'css("body div.comment")'),
        "wrong container": ('root(_, S), subelem(S, css("div.comment")', 'root(_, S), subelem(S, css("#coments div")', 'subelem(S, css("#coments', 'css("#comments div")'),
        "no first rule": ("comment(S, X) :- root(_, S)", "comment(S, X) :- comment(_, S)", "comment(_, S)", "`root`"),
        "wrong tag before a class": ("b.author", "span.author", 'subelem(S, css("span', 'css("b.author")'),
        "case of a class": ("b.author", "b.Author", 'subelem(S, css("b.A', "the case differs"),
        "wrong tag": ("//time", "//date", 'subelem(S, "//date"', "at `//date`"),
        "wrong attribute": ("//time", "//time/@date", 'subelem(S, "//time/@date"', "@datetime"),
        "wrong parent": ("body(S, X)    :- comment(S)", "body(S, X)    :- author(S)", "author(S)", "under `comment`"),
        "range too far": ('"p", X)', '"p", X) [2]', "[2]", "more than 1 match"),
        "a not that removes all": ('"p", X)', '"p", X), not leaf(X)', "not leaf(X)", "removes all"),
        "wrong distance": ('"p", X)', '"p", X), before(S, X, "b", 0, 0)', "before(", "the distances that occur are 1"),
    },
}  # fmt: skip
SOURCES = {path.stem: path for path in EXAMPLES}


def broken(example, old, new, parser="turbohtml"):
    source = SOURCES[example].read_text(encoding="utf-8")
    assert old in source
    return elog.compile(source.replace(old, new, 1), parser=parser).extract(SOURCES[example].with_name("page.html"))


def test_each_example_is_broken_in_ten_ways():
    assert all(len(ways) >= 10 for ways in BREAKS.values())


@pytest.mark.parametrize(("example", "way"), [(example, way) for example, ways in BREAKS.items() for way in ways])
def test_why_not_names_the_guilty_literal(example, way, parser):
    old, new, guilty, said = BREAKS[example][way]
    result = broken(example, old, new, parser)
    answer = result.why_not()
    assert answer.culprit.text.startswith(guilty), str(answer)
    assert said in answer.summary
    if result.status == "failure":
        assert any(guilty in problem.get("why", "") for problem in result.to_dict()["_problems"])


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_every_value_of_an_example_has_a_proof_that_ends_at_the_input(path):
    result = elog.load(path).extract(path.with_name("page.html"))
    for place in result.trace().records.instances:
        answer = result.why(place)
        assert answer.summary.startswith(f"{place} is ")
        assert "the input" in str(answer)
