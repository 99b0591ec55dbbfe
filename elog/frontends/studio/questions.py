"""Why a node is extracted, and why it is not."""

from elog.engine.context import entered
from elog.engine.dom.objects import WebObject
from elog.errors import UsageError
from elog.frontends.studio.picks import Pick, host, twins
from elog.frontends.studio.workbench import Workbench
from elog.wrappers import explain
from elog.wrappers.explain.blame import Diagnosis, Focus, Inquiry
from elog.wrappers.explain.explanation import Explanation, describe

_MAX_PATTERNS = 30


def why(bench: Workbench, node: int, pattern: str | None = None) -> Explanation:
    """The proof, if the node is an instance, or else the literal that stops it. By default, of the closest pattern."""
    run, page = bench.run, bench.page
    Pick(node).text(page)
    if pattern is not None and pattern not in run.program.rules:
        raise UsageError(f"there is no pattern `{pattern}`")
    patterns = [pattern] if pattern else list(reversed(run.slots))[:_MAX_PATTERNS]
    if not patterns:
        raise UsageError("there is no pattern yet")
    same = twins(page, node)
    for name in patterns:
        reading = bench.reading(name)
        for value in (value for value in run.instances(name) if host(value, reading) in same):
            paths = (path for path, one in run.extraction.records.instances.items() if one == value)
            path = next((p for p in paths if p.rpartition(".")[2].split("[")[0] == run.field(name).key), None)
            if path:
                return explain.why(run.extraction, path)
            fact = next(fact for fact in run.extraction.database.facts(name) if fact[-1] == value)
            return explain.why_fact(run.extraction, name, fact)
    with entered(run.extraction.context):
        diagnoses = {name: _obstacle(bench, name, same) for name in patterns}
        name = max(
            diagnoses, key=lambda name: (diagnoses[name].saw_it, not diagnoses[name].through, diagnoses[name].rank)
        )
        best, subject = diagnoses[name], describe(page.object(node))
    if not (pattern or best.saw_it):
        return Explanation(f"no rule selects {subject}")
    span = best.culprit.span if best.culprit else None
    return Explanation(f"{subject} is no `{name}`: {best.reason}", best.lines, span)


def why_missing(bench: Workbench, target: str) -> Explanation:
    """For a pattern, or a path in the output."""
    return explain.why_not(bench.run.extraction, target)


def _obstacle(bench: Workbench, pattern: str, nodes: list[int]) -> Diagnosis:
    page = bench.page

    def holds_it(value: object) -> bool:
        if not isinstance(value, WebObject) or value.doc is not page.doc:
            return False
        (start, end), (inner_start, inner_end) = value.extent(), page.object(nodes[0]).extent()
        return host(value) in nodes or (start <= inner_start and inner_end <= end)

    def is_it(value: object) -> bool:
        return holds_it(value) and isinstance(value, WebObject) and host(value) in nodes

    is_record = bool(bench.run.field(pattern).fields)
    return Inquiry(bench.run.extraction).relation(pattern, Focus((), (), holds_it, holds_it if is_record else is_it))
