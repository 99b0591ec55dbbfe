"""The star schema, the raw offers, and what matching remembers."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Date, DateTime, Float, ForeignKey, Integer, Numeric, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "market_dim_source",
        Column("source_id", Integer, primary_key=True, autoincrement=False),
        Column("name", Text, nullable=False),
    )
    op.create_table(
        "market_dim_date",
        Column("day", Date, primary_key=True),
        Column("week", Text, nullable=False),
        Column("month", Text, nullable=False),
        Column("year", Integer, nullable=False),
        Column("weekday", Integer, nullable=False),
    )
    op.create_table(
        "market_dim_product",
        Column("product_id", Integer, primary_key=True, autoincrement=False),
        Column("name", Text, nullable=False),
        Column("category", Text),
        Column("brand", Text),
    )
    op.create_table(
        "market_dim_offer",
        Column("offer_id", Integer, primary_key=True, autoincrement=False),
        Column("source_id", Integer, ForeignKey("market_dim_source.source_id"), nullable=False),
        Column("product_id", Integer, ForeignKey("market_dim_product.product_id"), nullable=False),
        Column("code", Text, nullable=False),
        Column("fields", JSON, nullable=False),
        Column("last_seen", Date, nullable=False),
    )
    op.create_table(
        "market_load",
        Column("load_id", Integer, primary_key=True, autoincrement=False),
        Column("digest", Text, nullable=False, unique=True),
        Column("loaded_at", DateTime, nullable=False),
    )
    op.create_table(
        "market_fact_price",
        Column("offer_id", Integer, ForeignKey("market_dim_offer.offer_id"), primary_key=True),
        Column("day", Date, ForeignKey("market_dim_date.day"), primary_key=True, index=True),
        Column("product_id", Integer, ForeignKey("market_dim_product.product_id"), nullable=False, index=True),
        Column("source_id", Integer, ForeignKey("market_dim_source.source_id"), nullable=False),
        Column("load_id", Integer, ForeignKey("market_load.load_id"), nullable=False),
        Column("price", Numeric(19, 4)),
        Column("shipping", Numeric(19, 4)),
        Column("currency", Text),
    )
    op.create_table(
        "market_raw_offer",
        Column("load_id", Integer, ForeignKey("market_load.load_id"), primary_key=True),
        Column("position", Integer, primary_key=True),
        Column("offer_id", Integer, ForeignKey("market_dim_offer.offer_id"), nullable=False),
        Column("day", Date, nullable=False),
        Column("fields", JSON, nullable=False),
    )
    op.create_table(
        "market_visit",
        Column("source_id", Integer, ForeignKey("market_dim_source.source_id"), primary_key=True),
        Column("day", Date, ForeignKey("market_dim_date.day"), primary_key=True),
        Column("complete", Boolean, nullable=False),
    )
    op.create_table(
        "market_decision",
        Column("left_offer_id", Integer, ForeignKey("market_dim_offer.offer_id"), primary_key=True),
        Column("right_offer_id", Integer, ForeignKey("market_dim_offer.offer_id"), primary_key=True),
        Column("same", Boolean, nullable=False),
    )
    op.create_table(
        "market_doubt",
        Column("position", Integer, primary_key=True, autoincrement=False),
        Column("left_offer_id", Integer, ForeignKey("market_dim_offer.offer_id"), nullable=False),
        Column("right_offer_id", Integer, ForeignKey("market_dim_offer.offer_id"), nullable=False),
        Column("left_name", Text, nullable=False),
        Column("right_name", Text, nullable=False),
        Column("score", Float, nullable=False),
        Column("reason", Text),
    )
    op.create_table(
        "market_synonym",
        Column("word", Text, primary_key=True),
        Column("means", Text, nullable=False),
    )
