"""Layouts as they are stored: the index, pages without one, explanations, and samples."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import elog
from elog.engine.dom.parser import split_layout
from elog.induction.learner.redaction import redacted
from elog.induction.learner.samples import sample_of
from tests.support import REPO, data, errors, problems, values

EXAMPLE = REPO / "examples/layout"
SAVED = (EXAMPLE / "page.html").read_text(encoding="utf-8")
WRAPPER = elog.load(EXAMPLE / "layout.elog")


def page_of(boxes):
    tables = {
        "count": 3 + len(boxes),
        "styles": [["16px", "400", "rgb(0, 0, 0)", "none", "ltr"]],
        "elements": [[3 + n, 0, 0, 0, *box] for n, box in enumerate(boxes)],
        "lines": [[3 + n, 0, *box] for n, box in enumerate(boxes)],
    }
    body = "".join(f"<p>{n}</p>" for n in range(len(boxes)))
    return f"<html><head></head><body>{body}</body></html><!--elog layout 1 {json.dumps(tables)}-->"


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), min_size=1, max_size=90, unique=True))
def test_the_index_finds_what_trying_every_pair_does(cells):
    page = page_of([(50 * x, 20 * y, 50, 20) for x, y in cells])
    for side, (dx, dy) in {"rightof": (1, 0), "leftof": (-1, 0), "beneath": (0, 1), "above": (0, -1)}.items():
        rays = ([(x + dx * step, y + dy * step) for step in range(1, 12)] for x, y in cells)
        hits = [[cells.index(cell) for cell in ray if cell in cells][:1] for ray in rays]
        found = values(f'subelem(S, "//p", A), {side}(A, B), X = concat(A, ">", B)', page)
        assert sorted(found) == sorted(f"{n}>{hit[0]}" for n, hit in enumerate(hits) if hit)


@pytest.mark.parametrize(
    "literal", ["rightof(L, X)", "box(L, X, _, _, _)", 'style(L, "color", X)', "X = L, not above(L, _)"]
)
@pytest.mark.parametrize("path", ["//b", "//nothing"])
def test_a_page_without_a_layout_is_an_error(literal, path):
    wrapper = elog.compile(f'@model {{ v*: text }} v(S, X) :- root(S), subelem(S, "{path}", L), {literal}.')
    result = wrapper.extract("<b>Price</b> <i>12</i>")
    assert (result.status, problems(result)) == ("error", [("layout", None)])
    assert "--browser" in result.problems[0].message


@pytest.mark.parametrize("path", ["//b", "//nothing"])
def test_so_is_it_in_a_stream(path, webshop):
    wrapper = elog.compile(f'@model {{ v*: text = "{path}" / rightof() }}')
    with pytest.raises(elog.StreamError, match="has no layout"):
        list(wrapper.stream(webshop.serve("/p", "<b>Price</b>"), each="v"))


def test_a_fallback_that_is_not_needed_asks_for_no_layout():
    assert data('@model { v: text = "//i" else "//b" / rightof() }', "<b>Price</b> <i>12</i>") == {"v": "12"}


@pytest.mark.parametrize(
    ("page", "said"),
    [
        (split_layout(SAVED)[0], "frozen without its layout"),
        (SAVED.replace("<main>", "<main><hr/>"), "edited after"),
        (SAVED.replace("layout 1", "layout 2"), "newer Elog"),
        (SAVED.replace('"lines":[', '"lines":[[999],'), "damaged"),
        (SAVED.replace('"elements":[[0,0,0', '"elements":[[0,0,5'), "damaged"),
    ],
    ids=["old", "edited", "newer", "lines", "frames"],
)
def test_a_layout_that_cannot_be_used_says_why_and_harms_no_other_wrapper(page, said):
    result = WRAPPER.extract(page)
    assert problems(result) == [("layout", None)] and said in result.problems[0].message
    assert values('subelem(S, "//h1", X)', page) == ["Harbour tent"]


def test_a_saved_layout_survives_an_editor_and_a_base():
    changed = SAVED.replace("<head>", '<head><base href="https://a.example/">').replace("\n", "\r\n") + "\r\n"
    assert WRAPPER.extract(changed.encode("utf-8-sig")).data == WRAPPER.extract(SAVED).data != {}


def test_other_wrappers_see_the_same_page(parser):
    wrapper = elog.compile('@model { v*: html = "/html | //comment()"  w*: text = "//node()" }', parser=parser)
    assert wrapper.extract(SAVED).data == wrapper.extract(split_layout(SAVED)[0]).data


def test_a_sample_keeps_its_layout_only_for_a_wrapper_that_reads_it():
    sample = sample_of(SAVED, {"weight": "2.4 kg"}, None, partial=True, name="page")
    assert WRAPPER.extract(redacted(sample, [WRAPPER]).markup).data == WRAPPER.extract(SAVED).data
    assert "elog layout" not in redacted(sample, [elog.compile('@model { v: text = "//h1" }')]).markup


@pytest.mark.parametrize("name", ["box", "style", "above", "rightof"])
def test_a_wrapper_s_own_pattern_keeps_its_name(name, tmp_path):
    page = "<p><b>1</b></p>"
    assert data(f'@model {{ {name} = "//p" {{ v: text = "b" }} }}', page) == {name: {"v": "1"}}
    (tmp_path / "part.elog").write_text(f'v(S, X) :- {name}(_, S), subelem(S, "b", X).')
    rules = f'@import "part.elog" @model {{ {name} {{ v: text }} }} {name}(S, X) :- root(S), subelem(S, "//p", X).'
    (tmp_path / "main.elog").write_text(rules)
    assert elog.load(tmp_path / "main.elog").extract(page).data == {name: {"v": "1"}}


def test_an_unknown_property_is_refused_with_the_known_ones():
    (found,) = errors('@model { v: text } v(S, X) :- root(S), style(S, "colour", X).')
    assert "font-size, font-weight, color" in found.message


def test_why_gives_the_distance_and_the_boxes():
    answer = str(WRAPPER.extract(SAVED).why("weight"))
    assert 'px right of "Weight"' in answer and "160 by 24 px at (148, " in answer


@pytest.mark.parametrize(
    ("path", "literal", "said"),
    [
        ("//div[. = 'Weight']", "leftof(L, X)", 'did you mean `beneath`? (it gives "Sleeps")'),
        ("//title", "rightof(L, X)", "which is not drawn"),
        ("//main/div/@class", "rightof(L, X)", "needs an element or a text"),
        ("//main", "rightof(L, X)", "it holds several texts"),
        ("//h1", 'X = L, style(L, "font-weight", "bold")', '"700"'),
    ],
)
def test_why_not_says_what_the_layout_has(path, literal, said):
    wrapper = elog.compile(f'@model {{ v: text }} v(S, X) :- root(S), subelem(S, "{path}", L), {literal}.')
    assert said in str(wrapper.extract(SAVED).why_not())


@pytest.mark.parametrize(("text", "side"), [("2.4 kg", "rightof"), ("14", "beneath")])
def test_find_offers_a_caption_beside_the_text_only_where_there_is_a_layout(text, side):
    offered = [one for one in elog.find(SAVED, text, limit=2) if side in one.rule]
    assert [one.values for one in offered] == [(text,)]
    assert data(f"@model {{ v: text = {offered[0].path} }}", SAVED) == {"v": text}
    assert not any(side in one.rule for one in elog.find(split_layout(SAVED)[0], text))


LINKS = """item(S, X) :- root(S), subelem(S, "//a", X).
page(S, D) :- item(_, S), getDocument(S, D).
"""


@pytest.mark.parametrize("bare", ["<p>0</p><p>1</p>", "<h1>Tent</h1><div id=app></div>"], ids=["asked", "not asked"])
@pytest.mark.parametrize(
    "rules",
    [
        """v(S, X) :- item(_, S), getDocument(S, D), subelem(D, "//p[1]", L), rightof(L, X).""",
        """v(S, X) :- page(S, D), subelem(D, "//p[1]", L), rightof(L, X).""",
        """v(S, X) :- page(S, D), subelem(D, "//p", X), not rightof(X, _).""",
        """v(S, X) :- page(S, D), first(D, L), rightof(L, X).  first(D, L) :- page(_, D), subelem(D, "//p[1]", L).""",
    ],
    ids=["inline", "pattern", "negated", "helper"],
)
def test_a_linked_page_without_a_layout_spoils_only_its_own_record(rules, bare, webshop):
    webshop.serve("/good", page_of([(0, 0, 50, 20), (50, 0, 50, 20)]))
    webshop.serve("/bare", bare)
    url = webshop.serve("/", "<a href=/bare>A</a><a href=/good>B</a>")
    wrapper = elog.compile(f"@model {{ item* {{ v*: text }} }} {LINKS} {rules}")
    result = wrapper.crawl(url)
    (said,) = (problem.message for problem in result.problems)
    assert result.status == "error" and "/bare has no layout" in said and result.data["item"][1] == {"v": ["1"]}
    assert str(result.why_not("item[0].v[3]"))
    statuses = []
    with pytest.raises(elog.StreamError):
        for record in wrapper.stream(url, each="item"):
            statuses.append((record.status, "layout" in [problem.code for problem in record.problems]))
    assert statuses == [("error", True), ("success", False)]


def test_pages_that_are_not_read_by_their_layout_need_none(webshop):
    webshop.serve("/good", page_of([(0, 0, 50, 20), (50, 0, 50, 20)]))
    webshop.serve("/plain", "<i>7</i>")
    url = webshop.serve("/", "<a href=/plain>A</a><a href=/good>B</a>")
    rules = """v(S, X) :- page(S, D), subelem(D, "//i", X).
        v(S, X) :- page(S, D), subelem(D, "//p[1]", L), rightof(L, X)."""
    wrapper = elog.compile(f"@model {{ item* {{ v: text }} }} {LINKS} {rules}")
    assert (wrapper.crawl(url).status, wrapper.crawl(url).data) == ("success", {"item": [{"v": "7"}, {"v": "1"}]})
    assert [record.status for record in wrapper.stream(url, each="item")] == ["success"] * 2


def test_a_crawl_s_first_page_without_a_layout_is_an_error_though_no_rule_asks(webshop):
    url = webshop.serve("/", "<h1>Tent</h1><p>Loading</p>")
    wrapper = elog.compile("""@model { name*: text = "//h1"  v*: text = "//b" / rightof() }
        root(S, D) :- root(S), subelem(S, "//a", A), getDocument(A, D).""")
    assert ("layout", None) in problems(wrapper.crawl(url))
