"""Renaming a pattern, changing its place in the model, and removing it."""

from elog.authoring.bench import Workbench
from elog.authoring.script import check_name
from elog.errors import UsageError


def reshape(
    bench: Workbench, pattern: str, name: str, cardinality: str | None = None, kind: str | None = None
) -> Workbench:
    bench.rules(pattern)
    if kind is not None and kind not in bench.runner.catalog.types:
        raise UsageError(f"there is no type `{kind}`")
    script = bench.script.with_shape(pattern, cardinality, kind)
    if name != pattern:
        check_name(name, bench.run.program.arities)
        bench.memory.verdicts[bench.page, name] = bench.memory.verdicts[bench.page, pattern]
        script = script.renamed(pattern, name)
    return bench.of(script)


def remove(bench: Workbench, pattern: str) -> Workbench:
    """Raises UsageError where other rules need it."""
    bench.rules(pattern)
    left = bench.of(bench.script.without(pattern))
    if errors := [d for d in bench.runner.diagnostics(left.source) if d.severity == "error"]:
        raise UsageError(f"`{pattern}` is still needed: without it, {errors[0].message}")
    return left
