"""The hits of a job's search that a delivery has not yet told of.

As with other changes, a delivery goes on from the runs that it has delivered. But it does so source by source: each is
compared with its own last whole answer and the parts that it has given since. So a source that is down holds up no
other, and its hits are not new when it is back.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from elog.engine.model import Model
from elog.federation import Hit, SourceReport
from elog.federation.hits import SourceRecord, marks, ranked
from elog.federation.output import hit_records
from elog.federation.sources import Federation
from elog.jobs.content import Content
from elog.jobs.ledger.reader import Ledger, Run
from elog.jobs.searches import found_in
from elog.wrappers.output.writers import Record
from elog.wrappers.sites.queries import parse_query

_Mark = tuple[Hashable, str | None]
"""With the source, if any, within which it proves nothing, as that has keys of its own."""
SUPERSEDED = "sent nothing, as a later run has been delivered"
"""The message of a stage that is done, but has told of none of its run's hits."""


@dataclass(frozen=True, slots=True)
class News(Content):
    federation: Federation = field(kw_only=True)

    def read(
        self, ledger: Ledger, run: Run, format: str, *, with_inputs: bool = False
    ) -> tuple[Model, Iterator[Record]]:
        model, records = hit_records(self.hits(ledger, run), format, self._gaps(ledger, run))
        return model, iter(records)

    def hits(self, ledger: Ledger, run: Run) -> list[Hit]:
        """A hit is known if any of its records is, also from another source."""
        known = {mark for _, own in self.told(ledger, run.id) for mark in own}
        owners = {owner for _, owner in known}

        def is_known(record: SourceRecord) -> bool:
            return any(
                (mark, other) in known
                for mark, owner in self._marks(record)
                for other in owners
                if owner is None or other != owner
            )

        results = list(ledger.results(run.id, self.source))
        found = self.federation.merged([record for result in results for record in found_in(result)])
        new = [hit for hit in found if not any(map(is_known, hit.records))]
        return ranked(new, parse_query(results[0].inputs["query"])) if new else []

    def told(self, ledger: Ledger, before: int) -> Iterator[tuple[int, set[_Mark]]]:
        """The delivered runs that still count, the newest first, each with the marks that only it has."""
        open_sources = {tally.source for tally in ledger.run().sources if self.covers(tally.source)}
        seen = set[_Mark]()
        for run in ledger.find_runs(lambda other: other.id < before and self.has_told(other)):
            results = [result for result in ledger.results(run.id) if result.source in open_sources]
            own = {mark for result in results for record in found_in(result) for mark in self._marks(record)} - seen
            whole = {result.source for result in results if result.record["_status"] == "success"}
            if own or whole:
                yield run.id, own
            seen |= own
            open_sources -= whole
            if not open_sources:
                return

    def has_told(self, run: Run) -> bool:
        return any(own.name == self.stage and own.succeeded and own.message != SUPERSEDED for own in run.stages)

    def _marks(self, record: SourceRecord) -> Iterator[_Mark]:
        owner = record.source if record.key and self.federation.heeds_own_keys else None
        yield from ((mark, owner) for mark in marks(record.row, self.federation.keys))
        if record.key:
            yield (record.source, record.key), None

    def _gaps(self, ledger: Ledger, run: Run) -> list[SourceReport]:
        return [
            SourceReport(own.source, "partial" if own.state == "failure" else "error", [], 0, 0, [own.problem or ""])
            for own in ledger.tuples(run.id, ("failure", "error"), source=self.source)
        ]
