"""Edits source text in place. Whatever an edit does not name stays as it is, and no comment is lost."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from elog.engine.diagnostics import Span
from elog.engine.syntax import ast
from elog.engine.syntax.parser import LEXEME
from elog.engine.syntax.printer import comments_of

_END_OF_LINE = re.compile(r"[ \t]*(?:%[^\n]*)?(?=\n|\Z)")


class Splice(NamedTuple):
    start: int
    end: int
    text: str


def replacing(node: ast.Syntax, text: str) -> Splice:
    return Splice(node.span.start, node.span.end, text)


def spliced(text: str, splices: Iterable[Splice], offset: int = 0) -> str:
    """`offset` is where `text` starts in the file. Insertions at one place stay in their order."""
    for start, end, new in sorted(splices, key=lambda splice: splice[:2])[::-1]:
        text = text[: start - offset] + new + text[end - offset :]
    return text


def edited(node: ast.Syntax, splices: Iterable[Splice]) -> str:
    return spliced(node.span.text, splices, node.span.start)


def beside(rule: ast.Rule, text: str) -> Splice:
    """Adds rules after one, and after the comment on its line. A copy does not repeat the original's comments."""
    rest = _END_OF_LINE.match(rule.span.source.text, rule.span.end)
    at = rest.end() if rest else rule.span.end
    bare = LEXEME.sub(lambda token: "" if token.lastgroup == "comment" else token[0], text)
    lines = [line.rstrip() for line in bare.split("\n") if line.strip()] if bare != text else [text]
    return Splice(at, at, "\n" + indent_of(rule.span) + "\n".join(lines))


def above(rule: ast.Rule, text: str) -> Splice:
    """Adds rules before one, and before the comments that lead up to it, which are about it."""
    lead = re.search(r"(?m)(?:^[ \t]*%.*\n)*[ \t]*\Z", rule.span.source.text[: rule.span.start])
    start = lead.start() if lead and lead.start() else rule.span.start
    return Splice(start, start, f"{text}\n")


def at_end(text: str, rules: str) -> Splice:
    return Splice(len(text), len(text), "\n" * (not text.endswith("\n")) + f"\n{rules}\n")


def instead_of(rules: Sequence[ast.Rule], text: str) -> list[Splice]:
    """The text has a rule a line. They take the place of the first rule, aligned as that was, and the others go."""
    width = rules[0].span.text.split("\n")[0].find(":-")
    parts = (line.partition(" :- ") for line in text.split("\n"))
    first, *more = (f"{head + ' ':<{max(width, 0)}}:- {body}" if neck else head for head, neck, body in parts)
    splices = [replacing(rules[0], _under_comments(rules[0], rules[0].span.text, first))]
    splices += [beside(rules[0], line) for line in more]
    for rule in rules[1:]:
        comments, source = _under_comments(rule, rule.span.text, ""), rule.span.source.text
        is_own_line = not comments and rule.span.column == 1 and source[rule.span.end : rule.span.end + 1] == "\n"
        splices.append(Splice(rule.span.start, rule.span.end + is_own_line, comments))
    return splices


def with_body(rule: ast.Rule, changes: Mapping[int, str | None], range_text: str | None = None) -> str:
    """The rule with other literals at these positions, or none. `range_text` replaces its range, and may be empty."""
    spans = [literal.span for literal in rule.body]
    last = max(n for n in range(len(spans)) if changes.get(n, "") is not None)
    splices = [Splice(spans[last].end, spans[-1].end, "")] if last < len(spans) - 1 else []
    for n, text in changes.items():
        if n <= last:
            splices.append(Splice(spans[n].start, spans[n + 1].start if text is None else spans[n].end, text or ""))
    if range_text is not None:
        end = rule.range.span.end if rule.range else spans[-1].end
        splices.append(Splice(spans[-1].end, end, f" {range_text}".rstrip()))
    removed = "\n".join(rule.span.source.text[start:end] for start, end, _ in sorted(splices))
    return _under_comments(rule, removed, edited(rule, splices))


def _under_comments(rule: ast.Rule, removed: str, text: str) -> str:
    """The comments in what is removed move above the rule."""
    return "".join(f"{comment}\n{indent_of(rule.span)}" for comment in comments_of(removed)) + text


def indent_of(span: Span) -> str:
    before = span.source.text[span.start - span.column + 1 : span.start]
    return "" if before.strip() else before
