import csv
import io
import json
import os
import tracemalloc
from datetime import datetime
from decimal import Decimal

import openpyxl
import pytest
from hypothesis import given, settings
from lxml import etree

from elog.errors import UsageError
from elog.wrappers.output import xlsx
from elog.wrappers.output.rows import flat_rows
from elog.wrappers.output.serialization import to_json
from elog.wrappers.output.writers import FORMATS, open_writer
from tests.wrappers.output.shapes import THREAD, cases, deep_thread, field, model, price, record, written

ONE_TEXT = model(field("text"))
BOOKS = model(field("book*", [field("title"), field("price", "price"), field("tag*"), field("new", "bool")]))
SHOP = record({"book": [{"title": "Café", "price": price("-1.50"), "tag": ["é"], "new": True}]}, _later=1)
PROBLEMS = [{"code": "input", "field": None, "message": "empty"}, {"code": "x", "field": "a[0]", "message": "b < c"}]
BROKEN = record({"book": []}, "error", _problems=PROBLEMS)


def csv_rows(*arguments):
    return list(csv.reader(io.StringIO(written("csv", *arguments).decode(), newline="")))


def workbook(*arguments):
    return openpyxl.load_workbook(io.BytesIO(written("xlsx", *arguments)))


def test_json_numbers_are_exact_and_plain():
    numbers = [Decimal("1.50"), Decimal("1E+3"), Decimal("1E-7"), Decimal("1E+99999"), Decimal("NaN"), float("inf")]
    assert to_json(numbers) == "[1.50, 1000, 0.0000001, 1E+99999, null, null]"


def test_json_is_one_line_of_utf8():
    assert to_json({"é": "\ud800\u2028\n"}) == '{"é": "\\ud800\\u2028\\n"}'
    lines = written("json", BOOKS, SHOP, BROKEN).splitlines()
    assert [json.loads(line, parse_float=Decimal) for line in lines] == [SHOP, BROKEN]
    assert written("json", BOOKS, {"book": []}, indent=True) == b'{\n  "book": []\n}\n'


def test_threads_deeper_than_the_stack():
    opening = "".join(f'{{"text": "{level}", "reply": [' for level in range(1, 1501))
    data = deep_thread(1500)
    assert to_json(data) == '{"title": "deep", "comment": [' + opening + "]}" * 1501
    assert to_json(data, indent=True).splitlines()[:6] == to_json(deep_thread(2), indent=True).splitlines()[:6]
    assert written("xml", THREAD, record(data)).count(b"</reply>") == 1499


def test_csv():
    assert csv_rows(BOOKS, SHOP, BROKEN) == [
        ["title", "price", "price.currency", "tag", "new", "_source", "_status", "_problems"],
        ["Café", "-1.50", "USD", '["é"]', "true", "page.html", "success", ""],
        ["", "", "", "", "", "page.html", "error", "empty; b < c"],
    ]


def test_a_cell_says_how_many_problems_it_leaves_out():
    assert "and 80 more" in csv_rows(BOOKS, record({}, "failure", _problems=PROBLEMS * 50))[1][-1]


