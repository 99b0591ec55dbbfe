"""Changes between runs: of a ledger that is filled directly, and of jobs that crawl the shop."""

import csv
import io
import json
import random
from decimal import Decimal
from pathlib import Path

import openpyxl
import pytest
from click.testing import CliRunner
from lxml import etree

import elog
from elog import jobs
from elog.errors import UsageError
from elog.frontends.cli.commands.job import job_command
from elog.io.database import open_engine, reading
from elog.jobs.ledger import schema
from elog.jobs.ledger.writer import RunWriter, create_run
from elog.wrappers.output.serialization import to_json
from tests.jobs.helpers import webhook, write_job

LIST = """@model {
  title? : text = "//h1"
  product* = "//li" { sku?: text = "@id"  price: price = ".//b"  since?: date = ".//time" }
}"""
SHAPES = elog.compile("""
    @model { name?: text  tag*: text  shelf* { name: text  product* { sku?: text  size?: number  more? { ean: text } } }
             post* { id: int  body: text  post*: ^post } }
    name(S, X) :- root(S), subelem(S, "h1", X).     tag(S, X) :- root(S), subelem(S, "i", X).
    shelf(S, X) :- root(S), subelem(S, "ul", X).    name(S, X) :- shelf(S), subelem(S, "h2", X).
    product(S, X) :- shelf(S), subelem(S, "li", X). sku(S, X) :- product(S), subelem(S, "u", X).
    size(S, X) :- product(S), subelem(S, "b", X).   more(S, X) :- product(S), subelem(S, "p", X).
    ean(S, X) :- more(S), subelem(S, "b", X).       post(S, X) :- root(S), subelem(S, "div", X).
    post(S, X) :- post(S), subelem(S, "div", X).    id(S, X) :- post(S), subelem(S, "@id", X).
    body(S, X) :- post(S), subelem(S, "p", X).
""").model


@pytest.fixture
def ledger():
    with jobs.Ledger("prices.db", "prices") as ledger:
        yield ledger


def add_run(ledger, *results, sources=None):
    """A tuple for each result, with `n` as its input. None is one that is still to do."""
    sources = sources or ["shop"] * len(results)
    rows = [(source, {"n": str(n)}) for n, source in enumerate(sources, 1)]
    run = create_run(ledger, dict.fromkeys(sources or ["shop"], ("v", SHAPES)), ["n"], rows)
    with ledger.engine.begin() as connection:
        for n, (source, data) in enumerate(zip(sources, results, strict=True), 1):
            if data is not None:
                record = {"_source": f"http://shop/{n}", "_status": "success"} | data
                connection.execute(schema.results.insert().values(run=run, number=n, record=to_json(record)))
                connection.execute(schema.tuples.update().filter_by(run=run, number=n).values(state=record["_status"]))
                count = schema.sources.c[record["_status"]]
                connection.execute(schema.sources.update().filter_by(run=run, source=source).values({count: count + 1}))
    RunWriter(ledger, run).close("cancelled" if None in results else "finished")


def shelf(name="top", **sizes):
    return {"shelf": [{"name": name, "product": [{"sku": sku, "size": size} for sku, size in sizes.items()]}]}


def changes(ledger, *key, format="json", **options):
    stream = io.BytesIO()
    jobs.export(ledger, ledger.run().id, stream, format, changes_by=key or ["sku"], **options)
    return list(map(json.loads, stream.getvalue().splitlines())) if format == "json" else stream.getvalue()


def brief(records, name="sku"):
    return [(record.get("_change", record["_status"]), record.get(name)) for record in records]


def test_records_are_followed_across_tuples_and_only_their_own_values_count(ledger):
    add_run(ledger, shelf(a=1, b=2, c=3) | {"name": "3 hits"}, shelf(d=10))
    assert brief(changes(ledger)) == [("added", sku) for sku in "abcd"]
    add_run(ledger, shelf(d=Decimal("10.00"), b=5) | {"name": "2 hits"}, shelf("low", e=1, a=1))
    found = changes(ledger, with_inputs=True)
    assert brief(found) == [("changed", "b"), ("added", "e"), ("removed", "c")]
    assert found[0] == {
        "sku": "b",
        "size": 5,
        "more": None,
        "_change": "changed",
        "_key": {"_source": "shop", "sku": "b"},
        "_previous": {"size": 2},
        "_source": "http://shop/1",
        "_status": "success",
        "_tuple": {"number": 1, "source": "shop", "inputs": {"n": "1"}},
    }


