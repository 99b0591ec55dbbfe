"""Raw offers, matched products and their price history in a database, as a star schema."""

import elog.io.database  # noqa: F401  # says what to install if SQLAlchemy is missing
from elog.market.warehouse.warehouse import Loaded, Warehouse

__all__ = ["Loaded", "Warehouse"]
