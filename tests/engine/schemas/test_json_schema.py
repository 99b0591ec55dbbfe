"""Models from JSON Schemas and from classes."""

import dataclasses
import datetime
import enum
import json
import pickle
from decimal import Decimal
from typing import Literal

import jsonschema
import pydantic
import pytest

import elog
from elog.engine.schemas.declarations import pattern_name
from tests.wrappers.output.shapes import written


def one(schema, **more):
    return {"type": "object", "required": ["v"], "properties": {"v": schema}, **more}


TEXT, NULL = {"type": "string"}, {"type": "null"}


@pytest.mark.parametrize(
    ("schema", "good", "value", "bad"),
    [
        ({"enum": ["new", "used"]}, "new", "new", "old"),
        ({"const": 3}, "3", 3, "4"),
        ({"oneOf": [{"const": "a", "title": "A"}, {"const": "b"}]}, "b", "b", "c"),
        ({"type": "string", "pattern": "[0-9]{2}"}, "a12b", "a12b", "a1b"),
        ({"type": "string", "pattern": "^(?:a)|(?:b)$"}, "ax", "ax", "xa"),
        ({"minLength": 2, "maxLength": 3}, "abc", "abc", "a"),
        ({"type": "string", "format": "date"}, "4 March 2025", "2025-03-04", "soon"),
        ({"type": "string", "format": "email"}, "a@b.example", "a@b.example", "write to us"),
        ({"type": "number", "exclusiveMinimum": 0}, "0.5", 0.5, "0"),
        ({"type": "number", "minimum": 0, "exclusiveMinimum": True}, "0.5", 0.5, "0"),
        ({"type": "number", "multipleOf": 0.01}, "19.99", 19.99, "1.2345"),
        ({"allOf": [{"type": "number", "maximum": 9}, {"type": "integer", "maximum": 5}]}, "5", 5, "6"),
        ({"$ref": "#/definitions/a~1b", "minimum": 2}, "2", 2, "1"),
        ({"$ref": "#small"}, "2", 2, "10"),
        ({"$ref": "https://shop.example/offer.json#/definitions/a~1b"}, "2", 2, "10"),
        ({"anyOf": [{"$ref": "#small"}, NULL]}, "2", 2, "10"),
        ({"type": "array", "items": TEXT, "uniqueItems": True}, "a</p><p>b", ["a", "b"], "a</p><p>a"),
        ({"type": "array", "items": TEXT, "maxItems": 1.0}, "a", ["a"], "a</p><p>b"),
    ],
)
def test_a_value_meets_its_schema_or_is_a_failure(load, schema, good, value, bad):
    shared = {
        "$id": "https://shop.example/offer.json",
        "definitions": {"a/b": {"$anchor": "small", "type": "integer", "maximum": 9}},
    }
    wrapper = load(one(schema, **shared), "v = //p")
    for _ in range(2):  # and so does the schema that is printed of it
        result = wrapper.extract(f"<p>{good}</p>")
        assert (result.status, result.data) == ("success", {"v": value})
        assert wrapper.extract(f"<p>{bad}</p>").status == "failure"
        wrapper = load(wrapper.json_schema(), "v = //p")
    wrapper = load(wrapper.xml_schema(), "v = //p")
    assert [wrapper.extract(f"<p>{text}</p>").status for text in (good, bad)] == ["success", "failure"]


@pytest.mark.parametrize(
    "schema",
    [
        {"type": ["string", "null"]},
        {"anyOf": [TEXT, NULL]},
        {"type": "string", "nullable": True},
        {"enum": ["a", None]},
    ],
)
def test_what_may_be_null_is_optional(load, schema):
    assert load(one(schema), "v = //p").extract("<b>x</b>").to_dict() == {
        "v": None,
        "_source": "",
        "_status": "success",
    }


def test_only_what_may_be_absent_needs_no_rule(load, refusal):
    more = {
        "label": TEXT,
        "n": {"type": "integer", "default": 3},
        "tags": {"items": TEXT, "minItems": 2},
        "seller": one(TEXT),
        "odd": {"enum": ["a"], "default": ""},
    }
    schema = {"required": ["name"], "properties": {"name": TEXT, **more}}
    result = load(schema, "name(X) :- label(X, p).").extract("<p>a</p>")
    assert (result.status, result.data) == (
        "success",
        {"name": "a", "label": None, "n": 3, "tags": [], "seller": None, "odd": None},
    )
    assert "tags" in str(result.why_not("tags"))
    error = refusal(schema, "n = //p")
    assert (error.code, error.span.text, error.hint) == ("unfilled-field", '"name"', "add a rule `name(S, X) :- …`")
    assert refusal(schema, "name = //p", "v = //i").message == "no rule fills the record `seller`, to which `v` belongs"