@pytest.mark.parametrize("lost", [None, {"_status": "error"}, shelf(b=None) | {"_status": "failure"}])
def test_an_incomplete_run_removes_nothing_and_is_no_baseline(ledger, lost):
    add_run(ledger, shelf(a=1, gone=1), shelf(b=2))
    add_run(ledger, shelf(a=2, new=1), lost)
    found = changes(ledger)
    assert brief(found) == [("changed", "a"), ("added", "new"), ("error", None)]
    assert "(1 of 2 tuples did not succeed), so no record counts as removed" in found[-1]["_problems"][0]["message"]
    add_run(ledger, shelf(a=2), shelf(b=2))
    assert brief(changes(ledger)) == [("changed", "a"), ("removed", "gone")]


def test_a_run_without_tuples_removes_nothing_but_an_empty_page_does(ledger):
    add_run(ledger, shelf(a=1))
    for _ in range(60):
        add_run(ledger)
    assert brief(changes(ledger)) == [("error", None)]
    add_run(ledger, {"shelf": []})
    assert brief(changes(ledger)) == [("removed", "a")]


def test_each_source_has_its_own_keys_and_can_be_complete_alone(ledger):
    add_run(ledger, shelf(a=1, b=1), shelf(a=2), sources=["shop", "rival"])
    assert [one["_key"]["_source"] for one in changes(ledger)] == ["shop", "shop", "rival"]
    add_run(ledger, shelf(a=1), {"_status": "error"}, sources=["shop", "rival"])
    assert (brief(changes(ledger)), brief(changes(ledger, source="shop"))) == ([("error", None)], [("removed", "b")])


def test_a_repeated_record_is_one_and_different_ones_need_a_longer_key(ledger):
    add_run(ledger, shelf(a=1), shelf(a=1))
    assert brief(changes(ledger)) == [("added", "a")]
    add_run(ledger, shelf(a=1), shelf("low", a=2))
    with pytest.raises(UsageError, match=r'run 2 has different records with the key .*"sku": "a"}, in tuples 1 and 2'):
        changes(ledger)
    for part in ("input.n", "input_n", "page_url"):
        assert brief(changes(ledger, "sku", part), "size") == [("changed", 2)]
    assert changes(ledger, "shelf.name", "sku")[0]["_key"] == {"_source": "shop", "shelf.name": "low", "sku": "a"}


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        (["skus"], "shop in run 1 has no field `skus` for the key; did you mean `sku`"),
        (["product"], "has no field `product`"),
        (["ean"], "run 1 has a record without `ean`, in tuple 1"),
        (["sku", "id"], "`id` is not in or around the list `shelf.product`"),
    ],
)
def test_a_faulty_key_is_refused_before_anything_is_written(ledger, key, cause):
    add_run(ledger, shelf(a=1))
    with pytest.raises(UsageError, match=cause):
        jobs.export(ledger, 1, stream := io.BytesIO(), "csv", changes_by=key)
    assert not stream.getvalue()


def test_the_key_says_which_records_are_compared(ledger):
    def page(text, *tags):
        reply = {"id": 2, "body": text, "post": []}
        product = {"sku": "a", "more": {"ean": "1"}, "size": len(tags)}
        posts = [{"id": 1, "body": "first", "post": [reply]}]
        return {"name": "page", "tag": tags, "shelf": [{"name": "top", "product": [product]}], "post": posts}

    add_run(ledger, page("old", "x", "y"))
    add_run(ledger, page("new", "y"))
    assert brief(changes(ledger, "id"), "body") == [("changed", "new")]
    assert brief(changes(ledger, "tag"), "tag") == [("removed", "x")]
    assert [one["_previous"] for one in changes(ledger, "ean")] == [{"size": 2}]
    assert [list(one["_previous"]) for one in changes(ledger, "shelf.name")] == [["product"]]
    for key in ("name", "input.n"):
        assert [list(one["_previous"]) for one in changes(ledger, key)] == [["tag", "shelf", "post"]]
    for key in ("id", "tag", "name"):
        assert b"_change" in changes(ledger, key, format="csv")


