from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from elog.wrappers.output.differences import differences


def lines(expected, actual):
    return [str(difference) for difference in differences(expected, actual)]


def books(count):
    return [{"title": f"t{n}", "price": {"amount": Decimal(n), "currency": "EUR"}, "tag": ["a"]} for n in range(count)]


@pytest.mark.parametrize(
    ("expected", "actual"),
    [
        ({"a": None, "b": []}, {"a": [], "b": None}),
        ({"a": None}, {}),
        ({"r": [{"a": 1}, {"b": 2}, {}]}, {"r": [{"a": 1, "b": 0}, {"a": 0, "b": 2}, {"a": 3}], "s": 1}),
        ({"a": Decimal("0.10"), "b": Decimal("2.0")}, {"a": 0.1, "b": 2}),
        ({"_source": "a", "_note": 1, "r": {"_note": 1}}, {"_source": "b", "r": {}}),
    ],
)
def test_what_is_no_difference(expected, actual):
    assert differences(expected, actual) == []


@pytest.mark.parametrize(
    ("expected", "actual", "line"),
    [
        ({"a": True}, {"a": 1}, "a: expected true, got 1"),
        ({"a": "1"}, {"a": 1}, 'a: expected "1", got 1'),
        ({"a": ["x"]}, {"a": "x"}, 'a: expected ["x"], got "x"'),
        ({"a": Decimal("0.10000000000000000001")}, {"a": 0.1}, "a: expected 0.10000000000000000001, got 0.1"),
        ({"a": ""}, {"a": None}, 'a: missing ""'),
        ({"a": []}, {"a": [0]}, "a: unexpected [0]"),
        ({"titel": 1}, {"title": 1}, "titel: missing 1 (the output has no such key; did you mean `title`?)"),
        ({"_status": "success"}, {"_status": "failure"}, '_status: expected "success", got "failure"'),
        ({"j": {"_id": 1}}, {"j": {"_id": 2}}, "j._id: expected 1, got 2"),
        ({"a": "x\xa0e\u0301"}, {"a": "x é"}, r'a: expected "x\xa0e\u0301", got "x é"'),
        ({"a": ["x", "y", "z"]}, {"a": ["x", "q", "z"]}, 'a[1]: expected "y", got "q"'),
        ({"a": ["x", "z"]}, {"a": ["x", "y", "z"]}, 'a[1]: unexpected "y"'),
    ],
)
def test_one_difference(expected, actual, line):
    assert lines(expected, actual) == [line]


def test_long_texts_are_shown_where_they_part():
    (line,) = lines({"a": "x" * 500 + "left" + "y" * 500}, {"a": "x" * 500 + "right" + "y" * 500})
    assert "xleft" in line and "xright" in line and len(line) < 200


@pytest.mark.parametrize("count", [50, 3000])
def test_a_lost_record_is_one_difference_even_when_all_others_changed(count):
    actual = [book | {"tag": ["b"]} for book in books(count)]
    del actual[7]
    found = differences({"book": books(count)}, {"book": actual})
    assert [(d.kind, d.path) for d in found if d.kind != "changed"] == [("missing", "book[7]")]
    assert {d.path.partition(".")[2] for d in found if d.kind == "changed"} == {"tag[0]"}


def test_partly_labelled_records_are_aligned():
    expected = [{"title": book["title"]} for book in books(50)]
    actual = [{"title": "advert"}, *books(50)[:-1]]
    found = differences({"book": expected}, {"book": actual})
    assert [(d.kind, d.path) for d in found] == [("unexpected", "book[0]"), ("missing", "book[49]")]


def test_a_deep_thread():
    def thread(text):
        comment = {"body": text, "reply": []}
        for _ in range(600):
            comment = {"body": "x", "reply": [comment]}
        return comment

    assert [d.path for d in differences(thread("a"), thread("b"))] == ["reply[0]." * 600 + "body"]


RECORDS = st.lists(st.fixed_dictionaries({"a": st.integers(0, 2), "b": st.lists(st.integers(0, 2), max_size=3)}))


@given(RECORDS, RECORDS)
def test_full_labels_differ_exactly_when_they_are_unequal(expected, actual):
    assert bool(differences({"r": expected}, {"r": actual})) == (expected != actual)


def test_partial_labels_are_among_any_other_items():
    labels = {"book": [{"title": "b"}, {"title": "a"}], "_partial": True}
    assert not differences(labels, {"book": [{"title": title, "price": 1} for title in "abc"]})
    assert [one.kind for one in differences(labels, {"book": [{"title": "a"}, {"title": "c"}]})] == ["missing"]