@pytest.mark.parametrize(
    ("key", "name"),
    [
        ("ProductName", "product_name"),
        ("unit-price", "unit_price"),
        ("productName", "productName"),
        ("SKU", "sku"),
        ("ImageURLs", "image_urls"),
        ("HTMLBody", "html_body"),
        ("@id", "id"),
        ("Price (€)", "price"),
        ("3d", "field_3d"),
        ("Größe", "größe"),
        ("Root", "root_"),
    ],
)
def test_a_key_s_pattern(key, name):
    assert pattern_name(key) == name


@pytest.mark.parametrize("name", ["product_name", "productName", "productname"])
def test_a_rule_may_spell_a_key_in_any_style(load, name):
    wrapper = load({"properties": {"productName": TEXT}}, f"{name} = //p")
    assert wrapper.extract("<p>a</p>").data == {"productName": "a"}


def test_fields_of_one_name_do_not_mix(load):
    wrapper = load({"properties": {"v": TEXT, "seller": one(TEXT)}}, "v = //h1", "seller = //p", "seller.v = b")
    assert wrapper.extract("<h1>Saw</h1><p><b>Acme</b></p>").data == {"v": "Saw", "seller": {"v": "Acme"}}


def test_an_object_of_amount_and_currency_is_a_price_unless_rules_fill_those(load):
    schema = one({"properties": {"amount": {"type": "number"}, "currency": TEXT}})
    page = "<p><b>3</b> <i>EUR</i></p>"
    assert load(schema, "v = //p").extract(page).data == {"v": {"amount": 3, "currency": "EUR"}}
    assert load(schema, "v = //p", "v.amount = b", "v.currency = b").extract(page).data == {
        "v": {"amount": 3, "currency": "3"}
    }


def test_other_files_a_part_and_a_list(load, tmp_path):
    (tmp_path / "defs").mkdir()
    (tmp_path / "defs/a.json").write_text(json.dumps({"allOf": [{"$ref": "../b.json#/$defs/B"}], "title": "Offer"}))
    (tmp_path / "b.json").write_text(json.dumps({"$defs": {"B": one({"type": "integer"})}}))
    schema = {"components": {"schemas": {"All": {"type": "array", "items": {"$ref": "defs/a.json"}}}}}
    wrapper = load(schema, "offer = //p", "offer.v = b", part="#/components/schemas/All")
    assert wrapper.extract("<p><b>1</b></p>").data == {"offer": [{"v": 1}]}


def test_a_schema_may_hold_itself(load):
    schema = {"properties": {"name": TEXT, "kids": {"type": "array", "items": {"$ref": "#"}}}}
    wrapper = load(schema, "name = //h1", "kids = //body/div", "kids.kids = div", "kids.name = b")
    data = wrapper.extract("<h1>a</h1><div><b>b</b><div><b>c</b></div></div>").data
    assert data == {"name": "a", "kids": [{"name": "b", "kids": [{"name": "c", "kids": []}]}]}


@pytest.mark.parametrize(
    ("schema", "message", "place"),
    [
        (one({"oneOf": [TEXT, {"type": "integer"}]}), "`oneOf` of several shapes", '"oneOf"'),
        (one({"type": ["string", "integer"]}), "a `type` of integer or string", '"type"'),
        (one({"not": TEXT}), "`not`", '"not"'),
        (one({"type": "array", "unevaluatedItems": False}), "`unevaluatedItems`", '"unevaluatedItems"'),
        (one(TEXT, enum=[{"v": "a"}]), "`enum` or `const` of objects", "{"),
        (one(TEXT, allOf=[{"additionalProperties": False}]), "both requires and forbids `v`", '"required"'),
        (one(TEXT, **{"if": {}}), "`if`", '"if"'),
        (one({"type": "array", "items": [TEXT]}), "tuple", '"items"'),
        (one({"items": {"items": TEXT}}), "an array of arrays", '"v"'),
        (one({"type": "object", "additionalProperties": TEXT}), "`additionalProperties`", '"type"'),
        (one({"$ref": "#/properties/v"}), "leads back to itself", '"v"'),
        (one({"$ref": "#/$defs/none"}), "nothing at `#/$defs/none`", '"$ref"'),
        (one({"$ref": "none.json"}), "none.json", '"$ref"'),
        (one({"type": "str"}), "no type `str`", '"type"'),
        (one({"type": "string", "required": True}), "`required` takes an array", '"required"'),
        (one({"pattern": "("}), "bad regular expression", '"pattern"'),
        (one("string"), "a schema is an object", '"v"'),
        (one({"x-elog": {"options": 3}}), "damaged", '"v"'),
        ({"required": ["_id"], "properties": {"_id": TEXT, "v": TEXT}}, "the key `_id`", '"_id"'),
        ({"v": "Saw"}, "no `properties`", "{"),
        ('{"properties": {"v": {},}}', "not valid JSON", "}"),
    ],
)
def test_what_no_model_expresses_is_named_at_its_place(refusal, schema, message, place):
    error = refusal(schema, "v = //p")
    assert message in error.message
    assert (error.code, error.span.source.name, error.span.text) == ("schema", "m.json", place)


