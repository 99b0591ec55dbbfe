import pytest
from sqlalchemy import inspect, text

from elog.io.database import StorageError, open_engine, reading, upgrade
from elog.io.tables.sql import database_url


def script(folder, number, body):
    folder.mkdir(exist_ok=True)
    earlier = f"{number - 1:04}" if number > 1 else None
    head = f"from alembic import op\nrevision, down_revision = '{number:04}', {earlier!r}\n"
    (folder / f"{number:04}_step.py").write_text(f"{head}def upgrade():\n    {body}\n")


def tables(engine):
    with reading(engine) as connection:
        return sorted(inspect(connection).get_table_names())


@pytest.fixture
def engine(database):
    yield (engine := open_engine(database))
    engine.dispose()


def test_each_migration_runs_once_and_sets_of_tables_share_a_database(engine, tmp_path):
    script(tmp_path / "a", 1, "op.execute('create table one (x int)')")
    script(tmp_path / "b", 1, "op.execute('create table other (x int)')")
    upgrade(engine, tmp_path / "a", "a_version")
    script(tmp_path / "a", 2, "op.execute('create table two (x int)')")
    for name in "aab":
        upgrade(engine, tmp_path / name, f"{name}_version")
    assert tables(engine) == ["a_version", "b_version", "one", "other", "two"]


def test_a_failed_migration_leaves_nothing(engine, tmp_path):
    script(tmp_path / "a", 1, "op.execute('create table one (x int)')")
    script(tmp_path / "a", 2, "op.execute('no statement')")
    with pytest.raises(StorageError, match="syntax error"):
        upgrade(engine, tmp_path / "a", "a_version")
    assert tables(engine) == []


def test_a_newer_schema_is_refused(engine, tmp_path):
    for folder, number in (("old", 1), ("new", 1), ("new", 2)):
        script(tmp_path / folder, number, "pass")
    upgrade(engine, tmp_path / "new", "version")
    with pytest.raises(StorageError, match=r"has schema 0002 .* up to 0001; upgrade Elog"):
        upgrade(engine, tmp_path / "old", "version")


def test_a_reader_neither_waits_for_a_writer_nor_sees_it(engine):
    with engine.begin() as writer:
        writer.execute(text("create table t (x int)"))
    with reading(engine) as reader:
        with engine.begin() as writer:
            writer.execute(text("insert into t values (1)"))
            assert reader.scalar(text("select count(*) from t")) == 0
        assert reader.scalar(text("select count(*) from t")) == 0


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "a?b.db").write_text("plain text, long enough to be taken for a header " * 9)
    with pytest.raises(StorageError, match=r"a\?b\.db: file is not a database"):
        tables(open_engine("a?b.db", tmp_path))


def test_an_error_holds_no_password(postgres_server):
    with pytest.raises(StorageError, match="password authentication failed") as caught:
        tables(open_engine(postgres_server.set(password="hunter2").render_as_string(hide_password=False)))
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("scheme", ["postgres", "postgresql", "postgresql+psycopg"])
def test_postgres_gets_the_driver_that_the_extra_installs(scheme: str) -> None:
    assert database_url(f"{scheme}://127.0.0.1/x").drivername == "postgresql+psycopg"
