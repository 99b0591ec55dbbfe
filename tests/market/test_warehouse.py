import re
import sqlite3
from contextlib import closing
from datetime import date
from decimal import Decimal

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import select, text

from elog import ElogError, InputError, UsageError
from elog.io.database import open_engine, reading
from elog.market import Market, Offer, Warehouse
from elog.market.warehouse import schema
from tests.support import REPO, command

NAMES = {"aero": "Norvik Aero NA-2820", "calm": "Sonora Calm SC-1420", "drive": "Granite Pocket GP-3730'; DROP TABLE x"}


def offers(source, **prices):
    return [
        Offer(source, id, {"name": NAMES[id], "price": f"{price} EUR", "category": "Tech"})
        for id, price in prices.items()
    ]


def day(number):
    return date(2025, 9, number)


def series(warehouse, product):
    return {
        source: {when.day: price for when, price in points}
        for source, points in Market(warehouse).history(product).series.items()
    }


@pytest.fixture
def warehouse(database):
    with Warehouse(database) as opened:
        opened.load(offers("You", aero="799.99", calm=149) + offers("Rival", aero=749, drive=79), day(1))
        yield opened


@pytest.fixture
def connect(database):
    engine = open_engine(database)
    yield lambda: reading(engine)
    engine.dispose()


def dump(connect):
    with connect() as connection:
        return {
            name: connection.execute(select(table).order_by(*table.primary_key)).all()
            for name, table in schema.metadata.tables.items()
        }


def test_loading_twice_or_failing_changes_nothing(warehouse, connect):
    before = dump(connect)
    assert (
        warehouse.load(offers("Rival", drive=79, aero=749) + offers("You", aero="799.99", calm=149), day(1)).offers == 0
    )
    with pytest.raises(InputError, match="Rival, id calm: '-3 EUR' is not a price"):
        warehouse.load(offers("Rival", aero=700, calm=-3), day(2))
    assert dump(connect) == before


def test_the_star_answers_sql_and_agrees_with_its_migrations(warehouse, connect):
    query = """SELECT p.name, d.week, count(*) FROM market_fact_price JOIN market_dim_product p USING (product_id)
        JOIN market_dim_date d USING (day) JOIN market_dim_source USING (source_id) GROUP BY 1, 2 HAVING count(*) > 1"""
    with connect() as connection:
        assert connection.execute(text(query)).all() == [(NAMES["aero"], "2025-W36", 2)]
        context = MigrationContext.configure(connection, opts={"version_table": "market_version"})
        assert compare_metadata(context, schema.metadata) == []
    assert Market(warehouse, "You").grid(search="aero").rows[0].diff == Decimal("50.99")


def test_an_offer_ends_only_when_a_complete_list_lacks_it(warehouse):
    warehouse.load(offers("Rival", drive=79), day(2), partial=["Rival"])
    warehouse.load(offers("You", aero=780, calm=149), day(9))
    assert series(warehouse, "aero")["Rival"] == {1: 749}
    warehouse.load(offers("Rival", drive=79), day(10))
    assert series(warehouse, "aero")["Rival"] == {1: 749, 10: None}
    assert Market(warehouse).grid(search="aero").rows[0].prices == {"You": 780}


def test_days_may_come_late_or_again(warehouse, connect):
    warehouse.load(offers("Rival", aero=700, drive=79), day(9))
    warehouse.load(offers("Rival", aero=720, calm=140), day(5))
    warehouse.load(offers("Rival", aero=710), day(9), replace=True)
    assert series(warehouse, "aero")["Rival"] == {1: 749, 5: 720, 9: 710}
    assert series(warehouse, "calm") == {"Rival": {5: 140, 9: None}, "You": {1: 149}}
    assert len(dump(connect)["market_raw_offer"]) == 9


def test_history_follows_a_decision_that_later_loads_keep(warehouse):
    warehouse.decide((("Rival", "aero"), ("You", "aero"), False), (("You", "calm"), ("Rival", "drive"), True))
    warehouse.load(offers("You", aero=1, calm=2) + offers("Rival", aero=3, drive=4), day(2))
    assert series(warehouse, "calm") == {"Rival": {1: 79, 2: 4}, "You": {1: 149, 2: 2}}
    assert series(warehouse, NAMES["aero"]) == {"You": {1: Decimal("799.99"), 2: 1}}
    with pytest.raises(UsageError, match="You has no offer with the id 'x'"):
        warehouse.decide((("You", "x"), ("Rival", "aero"), True))


def test_a_decided_pair_leaves_the_queue(database, catalogues):
    with Warehouse(database) as warehouse:
        loaded, queue = warehouse.load(catalogues((150, 150), 60), day(1)), warehouse.doubtful()
        assert loaded.doubtful == len(queue) > 2
        decided = [(pair.left.key, pair.right.key) for pair in queue[:2]]
        warehouse.decide((*decided[0], True), (*decided[1], False))
        assert not {(pair.left.key, pair.right.key) for pair in warehouse.doubtful()} & set(decided)


@pytest.fixture
def first_schema(database):
    """A warehouse as the first release left it. Its statements are SQLite's, so PostgreSQL's differ a little."""
    engine = open_engine(database)
    with engine.begin() as connection:
        for statement in (REPO / "tests/market/warehouse-1.sql").read_text().splitlines():
            if engine.dialect.name == "postgresql":
                statement = statement.replace("DATETIME", "TIMESTAMP")
                if statement.startswith(('INSERT INTO "market_visit"', 'INSERT INTO "market_decision"')):
                    statement = re.sub(r"(\d)\);", r"'\1');", statement)
            connection.exec_driver_sql(statement)
    engine.dispose()
    return database


def test_the_first_schema_opens_whole(first_schema, connect):
    with Warehouse(first_schema, create=False) as warehouse:
        with connect() as connection:
            context = MigrationContext.configure(connection, opts={"version_table": "market_version"})
            assert compare_metadata(context, schema.metadata) == []
        assert len(dump(connect)["market_raw_offer"]) == 9
        assert series(warehouse, "calm") == {"Rival": {1: 139, 2: None}, "You": {1: 149, 2: 145}}
        assert series(warehouse, "pocket") == {"Rival": {1: 75, 2: None}, "You": {1: 79}}
        assert [(each.left.id, each.right.id, each.holds) for each in warehouse.decisions()] == [
            ("disk", "drive", True)
        ]

        moved = [Offer("rival", "1", offer.values) for offer in offers("Rival", aero=700)]
        assert warehouse.load(moved, day(3)).new_products == 0
        assert series(warehouse, "aero") == {"Rival": {1: 749, 2: 739, 3: 700}, "You": {1: Decimal("799.99")}}
        warehouse.withdraw((("You", "drive"), ("Rival", "disk")))
        assert Market(warehouse).history("Tessel Vault disk").series.keys() == {"Rival"}
        assert series(warehouse, "pocket") == {"You": {1: 79}}


def test_a_newer_schema_is_refused(tmp_path):
    Warehouse(tmp_path / "w.db").close()
    with closing(sqlite3.connect(tmp_path / "w.db", isolation_level=None)) as connection:
        connection.execute("UPDATE market_version SET version_num = '9999'")
    with pytest.raises(ElogError, match="upgrade Elog"):
        Warehouse(tmp_path / "w.db")


def test_reading_makes_no_database(tmp_path):
    done = command("warehouse", "review", "lost.db", cwd=tmp_path)
    assert b"there is no warehouse" in done.stderr
    assert list(tmp_path.iterdir()) == []
