"""Ranked paths and the fall-back through them, on pages that need no browser."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from webshop import catalogue, pages

from elog.engine.dom.parser import parse_page
from elog.engine.page import RawPage
from elog.flows import NotFound, Target, css
from elog.flows.nodes import found_again
from elog.flows.recorder.selectors import describe
from elog.flows.targets import as_path, choose
from elog.limits import Limits


def parsed(markup):
    return parse_page(RawPage(markup), "turbohtml", Limits())


def recorded(element):
    found = describe(element)
    return Target(*found.paths, text=found.text, within=found.within, place=found.place)


def replayed(before, after, path="//*[@meant]"):
    """The attribute marks the element for the test, and is hidden from the recorder."""
    number = as_path("//*").matching(doc := parsed(before)).index(as_path(path).matching(doc)[0])
    target = recorded(as_path("//*").matching(parsed(before.replace(" meant", "")))[number])
    return choose(target, parsed(after), list)


def rows(*names, meant="Lamp"):
    cells = (
        f"<tr><td>{name}<td><button id='delete-{n}'{' meant' * (name == meant)}>Delete</button>"
        for n, name in enumerate(names)
    )
    return f"<table>{''.join(cells)}</table>"


@pytest.mark.parametrize(
    "body",
    [pages.search_form({}, ["home"]), pages.listing(catalogue()[:4], "USD", 9, "/p", "/n"), pages.CONTACT],
    ids=["form", "list", "contact"],
)
def test_every_control_of_the_shop_is_found_again_in_its_other_layout(body):
    markup, controls = pages.document("Shop", "Title", body), css("a, button, select, iframe, input:not([type=hidden])")
    old, new = parsed(markup), parsed(pages.relaid(markup))
    for before, after in zip(controls.matching(old), controls.matching(new), strict=True):
        target = recorded(before)
        assert choose(target, old, list).notice is None
        assert choose(target, new, list).element == after


@settings(max_examples=25)
@given(st.permutations(["Lamp", "Saw", "Kettle", "Drill"]))
def test_a_row_s_button_follows_its_row(order):
    assert replayed(rows("Saw", "Lamp", "Kettle"), rows(*order)).element.get("meant") == ""


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (rows("Saw", "Lamp", "Kettle"), rows("Saw", "Kettle", "Drill")),
        (rows("Saw", "Lamp"), rows("Saw")),
        ("<a id=a href=/a>A</a><a id=b href=/b meant>Basket</a><a href=/c>Close account</a>", "<a id=a href=/a>A</a><a href=/c>Close account</a>"),
        ("<p><button meant>Save</button>", "<p><button>Delete</button>"),
    ],
)  # fmt: skip
def test_an_element_that_is_gone_is_not_replaced_by_its_neighbour(before, after):
    with pytest.raises(NotFound):
        replayed(before, after)


def test_swapped_ids_are_noticed():
    choice = replayed("<button id=a meant>Keep</button><button id=b>Delete</button>", "<button id=a>Delete</button><button id=b>Keep</button>")  # fmt: skip
    assert choice.element.text == "Keep" and "found by" in choice.notice


def test_another_language_is_followed_and_told():
    choice = replayed(
        "<form><button id=go name=go meant>Search</button>", "<form><button id=go name=go>Suchen</button>"
    )
    assert 'now reads "Suchen"' in choice.notice


def test_quotes_of_both_kinds_in_a_caption():
    page = """<button>No</button><button meant>It's "ok"</button>"""
    assert replayed(page, f"<div>{page}</div>").element.get("meant") == ""


def test_a_plain_path_must_mean_one_element():
    with pytest.raises(NotFound, match="2 elements match //a"):
        choose(Target("//a"), parsed("<a>1</a><a>2</a>"), list)


def test_a_node_of_a_redrawn_page_is_found_only_by_its_exact_copy():
    row = "<li>{} <button>Open</button></li>".format
    button = as_path("//li[2]/button").matching(parsed(row("a") + row("b")))[0]
    moved = parsed(row("b") + row("c") + row("a"))
    assert found_again(button, moved) == as_path("//li[1]/button").matching(moved)[0]
    assert found_again(button, parsed(row("a") + row("c"))) is None


@pytest.mark.parametrize(
    ("path", "hint"), [("h1", "write css('h1')"), ("p.note", "write css('p.note')"), ("h2", "h2"), ("//h2", "//h2")]
)
def test_css_in_a_plain_string_is_pointed_out(path, hint):
    with pytest.raises(NotFound) as raised:
        choose(Target(path), parsed("<h1>Lamps</h1><p class=note>New"), list)
    assert str(raised.value).endswith(hint)
