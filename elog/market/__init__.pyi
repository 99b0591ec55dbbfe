# The package's public interface, which `__init__.py` reads.
from .cells import Pricing
from .matcher.matcher import match
from .matcher.memory import Memory
from .offers import Offer
from .reports.charts import history_chart, trend_chart
from .reports.formats import html_report
from .reports.market import Market
from .tables.reader import PriceTable, read_offers
from .vocabulary import Vocabulary
from .warehouse import Warehouse

__all__ = [
    "Market",
    "Memory",
    "Offer",
    "PriceTable",
    "Pricing",
    "Vocabulary",
    "Warehouse",
    "history_chart",
    "html_report",
    "match",
    "read_offers",
    "trend_chart",
]
