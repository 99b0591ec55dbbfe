"""Makes a learned wrapper's program fit to stand beside others."""

import re
from collections.abc import Set

from elog.syntax import ast
from elog.syntax.parser import LEXEME, parse_leniently, source_of


def with_private_helpers(text: str, public: Set[str], import_path: str) -> str:
    """All learned wrappers give their helpers the same names, so each gets its file's path in front. Lines stay."""
    statements = parse_leniently(source_of(text))[0].statements
    helpers = {node.head.name for node in statements if isinstance(node, ast.Rule)} - public
    prefix = re.sub(r"\W+", "_", import_path.lower().removesuffix(".ocer")).strip("_")
    prefix = prefix if re.match(r"[^\W\dA-Z_]", prefix) else f"learned_{prefix}"
    places = {
        node.span.start for statement in statements for node in ast.walk(statement) if isinstance(node, ast.Atom)
    } | {node.span.end - len(node.name) for node in statements if isinstance(node, ast.Error)}
    return LEXEME.sub(lambda m: f"{prefix}_{m[0]}" if m[0] in helpers and m.start() in places else m[0], text)
