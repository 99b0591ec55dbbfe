"""A result as an HTML table, for notebooks."""

from base64 import b64encode
from collections.abc import Iterable, Mapping
from hashlib import sha256
from html import escape
from importlib.resources import files
from itertools import islice
from typing import Any

from elog.engine.model import Model
from elog.text import clipped
from elog.wrappers.output.rows import layout
from elog.wrappers.output.serialization import plain_text

MAX_ROWS = 50
MAX_PROBLEMS = 10
MAX_CELL = 200


def html_table(model: Model, record: Mapping[str, Any]) -> str:
    """`record` is what `elog run` prints."""
    table, problems = layout(model), record.get("_problems", [])
    parts = [f"<p><strong>{record['_status']}</strong> {_text(record['_source'])}</p>"]
    if problems:
        items = [_problem(problem) for problem in problems[:MAX_PROBLEMS]]
        items += [f"… and {len(problems) - MAX_PROBLEMS:,} more"] if problems[MAX_PROBLEMS:] else []
        parts.append(f"<ul>{''.join(f'<li>{item}</li>' for item in items)}</ul>")
    rows = iter(table.rows(record))
    head = "".join(f"<th>{_text(name)}</th>" for name in table.types)
    body = ["".join(f"<td>{_text(value)}</td>" for value in row.values()) for row in islice(rows, MAX_ROWS)]
    parts.append(
        f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(f'<tr>{r}</tr>' for r in body)}</tbody></table>"
    )
    if more := sum(1 for _ in rows):
        parts.append(f"<p>The first {MAX_ROWS} of {MAX_ROWS + more:,} rows; <code>rows()</code> gives all.</p>")
    # Notebooks would otherwise typeset what stands between two prices in dollars.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _problem(problem: Mapping[str, Any]) -> str:
    field = f"<code>{_text(problem['field'])}</code>: " if problem["field"] else ""
    why = f"<br><small>{escape(plain_text(problem['why']))}</small>" if "why" in problem else ""
    return field + _text(problem["message"]) + why


def _text(value: object) -> str:
    text = plain_text(value)
    return escape(clipped(text, MAX_CELL))


# The frame and the style of a report: one HTML file that loads nothing.


def report_page(title: str, style: str, parts: Iterable[str], script: str = "") -> str:
    """`parts` are markup. No script but this one can run."""
    policy = "default-src 'none'; style-src 'unsafe-inline'"
    if script:
        policy += f"; script-src 'sha256-{b64encode(sha256(script.encode()).digest()).decode()}'"
    shared = files("elog.wrappers.output").joinpath("report.css").read_text(encoding="utf-8")
    head = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        f"<title>{escape(title)}</title>\n<style>\n{shared}{style}</style>\n<h1>{escape(title)}</h1>",
    ]
    return "\n".join([*head, *parts, *([f"<script>{script}</script>"] if script else []), "</html>\n"])


def section(heading: str, key: str, content: str) -> str:
    return f'<section>\n<header><h2>{heading}</h2>{key}</header>\n<div class="scroll">{content}</div>\n</section>'


def tiles(figures: Iterable[tuple[str, str, str]]) -> str:
    """Each is a class that gives its colour, a figure, and what that counts."""
    cells = "".join(f'<div class="{ink}"><b>{figure}</b>{words}</div>' for ink, figure, words in figures)
    return f'<div class="tiles">{cells}</div>'


def row(cells: Iterable[str], tag: str = "td") -> str:
    return f"<tr>{''.join(f'<{tag}>{cell}</{tag}>' for cell in cells)}</tr>"
