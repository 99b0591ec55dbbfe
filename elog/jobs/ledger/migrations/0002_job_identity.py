"""Jobs apart from their names, the time that runners have worked, and the models of a run's earlier results."""

import sqlalchemy as sql
from alembic import op

revision, down_revision = "0002", "0001"


def upgrade() -> None:
    op.create_table(
        "elog_jobs",
        sql.Column("key", sql.Text, primary_key=True),
        sql.Column("name", sql.Text, nullable=False),
        sql.Column("file", sql.Text),
        sql.Column("host", sql.Text),
    )
    op.add_column("elog_runs", sql.Column("job_key", sql.Text, nullable=False, server_default=""))
    op.add_column("elog_runs", sql.Column("seconds", sql.Double, nullable=False, server_default="0"))
    op.add_column("elog_sources", sql.Column("earlier_models", sql.JSON, nullable=False, server_default="[]"))
    op.add_column("elog_results", sql.Column("earlier_model", sql.Integer))
    op.drop_index("ix_elog_runs_job", "elog_runs")
    op.create_index("ix_elog_runs_job_key", "elog_runs", ["job_key"])
    op.execute("INSERT INTO elog_jobs (key, name) SELECT DISTINCT job, job FROM elog_runs")
    # Pauses were not noted, so an old run has worked from its start to its last sign of life.
    end = "coalesce(finished, seen, started)"
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    seconds = (
        f"(julianday({end}) - julianday(started)) * 86400" if is_sqlite else f"extract(epoch FROM {end} - started)"
    )
    op.execute(f"UPDATE elog_runs SET job_key = job, seconds = {seconds}")
