"""`[market]`: a run's results go into the warehouse, and from there into reports and alerts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from urllib.parse import urlsplit

from elog.engine.diagnostics import is_standard
from elog.engine.values.moments import parse_date
from elog.errors import InputError
from elog.io.settings import SettingsTable
from elog.jobs.job import PreparedJob
from elog.jobs.ledger.reader import Ledger, Run, StoredResult
from elog.jobs.reports import Alerts
from elog.market import Market, Offer, Pricing, Vocabulary, Warehouse
from elog.market.offers import OfferReader
from elog.market.reports.formats import format_of, write_report
from elog.market.reports.timeline import KINDS, PriceAlert
from elog.wrappers.sites.adapter import Adapter

_MOST_DETAILS = 50


def parse_cleansing(table: SettingsTable) -> tuple[Pricing, Vocabulary | None]:
    currency = table.get("currency", str, "") or None
    shipping = table.get("shipping", bool, False)
    rates = table.table("rates")
    with table.blaming("currency"):
        Pricing(currency)
    factors = {name: rate if isinstance(rate, str) else rates.get(name, float) for name, rate in rates.values.items()}
    with table.blaming("rates"):
        pricing = Pricing(currency, factors, shipping)
    words = table.path("vocabulary") if "vocabulary" in table.values else None
    with table.blaming("vocabulary"):
        return pricing, Vocabulary.read(words) if words else None


def _fits_any_shop(adapter: Adapter) -> bool:
    """A standard wrapper, on addresses that the inputs give whole."""
    is_open = bool(adapter.url.parts) and not isinstance(adapter.url.parts[0], str)
    return is_open and any(map(is_standard, adapter.wrapper.extractor.program.linked.modules))


class MarketStage:
    def __init__(self, prepared: PreparedJob) -> None:
        self.job = prepared.job
        table = prepared.job.settings.table("market")
        table.allow(
            "own", "sources", "shop", "id", "currency", "rates", "shipping", "vocabulary", "day", "reports", "alert_on"
        )
        sources = table.choices("sources", list(prepared.sources), list(prepared.sources))
        self.shop_input = table.choice("shop", prepared.inputs.names) if "shop" in table.values else ""
        self.of_many_shops = {
            name for name in sources if self.shop_input or _fits_any_shop(prepared.sources[name].adapter)
        }
        self.own = table.get("own", str, "") or None
        if self.own and not self.of_many_shops:
            table.choice("own", sources)
        id = table.get("id", str, "")
        self.pricing, self.vocabulary = parse_cleansing(table)
        with table.blaming("id" if id else "sources"):
            self.readers = {
                name: OfferReader(name, prepared.sources[name].adapter.wrapper.model, id) for name in sources
            }
        self.reports = [table.file.parent / name for name in table.texts("reports", ())]
        if any(format_of(file) == "text" for file in self.reports):
            table.fail("reports", "must be files whose names end in .html, .xlsx or .csv")
        self.day_input = table.choice("day", prepared.inputs.names) if "day" in table.values else ""
        self.alert_on = table.choices("alert_on", KINDS, KINDS)

    def __call__(self, ledger: Ledger, run: Run) -> str:
        # The own shop comes first, so that products take its names.
        offers = sorted(self._offers(ledger, run), key=lambda offer: offer.source != self.own)
        # An offer that is missing from a page that could not be read has not ended.
        partial = {tally.source for tally in run.sources if tally.success < tally.total}
        if partial & self.of_many_shops:
            partial |= {offer.source for offer in offers} - self.readers.keys()
        database = ledger.engine.url.render_as_string(hide_password=False)
        with Warehouse(database, vocabulary=self.vocabulary, pricing=self.pricing) as warehouse:
            # A run has all that its sources list, so it takes the place of the day's earlier run.
            loaded = warehouse.load(offers, partial=partial, replace=True, lang="en")
            market = Market(warehouse, self.own, pricing=self.pricing, vocabulary=self.vocabulary)
            if loaded.offers and self.job.channels:
                days = {offer.values["date"] for offer in offers}
                alerts = [alert for alert in market.alerts() if str(alert.date) in days and alert.kind in self.alert_on]
                self._alert(run, alerts)
            for file in self.reports:
                write_report(market, file)
        return str(loaded)

    def _offers(self, ledger: Ledger, run: Run) -> Iterator[Offer]:
        for source, reader in self.readers.items():
            for result in ledger.results(run.id, source):
                day: date | None = run.started.astimezone().date()
                if self.day_input:
                    day = parse_date(result.inputs[self.day_input])
                if day is None:
                    raise InputError(f"tuple {result.number}: the input `{self.day_input}` is not a date")
                shop = self._shop_of(result) if source in self.of_many_shops else source
                yield from (replace(offer, source=shop) for offer in reader.offers(result.record, day))

    def _shop_of(self, result: StoredResult) -> str:
        named = result.inputs.get(self.shop_input, "").strip()
        return named or (urlsplit(result.record.get("_source") or "").hostname or result.source).removeprefix("www.")

    def _alert(self, run: Run, alerts: Sequence[PriceAlert]) -> None:
        if alerts:
            counts = Counter[str](alert.kind for alert in alerts)
            headline = ", ".join(f"{kind}: {counts[kind]:,}" for kind in KINDS if counts[kind])
            details = list(map(str, alerts[:_MOST_DETAILS]))
            Alerts(self.job).put("market", run, headline, details, counts=dict(counts))
