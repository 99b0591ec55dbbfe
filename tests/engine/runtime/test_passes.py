"""Each pass that speeds a wrapper up: what it makes of some rules, and that it changes no result."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import elog
from elog.engine.compiler.ir import Invoke
from elog.engine.compiler.planner import Join, fuse_landmarks, index_joins
from elog.engine.dom.objects import Element, distinct_starts, sort_key
from elog.engine.dom.parser import parse_page
from elog.engine.dom.path_rewrites import with_indexed_starts
from elog.engine.dom.path_text import XPathText
from elog.engine.dom.paths import Path
from elog.engine.dom.text import clean_all, visible_text
from elog.engine.page import RawPage
from elog.text import clean

TEXTS = ["one", "two", " ", "£3.50", "4,20 €", "so\u00adft", "<!-- note -->", "<br>", "<script>var a</script>"]
OPENINGS = [
    "<div>",
    "<span>",
    "<b>",
    "<div hidden>",
    '<span style="DISPLAY: None">',
    '<b style="border:none">',
    '<span title=" a  b">',
    '<span id="x/y">',
    "<del>",
]
PATHS = [
    "//text()",
    "//span",
    "//div",
    "//*",
    "//b/text()",
    "//div//text()",
    "text()",
    "//span/@title",
    "//comment()",
    "*",
]


def markup():
    def element(opening, content):
        return f"{opening}{content}</{opening[1:-1].split()[0]}>"

    content = st.recursive(
        st.sampled_from(TEXTS),
        lambda inner: st.builds(element, st.sampled_from(OPENINGS), st.lists(inner, max_size=4).map("".join)),
        max_leaves=14,
    )
    return st.lists(content, min_size=1, max_size=5).map(lambda parts: "<body>" + "".join(parts))


def program(rules):
    return elog.compile(rules).extractor.program


def places(rules, page, **options):
    result = elog.compile(rules, **options).extract(page)
    return result.data, {key: place.xpath for key, place in result.places().items()}


@pytest.mark.parametrize(
    ("body", "after"),
    [
        ('subelem(S, "//td", X), before(S, X, "//th", 0, 0)', ["beside"]),
        ('after(S, X, css("hr"), 1, 3), subelem(S, "//p", X)', ["beside"]),
        ('subelem(S, "//td", X), before(S, X, "//th", 0, 0), after(S, X, "//th", 0, 0)', ["beside", "after"]),
        ('subelem(S, "//td", X), before(S, X, "//th", 0, -1)', ["subelem", "before"]),
        ('subelem(S, "//td", X), before(S, X, re("Price"), 0, 0)', ["subelem", "before"]),
        ('subelem(S, "//td", X), notbefore(S, X, "//th", 0, 0)', ["subelem", "notbefore"]),
        ('subelem(S, "//tr", R), subelem(R, "td", X), before(S, X, "//th", 0, 0)', ["subelem", "subelem", "before"]),
    ],
)
def test_a_selection_is_fused_with_its_landmark(body, after):
    steps = program(f"v(S, X) :- root(S), {body}.").rules["v"][0].steps
    assert [step.goal.predicate.name for step in fuse_landmarks(steps) if isinstance(step.goal, Invoke)] == after


@settings(max_examples=250)
@given(
    markup(),
    st.sampled_from(PATHS),
    st.sampled_from(PATHS),
    st.sampled_from(["before", "after"]),
    st.sampled_from(["0, 0", "0, 2", "1, 1", "2, 1"]),
    st.sampled_from([".", "//div"]),
)
def test_fusion_changes_nothing(page, path, landmark, side, window, scope):
    rules = f"""@model {{ r* {{ v*: text }} }} r(S, X) :- root(S), subelem(S, "{scope}", X).
        v(S, X) :- r(S), subelem(S, "{path}", X), {side}(S, X, "{landmark}", {window}%s)."""
    assert places(rules % "", page) == places(rules % ", _, _", page)


SIDES = 'a(S, X) :- root(S), subelem(S, "//span", X). b(S, X) :- root(S), subelem(S, "//div | //b", X).'


@pytest.mark.parametrize(
    ("body", "indexed", "outer"),
    [
        ("a(S, X), b(S, B), text(X) = lower(B)", ["B"], ["S"]),
        ('a(S, X), b(_, B), subelem(X, "b", I), subelem(B, "b", J), text(I) = text(J)', ["B", "J"], []),
        ('a(S, X), b(S, B), subelem(B, "b", J), subelem(X, "b", I), text(I) = text(J)', ["B", "J"], ["S"]),
        ('root(S), subelem(S, "//a", X), subelem(S, "//b", B), text(X) = text(B)', ["B"], ["S"]),
        ("a(S, X), b(S, B), B = lower(X)", None, None),
        ('root(S), subatt(S, "id", I), subelem(S, "b", X), text(X) = text(I)', None, None),
        ("a(S, X), b(S, B), text(X) < text(B)", None, None),
        ("a(S, X), b(S, B), getDocument(B, D), text(X) = text(D)", None, None),
    ],
)
def test_a_join_on_computed_texts_gets_an_index(body, indexed, outer):
    steps = index_joins(program(f"{SIDES} v(S, X) :- {body}.").rules["v"][0].steps)
    found = [
        ([var.name for inner in step.steps for var in inner.binds if var.name.isupper()], [v.name for v in step.outer])
        for step in steps
        if isinstance(step, Join)
    ]
    assert found == ([(indexed, outer)] if indexed else [])


@st.composite
def joins(draw):
    """Each equality is written `<left|right>`."""

    def pick(*options):
        return draw(st.sampled_from(options))

    def side(name):
        source = pick(f"a(S, {name})", f"b(S, {name})", f"b(_, {name})", f'subelem(S, "//*", {name})')
        steps = [
            f'subelem({name}, "{pick(*PATHS)}", {name}1)',
            f'subatt({name}, "title", {name}1)',
            f"{name}1 = {name}",
        ]
        return [source, pick(*steps)], pick(f"text({name}1)", f"upper({name}1)", f"{name}1", f'concat({name}1, "")')

    (left, first), (right, second), (more, third) = side("X"), side("B"), side("C")
    right += [f"<{first}|{second}>", pick("X != B", 'contains(B, re("e"))', "not leaf(B)", "root(S)")]
    right += pick([], [*more, f"<{third}|{pick(first, second)}>"])
    right = pick(right, right, [f"count{{B : {', '.join(right)}}} = {pick(0, 1, 2)}"])
    return f"v(S, X) :- {', '.join(draw(st.permutations(['root(S)', *left, *right])))} {pick('', '[1]', '[2, -1]')}."


@settings(max_examples=150)
@given(joins(), markup())
def test_an_index_changes_no_join(rule, page):
    def spelled(equality):
        return f"@model {{ v*: html }} {SIDES} " + re.sub(r"<(.+?)\|(.+?)>", equality, rule)

    page += "<span><b>one</b></span><div><b>one</b></div>"
    assert places(spelled(r"\1 = \2"), page) == places(spelled(r"not \1 != \2"), page)


def test_fusion_copes_with_many_landmarks_and_long_ways():
    page = "<p>" + "<img>" * 400 + "far" + "<b>Key</b> value " * 60
    rules = '@model { v*: text } v(S, X) :- root(S), subelem(S, "//text()", X), before(S, X, "%s", 0, 0).'
    assert elog.compile(rules % "//img[1]").extract(page).data == {"v": ["far"]}
    assert elog.compile(rules % "//b").extract(page).data == {"v": ["value"] * 60}


@settings(max_examples=100)
@given(
    markup(),
    st.sampled_from(
        [
            "text()",
            "//text()",
            ".//text()",
            "//div/text()",
            "//*/text()",
            "//span//text()",
            "//div/descendant::text()",
            "*[1]/text()",
        ]
    ),
    st.sampled_from([".", "//div"]),
)
def test_texts_found_through_their_owners_are_those_of_the_query(page, path, scope):
    rules = f'@model {{ r* {{ v*: text }} }} r(S, X) :- root(S), subelem(S, "{scope}", X). v(S, X) :- r(S), subelem(S, "%s", X).'
    assert places(rules % path, page) == places(rules % f"{path}[true()]", page)


@settings(max_examples=150)
@given(markup())
def test_text_read_without_a_walk_is_that_of_the_walk(page):
    document = parse_page(RawPage(page), "turbohtml", elog.Limits())
    for node in document.top.select("*"):
        assert Element(node, document).text == visible_text(document, node)


@given(st.lists(st.text("aé| \t\n\xa0\u200b\u00ad\u2003\x1c", max_size=4), max_size=4))
def test_texts_cleaned_together_are_those_cleaned_alone(texts):
    assert clean_all(texts) == [clean(text) for text in texts]


@settings(max_examples=150)
@given(markup(), st.lists(st.sampled_from([*PATHS, "//@*"]), min_size=1, max_size=2), st.randoms())
def test_objects_sort_by_their_starts_as_by_their_keys(page, paths, random):
    document = parse_page(RawPage(page), "turbohtml", elog.Limits())
    found = [item for path in paths for item in Path(path).select(Element(document.top, document))]
    found = random.sample([*found, *(span for item in found for span in item.spans([(1, 3)]))], min(len(found), 4))
    starts = distinct_starts(found)
    assert starts is None or sorted(found, key=lambda item: starts[found.index(item)]) == sorted(found, key=sort_key)


def test_a_landmark_that_two_rules_need_is_searched_once(monkeypatch):
    searched, select = [], Path.select
    monkeypatch.setattr(Path, "select", lambda path, scope: searched.append(path.source) or select(path, scope))
    rules = """a(S, X) :- root(S), subelem(S, "//p", X), before(S, X, "//hr", 0, 0).
        b(S, X) :- root(S), subelem(S, "//p", X), after(S, X, "//hr", 0, 0)."""
    assert elog.compile(rules).extract("<p>1</p><hr><p>2</p>").data == {"a": ["2"], "b": ["1"]}
    assert sorted(searched) == ["//hr", "//p"]


@pytest.mark.parametrize(
    ("rules", "after"),
    [
        ("", {"item", "name"}),
        ('link(S, X) :- name(S, A), subatt(A, "href", X).', {"item", "name", "link"}),
        ('link(S, X) :- item(S), subelem(S, "a", A), subatt(A, "href", X).', {"item", "name", "link"}),
        ('link(S, X) :- item(S), subelem(S, "a", X), X != "".', {"name"}),
        ("link(S, X) :- name(S, X).", set()),
    ],
)
def test_patterns_that_only_the_output_reads_need_no_relation(rules, after):
    model = f"@model {{ item* {{ name: text {'link: url' * bool(rules)} }} }}"
    base = 'item(S, X) :- root(S), subelem(S, "//li", X). name(S, X) :- item(S), subelem(S, "a", X).'
    assert program(f"{model} {base} {rules}").shortcuts.keys() == after


def test_relations_that_nothing_reads_are_left_out():
    rules = '@model { a*: text } a(S, X) :- root(S), b(X). b(X) :- label(X, "b"). c(X) :- leaf(X).'
    assert program(rules).needed == {"root", "a", "b"}


@settings(max_examples=250)
@given(
    markup(),
    st.sampled_from([*PATHS, "//@id", "//span/@id"]),
    st.sampled_from(["text", "url", "price", "int"]),
    st.sampled_from(["//div", "//*", "."]),
    st.sampled_from(["turbohtml", "lxml"]),
)
def test_values_read_in_bulk_are_those_read_one_by_one(page, path, kind, scope, parser):
    rules = f'@model {{ r* {{ v*: {kind} }} }} r(S, X) :- root(S), subelem(S, "{scope}", X). v(S, X) :- r(S), subelem(S, "{path}", X).'
    result = elog.compile(rules, parser=parser).extract(page, "https://shop.example/a/b")
    plain = result.trace().records
    assert (result.data, [one for one in result.problems if one.code != "barren"]) == (plain.data, plain.problems)


SCOPES = st.sampled_from(["//div", "//*", ".", "//text()"])
NODES = st.sampled_from([*PATHS, ".//span", "b", "//b | //del", ".//*[@title]", "//span/@id", "ancestor::*", ".", ".."])


def nested(scope, rule, page, parser="turbohtml"):
    rules = f'@model {{ r* {{ v*: html }} }} r(S, X) :- root(S), subelem(S, "{scope}", X). v(S, X) :- r(S), {rule}.'
    return elog.compile(rules, parser=parser).extract(page).data


@settings(max_examples=250)
@given(markup(), SCOPES, NODES, st.sampled_from(["turbohtml", "lxml"]))
def test_a_search_that_stops_at_its_first_match_finds_the_first_of_all(page, scope, path, parser):
    plain = nested(scope, f'subelem(S, "({path})[position() = 1]", X), S = S', page, parser)
    for rule in ('subelem(S, "({})[1]", X)', 'subelem(S, "({})[1]", X), S = S', 'subelem(S, "{}", X) [1]'):
        assert nested(scope, rule.format(path), page, parser) == plain


@given(markup(), SCOPES, NODES)
def test_contains_holds_where_the_path_selects_something(page, scope, path):
    assert nested(scope, f'contains(S, "{path}"), X = S', page) == nested(
        scope, f'subelem(S, "{path}", _), X = S', page
    )


@given(markup(), st.sampled_from(["one", "one two", "4,20 €", "oneone", " one"]), st.sampled_from(["*", "text()"]))
def test_a_search_for_a_word_first_changes_no_test_of_a_text(page, text, step):
    rule = f"""subelem(S, "//{step}[normalize-space() = %s]", X)"""
    assert nested(".", rule % f"'{text}'", page) == nested(".", rule % f"concat('{text}', '')", page)


@st.composite
def searches(draw):
    def pick(*options):
        return draw(st.sampled_from(options))

    def path():
        tests = (
            "[@title]",
            "[1]",
            "[last()]",
            "[b]",
            "[count(b)]",
            "[contains(., 'one')]",
            "[//del]",
            "[.//b]",
            "[(2)]",
        )
        more = ("[position() > 1]", "[@id = 'x/y' or b]", "[not(@hidden)]", "[contains(@id, '/')]", "[count(*) - 1]")
        start = pick("//", ".//", "descendant::", "descendant-or-self::", "(//div)//", "/html//", "//div/.//")
        rest = pick("", "/..", "//b", "/following::*[1]", "/@title", "/text()", "//text()[1]")
        return start + pick("div", "span", "b", "*") + pick("", *tests, *more) + pick("", "", *tests, *more) + rest

    return pick("{}", "{} | {}", "count({})", "({})[2]", "string({})", "{} = {}").format(path(), path())


@settings(max_examples=400)
@given(markup(), searches())
def test_a_search_that_starts_from_the_index_finds_what_a_walk_does(page, search):
    doc = parse_page(RawPage(page), "turbohtml", elog.Limits())
    indexed, starts = with_indexed_starts(XPathText(search))
    found = doc.top.xpath(indexed.text, **{name: doc.top.select(selector) for name, selector in starts.items()})
    assert found == doc.top.xpath(search)


def test_each_search_of_a_whole_document_starts_from_the_index():
    indexed, starts = with_indexed_starts(XPathText("//a[@id='x'][b]/c | //li[1] | //p[. = //h1]"))
    assert indexed.text.replace(" ", "") == "$start0[@id='x'][b]/c|//li[1]|$start1[.=$start2]"
    assert list(starts.values()) == ['a[id="x"]', "p", "h1"]
