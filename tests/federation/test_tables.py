"""A table as a source, on SQLite and on PostgreSQL."""

import socket
import sqlite3
import time
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pytest
import sqlalchemy as sql
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import elog
from elog.federation import read_federation, search
from elog.federation.adapters import Deadline
from elog.federation.translator import Filter, translate
from elog.frontends.cli.commands.search import search_command
from elog.io.tables.sql import database_url
from elog.wrappers.sites.queries import matches, parse_query
from tests.federation.kit import queries_of, write_sources


@pytest.fixture
def execute(database, monkeypatch):
    """The database's name is in SHOP_DB."""
    monkeypatch.setenv("SHOP_DB", database)
    engine = sql.create_engine(database_url(database) if "://" in database else f"sqlite:///{database}")

    def execute(statement, rows=None):
        with engine.begin() as connection:
            result = connection.execute(sql.text(statement), rows)
            return result.all() if result.returns_rows else None

    execute.is_postgres = "://" in database
    yield execute
    engine.dispose()


def source(more="", table="items", top="timeout = 60"):
    return write_sources(f'name = "db"\ndatabase_env = "SHOP_DB"\ntable = \'{table}\'\n{more}', top=top)


def names(query, file="sources.toml"):
    answer = search(file, query)
    assert [(report.status, report.problems) for report in answer.reports] == [("success", [])]
    return sorted(hit.fields["name"] for hit in answer.hits)


def fill(execute, *names):
    execute("create table items (id integer primary key, name text)")
    execute("insert into items values (:id, :name)", [{"id": n, "name": name} for n, name in enumerate(names)])


TEXTS = [
    "Café crème",
    "CAFE",
    "cafe\u0301",
    "ｃａｆｅ",
    "Straße",
    "STRASSE",
    "ﬁlter",
    "İstanbul",
    "IZMIR",
    "\u212aelvin",
    "Лампа",
]
TEXTS += [
    "台灯",
    "50% off",
    "a_b",
    "a\\b",
    "it's",
    "10",
    " 1e1 ",
    "1_0",
    "٣",
    "-2.5",
    "2026-03-04",
    "2026-1",
    "",
    None,
    "true",
]
TEXTS += ["red\nlamp", "https://a.example/cafe"]
NUMBERS = [0, 1, -3, 10, 0.1, 2.5, 16777217, 2**53 + 1, 2**63 - 1, 1e20, None]
DAYS = ["2026-03-04", "2025-12-31", None]
WORDS = [
    "cafe",
    "CAFÉ",
    "caf*",
    '"cafe creme"',
    "strasse",
    "straße",
    "filter",
    "istanbul",
    "izmir",
    "kelvin",
    "ЛАМПА",
    "灯",
]
WORDS += [
    "%",
    "_",
    "\\",
    "'",
    "50%",
    "a_b",
    "it's",
    "10",
    "1e1",
    "3",
    "0.1",
    "2.5",
    "true",
    "no",
    "2026",
    "lamp",
    "*",
    "04T10",
]
WORDS += ["9007199254740993", "1e20", "1e999999", "\0"]
BOUNDS = [
    "0",
    "0.1",
    "-2.5",
    "2.5",
    "3",
    "10",
    "16777217",
    "9007199254740993",
    "1e20",
    "2026",
    "2026-03",
    "2026-03-04",
    "c",
    "É",
    "2026-03-04T10",
]
COLUMNS = st.sampled_from(["name", "other", "big", "price", "ratio", "sold", "day", "at", "tags"])
LEAVES = (
    st.sampled_from(WORDS)
    | st.builds("{}:{}{}".format, COLUMNS, st.sampled_from(["", "="]), st.sampled_from(WORDS))
    | st.builds("{}:{}{}".format, COLUMNS, st.sampled_from(["<", "<=", ">", ">="]), st.sampled_from(BOUNDS))
    | st.builds('{}:=""'.format, COLUMNS)
)