def test_every_format_holds_the_changes(ledger):
    add_run(ledger, shelf(a=1, b=2))
    add_run(ledger, shelf(a=3), None)
    rows = list(csv.DictReader(changes(ledger, format="csv").decode().splitlines()))
    assert [(row["sku"], row["_change"], row["_previous"], row["_status"]) for row in rows] == [
        ("a", "changed", '{"size": 1}', "success"),
        ("", "", "", "error"),
    ]
    assert etree.fromstring(changes(ledger, format="xml")).xpath("//*[@key='_change']/text()") == ["changed"]
    sheet = openpyxl.load_workbook(io.BytesIO(changes(ledger, format="xlsx"))).active
    assert [row[:4] for row in sheet.values][:2] == [("sku", "size", "ean", "_change"), ("a", 3, None, "changed")]


def test_a_pruned_baseline_is_not_taken_for_an_empty_one(ledger):
    add_run(ledger, shelf(a=1))
    add_run(ledger, shelf(a=1))
    RunWriter(ledger, 2).prune(1)
    with pytest.raises(UsageError, match=r"run 1 is the last complete one before run 2, but .* `keep`"):
        changes(ledger)


def test_the_changes_turn_the_last_complete_run_into_the_next(ledger):
    dice, copy = random.Random(19), {}
    for _ in range(25):
        truth = {sku: dice.randrange(3) for sku in dice.sample("abcdefgh", dice.randrange(9))}
        pages = [shelf(**dict(list(truth.items())[start::2])) for start in (0, 1)]
        is_whole = dice.random() < 0.7
        add_run(ledger, pages[0], pages[1] if is_whole else {"_status": "error"})
        found = changes(ledger)
        if not is_whole:
            assert "removed" not in dict(brief(found))
            continue
        for change in found:
            before = copy.pop(change["sku"], None)
            assert (
                before
                == {"added": None, "removed": change["size"], "changed": (change["_previous"] or {}).get("size")}[
                    change["_change"]
                ]
            )
            if change["_change"] != "removed":
                assert before != change["size"]
                copy[change["sku"]] = change["size"]
        assert copy == truth


def stock(shop, number, **prices):
    items = (f"<li id={sku}><b>${price}</b><time>2026-01-02</time></li>" for sku, price in prices.items())
    shop.serve(f"/list/{number}", f"<h1>Lamps</h1><ul>{''.join(items)}</ul>")


def list_job(url, more):
    Path("list.elog").write_text(LIST)
    return write_job(url + "/list/{n}", more, numbers=2, wrapper="list.elog")


def export(*flags):
    done = CliRunner().invoke(job_command, ["export", "job.toml", *flags], catch_exceptions=False)
    return done.exit_code, brief(map(json.loads, done.stdout.splitlines())), done.stderr


def test_the_command_tells_what_it_compares_and_fails_on_an_incomplete_run(shop, remote):
    job, flags = list_job(shop.url, str(remote)), ("--changes", "--key", "sku")
    stock(shop, 1, a=1, b=2)
    stock(shop, 2, c=3)
    jobs.run_job(job)
    assert export(*flags, "-o", "out.json") == (
        0,
        [],
        "no run before run 1 is complete, so all records count as added\n",
    )
    first = Path("out.json").read_text()
    stock(shop, 1, a=5)
    shop.serve("/list/2", status=404)
    jobs.run_job(job)
    assert export(*flags)[:2] == (1, [("changed", "a"), ("error", None)])
    assert (export(*flags, "-o", "out.json")[0], Path("out.json").read_text()) == (1, first)
    stock(shop, 2, c=3)
    jobs.run_job(job)
    assert export(*flags) == (0, [("changed", "a"), ("removed", "b")], "changes from run 1 to run 3\n")
    for wrong in (flags[:1], flags[1:]):
        with pytest.raises(UsageError, match="needs --"):
            export(*wrong)


DELIVERIES = """
    [[deliver]]
    file = "changes.json"
    changes = true
    key = "sku"
    [[deliver]]
    file = "changes.csv"
    table = "goods"
    changes = true
    [[deliver]]
    database_env = "TARGET"
    changes = true
    [[deliver]]
    webhook_env = "HOOK_URL"
    changes = true
    key = ["sku"]
    [[table]]
    name = "goods"
    key = "sku"
    columns = { sku = "{sku}", price = "{price}", since = "{since}" }
    [plan]
    keep = 1
"""


