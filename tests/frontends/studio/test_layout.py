"""The conditions that the studio offers on a page with a layout."""

from elog.engine.dom.parser import split_layout
from tests.frontends.studio.hand import Hand
from tests.support import REPO

PAGE = (REPO / "examples/layout/page.html").read_text(encoding="utf-8")
CELLS = """@model { v*: text = "//main//*[not(*)][. != 'Weight']" }"""


def chosen(text, label, wrapper=CELLS):
    return Hand(PAGE, text=Hand(PAGE, text=wrapper).offers("v", text)[label].script.text).data()["v"]


def test_a_caption_offers_the_sides_on_which_it_has_a_match():
    offered = [label for label in Hand(PAGE, text=CELLS).offers("v", "Weight") if "drawn" in label]
    assert offered == ['is drawn right of "Weight"', 'is drawn beneath "Weight"']
    assert chosen("Weight", offered[0]) == ["2.4 kg"]


def test_a_match_offers_its_captions_and_its_looks():
    assert chosen("14", 'is drawn beneath "In stock"') == ["14"]
    assert chosen("€249.00", "is struck out") == ["€249.00"]
    assert chosen("€249.00", "is not struck out", '@model { v*: text = "//span" }') == ["€199.00"]


def test_a_pattern_of_the_same_name_is_not_taken_for_the_built_in():
    wrapper = CELLS.replace("{ ", '{ above: text = "//h1"  ')
    assert chosen("14", 'is drawn beneath "In stock"', wrapper) == ["14"]


def test_nothing_is_offered_without_a_layout():
    offers = Hand(split_layout(PAGE)[0], text=CELLS).offers("v", "€249.00")
    assert offers and not any("drawn" in label or "struck" in label for label in offers)
