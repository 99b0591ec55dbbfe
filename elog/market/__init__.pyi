# The package's public interface, which `__init__.py` reads.
from .matcher.matcher import match
from .memory import Memory
from .normalization.cells import Pricing
from .normalization.vocabulary import Vocabulary
from .offers import Offer, read_offers
from .reports.charts import history_chart, trend_chart
from .reports.market import Market
from .reports.page import html_report
from .warehouse import Warehouse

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
