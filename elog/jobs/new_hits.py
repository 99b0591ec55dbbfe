"""The hits of a job's search that a delivery has not yet told of.

A hit is known once any delivered run has had it. So a source that is down holds up no other, and a hit that was out of
an answer for a while is not new when it is back.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from elog.engine.model import Model
from elog.federation import Hit, SourceReport
from elog.federation.hits import SourceRecord, identifiers, ranked
from elog.federation.output import hit_records
from elog.federation.sources import Federation
from elog.jobs.content import Content
from elog.jobs.ledger.reader import Ledger, Run
from elog.jobs.ledger.writer import PRUNED
from elog.jobs.searches import found_in
from elog.wrappers.output.writers import Record
from elog.wrappers.sites.queries import parse_query

_Identifier = tuple[Hashable, str | None]
"""With the source, if any, within which it proves nothing, as that has keys of its own."""
SUPERSEDED = "sent nothing, as a later run has been delivered"
"""The message of a stage that is done, but has told of none of its run's hits."""


@dataclass(frozen=True, slots=True)
class NewHits(Content):
    federation: Federation = field(kw_only=True)

    def read(
        self, ledger: Ledger, run: Run, format: str, *, with_inputs: bool = False
    ) -> tuple[Model, Iterator[Record]]:
        model, records = hit_records(self.hits(ledger, run), format, self._gaps(ledger, run))
        return model, iter(records)

    def hits(self, ledger: Ledger, run: Run) -> list[Hit]:
        """A hit is known if any of its records is, also from another source."""
        results = list(ledger.results(run.id, self.source))
        new = self.federation.merged([record for result in results for record in found_in(result)])
        for _, records in self._told(ledger, run.id):
            known = {identifier for record in records for identifier in self._identifiers(record)}
            owners = {owner for _, owner in known}
            new = [hit for hit in new if not any(self._is_among(record, known, owners) for record in hit.records)]
            if not new:
                break
        return ranked(new, parse_query(results[0].inputs["query"])) if new else []

    def needed_runs(self, ledger: Ledger, before: int) -> Iterator[int]:
        """The delivered runs that are the last to have had some record."""
        seen = set[Hashable]()
        for run, records in self._told(ledger, before):
            own = {identifier for record in records for identifier in self._lasting_identifiers(record)}
            if not own <= seen:
                yield run
            seen |= own

    def _told(self, ledger: Ledger, before: int) -> Iterator[tuple[int, list[SourceRecord]]]:
        """The records of each delivered run, the newest first."""
        for run in ledger.find_runs(lambda other: other.id < before and self.has_told(other) and other.note != PRUNED):
            yield run.id, [record for result in ledger.results(run.id, self.source) for record in found_in(result)]

    def _is_among(self, record: SourceRecord, known: set[_Identifier], owners: set[str | None]) -> bool:
        own = self._identifiers(record)
        return any(
            (identifier, other) in known
            for identifier, owner in own
            for other in owners
            if owner is None or other != owner
        )

    def _lasting_identifiers(self, record: SourceRecord) -> list[_Identifier]:
        """Its whole content counts only if nothing else identifies it, or each new price would keep a run."""
        content, *others = self._identifiers(record)
        return others or [content]

    def has_told(self, run: Run) -> bool:
        return any(own.name == self.stage and own.succeeded and own.message != SUPERSEDED for own in run.stages)

    def _identifiers(self, record: SourceRecord) -> Iterator[_Identifier]:
        owner = record.source if record.key and self.federation.heeds_own_keys else None
        yield from ((identifier, owner) for identifier in identifiers(record.row, self.federation.keys))
        if record.key:
            yield (record.source, record.key), None

    def _gaps(self, ledger: Ledger, run: Run) -> list[SourceReport]:
        return [
            SourceReport(own.source, "partial" if own.state == "failure" else "error", [], 0, 0, [own.problem or ""])
            for own in ledger.tuples(run.id, ("failure", "error"), source=self.source)
        ]