class Condition(enum.Enum):
    NEW = "new"


class Money(pydantic.BaseModel):
    amount: Decimal = pydantic.Field(gt=0, decimal_places=2)
    currency: Literal["EUR", "USD"]


class Offer(pydantic.BaseModel):
    name: str = pydantic.Field(alias="ProductName", max_length=9)
    price: Money
    link: pydantic.HttpUrl | None = None
    condition: Condition = Condition.NEW
    sizes: set[int] = pydantic.Field(default_factory=set)


def test_a_pydantic_class_is_a_model():
    rules = '@model { product_name: text = "//h1"  price: text = "//b"  link?: text = "//@href"  sizes*: text = "//i" }'
    wrapper, page = elog.compile(rules, model=Offer), '<h1>Saw</h1><b>12.50 €</b><a href="/a"></a><i>3</i>'
    offer = wrapper.extract(page, "https://shop.example/").into(Offer)
    assert offer == Offer(
        ProductName="Saw", price=Money(amount="12.50", currency="EUR"), link="https://shop.example/a", sizes={3}
    )
    assert [
        wrapper.extract(page.replace(*change)).status
        for change in [("Saw", "A long name"), ("€", "GBP"), ("12.50", "0")]
    ] == ["failure"] * 3


def test_what_only_the_class_can_tell_is_a_failure_too():
    class Even(pydantic.BaseModel):
        v: int

        @pydantic.field_validator("v")
        @classmethod
        def check(cls, value):
            if value % 2:
                raise ValueError("it is odd")
            return value

    wrapper = elog.compile("v(X) :- label(X, p).", model=Even)
    assert wrapper.extract("<p>2</p>")
    assert [(one["field"], one["message"]) for one in wrapper.extract("<p>3</p>").to_dict()["_problems"]] == [
        ("v", "Value error, it is odd")
    ]


@dataclasses.dataclass
class Event:
    day: datetime.date
    fee: Decimal | None = None


def test_a_dataclass_is_a_model_that_pickles():
    rules = "event(X) :- label(X, p).\nday(X) :- label(X, b).\nfee(X) :- label(X, i)."
    wrapper = pickle.loads(pickle.dumps(elog.compile(rules, model=list[Event])))
    events = wrapper.extract("<p><b>4 March 2025</b><i>$19.99</i></p>").into(list[Event])
    assert events == [Event(datetime.date(2025, 3, 4), Decimal("19.99"))]


def test_a_class_picks_from_a_standard_wrapper():
    @dataclasses.dataclass
    class Product:
        name: str
        price: float
        page_title: str | None = None  # as a helper there is called

    page = '<script type="application/ld+json">{"@type": "Product", "name": "Saw", "offers": {"price": "9.50", "priceCurrency": "EUR"}}</script><h1>Saw</h1><p>9.50 €</p>'
    assert elog.load("std:product", model=Product).extract(page).into(Product) == Product("Saw", 9.5)


def test_anything_else_is_no_model():
    with pytest.raises(elog.UsageError, match="no dataclass"):
        elog.compile("v(X) :- leaf(X).", model=dict)


def test_a_streamed_record_s_unique_items_are_checked(load):
    item = one({"items": TEXT, "uniqueItems": True})
    wrapper = load({"properties": {"row": {"items": item}}}, "row = //p", "row.v = b")
    pages = {"https://a.example/": "<p><b>a</b><b>b</b></p><p><b>a</b><b>a</b></p>"}
    assert [record.status for record in wrapper.stream("https://a.example/", pages, each="row")] == [
        "success",
        "failure",
    ]


@pytest.mark.parametrize("items", [TEXT, one(TEXT)])
def test_a_stream_s_records_are_unique_among_themselves(load, items):
    rules = ["row = //p", *(["row.v = b"] if items is not TEXT else [])]
    wrapper = load({"properties": {"row": {"items": items, "uniqueItems": True}}}, *rules)
    pages = {"https://a.example/": "<p><b>a</b></p><p><b>b</b></p><p><b>a</b></p>"}
    records = wrapper.stream("https://a.example/", pages, each="row")
    assert [[one.message for one in record.problems] for record in records] == [
        [],
        [],
        ["it must be unique, but equals row[0]"],
    ]


