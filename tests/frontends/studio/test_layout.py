"""The conditions that the studio offers on a page with a layout."""

import re

from elog.engine.dom.parser import split_layout
from elog.frontends.studio.fields import Placement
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


def test_a_value_that_only_its_drawn_caption_sets_apart_is_found_by_that():
    bare = re.sub(r' class="[a-h]"', "", PAGE)
    # The same boxes and markup, with two rows' texts exchanged.
    swaps = {">Weight<": ">Sleeps<", ">Sleeps<": ">Weight<", ">2.4 kg<": ">2<", ">3<": ">1.1 kg<"}
    other = re.sub("|".join(map(re.escape, swaps)), lambda found: swaps[found[0]], bare)
    for pages in ([bare], [bare, other]):
        assert Hand(*pages).name("2.4 kg", "weight", place=Placement("one")).data(other) == {"weight": "1.1 kg"}
    assert "rightof" not in Hand(PAGE).name("2.4 kg", "weight", place=Placement("one")).text