@pytest.mark.parametrize("text", ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\t=1", "\r=1", " \n=1", "＝1"])
def test_csv_neutralises_formulas(text):
    header, row = csv_rows(model(field(text)), {text: text, "_source": text, "_status": "success"})
    assert header[0] == row[0] == row[1] == f"'{text}"


@pytest.mark.parametrize("value", [-5, -1e-07, "-5.25", "-", "a=b"])
def test_csv_leaves_the_harmless_alone(value):
    assert csv_rows(model(field("v", "any")), record({"v": value}))[1][0] == str(value)


def test_xml():
    success, error = etree.fromstring(written("xml", BOOKS, SHOP, BROKEN, indent=True))
    assert (success.get("source"), success.get("status")) == ("page.html", "success")
    assert success.xpath("book/*/text()") == ["Café", "-1.50", "é", "true"]
    assert success.xpath("book/price/@currency") == ["USD"]
    assert error.xpath("_problems/problem[@field='a[0]']/text()") == ["b < c"]


def test_xml_keys_and_text_never_become_markup():
    keys = ["a b", "a_b", "1", '"><x\n', "größe"]
    (element,) = etree.fromstring(written("xml", model(*map(field, keys)), dict.fromkeys(keys, "<b>&]]>\r\0")))
    assert [child.tag for child in element] == ["a_b_2", "a_b", "field_1", "field_x_", "größe"]
    assert [child.get("key", child.tag) for child in element] == keys
    assert {child.text for child in element} == {"<b>&]]>\r\ufffd"}


@pytest.mark.parametrize(
    ("type", "value", "cell"),
    [
        ("text", "=1+1", "=1+1"),
        ("text", "{=1+1}", "{=1+1}"),
        ("text", "007", "007"),
        ("text", "2024-03-01", "2024-03-01"),
        ("html", "<r><t>x</t></r>", "<r><t>x</t></r>"),
        ("url", "https://shop.example/", "https://shop.example/"),
        ("bool", False, False),
        ("int", 4006381333931, 4006381333931),
        ("int", 1234567890123456, "1234567890123456"),
        ("int", 10**400, "1" + "0" * 400),
        ("number", 0.1, 0.1),
        ("number", 0.1 + 0.2, "0.30000000000000004"),
        ("price", price("24.95"), 24.95),
        ("date", "2024-03-01", datetime(2024, 3, 1)),
        ("date", "1815-12-10", "1815-12-10"),
        ("datetime", "2024-03-01T10:30:05", datetime(2024, 3, 1, 10, 30, 5)),
        ("datetime", "2024-03-01T10:30:00+02:00", "2024-03-01T10:30:00+02:00"),
        ("json", {"a": [Decimal("1.10")]}, '{"a": [1.10]}'),
    ],
    ids=lambda value: str(value)[:20],
)
def test_xlsx_cells(type, value, cell):
    sheet = workbook(model(field("=v", type)), record({"=v": value})).active
    assert (sheet["A1"].data_type, sheet["A1"].font.bold, sheet.freeze_panes) == ("s", True, "A2")
    assert (sheet["A2"].value, sheet["A2"].value.__class__) == (cell, cell.__class__)
    assert sheet["A2"].data_type != "f"
    assert sheet["A2"].hyperlink is None


@pytest.mark.parametrize("text", ["abc" * 20_000, "😀" * 17_000], ids=["letters", "emoji"])
def test_xlsx_keeps_a_long_text_whole(text):
    book = workbook(ONE_TEXT, record({"text": text}), record({"text": "x" * 32_767}))
    assert book["Records"]["A2"].value.endswith("see the sheet 'Long texts' from row 2]")
    assert book["Records"]["A3"].value == "x" * 32_767
    assert "".join(piece for _, cell, piece in book["Long texts"].values if cell == "A2") == text


def test_xlsx_goes_on_in_a_new_sheet(monkeypatch):
    monkeypatch.setattr(xlsx, "MAX_ROWS", 3)
    book = workbook(ONE_TEXT, *(record({"text": letter}) for letter in "abc"))
    found = {sheet.title: [row[0] for row in sheet.values] for sheet in book}
    assert found == {"Records": ["text", "a", "b"], "Records 2": ["text", "c"]}


def test_xlsx_on_a_pipe():
    reading, writing = os.pipe()
    with open(writing, "wb") as pipe, open_writer("xlsx", BOOKS, pipe) as writer:
        writer.write(SHOP)
    with open(reading, "rb") as pipe:
        assert openpyxl.load_workbook(io.BytesIO(pipe.read())).active["A2"].value == "Café"


@pytest.mark.parametrize("format", ["json", "csv", "xml"])
def test_a_record_reaches_the_file_at_once(tmp_path, format):
    with (tmp_path / "out").open("wb") as stream, open_writer(format, BOOKS, stream) as writer:
        writer.write(SHOP)
        assert "Café" in (tmp_path / "out").read_text("utf-8")


@pytest.mark.parametrize("format", FORMATS)
def test_memory_stays_flat(tmp_path, format):
    with (tmp_path / "out").open("wb") as stream, open_writer(format, ONE_TEXT, stream) as writer:
        writer.write(record({"text": "first"}))
        tracemalloc.start()
        for number in range(1000):
            writer.write(record({"text": f"{number:01000}"}))
        kept, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert kept < 400_000


@pytest.mark.parametrize(("format", "ending"), [("xml", b"</records>"), ("xlsx", b"PK")])
def test_an_interrupted_document_is_not_finished(format, ending):
    stream = io.BytesIO()
    with pytest.raises(KeyboardInterrupt), open_writer(format, BOOKS, stream) as writer:
        writer.write(SHOP)
        raise KeyboardInterrupt
    assert ending not in stream.getvalue()


def test_an_unknown_format():
    with pytest.raises(UsageError, match="json, csv, xml, xlsx"):
        open_writer("yaml", BOOKS, io.BytesIO())


@settings(derandomize=True, deadline=None, max_examples=40)
@given(cases())
def test_tables_hold_every_row(case):
    rows = csv_rows(*case)
    sheet = workbook(*case).active
    assert len(rows) == sheet.max_row == len(flat_rows(*case)) + 1
    assert {len(row) for row in rows} == {sheet.max_column}
