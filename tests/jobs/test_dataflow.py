"""From records to tables, and on to other systems."""

import csv
import json
import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path

import openpyxl
import pytest
from webshop import Shop, catalogue

import elog
from elog import jobs
from elog.io.database import open_engine, reading
from elog.jobs import dataflow
from tests.jobs.helpers import exported, last_run, sql, tuples, webhook, write_job

STYLESHEET = """<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
  xmlns:exsl="http://exslt.org/common" extension-element-prefixes="exsl">%s</xsl:stylesheet>"""


def test_the_default_table_has_the_model_s_types_and_takes_any_value(shop, remote, database, monkeypatch):
    monkeypatch.setenv("LEDGER", database)
    Path("typed.elog").write_text(
        "@model { order: text  price: price  day: date  sale: bool  count: int  tag*: int  size*: text }\n"
        + "".join(
            f'{name}(S, X) :- root(S), subelem(S, css(".{name}"), X).\n'
            for name in ("order", "price", "day", "sale", "count", "tag", "size")
        )
    )
    for n, count in ((1, 3), (2, 10**30)):
        cells = {"order": "'); drop table x; --", "price": "€1.50", "day": "2026-03-04", "sale": "yes", "count": count}
        shop.serve(f"/{n}", "".join(f"<p class={name}>{text}</p>" for name, text in (cells | {"tag": 7}).items()))
    jobs.run_job(write_job(shop.url + "/{n}", remote, top='database_env = "LEDGER"', numbers=2, wrapper="typed.elog"))
    first, second = sql(
        'select input_n, "order", price, price_currency, day, sale, count, tag from results_prices order by 1'
    )
    assert first[:4] + first[5:] == ("1", "'); drop table x; --", 1.5, "EUR", True, 3, "[7]")
    assert (first[4] in (date(2026, 3, 4), "2026-03-04"), second[6]) == (True, None)
    assert "results_prices.count: '1000000000000000000000000000000' does not fit" in tuples()[1].problem
    assert [(record["_status"], record["count"]) for record in exported()] == [("success", 3), ("failure", 10**30)]


def test_sources_are_filtered_mapped_and_merged_by_a_key(shop, remote, database, monkeypatch):
    monkeypatch.setenv("LEDGER", database)
    Path("stock.elog").write_text(
        """@model { name: text  stock: int }  name(S, X) :- root(S), subelem(S, "//h1", X).
        stock(S, X) :- root(S), subelem(S, "//tr[th='Stock']/td", X)."""
    )
    with Shop(catalogue(seed=1)) as rival:
        source = f'[[source]]\nname = "rival"\nwrapper = "stock.elog"\nurl = "{rival.url}/product/{{n}}"'
        table = """
            [[table]]
            name = "goods"
            where = "NOT name:drill"
            key = "title"
            [table.columns]
            title = "{name}"
            brand = { value = "{name}", split = " ", lookup = { Altura = 1 }, default = 0, type = "int" }
            label = "#{input.n}"
            price = "{price}"
            stock = "{stock}"
        """
        assert jobs.run_job(
            write_job(shop.url + "/product/{n}", table + str(remote), top='database_env = "LEDGER"', source=source)
        ).succeeded
    rows = sql("select title, brand, label, cast(price as float), stock, _source from goods order by title")
    assert rows == [
        (own.name, int(own.id == 1), f"#{own.id}", float(own.price), other.stock, "shop, rival")
        for own, other in zip(shop.products[:2], rival.products, strict=False)
    ]
    assert sql("select count(*) from goods_parts") == [(4,)]


def test_xslt_makes_the_rows(shop, remote):
    Path("net.xsl").write_text(
        STYLESHEET
        % '<xsl:param name="input_n"/><xsl:template match="/"><rows><xsl:for-each select="//record[price &lt; 90]">'
        '<row no="{$input_n}"><Cents><xsl:value-of select="round(price * 100)"/></Cents></row></xsl:for-each></rows></xsl:template>'
    )
    table = '[[table]]\nname = "net"\nxslt = "net.xsl"\ncolumns = { no = "{no}", cents = { type = "int" } }'
    assert jobs.run_job(write_job(shop.url + "/product/{n}", table + str(remote))).succeeded
    assert sql("select no, cents from net order by no") == [
        (str(p.id), p.price * 100) for p in shop.products[:3] if p.price < 90
    ]