class Row(pydantic.BaseModel):
    v: int

    @pydantic.field_validator("v")
    @classmethod
    def check(cls, value):
        if value % 2:
            raise ValueError("it is odd")
        return value


class Sheet(pydantic.BaseModel):
    rows: list[Row] | None = pydantic.Field(None, alias="Row")

    @pydantic.model_validator(mode="after")
    def check(self):
        if sum(row.v for row in self.rows) > 10:
            raise ValueError("the sum is too large")
        return self


@dataclasses.dataclass
class Plain:
    row: list[Row]


def streamed(cls, each, *numbers):
    wrapper = elog.compile("row(X) :- label(X, p).\nv(X) :- label(X, b).", model=cls)
    page = "".join(f"<p><b>{number}</b></p>" for number in numbers)
    return wrapper.stream("https://a.example/", {"https://a.example/": page}, each=each)


@pytest.mark.parametrize(("cls", "each"), [(list[Row], "row"), (Sheet, "Row"), (Plain, "row")])
def test_a_class_validates_each_record_of_a_stream(cls, each):
    found = [(one.status, [problem.field for problem in one.problems]) for one in streamed(cls, each, 2, 3, 4)]
    assert found == [("success", []), ("failure", ["v"]), ("success", [])]


def test_a_class_around_the_list_validates_the_stream_s_end():
    assert len(list(streamed(Sheet, "Row", 2, 8))) == 2
    with pytest.raises(elog.StreamError, match="the sum is too large"):
        list(streamed(Sheet, "Row", 4, 8))


def test_the_output_has_no_empty_value_that_its_schema_forbids(load):
    some = {"type": "array", "items": TEXT, "minItems": 1}
    price = {"required": ["amount"], "properties": {"amount": {"type": "number"}, "currency": TEXT}}
    optional = {"note": TEXT, "idle": TEXT, "odd": {"not": NULL}, "seller": one(TEXT), "some": some, "price": price}
    optional |= {"maybe": {"anyOf": [TEXT, NULL]}, "few": {"anyOf": [some, NULL]}, "all": {"items": TEXT}}
    row = {"properties": optional | {"row": {"items": {"$ref": "#/properties/row/items"}}}}
    schema = {"properties": {"title": TEXT, "row": {"items": row}}}
    rules = ["row = //body/div", "row.row = div", "row.price = b", "title = //h1"]
    rules += [f"row.{key} = i" for key in ("note", "some", "maybe", "few", "all")]
    page, empty = "<div><b>3</b><div>x</div></div>", {"maybe": None, "few": None, "all": []}
    expected = {**empty, "price": {"amount": 3}, "row": [{**empty, "row": []}]}
    wrapper = load(schema, *rules)
    for _ in range(2):  # and so does the schema that is printed of it
        result = wrapper.extract(page)
        output = json.loads(result.to_json())
        assert output == {"row": [expected], "_source": "", "_status": "success"}
        jsonschema.validate(output, schema)
        jsonschema.validate(output, wrapper.json_schema())
        assert result.data["title"] is None
        (record,) = wrapper.stream("https://a.example/", {"https://a.example/": page}, each="row")
        assert record == expected | {"_source": "https://a.example/", "_status": "success"}
        assert all(written(format, wrapper.model, output) for format in ("csv", "xml", "xlsx"))
        wrapper = load(wrapper.json_schema(), *rules)


@pytest.mark.parametrize(
    "schema", [{"allOf": [{"anyOf": [TEXT, NULL]}, TEXT]}, {**TEXT, "anyOf": [{"minLength": 1}, NULL]}]
)
def test_null_must_suit_every_part(load, schema):
    assert load(one(schema), "v = //p").extract("<b>x</b>").status == "failure"


def test_additional_properties_hold_for_the_keys_that_their_part_does_not_list(load):
    numbers = {"required": ["v", "w"], "properties": {"v": TEXT}, "additionalProperties": {"type": "integer"}}
    assert load(numbers, "v = //p", "w = //p").extract("<p>3</p>").data == {"v": "3", "w": 3}
    closed = {"allOf": [one(TEXT, additionalProperties=False), {"properties": {"w": TEXT}}]}
    assert load(closed, "v = //p", "w = //p").extract("<p>3</p>").data == {"v": "3"}


def test_a_required_constant_needs_no_rule(load):
    schema = {"required": ["@type"], "properties": {"@type": {"const": "Product"}, "v": TEXT}}
    assert load(schema, "v = //p").extract("<p>a</p>").data == {"@type": "Product", "v": "a"}
