"""A funnel as lines: each literal, with the candidates that it leaves."""

from collections.abc import Iterator, Sequence

from elog.compiler.ir import variables
from elog.explain.explanation import Line
from elog.explain.funnel import MAX_ROWS, Funnel, Stage
from elog.explain.queries import is_named
from elog.explain.wording import code, is_document, located
from elog.phrases import counted

_MAX_REJECTED = 3


def funnel_lines(funnel: Funnel, findings: Sequence[Line], *, fails_in_range: bool = False) -> Iterator[Line]:
    """`findings` go under the literal where the candidates ran out."""
    end = funnel.dead_end
    for stage in funnel.stages:
        if stage is end:
            left = f"{counted(len(stage.unwanted), 'candidate')}, but not that" if stage.unwanted else "none left"
            yield Line("failed", code(stage.literal), left, (*_rejected(stage), *findings))
        elif stage.left:
            left = counted(len(stage.left), "candidate") + (" or more" if len(stage.left) >= MAX_ROWS else "")
            yield Line("passed", code(stage.literal), left, () if end else (*_rejected(stage),))
        else:
            yield Line("skipped", code(stage.literal))
    bounds = funnel.rule.rule.origin.range
    if bounds and fails_in_range:
        yield Line("failed", code(bounds), "none left", tuple(findings))
    elif bounds and funnel.stages and funnel.stages[0].literal in funnel.rule.rule.origin.body:
        yield Line("skipped" if end else "passed", code(bounds))


def _rejected(stage: Stage) -> Iterator[Line]:
    """The values that came to a literal and got no further: those of the variable that was bound last."""
    used = {var for goal in stage.goals for var in variables(goal) if is_named(var)}
    var = next((var for var in reversed(stage.entered[0]) if var in used), None)
    values = list(dict.fromkeys(row[var] for row in stage.rejected if not is_document(row[var]))) if var else []
    yield from (located(value, f"not for {var.name} = ") for value in values[:_MAX_REJECTED] if var)
    if len(values) > _MAX_REJECTED:
        yield Line("note", f"… and {len(values) - _MAX_REJECTED:,} more")
