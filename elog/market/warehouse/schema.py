"""The warehouse's tables as they are now. A change here needs a migration."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Date,
    DateTime,
    Float,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Numeric,
    Table,
    Text,
    false,
)

metadata = MetaData()
_MONEY = Numeric(19, 4).with_variant(Numeric(), "postgresql")  # SQLite keeps every digit whatever the type says

sources = Table(
    "market_dim_source",
    metadata,
    Column("source_id", Integer, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False),
)
dates = Table(
    "market_dim_date",
    metadata,
    Column("day", Date, primary_key=True),
    Column("week", Text, nullable=False),
    Column("month", Text, nullable=False),
    Column("year", Integer, nullable=False),
    Column("weekday", Integer, nullable=False),
)
products = Table(
    "market_dim_product",
    metadata,
    Column("product_id", Integer, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False, index=True),
    Column("category", Text),
    Column("brand", Text),
)
offers = Table(
    "market_dim_offer",
    metadata,
    Column("offer_id", Integer, primary_key=True, autoincrement=False),
    Column("source_id", Integer, ForeignKey(sources.c.source_id), nullable=False),
    Column("product_id", Integer, ForeignKey(products.c.product_id), nullable=False, index=True),
    Column("code", Text, nullable=False),
    Column("fields", JSON, nullable=False),
    Column("last_seen", Date, nullable=False),
    Column("name", Text),
    Column("traits", JSON),
    Index("ix_market_dim_offer_code", "code", postgresql_using="hash"),
)
loads = Table(
    "market_load",
    metadata,
    Column("load_id", Integer, primary_key=True, autoincrement=False),
    Column("digest", Text, nullable=False),
    Column("loaded_at", DateTime, nullable=False),
)
prices = Table(
    "market_fact_price",
    metadata,
    Column("offer_id", Integer, ForeignKey(offers.c.offer_id), primary_key=True),
    Column("day", Date, ForeignKey(dates.c.day), primary_key=True, index=True),
    Column("product_id", Integer, ForeignKey(products.c.product_id), nullable=False, index=True),
    Column("source_id", Integer, ForeignKey(sources.c.source_id), nullable=False),
    Column("load_id", Integer, ForeignKey(loads.c.load_id), nullable=False),
    Column("price", _MONEY),
    Column("shipping", _MONEY),
    Column("currency", Text),
    Column("shipping_terms", Text),
    Column("missing", Boolean, nullable=False, server_default=false()),  # no list of that day has the offer
)
raw_offers = Table(
    "market_raw_offer",
    metadata,
    Column("load_id", Integer, ForeignKey(loads.c.load_id), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("offer_id", Integer, ForeignKey(offers.c.offer_id), nullable=False),
    Column("day", Date, nullable=False),
    Column("fields", JSON, nullable=False),
)
# What one load holds of one source's day.
lists = Table(
    "market_list",
    metadata,
    Column("source_id", Integer, ForeignKey(sources.c.source_id), primary_key=True),
    Column("day", Date, ForeignKey(dates.c.day), primary_key=True),
    Column("load_id", Integer, ForeignKey(loads.c.load_id), primary_key=True),
    Column("complete", Boolean, nullable=False),
)
decisions = Table(
    "market_decision",
    metadata,
    Column("left_offer_id", Integer, ForeignKey(offers.c.offer_id), primary_key=True),
    Column("right_offer_id", Integer, ForeignKey(offers.c.offer_id), primary_key=True),
    Column("same", Boolean, nullable=False),
    Column("number", Integer, nullable=False, server_default="0"),
    Column("decided_at", DateTime),
    Column("effects", JSON),
)
doubts = Table(
    "market_doubt",
    metadata,
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("left_offer_id", Integer, ForeignKey(offers.c.offer_id), nullable=False),
    Column("right_offer_id", Integer, ForeignKey(offers.c.offer_id), nullable=False),
    Column("left_name", Text, nullable=False),
    Column("right_name", Text, nullable=False),
    Column("score", Float, nullable=False),
    Column("reason", Text),
)
terms = Table(
    "market_term",
    metadata,
    Column("term", Text, primary_key=True),
    Column("offer_id", Integer, ForeignKey(offers.c.offer_id), primary_key=True, index=True),
    Column("source_id", Integer, nullable=False),
    sqlite_with_rowid=False,
)
layouts = Table(
    "market_layout",
    metadata,
    Column("source_id", Integer, ForeignKey(sources.c.source_id), primary_key=True, autoincrement=False),
    Column("roles", JSON),
    Column("choices", JSON),
)
synonyms = Table(
    "market_synonym",
    metadata,
    Column("word", Text, primary_key=True),
    Column("means", Text, nullable=False),
)
