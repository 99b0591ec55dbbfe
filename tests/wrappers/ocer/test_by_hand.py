"""Transducers that people write: records, `else`, and the slips that would otherwise go unnoticed."""

import json

import pytest

import elog
from elog.wrappers.ocer.file import dump, parse
from tests.support import REPO

FOLDER = REPO / "examples" / "transducer"
TEXT, PAGE = ((FOLDER / name).read_text(encoding="utf-8") for name in ("library.ocer", "page.html"))
EXPECTED = json.loads((FOLDER / "page.json").read_text(encoding="utf-8"))


def run(text=TEXT, page=PAGE):
    return elog.LearnedWrapper(parse(text, "w.ocer"), "w.ocer", {}).extract(page)


def edited(text, old, new):
    assert old in text
    return text.replace(old, new)


@pytest.mark.parametrize("name", ["library.ocer", "library.elog"])
@pytest.mark.parametrize("parser", ["turbohtml", "lxml"])
def test_both_wrappers_of_the_example_give_its_records(name, parser):
    result = elog.load(FOLDER / name, parser=parser).extract(PAGE)
    assert (result.data, result.status) == (EXPECTED, "success")


def test_the_two_differ_as_the_manual_says():
    written = elog.load(FOLDER / "library.elog")
    wrapped = edited(PAGE, "<hr>", "</div><div><hr>")
    assert (run(page=wrapped).data, written.extract(wrapped).status) == (EXPECTED, "failure")
    linked = edited(PAGE, "2011", '2011 <a href="/hold">Reserve</a>')
    assert [problem.message for problem in run(page=linked).problems] == [
        "the forward transducer has no rule for `Reserve`"
    ]
    assert written.extract(linked).status == "failure"
    assert run(page="<p>Closed today").status == "error"


def test_a_record_may_start_at_a_token_of_its_own():
    text = edited(edited(TEXT, "'<hr> <p>", "'[<hr>] <p>"), "else [", "[<hr>] -> book\nelse [")
    untitled = edited(PAGE, '<a href="/item/87">Tides of the North Sea</a>', "")
    assert [(book["title"], book["year"]) for book in run(text, untitled).data["book"]][1] == (None, 2011)


def test_a_single_record_needs_no_label():
    assert run(edited(TEXT, "repeated = true\nfill", "fill")).data["book"]["title"] == "Reading the Tide Tables"


def test_a_bare_else_covers_every_other_token_and_is_written_back():
    text = edited(TEXT, "else [!<a>]", "else")
    assert run(text, edited(PAGE, "2011", '2011 <a href="/hold">Reserve</a>')).data == EXPECTED
    assert parse(dump(parse(text, "w.ocer")), "w.ocer") == parse(text, "w.ocer")


def test_else_goes_with_a_choice_of_labels():
    assert run(edited(TEXT, "#text:author", "#text:(author|year)")).data == EXPECTED
    assert run(edited(TEXT, "#text:author", "#text:!none")).data == EXPECTED


def test_only_the_marked_cells_take_labels():
    text = "ocer = 1\ntokenizer = '[<td.price>] <tr>'\nforward = '<tr> [?] -> cost'\nfield = [{key = 'cost'}]"
    result = run(text, "<table><tr><td>Leek<td class=price>6<td>soup<tr><td>Miso</table>")
    assert (result.data, result.status) == ({"cost": "6"}, "success")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("#text:author", "#text:auhtor", "no rule gives the label `auhtor`; did you mean `author`"),
        ("<a> #text <br>", "<a>:title #text <br>", "write it whole, as `title\\+link`"),
        ("#text <br> <i>", "#text <br>:author <i>", "`<br>` takes no labels"),
        ("#text:author", "#text:none", "a neighbour's label cannot be `none`"),
        ("#text:author", "#text:!year", "a neighbour's label cannot be `none`"),
        ("else [!<a>]", "else [!<a>] -> year %", "`else` can give only `none`"),
        ('key = "shelf"', 'key = "shelve"', "gives the label `shelve`; did you mean `shelf`"),
    ],
)
def test_a_slip_is_named(old, new, message):
    with pytest.raises(elog.InputError, match=message):
        run(edited(TEXT, old, new))
