"""Market intelligence: cleanses offers, matches them across shops, keeps their prices, and reports on them."""

from importlib import import_module
from typing import TYPE_CHECKING

from elog.market.cleansing.money import Pricing
from elog.market.cleansing.vocabulary import Vocabulary
from elog.market.memory import Memory
from elog.market.offers import Offer, read_offers
from elog.market.reports.charts import history_chart, trend_chart
from elog.market.reports.market import Market
from elog.market.reports.page import html_report

if TYPE_CHECKING:
    from elog.market.matching.matcher import match
    from elog.market.warehouse import Warehouse

__all__ = [
    "Market",
    "Memory",
    "Offer",
    "Pricing",
    "Vocabulary",
    "Warehouse",
    "history_chart",
    "html_report",
    "match",
    "read_offers",
    "trend_chart",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # On demand: matching imports SciPy, and the warehouse needs an extra.
        module = {"match": "matching.matcher", "Warehouse": "warehouse"}.get(name)
        if module is None:
            raise AttributeError(f"module 'elog.market' has no attribute '{name}'")
        return getattr(import_module(f"elog.market.{module}"), name)
