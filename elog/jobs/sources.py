"""Opens all that a job names, so that every fault shows before anything runs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from elog.engine.builtins.registry import Registry
from elog.io.http.settings import Web
from elog.io.inputs.files import read_bytes
from elog.jobs.bundles import Bundle, load_plugins
from elog.jobs.cluster.settings import parse_resources
from elog.jobs.dataflow.tables import ResultTable, parse_tables
from elog.jobs.inputs import JobInputs, open_inputs
from elog.jobs.job import Job
from elog.wrappers.sites.adapter import Adapter, load_adapter, plugin_names
from elog.wrappers.sites.queries import Query, check_fields, matches, parse_condition

_USUAL_WEB = Web(retries=1)
"""One quick retry of a request. The plan's retries come later, and hold no thread meanwhile."""


@dataclass(frozen=True, slots=True)
class JobSource:
    adapter: Adapter
    bundle: Bundle
    when: Query | None
    resources: Mapping[str, float]


@dataclass(frozen=True, slots=True)
class Prepared:
    job: Job
    registries: Sequence[Registry]
    sources: Mapping[str, JobSource]
    tables: Sequence[ResultTable]
    inputs: JobInputs

    def tuples(self) -> Iterator[tuple[str, dict[str, str]]]:
        """Each row of the inputs, once for each source that takes it."""
        for row in self.inputs.rows:
            for name, source in self.sources.items():
                if source.when is None or matches(source.when, row):
                    yield name, row


def prepare(job: Job, input_names: Sequence[str] | None = None) -> Prepared:
    """With `input_names`, which are those of a run that goes on, the inputs are not opened."""
    job.cluster.tls_files()
    job.cluster.supplier_class()
    names = plugin_names(job.settings)
    with job.settings.blaming("plugins"):
        plugins = {name: read_bytes(Path(name)) if name.endswith(".py") else None for name in names}
        registries = load_plugins(plugins)
    adapters = {name: load_adapter(table, registries, _USUAL_WEB) for name, table in job.sources.items()}
    if input_names is None:
        needed = dict.fromkeys(name for adapter in adapters.values() for name in adapter.reads)
        inputs = open_inputs(job.settings.table("inputs"), list(needed))
    else:
        inputs = JobInputs(list(input_names), iter(()))
    models = {name: adapter.wrapper.model for name, adapter in adapters.items()}
    tables, sources = parse_tables(job.settings, job.name, models, inputs.names), {}
    for name, table in job.sources.items():
        (adapter := adapters[name]).check_inputs(table, inputs.names, "the inputs")
        check_fields(table, "when", when := parse_condition(table, "when"), inputs.names)
        job.cluster.check_can_carry(table, has_secrets=bool(adapter.secrets))
        routes = [result.route(name) for result in tables if name in result.sources]
        bundle = Bundle.pack(adapter, routes, plugins, registries)
        sources[name] = JobSource(adapter, bundle, when, parse_resources(table))
    return Prepared(job, registries, sources, tables, inputs)
