"""One tuple's run on a worker."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from elog.adapters.adapter import Adapter
from elog.adapters.secrets import DISTINCT
from elog.jobs.dataflow.tables import TableRoute
from elog.jobs.outcomes import MAX_PAGE_BYTES, FailedPage, Task, TupleOutcome
from elog.output.text import to_json
from elog.output.writer import Record
from elog.result import Result
from elog.web.client import Client
from elog.web.errors import FetchError
from elog.web.gate import Gate
from elog.web.visits import Fetched, Visit

if TYPE_CHECKING:
    from elog.browser.pool import Browsers

_PASSING = ("browser", "time")
_MAX_PROBLEM_LENGTH = 1000
_MAX_DATAFLOW_PROBLEMS = 20


class WatchedClient(Client):
    """A source's client, with its connections, browsers and robots.txt, as one tuple uses it."""

    def __init__(self, shared: Client, gate: Gate) -> None:
        _ = shared._plain_http(), shared.user_agent  # made once, and not for each tuple
        vars(self).update(vars(shared))
        self._shared, self.gate = shared, gate
        self.loads = 0
        self.latest: Fetched | None = None
        self.met_outage = False
        self.under_way = set[int]()

    def browsers(self) -> "Browsers":
        return self._shared.browsers()

    def visit(self, visit: Visit) -> Fetched:
        return self._watched(super().visit, visit)

    def relay(self, visit: Visit) -> Fetched:
        """A browser's request. Only one for a page counts."""
        is_page = visit.relayed and visit.relayed.role == "page"
        return self._watched(super().relay, visit) if is_page else super().relay(visit)

    def _watched(self, fetch: Callable[[Visit], Fetched], visit: Visit) -> Fetched:
        self.under_way.add(id(visit))
        try:
            fetched = fetch(visit)
        except FetchError as error:
            self.met_outage |= error.trouble == "down"
            raise
        finally:
            self.under_way.discard(id(visit))
        with self._lock:
            self.loads, self.latest = self.loads + 1, fetched
        return fetched

    def failed_page(self, adapter: Adapter) -> FailedPage | None:
        if (page := self.latest) is None:
            return None
        text = page.body[:MAX_PAGE_BYTES].decode(errors="surrogateescape")
        body = adapter.secrets.hidden(text, DISTINCT).encode(errors="surrogateescape")
        url, is_cut = adapter.secrets.hidden(page.url), len(page.body) > MAX_PAGE_BYTES
        return FailedPage(url, page.headers.get("content-type"), body, is_cut)


def outcome_of(
    task: Task, inputs: Mapping[str, str], result: Result, adapter: Adapter, routes: Sequence[TableRoute] = ()
) -> TupleOutcome:
    """An error's data may be incomplete, so it gives no rows. A fault in the dataflow makes a success a failure."""
    record, troubles = adapter.record(result), list[tuple[str, str]]()
    model, routes = adapter.wrapper._model, routes if result.status != "error" else ()
    rows = {route.table: list(route.rows(model, record, inputs, troubles)) for route in routes}
    if troubles:
        own = [{"code": "dataflow", "field": place, "message": text} for place, text in troubles]
        problems = [*record.get("_problems", ()), *own[:_MAX_DATAFLOW_PROBLEMS]]
        record = {**record, "_status": "failure", "_problems": problems}
    status, text, is_down = record["_status"], to_json(record), any(p.code in _PASSING for p in result.problems)
    return TupleOutcome(task, status, text, time.time(), _problem(record), is_down, result.recovered, rows=rows)


def _problem(record: Record) -> str | None:
    if not record.get("_problems"):
        return None
    first, *others = record["_problems"]
    text = ": ".join(filter(None, (first["field"], first["message"]))) + f" (and {len(others)} more)" * bool(others)
    return (text + (f"; why: {first['why']}" if first.get("why") else ""))[:_MAX_PROBLEM_LENGTH]