def test_pushing_down_never_loses_a_row_that_the_check_keeps(execute):
    tags, other = ("text[]", 'varchar(40) collate "POSIX"') if execute.is_postgres else ("", "text collate nocase")
    execute(
        f"create table items (id integer primary key, name text, other {other}, big bigint, price numeric, ratio real, sold boolean, day date, at timestamp, tags {tags})"
    )
    # SQLite takes anything in any column.
    odd = [] if execute.is_postgres else [*TEXTS, b"cafe", "a\0cafe"]
    columns = {
        "name": [*TEXTS, *NUMBERS[:4]] if odd else TEXTS,
        "other": TEXTS[::-3],
        "big": [n for n in NUMBERS if not isinstance(n, float)] + odd,
        "price": NUMBERS + odd + [float("inf")],
        "ratio": [*NUMBERS, float("nan")],
        "sold": [True, False, None, *odd[-5:]],
        "day": DAYS + odd[:3],
        "at": ["2026-03-04 10:30:00", "2026-03-04 09:00:00", None, "2025-12-31 23:59:59"],
        "tags": [["CAFÉ", "10"], [], None, ["a\\b", "lamp"], [None]] if execute.is_postgres else NUMBERS + odd,
    }
    rows = [{"id": n} | {name: own[n % len(own)] for name, own in columns.items()} for n in range(45)]
    execute(f"insert into items values (:id, :{', :'.join(columns)})", rows)
    with Deadline(3600) as deadline:
        table = read_federation(source()).sources["db"].described(deadline)
        everything = table.ask(Filter((), ()), deadline).rows
        assert len(everything) == 45

        @settings(max_examples=300)
        @given(LEAVES | queries_of(LEAVES))
        def check(text):
            query = parse_query(text)
            (request,) = translate(query, table.abilities, table.fields, 1).requests
            found = sorted(row["id"] for row in table.ask(request, deadline).rows)
            assert found == [row["id"] for row in everything if matches(query, row)]

        check()


def test_conditions_go_down_as_parameters_and_spare_the_rows_that_cannot_match(execute):
    fill(execute, "Lamp", "Saw", "Lämp", "50% off", "5x off", "a_b", "axb")
    statements = []

    def note(connection, cursor, statement, *_):
        statements.append(statement)

    sql.event.listen(sql.Engine, "before_cursor_execute", note)
    try:
        with Deadline(60) as deadline:
            table = read_federation(source()).sources["db"].described(deadline)
            sent = {
                text: [row["name"] for row in table.ask(Filter((parse_query(text),), ()), deadline).rows]
                for text in ("lamp", "%", "_", "id:5..6", '"x\'; drop table items; --"')
            }
    finally:
        sql.event.remove(sql.Engine, "before_cursor_execute", note)
    assert list(sent.values()) == [["Lamp", "Lämp"], ["Lämp", "50% off"], ["Lämp", "a_b"], ["a_b", "axb"], ["Lämp"]]
    assert not any(word in statement for statement in statements for word in ("lamp", "drop table"))
    assert (names("%"), names("_"), names("LAMP")) == (["50% off"], ["a_b"], ["Lamp", "Lämp"])


def test_the_limit_counts_checked_rows_and_a_cut_is_no_success(execute):
    fill(execute, *[f"clamp {n}" for n in range(30)], "lamp 1", "lamp 2")
    assert names("lamp", source("max_hits = 2")) == ["lamp 1", "lamp 2"]
    (report,) = search("sources.toml", "clamp").reports
    assert (report.status, len(report.found)) == ("partial", 2)
    assert "more than 2 hits" in report.problems[0]


def test_a_long_or_deep_query_is_answered(execute):
    fill(execute, "lamp", "saw")
    assert names(" OR ".join(["lamp", *(f"w{n}" for n in range(400))]), source()) == ["lamp"]
    assert names("lamp " * 700) == names("(lamp (x OR " * 7 + "lamp" + "))" * 7) == ["lamp"]


def test_a_view_with_odd_names_gives_the_chosen_columns_with_their_types(execute):
    execute("create table base (n text, p numeric(6, 2), s boolean, secret text, day date)")
    execute("insert into base values ('Lamp', 19.95, true, 'hidden', '2026-03-04')")
    execute(
        'create view "My ""items"" 100%" as select n as "Item Name", p as "Price (€)", s as "order", secret, day from base'
    )
    file = source(
        'columns = ["Item Name", "price", "order", "day"]\nfields = { name = "Item Name" }', 'My "items" 100%'
    )
    (hit,) = search(file, "name:lamp price:<20 order:yes day:2026-01..2026-03").hits
    assert hit.fields == {"name": "Lamp", "price": Decimal("19.95"), "order": True, "day": "2026-03-04"}
    assert names("hidden") == []


