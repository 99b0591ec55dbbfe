"""Runs a wrapper within a flow."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from elog.flows.errors import FlowError
from elog.flows.nodes import Origin, Record, Snapshot, frozen_page
from elog.flows.run import Run
from elog.page import Page
from elog.wrapper import Wrapper


def extract(
    run: Run, wrapper: str | Wrapper, source: Snapshot | Page, params: Mapping[str, object], load: Callable[[str], Page]
) -> Record:
    """The wrapper gets the flow's parameters of the same names. A breach of its model makes the run a failure."""
    name = wrapper if isinstance(wrapper, str) else repr(wrapper)
    if isinstance(wrapper, str):
        if wrapper not in run.outfit.wrappers:
            raise FlowError(f"there is no wrapper {run.outfit.script.beside(wrapper)} whose name is written out here")
        wrapper = run.outfit.wrappers[wrapper]
    declared = wrapper._extractor.program.directives.params
    values = {key: value for key, value in run.params.items() if key in declared} | dict(params)
    page = source if isinstance(source, Page) else frozen_page(source.live.markup, source.live.url)
    result = wrapper.extract(page, params=values, pages=load, recover=run.recover)
    if result.status == "error":
        raise FlowError(f"{name}: {result.problems[0]}")
    run.output.note(replace(one, field=None, message=f"{run.place()}: {name}: {one}") for one in result.problems)
    run.has_recovered |= result.recovered
    record: Record = Origin(result, source if isinstance(source, Snapshot) else None).record(result.data)
    return record
