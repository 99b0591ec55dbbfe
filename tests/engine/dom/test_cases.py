"""Small pages of the kinds that break scrapers. Their answers are model-labelled."""

import json
from decimal import Decimal

import pytest

from tests.support import REPO, selected, values

CASES = sorted((REPO / "tests/data/cases").iterdir())
# Broken markup that libxml2 mends in another way than a browser does.
LXML_DIFFERS = {"missing-tr-start", "paragraph-in-heading", "unclosed-div-in-li"}


@pytest.mark.parametrize(
    ("folder", "parser"),
    [
        (case, parser)
        for case in CASES
        for parser in ("turbohtml", "lxml")
        if parser != "lxml" or case.name not in LXML_DIFFERS
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_case(folder, parser):
    case, page = json.loads((folder / "case.json").read_bytes()), (folder / "page.html").read_bytes()
    kind, expected, also = case["as"], case["expected"], case.get("also", {})
    if kind == "price":
        expected = [price | {"amount": Decimal(price["amount"])} for price in expected]
    if kind == "date" and "T" in expected[0]:
        kind = "datetime"
    assert selected(case["xpath"], page, kind, case.get("base_url"), parser=parser) == expected
    if "json_path" in also:
        body = f'subelem(S, "//script", J), json(J, "{".".join(also["json_path"])}", X)'
        assert values(body, page, parser=parser) == [also["json_value"]]
    for number, row in enumerate(also.get("grid", ()), 1):
        body = f'label(T, table), cellat(T, {number}, C, Y), X = concat(C, ":", Y)'
        assert sorted(values(body, page, parser=parser)) == [f"{column}:{text}" for column, text in enumerate(row, 1)]