def test_rows_with_one_link_are_one_hit_only_if_the_file_says_so(execute):
    execute("create table items (id integer primary key, name text, url text)")
    execute("insert into items values (1, 'lamp', 'https://maker.example'), (2, 'saw', 'https://maker.example')")
    assert (names("*", source()), names("*", source(top='duplicates = ["url"]'))) == (["lamp", "saw"], ["lamp"])


def test_mistakes_are_named(execute):
    fill(execute, "lamp")
    with pytest.raises(elog.UsageError, match="no source has the field `nam`; did you mean `name`"):
        search(source(), "nam:lamp")
    for more, table, message in [
        ("", "item", "did you mean `items`"),
        ('columns = ["nme"]', "items", "did you mean `name`"),
    ]:
        (report,) = search(source(more, table), "lamp").reports
        assert (report.status, message in report.problems[0]) == ("error", True)


def test_a_slow_view_is_reported_and_stopped(execute):
    endless = (
        "with recursive n(i) as (select 1 union all select i + 1 from n) select max(i) as id, 'lamp' as name from n"
    )
    execute("create view items as " + ("select 'lamp' || pg_sleep(100) as name" if execute.is_postgres else endless))
    assert search(source(top="timeout = 2"), "lamp").reports[0].status == "slow"
    deadline = time.monotonic() + 30
    while execute.is_postgres and execute("select 1 from pg_stat_activity where wait_event = 'PgSleep'"):
        assert time.monotonic() < deadline
        time.sleep(0.2)


@pytest.mark.parametrize("database", [pytest.param("postgresql", marks=pytest.mark.services)], indirect=True)
def test_a_view_that_writes_is_refused_and_no_password_is_shown(execute, database, monkeypatch):
    execute("create sequence counter")
    execute("create view items as select nextval('counter') as id, 'lamp' as name")
    assert "read-only" in search(source(), "lamp").reports[0].problems[0]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = database_url(database).set(password="s3cr@t/pw")
        for wrong in (url, url.set(port=closed.getsockname()[1]), url.set(query={"s3cr@t/pw": "1"})):
            monkeypatch.setenv("SHOP_DB", wrong.render_as_string(hide_password=False))
            done = CliRunner().invoke(search_command, ["sources.toml", "lamp"])
            plan = CliRunner().invoke(search_command, ["sources.toml", "lamp", "--plan"])
            assert (done.exit_code, "db: error" in done.output, "s3cr" in done.output + plan.output) == (1, True, False)


@pytest.mark.parametrize("database", [pytest.param("postgresql", marks=pytest.mark.services)], indirect=True)
def test_postgresql_s_own_types_are_searched(execute, recwarn):
    execute("create type mood as enum ('glad')")
    execute(r"""create materialized view items as select 'lamp'::char(9) as name, 12.5::money as price, 'glad'::mood as mood,
        point(1, 2) as place, '{"tag": "caf\u00e9\nlatte"}'::json as extra, 'infinity'::date as day, 'x'::bytea as data""")
    assert names("name:=lamp price:12..13 glad place:2 café latte day:infinity", source()) == ["lamp"]
    execute("create view stored as select name, extra::jsonb from items")
    assert names("café latte", source(table="stored")) == ["lamp"]
    assert not recwarn


def test_a_password_in_the_file_is_refused_without_being_repeated():
    with pytest.raises(elog.UsageError, match="holds a password") as raised:
        read_federation(write_sources('name = "db"\ndatabase = "postgresql://me:s3cret@127.0.0.1/x"\ntable = "t"'))
    assert "s3cret" not in str(raised.value)


def test_a_sqlite_file_is_neither_made_nor_changed():
    file = write_sources('name = "db"\ndatabase = "shop.db"\ntable = "items"')
    assert (search(file, "lamp").reports[0].status, Path("shop.db").exists()) == ("error", False)
    with closing(sqlite3.connect("shop.db")) as connection:
        connection.executescript("create table items (name); insert into items values (cast(x'6c616d7020e4' as text))")
    before = Path("shop.db").read_bytes()
    assert names("lamp") == ["lamp \ufffd"]
    assert CliRunner().invoke(search_command, [file, "lamp", "--format", "csv", "-o", "shop.db"]).exit_code != 0
    assert Path("shop.db").read_bytes() == before
