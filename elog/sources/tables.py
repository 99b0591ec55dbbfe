"""Rows for relations, from CSV files and SQL databases."""

from elog.sources.csv_tables import read_csv
from elog.sources.sql_tables import read_sql

__all__ = ["read_csv", "read_sql"]
