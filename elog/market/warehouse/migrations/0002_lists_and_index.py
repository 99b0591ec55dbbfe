"""Several lists for a source's day, an index of the offers, decisions that can be undone, and tables' layouts.

The warehouse fills the index, and the offers' names and traits, when it finds them empty.
"""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Date, DateTime, ForeignKey, Integer, Numeric, Text, false

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    if op.get_bind().dialect.name == "sqlite":
        _rebuild_loads()
    else:
        op.drop_constraint("market_load_digest_key", "market_load")
        for column in ("price", "shipping"):
            op.alter_column("market_fact_price", column, type_=Numeric())
    op.add_column("market_dim_offer", Column("name", Text))
    op.add_column("market_dim_offer", Column("traits", JSON))
    op.add_column("market_fact_price", Column("shipping_terms", Text))
    op.add_column("market_fact_price", Column("missing", Boolean, nullable=False, server_default=false()))
    op.add_column("market_decision", Column("number", Integer, nullable=False, server_default="0"))
    op.add_column("market_decision", Column("decided_at", DateTime))
    op.add_column("market_decision", Column("effects", JSON))
    op.create_index("ix_market_dim_offer_code", "market_dim_offer", ["code"], postgresql_using="hash")
    op.create_index("ix_market_dim_offer_product_id", "market_dim_offer", ["product_id"])
    op.create_index("ix_market_dim_product_name", "market_dim_product", ["name"])
    op.create_table(
        "market_term",
        Column("term", Text, primary_key=True),
        Column("offer_id", Integer, ForeignKey("market_dim_offer.offer_id"), primary_key=True, index=True),
        Column("source_id", Integer, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "market_layout",
        Column("source_id", Integer, ForeignKey("market_dim_source.source_id"), primary_key=True, autoincrement=False),
        Column("roles", JSON),
        Column("choices", JSON),
    )
    _visits_to_lists()


def _rebuild_loads() -> None:
    """SQLite cannot drop the constraint that digests are unique."""
    op.execute("PRAGMA defer_foreign_keys = ON")
    op.execute("CREATE TEMPORARY TABLE market_old_load AS SELECT * FROM market_load")
    op.drop_table("market_load")
    op.create_table(
        "market_load",
        Column("load_id", Integer, primary_key=True, autoincrement=False),
        Column("digest", Text, nullable=False),
        Column("loaded_at", DateTime, nullable=False),
    )
    op.execute("INSERT INTO market_load SELECT * FROM market_old_load")
    op.drop_table("market_old_load")


def _visits_to_lists() -> None:
    op.create_index("ix_market_raw_offer_day", "market_raw_offer", ["offer_id", "day"])
    op.execute(
        """UPDATE market_fact_price SET missing = TRUE WHERE price IS NULL AND NOT EXISTS (
            SELECT 1 FROM market_raw_offer r WHERE r.offer_id = market_fact_price.offer_id
            AND r.day = market_fact_price.day AND r.load_id = market_fact_price.load_id)"""
    )
    op.drop_index("ix_market_raw_offer_day", "market_raw_offer")
    op.create_table(
        "market_list",
        Column("source_id", Integer, ForeignKey("market_dim_source.source_id"), primary_key=True),
        Column("day", Date, ForeignKey("market_dim_date.day"), primary_key=True),
        Column("load_id", Integer, ForeignKey("market_load.load_id"), primary_key=True),
        Column("complete", Boolean, nullable=False),
    )
    op.execute(
        """INSERT INTO market_list SELECT f.source_id, f.day, max(f.load_id), v.complete
        FROM market_fact_price f JOIN market_visit v ON v.source_id = f.source_id AND v.day = f.day
        WHERE NOT f.missing GROUP BY f.source_id, f.day, v.complete"""
    )
    op.drop_table("market_visit")
