import csv
import io
import sqlite3
import sys
import traceback
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elog.errors import InputError
from elog.io.tables.reader import open_table, read_table
from elog.io.tables.sql import query_sql

ROWS = [("A 1", "9,50"), ("Bé", "7")]


@pytest.fixture
def read(tmp_path):
    def rows(text, columns=("sku", "unit_price"), encoding="utf-8"):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        return read_table(tmp_path / "t.csv", columns)

    return rows


@pytest.mark.parametrize(
    "text",
    [
        'sku,unit_price\nA 1,"9,50"\nBé,7',
        "SKU;Unit Price\r\nA 1;9,50\r\nBé;7\r\n",
        "unitprice\tnote\tsku\n9,50\t\tA\xa01\n7\tx\tBé\n",
        "sep=|\nsku|unit_price\nA 1|9,50\nBé|7\n",
        '"Prices, spring\nby sku;\n\nsku;unit_price\n\nA 1;9,50\n;\nBé;7\n\n',
        ' sku , "unit_price" \n A 1 , "9,50" \n"Bé" ,7\n',
        'sku;"Unit\nprice"\nA 1;9,50\nBé;7\n',
        ";sku;unit_price;;\n;A 1;9,50;;\n;Bé;7;;\n",
        "sku;unit_price\nA 1;9,50;\nBé;7;\n",
        "sku;unit_price\nA 1;9,50\nsku;unit_price\nBé;7\n",
        "```csv\nsku;unit_price\nA 1;9,50\nBé;7\n```\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_csv_as_people_save_it(read, text, encoding):
    assert read(text, encoding=encoding) == ROWS


def test_a_relation_in_windows_1251(tmp_path):
    (tmp_path / "words.csv").write_bytes("word;code\r\nлампа;7\r\n".encode("cp1251"))
    assert read_table(tmp_path / "words.csv", ["word", "code"]) == [("лампа", "7")]


def test_one_column(read):
    assert read('name\nSmith, J.\n"Li; W."\n', ["name"]) == [("Smith, J.",), ("Li; W.",)]
    assert read("Name\n\nid;name\n1;Li\n", ["name"]) == [("Li",)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "t.csv is empty"),
        ("Prices\nsku;cost\nA;1\n", "t.csv:2: the header has no column 'unit_price'; found 'sku', 'cost'"),
        ("sku,unit_price\nA,1\n\nB,9,50\n", "t.csv:4: .* this row has 3: 'B', '9', '50'; put quotes"),
        ("sku,unit_price,note\nA,1,\nB,9,50,\n", "t.csv:3: .* this row has 4"),
        ('sku,unit_price\n"A\n1",1\nB\n', "t.csv:4: .* this row has 1: 'B'"),
        ('sku,unit_price\nA,"1\nB,2\n', "t.csv:2: a quote is not closed"),
        ("sku,unit_price,sku\nA,1,B\n", "t.csv:1: .*'sku' more than once"),
        ("sku,unit_price\nA\0,1\n", "line 2"),
    ],
)
def test_a_faulty_csv_names_the_place(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


CELLS = st.text('ab,;|\t"\n é', max_size=6).map(str.strip)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(CELLS, CELLS).filter(any), max_size=4), st.sampled_from(",;\t|"))
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("x", "y"), *rows])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode())
    assert read_table(path, ["x", "y"]) == rows


@pytest.fixture(params=["", "sqlite:///"])
def prefix(request, tmp_path):
    with closing(sqlite3.connect(tmp_path / "my #1.db")) as connection:
        connection.executescript("create table t (sku, n); insert into t values ('A:b%', 1.5), ('B', null);")
    return request.param


def test_sql_rows(tmp_path, prefix):
    query = "select * from t where sku like '%:b%' or n is null"
    assert query_sql(prefix + "my #1.db", query, tmp_path, 2) == (["sku", "n"], [("A:b%", 1.5), ("B", None)])


@pytest.mark.parametrize(
    ("database", "query", "message"),
    [
        ("my #1.db", "select * from t where 0", r"needs 1 column, but the query gives 2 \(sku, n\)"),
        ("my #1.db", "select x from absent", "no such table"),
        ("my #1.db", "delete from t returning sku", "readonly"),
        ("my #1.db", "attach '{folder}/new.db' as new", "attached"),
        ("my #1.db", "vacuum into '{folder}/new.db'", "attached"),
        ("absent.db", "select 1", "no such database file"),
    ],
)
def test_a_faulty_query_changes_nothing(tmp_path, prefix, database, query, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match=message):
        query_sql(prefix + database, query.format(folder=tmp_path), tmp_path, 1)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


# None of these gets as far as a connection.
@pytest.mark.parametrize(
    "url",
    ["nosuch://me:hunter2@db/x", "nosuch://me:a@hunter2@db/x", "nosuch://db/x?password=hunter2", "n o://me:hunter2"],
)
def test_no_password_in_messages(tmp_path, url):
    with pytest.raises(InputError) as caught:
        query_sql(url, "select 1", tmp_path, 1)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_without_sqlalchemy(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sqlalchemy", None)
    with pytest.raises(InputError, match=r'pip install "\.\[sql\]"'):
        query_sql("sqlite:///a.db", "select 1", tmp_path, 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_large_file_is_read_in_blocks_that_may_end_inside_a_cell(tmp_path, encoding):
    rows = [[str(number), f'15" é\n{"x" * 90}\n;'] for number in range(25_000)]
    with (path := tmp_path / "t.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=";").writerows([["Prices"], ["id", "name"], *rows])
    table = open_table(path)
    assert table.names == ["id", "name"]
    assert list(table) == [(3 + 3 * number, row) for number, row in enumerate(rows)]
