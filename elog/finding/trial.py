"""Tries a rule's body in the engine, which has the last word on what a rule gives."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from elog.builtins.registry import Catalog
from elog.compiler.bind import check_safety, choose_binders
from elog.compiler.emit import Emitted, emit
from elog.compiler.fusion import fuse_landmarks
from elog.compiler.kinds import object_variables
from elog.compiler.link import Linked
from elog.compiler.lower import Names, lower
from elog.compiler.plan import plan
from elog.compiler.rules import keeps_order
from elog.diagnostics import Diagnostic, ProgramError
from elog.dom.objects import WebObject, sort_key
from elog.engine.database import Database, Relation
from elog.syntax import ast
from elog.syntax.parser import parse

_CATALOG = Catalog()


@lru_cache(maxsize=1024)
def _compiled(body: str) -> tuple[Emitted, bool]:
    """With whether its values come in document order."""
    node, errors = parse(f"found(S, X) :- scope(S), {body}.").statements[0], list[Diagnostic]()
    assert isinstance(node, ast.Rule)
    rule = lower(node, Names(Linked(), _CATALOG, {"scope": 1, "found": 2}, {"scope"}, set(), errors))
    if rule is None:
        raise ProgramError(errors)
    if errors := check_safety(rule := choose_binders(rule)):
        raise ProgramError(errors)
    objects = object_variables(rule.goals, {("scope", 0)})
    steps = fuse_landmarks(plan(rule.goals, objects))
    return emit(steps, rule.head, objects, _CATALOG, where="<trial>"), keeps_order(steps, rule.head)


def try_body(body: str, scopes: Sequence[WebObject], pick: int | None = None) -> list[list[Any]]:
    """For each scope as S, the values of X in document order. It needs an ambient.

    A body that does not compile gives nothing: pages have names that no path can spell.
    """
    found: dict[Any, dict[Any, None]] = {scope: {} for scope in scopes}
    try:
        code, is_ordered = _compiled(body)
    except ProgramError:
        return [[] for _ in scopes]
    for scope, value in code.run(Database({"scope": Relation((scope,) for scope in scopes)})):
        found[scope][value] = None
    groups = [list(found[scope]) for scope in scopes]
    for group in (group for group in groups if len(group) > 1 and not is_ordered):
        group.sort(key=sort_key)
    return groups if pick is None else [group[pick - (pick > 0) :][:1] for group in groups]
