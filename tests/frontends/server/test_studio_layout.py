"""The studio on pages with a layout, in a real Chromium."""

import elog
from tests.support import REPO

PAGE = (REPO / "examples/layout/page.html").read_text(encoding="utf-8")


def choose(studio, text, condition):
    studio.click(text)
    studio.button("Condition").click()
    studio.dialog.get_by_role("button", name=condition).click()


def test_a_side_is_chosen_by_pointing_at_a_caption(studio, served):
    (served.folder / "w.elog").write_text("""@model { v*: text = "//main//*[not(*)][. != 'Weight']" }""")
    studio.open("page.html", PAGE, "w.elog")
    choose(studio, "Weight", 'is drawn right of "Weight"')
    studio.shows("2.4 kg")
    assert elog.compile(studio.source.input_value()).extract(PAGE).data == {"v": ["2.4 kg"]}


def test_a_style_is_chosen_by_pointing_at_a_match(studio, served):
    (served.folder / "w.elog").write_text('@model { v*: text = "//span" }')
    studio.open("page.html", PAGE, "w.elog")
    choose(studio, "€249.00", "is not struck out")
    studio.shows("€199.00")
