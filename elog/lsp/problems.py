"""Diagnostics as the editor shows them, and their quick fixes."""

import re
from collections.abc import Iterator

from lsprotocol import types

from elog.checking import in_context
from elog.compiler.link import Linked
from elog.diagnostics import Diagnostic, Span
from elog.lsp.buffers import Buffer, Buffers, import_target
from elog.syntax import ast
from elog.syntax.parser import LEXEME

_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}
_GUESS = re.compile(r"did you mean `(.+)`\?$|for a CSS selector, write (css\(.+\))$")
_NAMES_ITS_CULPRIT_FIRST = {"unfilled-field", "model"}


def problems(buffer: Buffer, buffers: Buffers) -> Iterator[tuple[Diagnostic, types.Diagnostic]]:
    checked = buffers.checked(buffer)
    for found in in_context(checked, buffers.all_checked()):
        span, message, related = found.span, found.message, None
        if span.source.name != checked.name:
            related = [types.DiagnosticRelatedInformation(buffers.location(span), message)]
            span, message = _import_of(span.source.name, checked.linked), f"{span}: {message}"
        shown = types.Diagnostic(
            buffer.range(span.start, span.end),
            f"{message}\n{found.hint}" if found.hint else message,
            severity=_SEVERITIES[found.severity],
            code=found.code,
            source="elog",
            tags=[types.DiagnosticTag.Unnecessary] if found.code.startswith("unused") else None,
            related_information=related,
        )
        yield found, shown


def _import_of(name: str, linked: Linked) -> Span:
    """The main file's `@import` that leads to a file."""
    main, module = next(iter(linked.modules.items()))
    for node in module.statements:
        if isinstance(node, ast.Import):
            reached = [import_target(node.path, node.span.source)]
            for file in reached:
                reached += linked.imports.get(file, set()) - {main, *reached}
            if name in reached:
                return node.span
    return Span(module.span.source, 0, 0)


def quick_fixes(buffer: Buffer, buffers: Buffers, wanted: types.Range) -> Iterator[types.CodeAction]:
    for found, shown in problems(buffer, buffers):
        if found.span.source == buffer.source and shown.range.start <= wanted.end and wanted.start <= shown.range.end:
            for title, start, end, text in _fixes(found):
                edit = types.WorkspaceEdit({buffer.uri: [types.TextEdit(buffer.range(start, end), text)]})
                yield types.CodeAction(title, types.CodeActionKind.QuickFix, [shown], edit=edit)


def _fixes(found: Diagnostic) -> Iterator[tuple[str, int, int, str]]:
    span = found.span
    guess = _GUESS.search(found.hint or found.message)
    if guess and (first := LEXEME.match(span.text)):
        text = guess[1] or guess[2]
        # The span has to be the misspelt word or string, or else a field or an option that starts with it.
        if first[0] == span.text or found.code in _NAMES_ITS_CULPRIT_FIRST:
            text = "$" * (found.code == "unknown-parameter") + text
            text = f'"{text}"' if first.lastgroup == "string" and text.isidentifier() else text
            yield f"Change to {text}", span.start, span.start + len(first[0]), text
    if found.code == "lone-variable":
        yield f"Change to _{span.text}", span.start, span.end, f"_{span.text}"
    elif found.code == "syntax" and "no full stop" in found.message:
        yield "Add the full stop", span.start, span.end, "."
