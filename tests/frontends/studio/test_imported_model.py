"""Pointing fills the fields of a schema."""

import pytest

import elog
from elog.frontends.studio import fields
from tests.frontends.studio.hand import Hand
from tests.support import REPO

PAGE = (REPO / "examples/imported/page.html").read_text(encoding="utf-8")
START = '@model from "imported/offer.xsd"\n'


def test_from_the_schema_alone():
    hand = (
        Hand(PAGE, text=START)
        .name("Storm Lantern", "product_name")
        .name("Only 3 left", "stock")
        .name("Brass", "colour")
    )
    data = hand.bench.runner.result(hand.bench.run).data
    assert (data["ProductName"], data["Stock"], data["Colours"]) == ("Storm Lantern", 3, {"Colour": ["Brass", "Black"]})
    assert hand.text.count("@model") == 1


def test_the_schema_s_names_and_shapes_stay():
    hand = Hand(PAGE, text=START).name("Only 3 left", "stock")
    with pytest.raises(elog.UsageError, match="no field `title`; those without a rule are: sku, product_name"):
        hand.name("Storm Lantern", "title")
    with pytest.raises(elog.UsageError, match="come from the schema"):
        hand.edit(fields.reshape, "stock", "stock", None, "text")
