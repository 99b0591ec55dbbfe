"""Renders the Jinja templates of every package, and a result as a table for notebooks."""

import re
from collections.abc import Mapping
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from elog.engine.model import Model
from elog.text import clipped
from elog.wrappers.output.rows import layout
from elog.wrappers.output.serialization import plain_text

if TYPE_CHECKING:
    from jinja2 import Environment

MAX_ROWS = 50
MAX_PROBLEMS = 10
_PACKAGE = Path(__file__).parents[2]


def render(template: str, /, **values: object) -> str:
    """Fill in a template, which is named by its path below `elog/`. Every value is escaped."""
    return _environment().get_template(template).render(values)


def html_table(model: Model, record: Mapping[str, Any]) -> str:
    """`record` is what `elog run` prints."""
    table = layout(model)
    rows = iter(table.rows(record))
    shown = list(islice(rows, MAX_ROWS))
    problems = record.get("_problems", [])
    return render(
        "wrappers/output/templates/result.html",
        record=record,
        problems=problems[:MAX_PROBLEMS],
        problem_count=len(problems),
        columns=table.types,
        rows=shown,
        row_count=len(shown) + sum(1 for _ in rows),
    )


@cache
def _environment() -> "Environment":
    # Imported here, as most commands write no HTML and should not wait for these.
    from base64 import b64encode
    from hashlib import sha256

    from jinja2 import Environment, FunctionLoader, StrictUndefined
    from markupsafe import Markup

    environment = Environment(
        loader=FunctionLoader(_load_template), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters.update(
        clipped=clipped,
        plain_text=plain_text,
        thousands="{:,}".format,
        tenths="{:.1f}".format,
        sha256=lambda text: b64encode(sha256(text.encode()).digest()).decode(),
    )
    # For style sheets and scripts, which are not templates and must keep every byte.
    environment.globals["verbatim"] = lambda name: Markup((_PACKAGE / name).read_text(encoding="utf-8"))
    return environment


def _load_template(name: str) -> tuple[str, str, None]:
    """Without its indentation, which would be repeated for each cell of a large table."""
    file = _PACKAGE / name
    return re.sub(r"(?m)^ +", "", file.read_text(encoding="utf-8")), str(file), None
