"""Cells that are no query."""

import sqlite3
from contextlib import closing
from pathlib import Path

import openpyxl
import pytest

import elog
from elog import jobs
from tests.jobs.helpers import ITEM, job_command, tuples


def job(url="http://127.0.0.1:1/?q={query}", source="", inputs='file = "q.csv"', params=""):
    Path("item.elog").write_text(params + ITEM)
    head = 'name = "prices"\n[[source]]\nname = "shop"\nwrapper = "item.elog"\n'
    Path("job.toml").write_text(f'{head}url = "{url}"\n{source}\n[inputs]\n{inputs}\n')
    return "job.toml"


def refusals(*args, **settings):
    return jobs.check_job(job(*args, **settings)).notes[1:]


def table(*rows):
    Path("q.csv").write_text("".join(f"{row}\n" for row in rows), encoding="utf-8")


ERRORS = "#N/A #REF! #DIV/0! #VALUE! #NAME? #NUM! #NULL! #SPILL! #ERROR! #NV #WERT! #BEZUG! #ÜBERLAUF! #N/D #¡VALOR!"
ERRORS += " #¿NOMBRE? #VALEUR! #N/B #DEEL/0! #Н/Д #ЗНАЧ! #SAYI/0! #YOK #DĚLENÍ_NULOU! #SAKNAS! Err:502"


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (ERRORS.split(), "holds the spreadsheet error"),
        (["4.00638E+12", "4,00638E+12", "4E+12", "9.78e+12", "1.23457E+19"], "has been rounded"),
        (["########"], "a value that does not fit"),
        (["NULL", "\\N", "NaN"], "stands for a missing value"),
        (["", "  ", "\xa0", '""'], "is blank"),
    ],
)
def test_a_faulty_cell_is_named_with_its_file_line_column_and_cause(cells, cause):
    for cell in cells:
        table("Shopping list", "query;n", "lamp;1", f"{cell};2")
        (refusal,) = refusals()
        assert refusal.startswith("q.csv:4: the column `query` ") and cause in refusal


def test_queries_that_only_look_odd_are_sent():
    odd = ["#1", "#lamp", "#FF0000", "#SALE", "#wow!", "C#", "NA", "None", "null", "0", "12E345", "1E5", "E+12", "-"]
    table("query", *odd, "4006381333931", "12345678901234567000")
    assert refusals() == []


@pytest.mark.parametrize(
    ("settings", "faulty"),
    [
        ({}, []),
        ({"url": "http://127.0.0.1:1/?q={query}&max={most}"}, [3]),
        ({"url": "http://127.0.0.1:1/{query}?max={most}"}, [2, 3]),
        ({"url": "http://127.0.0.1:1/{query}?max={most}", "source": 'params.most = { default = "" }'}, [3]),
        ({"url": "http://127.0.0.1:1/?q={q}", "source": 'params.q = "{query} {most}"'}, [2, 3]),
        ({"url": "http://127.0.0.1:1/?max={most}", "source": 'when = "query:drill"'}, []),
        ({"url": "http://127.0.0.1:1/?q={query}&p={p}", "inputs": 'file = "q.csv"\nproduct.p = ["", "#N/A"]'}, []),
        ({"params": "@param most = 0\n"}, [3]),
        ({"params": "@param most: int\n"}, [2, 3]),
    ],
)
def test_only_cells_that_the_source_uses_count_and_blanks_only_where_it_needs_them(settings, faulty):
    table("query,most", "lamp,", "saw,#N/A", "drill,5")
    assert [refusal.partition(" the column `most` ")[0] for refusal in refusals(**settings)] == [
        f"q.csv:{line}:" for line in faulty
    ]


def test_a_workbook_s_errors_and_numbers_that_have_lost_digits():
    sheet = (book := openpyxl.Workbook()).active
    for value in ["query", 4006381333931, "12345678901234567000", "#N/A", 12345678901234567891, 4006381333931]:
        sheet.append([value])
    sheet["A6"].number_format = "0.00E+00"
    assert sheet["A4"].data_type == "e"
    book.save("q.xlsx")
    assert [refusal.partition(";")[0] for refusal in refusals(inputs='file = "q.xlsx"')] == [
        "q.xlsx:4: the column `query` holds the spreadsheet error #N/A",
        "q.xlsx:5: the column `query` holds 1.23456789012346E+19, a long number that has been rounded",
        "q.xlsx:6: the column `query` holds 4.01E+12, a long number that has been rounded",
    ]


def test_a_query_s_nulls():
    with closing(sqlite3.connect("own.db")) as own:
        own.executescript("create table t (query, n); insert into t values ('saw', null), (null, 1), (' ', 1), (0, 1)")
    assert [
        refusal.partition(";")[0] for refusal in refusals(inputs='database = "own.db"\nsql = "select * from t"')
    ] == [
        "row 2 of the query: the column `query` is NULL",
        "row 3 of the query: the column `query` is blank",
    ]


def test_a_damaged_lookup_table_or_relation_stops_the_job():
    table("query", "lamp")
    Path("codes.csv").write_text("word,code,note\nlamp,7,#REF!\nsaw,4.00638E+12,\n")
    lookup = 'params.query.lookup = { file = "codes.csv", from = "word", to = "code" }'
    for settings in ({"source": lookup}, {"params": '@relation codes(word, code) = csv("codes.csv")\n'}):
        with pytest.raises(elog.UsageError, match=r"codes\.csv:3: the column 'code' holds 4\.00638E\+12"):
            refusals(**settings)


def test_check_counts_all_faulty_tuples_and_names_the_first():
    table("query", *["#N/A"] * 500)
    lines = job_command("check", job()).decode().splitlines()
    assert lines[1] == "inputs: nothing is sent for 500 tuples with a faulty cell"
    assert sum("q.csv:" in line for line in lines) == 10


def test_a_faulty_tuple_is_an_error_that_costs_no_other_and_no_retry_sends_it(shop, remote):
    table("n,note", "4.00638E+12,a", "1,#N/A", "#N/A,c", ",d")
    job(shop.url + "/product/{n}", inputs=f'file = "q.csv"\n{remote}')
    assert not jobs.run_job("job.toml").succeeded
    assert not jobs.retry_job("job.toml").succeeded
    assert [request.path for request in shop.log if request.path != "/robots.txt"] == ["/product/1"]
    assert [(item.state, item.problem and item.problem[:8]) for item in tuples()] == [
        ("error", "q.csv:2:"),
        ("success", None),
        ("error", "q.csv:4:"),
        ("error", "q.csv:5:"),
    ]
