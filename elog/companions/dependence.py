"""What a pattern's rules rest on, as the source states it."""

from collections.abc import Collection

from elog.compiler.link import Linked
from elog.syntax import ast

OTHER_DOCUMENTS = "other documents"


def rules_of(linked: Linked, pattern: str) -> list[ast.Rule]:
    return [rule for rule in linked.all(ast.Rule) if rule.head.name == pattern]


def grounds(linked: Linked, pattern: str, stop: Collection[str] = ()) -> list[str]:
    """The pattern and every predicate that it uses, the nearest first. Those in `stop` are not entered."""
    found = [pattern]
    for name in found:
        nodes = (node for rule in rules_of(linked, name) for literal in rule.body for node in ast.walk(literal))
        used = dict.fromkeys(node.name for node in nodes if isinstance(node, ast.Atom))
        found += (other for other in used if other not in found and other not in stop)
    return found


def outside_input(linked: Linked, pattern: str) -> str | None:
    """What it needs besides its page, if anything. A companion sees the page alone."""
    names = grounds(linked, pattern)
    if "getDocument" in names or "elog.getDocument" in names:
        return OTHER_DOCUMENTS
    if any(relation.name in names for relation in linked.all(ast.Relation)):
        return "a @relation"
    nodes = (node for name in names for rule in rules_of(linked, name) for node in ast.walk(rule))
    return "a @param" if any(isinstance(node, ast.Parameter) for node in nodes) else None
