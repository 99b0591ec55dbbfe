"""A run after an edit, which derives only what the edit has changed."""

from collections.abc import Mapping
from functools import cached_property

from elog.engine.context import entered
from elog.engine.runtime.documents import Loader
from elog.engine.runtime.evaluation import Evaluation, InstanceRow
from elog.engine.runtime.records import Records
from elog.wrappers.extraction import Extraction, Extractor


def can_follow(earlier: Extraction, extractor: Extractor, params: Mapping[str, object]) -> bool:
    """Whether the earlier run's facts are all that its rules left behind, and came from the same inputs."""
    context = earlier.context
    has_effects = earlier.extractor.follows_links or context.miscalculations or context.met_broken_json
    is_alike = context.params == params and earlier.extractor.rows == extractor.rows
    return is_alike and not (has_effects or extractor.follows_links)


class Rerun(Extraction):
    """A traced run on an earlier run's page. Where the compiler has kept a relation's rules, this keeps its facts."""

    def __init__(self, extractor: Extractor, earlier: Extraction, load: Loader) -> None:
        self._earlier, self._parsed = earlier.database, earlier.context.parsed
        super().__init__(extractor, earlier.page, earlier.document, earlier.context.params, load, True, {})
        del self._earlier  # or each run would keep all those before it

    def _derive(self, evaluation: Evaluation, traced: bool) -> dict[str, InstanceRow]:
        earlier, program = self._earlier, self.extractor.program
        self.context.parsed.update(self._parsed)
        kept = {name for name, rules in program.rules.items() if rules[0] is earlier.rules.get(name, [None])[0]}
        self.database.relations.update((name, earlier.relations[name]) for name in kept)
        evaluation.room -= sum(
            len(earlier.facts(name)) - len(self.extractor.base_facts.starting[name]) for name in kept
        )
        evaluation.run(stratum for stratum in program.strata if not stratum.relations <= kept)
        return {}

    def _read(self, traced: bool) -> None:
        """Without a model every pattern is output, so reading waits until someone asks."""
        program = self.extractor.program
        if not program.model.inferred or program.directives.checks:
            super()._read(traced)

    @cached_property
    def records(self) -> Records:  # type: ignore[override]
        with entered(self.context):
            super()._read(True)
        return self.records
