"""Gives a predicate, a field, a parameter or a variable another name, wherever it stands."""

import re
from collections.abc import Sequence
from pathlib import Path

from elog.engine.compiler.ir import ROOT
from elog.engine.compiler.linker import Linked
from elog.engine.diagnostics import Span, is_schema, is_standard
from elog.engine.syntax import ast
from elog.errors import UsageError
from elog.frontends.lsp.symbols import Occurrence, occurrences, same_as
from elog.wrappers.files import is_learned

_KEYWORDS = ("not", "as", "else", ROOT)


def name_span(found: Occurrence) -> Span:
    """Without a parameter's `$`."""
    return Span(found.span.source, found.span.end - len(found.name), found.span.end)


def check_renamable(found: Occurrence, same: Sequence[Occurrence], linked: Linked) -> None:
    if linked.errors:
        raise UsageError(f"a use of the name may be hidden by this error: {linked.errors[0].message}")
    if found.name == ROOT or not any(one.defines for one in same):
        raise UsageError(f"`{found.name}` is not defined in this wrapper")
    if any(is_learned(Path(one.span.source.name)) for one in same):
        raise UsageError(f"`{found.name}` is part of a learned wrapper")
    files = (one.span.source.name for one in same)
    for file in (file for file in files if is_standard(file) or is_schema(file)):
        raise UsageError(f"`{found.name}` is part of {file}")


def places_to_rename(found: Occurrence, same: Sequence[Occurrence], name: str, linked: Linked) -> list[Span]:
    """Raises UsageError if the program would then mean something else."""
    check_renamable(found, same, linked)
    is_variable = found.kind == "variable"
    if not re.fullmatch(r"[A-Z]\w*|_\w+" if is_variable else r"[^\W\dA-Z_]\w*", name) or name in _KEYWORDS:
        raise UsageError(f"`{name}` cannot name this: start with a {'capital' if is_variable else 'small'} letter")
    rivals = (one for one in occurrences(linked) if (one.kind, one.name) == (found.kind, name) and name != found.name)
    if any(not is_variable or one.statement is found.statement for one in rivals):
        raise UsageError(f"the name `{name}` is in use")
    # A rule that reads all the fields of one name ties them together.
    if any(isinstance(one.statement, ast.FieldDecl) for one in same):
        same = [other for one in same for other in same_as(one, linked)]
    return list(dict.fromkeys(map(name_span, same)))
