"""Completes a key in a JSON path. What was typed before the path is run, to learn which JSON it starts from."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from elog.engine.builtins.embedded import json_values
from elog.engine.builtins.json_paths import compile_json_path
from elog.engine.context import entered
from elog.engine.diagnostics import ProgramError
from elog.engine.regexes import PathError
from elog.engine.syntax import ast
from elog.engine.syntax.parser import parse
from elog.engine.syntax.printer import show
from elog.errors import ElogError
from elog.frontends.cursor import cursor_at
from elog.frontends.repl.entries import kind_of
from elog.frontends.repl.fields import FIELD, named_fields, parse_fields
from elog.frontends.repl.json_tree import summary
from elog.frontends.repl.session import MARK, Session, as_rule
from elog.induction.rules.json_shapes import Shape, quoted_key, step_to

_HERE = "\ue000"
"""Stands for the path that is being typed."""
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_OPEN_FILTER = re.compile(r"\[\s*\?[^][]*@(?=[^][@\s]*$)")
_LAST_KEY = re.compile(
    r"""(?P<path>.*?)(?:(?P<dots>\.{0,2})(?P<key>[^.\[\]\s]*)|\[\s*(?P<mark>["'])(?P<quoted>[^"']*))"""
)
_SCOPES_READ = 200


def scopes_at(session: Session, before: str, parent: str | None = None) -> list[object]:
    """What the JSON path starts from, whose quote opens right after `before`. With `parent`, that is a bare path."""
    closing = "".join(_CLOSING[bracket.mark] for bracket in reversed(cursor_at(before, len(before)).brackets))
    # A key press must not send a request.
    if "getDocument" not in before:
        with suppress(ElogError):
            if parent:
                return _in_fields(session, f'x: text = {before}"{_HERE}"{closing}', parent)
            if kind_of(before) == "field" or before.startswith("@model"):
                return _in_model(session, f'{before}"{_HERE}"', closing)
            return _in_rule(session, f'{before}"{_HERE}", _{closing}')
    return []


def _in_rule(session: Session, text: str) -> list[object]:
    # An aggregate is a literal only in a comparison.
    for ending in (" .", " = 0 ."):
        with suppress(ProgramError):
            rule = parse(as_rule(text + ending) if text.startswith(MARK) else text + ending).statements[-1]
            break
    else:
        return []
    literals, body = list[ast.Literal](), rule.body if isinstance(rule, ast.Rule) else ()
    while body:
        literals += body[:-1]
        inner = [one for one in ast.find(ast.Aggregate, body[-1]) if _has_cursor(one)]
        last, body = body[-1], inner[0].body if inner else ()
        for atom in (one for one in ast.find(ast.Atom, last) if _has_cursor(one) and not body):
            answer = session.ask(f"{MARK} {', '.join([*map(show, literals), f'Scope_ = {show(atom.args[0])}'])}.")
            return list(dict.fromkeys(row[answer.columns.index("Scope_")] for row in answer.rows))
    return []


def _in_model(session: Session, text: str, closing: str) -> list[object]:
    start = FIELD.match(text)
    records = start["records"].strip(".") if start else ""
    fields = text[start.end("records") :] if start else text.partition("{")[2]
    closing = closing if start else closing.removesuffix("}")
    parent = session.relation(records) if records else "root"
    with suppress(ProgramError):
        return _in_fields(session, fields + closing, parent)
    return _in_fields(session, f"{fields}{closing[:1]} {{}}{closing[1:]}", parent)  # a record


def _in_fields(session: Session, text: str, parent: str) -> list[object]:
    routes: list[str] = []
    for _, field in named_fields([ast.ModelDecl(parse_fields(text))]):
        own = next((route for route in field.paths if _has_cursor(route)), None)
        if own:
            routes += [show(replace(own, steps=own.steps[:-1], range=None))] if own.steps[1:] else []
        elif _has_cursor(field) and field.paths:
            routes.append(" else ".join(map(show, field.paths)))
        elif _has_cursor(field):
            parent, routes = session.relation(field.pattern), []
    return session.reached(parent, routes)


def _has_cursor(node: ast.Syntax) -> bool:
    return any(constant.value == _HERE for constant in ast.find(ast.Constant, node))


def keys_after(
    session: Session, scopes: Sequence[object], path: str, mark: str = "'"
) -> Iterator[tuple[str, str, str]]:
    """Each key that may finish the path: its text, the end of the path that it replaces, and what it holds.

    `mark` is the quote that a key may be put in.
    """
    parts = _LAST_KEY.fullmatch(_OPEN_FILTER.sub("[*]", path))
    if parts is None or (parts["path"] and not (parts["dots"] or parts["mark"])):
        return
    start = "" if parts["path"] == "$" else parts["path"]
    members: dict[str, list[object]] = {}
    with suppress(PathError, ElogError), entered(session.extraction.context):
        compiled = compile_json_path(start)
        top = Shape(item.value for scope in scopes[:_SCOPES_READ] for item in json_values(scope, compiled))
        for shape in top.walk() if parts["dots"] == ".." else [top]:
            for holder in shape.objects:
                for key, value in holder.items():
                    members.setdefault(key, []).append(value)
    typed = parts["quoted"] if parts["mark"] else parts["key"]
    for key in (key for key in members if key.startswith(typed)):
        step, about = step_to(key, mark), summary(members[key][:_SCOPES_READ])[:60]
        if parts["mark"]:
            yield quoted_key(key, parts["mark"])[1:] + "]", typed, about
        elif step.startswith("."):
            yield key, typed, about
        else:
            yield step, "." * (parts["dots"] == ".") + typed, about
