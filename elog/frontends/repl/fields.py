"""The fields of a model by name, as in `book.price`, and edits of one field that leave the rest of its model alone."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from elog.engine.diagnostics import ProgramError, Source, Span, did_you_mean
from elog.engine.syntax import ast
from elog.engine.syntax.parser import LEXEME, parse
from elog.engine.syntax.printer import format_source
from elog.errors import UsageError

Holder = ast.ModelDecl | ast.FieldDecl
FIELD = re.compile(
    r"""(?P<records>\.?(?:\w+\.)*)\w+[?*+]?(?:\s+as\s+(?:\w+|"[^"]*"))?\s*"""
    r"(?:(?P<type>:\s+[\w^]|:\w+\s*(?:\[.*\]\s*)?=)|(?:\[\s*\w+_count.*\]\s*)?[={])"
)
"""The start of a field that is typed on its own. No selector starts like this."""
_OPENING = "@model{"


def named_fields(statements: Iterable[ast.Syntax]) -> Iterator[tuple[str, ast.FieldDecl]]:
    """Each field of the models, after the names of its records. A record comes before its fields."""

    def below(holder: Holder, above: str) -> Iterator[tuple[str, ast.FieldDecl]]:
        for field in holder.fields:
            yield above + field.pattern, field
            yield from below(field, f"{above}{field.pattern}.")

    return (found for node in statements if isinstance(node, ast.ModelDecl) for found in below(node, ""))


def is_record(field: ast.FieldDecl) -> bool:
    return not (field.type or field.refers_to)


def heading(field: ast.FieldDecl) -> Span:
    """All of a field but the fields in it."""
    braces = (token.start() for token in _tokens(field.span) if token[0] == "{")
    after_paths = field.paths[-1].span.end if field.paths else 0
    return replace(field.span, end=next((start for start in braces if start >= after_paths), field.span.end))


def parse_fields(text: str) -> tuple[ast.FieldDecl, ...]:
    """Raises ProgramError, which points into `text`."""
    try:
        model, *others = parse(f"{_OPENING}{text}\n}}", "<input>").statements
    except ProgramError as error:
        typed = Source("<input>", text)

        def moved(span: Span) -> Span:
            start, end = (max(0, min(offset - len(_OPENING), len(text))) for offset in (span.start, span.end))
            return Span(typed, start, end)

        raise ProgramError(replace(one, span=moved(one.span)) for one in error.diagnostics) from None
    if others or not isinstance(model, ast.ModelDecl):
        raise UsageError("a `}` in this field closes nothing")
    return model.fields


def with_field(module: ast.Module, text: str, entry: str) -> str:
    """The source `text` with a field, which takes the place of one with its name. There need be no model yet.

    A record that is given without braces keeps its fields.
    """
    start = FIELD.match(entry)
    assert start is not None
    written = entry[start.end("records") :]
    is_bare = not start["type"] and not any(token[0] == "{" for token in LEXEME.finditer(written))
    new = parse_fields(written + "\n{}" * is_bare)
    fields, records = dict(named_fields(module.statements)), start["records"].strip(".")
    model = next((node for node in module.statements if isinstance(node, ast.ModelDecl)), None)
    holder: Holder | None = fields.get(records) if records else model
    if records and not (isinstance(holder, ast.FieldDecl) and is_record(holder)):
        hint = did_you_mean(records, [name for name, field in fields.items() if is_record(field)])
        hint = hint or f'add it first, as in `{records}+ = css("li")`'
        raise UsageError(f"the model has no record `{records}`; {hint}")
    if len(new) > 1:
        raise UsageError("give one field at a time")
    same = (
        one for one in (holder.fields if holder else ()) if (one.key or one.pattern) == (new[0].key or new[0].pattern)
    )
    old = next(same, None)
    if is_bare:
        body = text[heading(old).end : old.span.end] if old and is_record(old) else "{}"
        written = f"{heading(new[0]).text.rstrip()}\n{body}"
    if model is None or holder is None:
        return f"{text}{_formatted(f'{_OPENING}{written}{chr(10)}}}')}\n"
    closing = [token.start() for token in _tokens(holder.span) if token[0] == "}"][-1]
    before, after = text[model.span.start : old.span.start if old else closing], old.span.end if old else closing
    is_commented = "%" in written.rpartition("\n")[2]
    changed = before + written + "\n" * is_commented if old else f"{before.rstrip()}\n{written}\n"
    return text[: model.span.start] + _formatted(changed + text[after : model.span.end]) + text[model.span.end :]


def _formatted(model: str) -> str:
    return format_source(Source("<input>", model)).strip()


def _tokens(span: Span) -> Iterator[re.Match[str]]:
    return LEXEME.finditer(span.source.text, span.start, span.end)
