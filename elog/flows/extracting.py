"""Runs a wrapper within a flow."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from elog.flows.errors import FlowError
from elog.flows.nodes import Provenance, Record, Snapshot, frozen_page
from elog.flows.run import FlowRun
from elog.page import RawPage
from elog.wrapper import Wrapper


def extract(
    run: FlowRun,
    wrapper: str | Wrapper,
    source: Snapshot | RawPage,
    params: Mapping[str, object],
    load: Callable[[str], RawPage],
) -> Record:
    """The wrapper gets the flow's parameters of the same names. A breach of its model makes the run a failure."""
    name = wrapper if isinstance(wrapper, str) else repr(wrapper)
    if isinstance(wrapper, str):
        if wrapper not in run.outfit.wrappers:
            raise FlowError(f"there is no wrapper {run.outfit.script.beside(wrapper)} whose name is written out here")
        wrapper = run.outfit.wrappers[wrapper]
    declared = wrapper._extractor.program.directives.params
    values = {key: value for key, value in run.params.items() if key in declared} | dict(params)
    page = source if isinstance(source, RawPage) else frozen_page(source.live.markup, source.live.url)
    result = wrapper.extract(page, params=values, pages=load, recover=run.recover)
    if result.status == "error":
        raise FlowError(f"{name}: {result.problems[0]}")
    run.output.note(replace(one, field=None, message=f"{run.place()}: {name}: {one}") for one in result.problems)
    run.has_recovered |= result.recovered
    record: Record = Provenance(result, source if isinstance(source, Snapshot) else None).record(result.data)
    return record
