from decimal import Decimal

import pandas
from hypothesis import given, settings

from elog.wrappers.output.rows import columns, flat_rows
from tests.wrappers.output.shapes import THREAD, cases, deep_thread, field, model, price


def table(shape, data):
    return [tuple(row.values()) for row in flat_rows(shape, data)]


def test_column_names():
    shape = model(field("name"), field("book*", [field("name"), field("price", "price"), field("by", [field("city")])]))
    assert columns(shape) == ["name", "book.name", "price", "price.currency", "city"]


def test_a_key_keeps_its_name_when_a_made_up_one_clashes():
    shape = model(field("price", "price"), field("price.currency"))
    assert flat_rows(shape, {"price": price(1), "price.currency": "own"}) == [
        {"price": 1, "price.currency.2": "USD", "price.currency": "own"}
    ]


def test_parents_repeat_and_siblings_take_turns():
    shape = model(field("shop*", [field("book*", [field("title")]), field("pen*", [field("ink")]), field("name")]))
    shops = [
        {"book": [{"title": "A"}, {"title": "B"}], "pen": [{"ink": "red"}], "name": "full"},
        {"book": [], "pen": [], "name": "bare"},
    ]
    expected = [("A", None, "full"), ("B", None, "full"), (None, "red", "full"), (None, None, "bare")]
    assert table(shape, {"shop": shops}) == expected
    assert table(shape, {"shop": []}) == table(shape, {}) == [(None, None, None)]


def test_lists_of_values_stay_in_a_cell():
    shape = model(field("tag*"), field("offer*", "price"))
    data = {"tag": ["a", "b"], "offer": [price("1.5"), None]}
    assert table(shape, data) == [(["a", "b"], [Decimal("1.5"), None], ["USD", None])]


def test_the_only_list_gives_a_row_a_value():
    shape = model(field("title"), field("offer*", "price"))
    assert table(shape, {"title": "T", "offer": [price(1), None]}) == [("T", 1, "USD"), ("T", None, None)]
    assert table(shape, {"title": "T", "offer": []}) == [("T", None, None)]


def test_a_thread_is_depth_first():
    def comment(text, *replies):
        return {"text": text, "reply": list(replies)}

    data = {"title": "T", "comment": [comment("a", comment("b", comment(None)), comment("d")), comment("e")]}
    assert list(pandas.DataFrame(flat_rows(THREAD, data))) == ["title", "_id", "_parent_id", "text"]
    expected = [("T", 1, None, "a"), ("T", 2, 1, "b"), ("T", 3, 2, None), ("T", 4, 1, "d"), ("T", 5, None, "e")]
    assert table(THREAD, data) == expected


def test_a_tree_with_two_kinds_of_children():
    shape = model(field("node", [field("v"), field("left?", "^node"), field("right?", "^node")]))
    data = {"node": {"v": "top", "left": None, "right": {"v": "leaf", "left": None, "right": None}}}
    assert columns(shape) == ["_id", "_parent_id", "_parent_field", "v"]
    assert table(shape, data) == [(1, None, None, "top"), (2, 1, "right", "leaf")]


def test_a_thread_deeper_than_the_stack():
    assert table(THREAD, deep_thread(3000))[-1] == ("deep", 3000, 2999, "3000")


@settings(derandomize=True, deadline=None, max_examples=60)
@given(cases())
def test_every_row_has_every_column(case):
    shape, data = case
    assert {tuple(row) for row in flat_rows(shape, data)} == {tuple(columns(shape))}