def test_deliveries_wait_for_a_complete_run_and_lose_no_change(shop, remote, database, monkeypatch):
    monkeypatch.setenv("TARGET", database)
    bodies, job = webhook(shop, monkeypatch), list_job(shop.url, DELIVERIES + str(remote))

    def delivered():
        with reading(engine := open_engine(database)) as target:
            query = "select _change, sku from goods_changes where _run = (select max(_run) from goods_changes)"
            rows = list(map(tuple, target.exec_driver_sql(f"{query} order by _row")))
        engine.dispose()
        assert brief(map(json.loads, Path("changes.json").read_text().splitlines())) == rows
        assert brief(csv.DictReader(Path("changes.csv").read_text().splitlines())) == rows
        return rows

    stock(shop, 1, a=1, b=2)
    stock(shop, 2, c=3)
    assert jobs.run_job(job).succeeded
    assert delivered() == brief(bodies[0]["records"]) == [("added", sku) for sku in "abc"]

    stock(shop, 1, a=5)
    shop.serve("/list/2", status=404)
    waiting = "the changes wait for a complete run, as 1 of 2 tuples did not succeed"
    assert [(stage.succeeded, stage.message) for stage in jobs.run_job(job).stages[1:]] == [(False, waiting)] * 4
    assert (delivered(), len(bodies)) == ([("added", sku) for sku in "abc"], 1)

    stock(shop, 2, c=3)
    shop.serve("/hook", status=400)
    assert [stage.succeeded for stage in jobs.run_job(job).stages[1:]] == [True, True, True, False]
    assert delivered() == [("changed", "a"), ("removed", "b")]

    stock(shop, 2, c=3, d=4)
    bodies = webhook(shop, monkeypatch)
    assert jobs.run_job(list_job(shop.url, '[[deliver]]\nfile = "all.json"\n' + DELIVERIES + str(remote))).succeeded
    assert delivered() == [("added", "d")]
    assert [(body["since"], brief(body["records"])) for body in bodies] == [
        (1, [("changed", "a"), ("added", "d"), ("removed", "b")])
    ]


def test_a_retry_delivers_the_changes_unless_a_later_run_has(shop, remote):
    job = list_job(shop.url, '[[deliver]]\nfile = "{run}.json"\nchanges = true\nkey = "sku"\n' + str(remote))
    stock(shop, 1, a=1)
    jobs.run_job(job), jobs.run_job(job)
    stock(shop, 2, b=1)
    assert jobs.retry_job(job).stages[0].message.endswith("2.json; all count as added")
    assert jobs.retry_job(job, 1).stages[0].message == "sent nothing, as run 2 has delivered later changes"
    assert [path.name for path in Path().glob("*.json")] == ["2.json"]


def test_a_retry_of_another_source_delivers_the_same_changes_again(shop, remote):
    rival = f'[[source]]\nname = "rival"\nwrapper = "list.elog"\nurl = "{shop.url}/gone/{{n}}"\n[plan]\nkeep = 1\n'
    delivery = '[[deliver]]\nfile = "out.json"\nsource = "shop"\nchanges = true\nkey = "sku"\n'
    job = list_job(shop.url, rival + delivery + str(remote))
    stock(shop, 1, a=1)
    for price in (1, 2):
        stock(shop, 2, b=price)
        jobs.run_job(job)
    assert jobs.retry_job(job).stages[0].message.endswith("out.json; changes since run 1")
    assert brief([json.loads(Path("out.json").read_text())]) == [("changed", "b")]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("changes = true", "key.* is missing; name the fields"),
        ('key = "sku"', "needs `changes = true`"),
        ('changes = "sku"', "changes.* must be"),
        ('changes = true\nkey = "skew"', "shop has no field `skew`"),
        ('changes = true\nkey = "skew"\ntable = "results_prices"', "has no column `skew`"),
    ],
)
def test_a_faulty_delivery_is_refused_before_the_run(keys, cause):
    with pytest.raises(UsageError, match=cause):
        jobs.check_job(list_job("http://127.0.0.1:1", f'[[deliver]]\nfile = "out.json"\n{keys}'))
