import pickle
from dataclasses import InitVar, dataclass, field, make_dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import Enum
from typing import Annotated, Any, ClassVar, Literal, NewType

import pydantic
import pytest
from typing_extensions import TypedDict

from elog.errors import UsageError
from elog.wrappers.output.validator import ValidationError, bind
from tests.wrappers.output.shapes import deep_thread, price


class Stock(Enum):
    IN = "in"


@dataclass
class Money:
    amount: Decimal
    currency: str | None


class MoneyDict(TypedDict):
    amount: float


@dataclass
class Comment:
    text: str
    reply: list["Comment"]


def bound(hint, value):
    return bind({"v": value, "_status": "success"}, make_dataclass("Holder", [("v", hint)])).v


@pytest.mark.parametrize(
    ("hint", "value", "expected"),
    [
        (float, 1, 1.0),
        (int, 2.0, 2),
        (Decimal, 0.1, Decimal("0.1")),
        (Decimal, price("1.50"), Decimal("1.50")),
        (float | None, price("1.5"), 1.5),
        (Money, price("1.5"), Money(Decimal("1.5"), "USD")),
        (MoneyDict, price("1.5"), {"amount": 1.5}),
        (dict[str, Any], price(1), price(1)),
        (date, "2024-03-01", date(2024, 3, 1)),
        (datetime, "2024-03-01T10:00:00Z", datetime(2024, 3, 1, 10, tzinfo=UTC)),
        (Stock, "in", Stock.IN),
        (Literal["a", "b"], "b", "b"),
        (float | int, 1, 1),
        (int | date, "2024-03-01", date(2024, 3, 1)),
        (list[int | None], [1, None], [1, None]),
        (tuple[str, ...], ["a"], ("a",)),
        (tuple[str, float], ["a", 1], ("a", 1.0)),
        (Annotated[NewType("Sku", str), "note"], "a", "a"),
    ],
)
def test_conversions(hint, value, expected):
    found = bound(hint, value)
    assert (found, type(found), str(found)) == (expected, type(expected), str(expected))


@pytest.mark.parametrize(
    ("hint", "value"),
    [
        (str, None),
        (str, 1),
        (int, "one"),
        (int, price("1.5")),
        (bool, 2),
        (date, "soon"),
        (Stock, "out"),
        (Literal[1], 2),
        (list[str], "abc"),
        (tuple[int, int], [1]),
        (Money, 5),
        (int | str, 1.5),
    ],
)
def test_mismatches(hint, value):
    with pytest.raises(ValidationError, match=r"\n  v\b"):
        bound(hint, value)


def test_defaults_stand_in_for_what_is_absent():
    @dataclass
    class Book:
        kind: ClassVar[str] = "book"
        scale: InitVar[int] = 1
        stock: int = 0
        note: str | None = "none given"
        tag: list[str] = field(default_factory=list)

    assert bind({"stock": None, "note": None, "kind": 1, "scale": 2}, Book) == Book(stock=0, note=None)


def test_a_local_class_may_refer_to_itself():
    @dataclass
    class Link:
        next: "Link | None"

    assert bind({"next": {"next": None}}, Link) == Link(Link(None))


def test_every_mismatch_is_reported_with_its_path():
    with pytest.raises(ValidationError) as caught:
        bind({"text": 1, "reply": [{"text": "ok", "reply": []}, {"reply": None}]}, Comment)
    assert str(pickle.loads(pickle.dumps(caught.value))).splitlines() == [
        "the data does not fit Comment:",
        "  text: Input should be a valid string",
        "  reply[1].text: Field required",
        "  reply[1].reply: Field required",
    ]


def test_a_class_may_refuse_its_values():
    @dataclass
    class Positive:
        n: int

        def __post_init__(self):
            raise ValueError("must be above 0")

    with pytest.raises(ValidationError, match=r"v\[0\]: .*must be above 0"):
        bound(list[Positive], [{"n": 0}])


def test_a_thread_too_deep_for_python():
    with pytest.raises(ValidationError, match="recursion limit"):
        bind(deep_thread(2000)["comment"][0], Comment)


class Book(pydantic.BaseModel):
    title: str = pydantic.Field(alias="Book title")
    price: Decimal | None
    old: Money | None = None


class Shop(pydantic.BaseModel):
    book: list[Book]


def test_pydantic():
    data = {"book": [{"Book title": "A", "price": price("1.50"), "old": price(2)}], "_status": "success"}
    (book,) = bind(data, Shop).book
    assert (book.title, book.price, book.old) == ("A", Decimal("1.50"), Money(Decimal(2), "USD"))
    assert data["book"][0]["price"] == price("1.50")


def test_pydantic_errors_are_ours_and_chained():
    with pytest.raises(ValidationError) as caught:
        bind({"book": [{"Book title": None, "price": price(1)}, {"Book title": "B", "price": "dear"}]}, Shop)
    assert [path for path, _ in caught.value.mismatches] == ["book[0].Book title", "book[1].price"]
    assert isinstance(caught.value.__cause__, pydantic.ValidationError)


def test_an_annotation_that_cannot_be_filled_is_a_wrong_call():
    with pytest.raises(UsageError, match="an annotation of Holder is not supported"):
        bound(pickle.Pickler, 1)


def test_another_class_is_a_wrong_call():
    with pytest.raises(UsageError, match="is no dataclass"):
        bind({}, str)
