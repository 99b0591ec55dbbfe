"""The frame and the style of a report: one HTML file that loads nothing."""

from base64 import b64encode
from collections.abc import Iterable
from hashlib import sha256
from html import escape
from importlib.resources import files


def report_page(title: str, style: str, parts: Iterable[str], script: str = "") -> str:
    """`parts` are markup. No script but this one can run."""
    policy = "default-src 'none'; style-src 'unsafe-inline'"
    if script:
        policy += f"; script-src 'sha256-{b64encode(sha256(script.encode()).digest()).decode()}'"
    shared = files("elog.output").joinpath("report.css").read_text(encoding="utf-8")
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