@pytest.mark.parametrize(
    "body",
    [
        '<xsl:template match="/"><row><xsl:copy-of select="document(\'FILE\')"/></row></xsl:template>',
        '<xsl:template match="/"><row><xsl:copy-of select="document(\'SHOP/\')"/></row></xsl:template>',
        '<xsl:template match="/"><exsl:document href="FILE">gone</exsl:document></xsl:template>',
        '<xsl:include href="FILE"/>',
        '<xsl:import href="SHOP/"/>',
        '<xsl:template match="/"><xsl:apply-templates select="/"/></xsl:template>',
    ],
    ids=["read", "fetch", "write", "include", "import", "recurse"],
)
def test_xslt_reaches_no_file_and_no_server(body, shop, tmp_path):
    (file := tmp_path / "own.xsl").write_text(STYLESHEET % "")
    stylesheet = (STYLESHEET % body).replace("FILE", str(file)).replace("SHOP", shop.url).encode()
    with pytest.raises(dataflow.XsltError):
        dataflow.transform(stylesheet, elog.compile("@model { a?: text } a(1, 2).").model, {}, {})
    assert (file.read_text(), shop.log) == (STYLESHEET % "", [])


def test_results_go_to_files_a_database_and_a_webhook_and_doing_it_again_doubles_nothing(
    shop, remote, database, monkeypatch
):
    monkeypatch.setenv("TARGET", database)
    bodies = webhook(shop, monkeypatch)
    shop.serve("/product/2", "<h1>=1+1</h1>")
    deliveries = """
        [[deliver]]
        file = "out/{job}-{run}.json"
        [[deliver]]
        file = "rows.csv"
        table = "results_prices"
        [[deliver]]
        file = "rows.xlsx"
        table = "results_prices"
        [[deliver]]
        database_env = "TARGET"
        into = "prices"
        [[deliver]]
        webhook_env = "HOOK_URL"
        batch = 2
    """
    jobs.run_job(job := write_job(shop.url + "/product/{n}", deliveries + str(remote)))
    names = [shop.products[0].name, "=1+1", shop.products[2].name]
    assert [json.loads(line)["name"] for line in Path("out/prices-1.json").read_text().splitlines()] == names
    assert [row["name"] for row in csv.DictReader(Path("rows.csv").read_text().splitlines())][1] == "'=1+1"
    assert [cell.value for cell in openpyxl.load_workbook("rows.xlsx").active[2]][:3] == ["1", names[0], 55.86]
    assert [(body["part"], body["last"], [r["name"] for r in body["records"]]) for body in bodies] == [
        (1, False, names[:2]),
        (2, True, names[2:]),
    ]
    shop.extra.pop("/product/2")
    assert jobs.retry_job(job).succeeded
    with reading(engine := open_engine(database)) as target:
        assert target.exec_driver_sql("select name from prices order by 1").scalars().all() == sorted(
            p.name for p in shop.products[:3]
        )
    engine.dispose()


def test_a_failed_delivery_is_reported_alerted_and_alone_retried(shop, remote, monkeypatch):
    alerts = webhook(shop, monkeypatch)
    with closing(sqlite3.connect("target.db")) as target:
        target.execute("create table results_prices (mine)")
    more = '[[deliver]]\ndatabase = "target.db"\n[[deliver]]\nfile = "all.json"\n[alerts.webhook]\nurl_env = "HOOK_URL"'
    assert not jobs.run_job(job := write_job(shop.url + "/product/{n}", more + str(remote))).succeeded
    assert [body["text"] for body in alerts] == ["prices, run 1: the stage `deliver 1` failed"]
    Path("target.db").unlink(), Path("all.json").unlink(), shop.log.clear()
    assert jobs.retry_job(job).succeeded
    assert (shop.log, Path("all.json").exists(), last_run().stages[-1].message[:12]) == ([], False, "wrote 3 rows")
