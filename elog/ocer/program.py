"""Writes a learned wrapper's basic scan as an Elog program."""

from collections.abc import Iterator, Sequence

from elog.diagnostics import ProgramError, Source
from elog.ocer import bridge
from elog.ocer.checks import check_rules
from elog.ocer.learned import Learned, LearnedField, Selection, Take, walk
from elog.ocer.transducers import DIRECTIONS, Direction
from elog.syntax import ast
from elog.syntax.formatter import format_source
from elog.syntax.printer import quote, show

ROOT = "root"


def to_elog(learned: Learned) -> str:
    """In the standard layout."""
    text = rules_of(learned)
    try:
        return format_source(Source("<learned>", text))
    except ProgramError:
        return text  # a rule was edited by hand, and the compiler will say what is wrong, and in which file


def rules_of(learned: Learned) -> str:
    """The same program, quicker to make where nobody reads it."""
    sections = [[show(model_of(learned.fields))], list(field_rules(learned, learned.fields, ROOT, ROOT))]
    used = [direction for direction in DIRECTIONS if any(field.view == direction for field in walk(learned.fields))]
    if used:
        sections.append(["% The tokens that the transducers read.", bridge.stream_rule(learned.tokenizer)])
    for direction in used:
        title = f"% The {direction} transducer: one rule for each context."
        sections.append([title, *bridge.transducer_rules(direction, learned.transducers[direction])])
    sections += check_rules(learned, used)
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"


def model_of(fields: Sequence[LearnedField]) -> ast.Model:
    """No field is required: what the samples always had, another page may lack."""

    def spelled(field: LearnedField) -> ast.Field:
        return ast.Field(
            field.pattern,
            "*" if field.repeated else "?",
            None if field.key == field.pattern else field.key,
            ast.Symbol(field.type) if field.type else None,
            fields=tuple(map(spelled, field.fields)),
        )

    return ast.Model(tuple(map(spelled, fields)))


def field_rules(
    learned: Learned, fields: Sequence[LearnedField], parent: str, scope: str, anchor: str = ""
) -> Iterator[str]:
    """`scope` is the pattern from which the parent was searched, and so are the fields that lie outside it."""
    for field in fields:
        if field.link == "self" and field.type is None:
            # A single record shares its parent's instance, and is there where any of its fields is.
            yield from (f"{field.pattern}(S, S) :- {inner.pattern}(S, _)." for inner in field.fields)
            yield from field_rules(learned, field.fields, parent, scope)
            continue
        name = f"{field.pattern}_box" if field.anchor else field.pattern
        holder = f"{parent}_box" if field.pattern == anchor else parent
        own_scope = holder if field.link == "within" else scope
        if field.link == "self":
            yield f"{name}(S, S) :- {holder}(_, S)."
        elif field.view != "structural":
            yield from _from_labels(learned, field, name, holder, field.view)
        elif field.link == "within":
            yield from _selected(field, name, holder)
        else:
            yield from (f"{name}_found(X) :- {scope}(_, S), {rule.body}." for rule in field.rules)
            yield _linked(field, name, holder)
        if field.anchor:
            yield f"{field.pattern}(S, X) :- {name}(S, X), {field.anchor}(X, _)."
        yield from field_rules(learned, field.fields, field.pattern, own_scope, field.anchor or "")


def _selected(field: LearnedField, name: str, parent: str) -> Iterator[str]:
    def rule(head: str, selection: Selection, more: str = "") -> str:
        pick = selection.pick or (None if field.repeated else 1)
        return f"{head}(S, X) :- {parent}(_, S), {selection.body}{more}{f' [{pick}]' if pick else ''}."

    if (field.repeated and field.rules) or len(field.rules) == 1:
        yield from (rule(name, selection) for selection in field.rules)
        return
    for number, selection in enumerate(field.rules, 1):
        yield rule(f"{name}_try{number}", selection, "".join(f", not {name}_try{n}(S, _)" for n in range(1, number)))
        yield f"{name}(S, X) :- {name}_try{number}(S, X)."
    if not field.rules:
        yield _never(name)


def _never(name: str) -> str:
    return f"{name}(S, S) :- root(_, S), not root(_, S). % no sample had a value"


def _from_labels(learned: Learned, field: LearnedField, name: str, parent: str, direction: Direction) -> Iterator[str]:
    labels = sorted({rule.label for rule in learned.transducers[direction]})
    bodies = [
        taken(take, bridge.label_pattern(direction, label), is_value=field.type is not None)
        for take in field.takes
        for label in labels
        if take.label in label.split("+")
    ]
    yield from (f"{name}_found(X) :- {body}." for body in bodies)
    yield _linked(field, name, parent) if bodies else _never(name)


def taken(take: Take, pattern: str, *, is_value: bool) -> str:
    """A body that leads from the tokens of a pattern to their values X."""
    body = [f"{pattern}({(node := 'E' if take.attribute or take.cut else 'X')})"]
    if take.attribute:
        body.append(f"subatt({node}, {quote(take.attribute)}, {(node := 'A' if take.cut else 'X')})")
    if take.cut:
        body.append(f"subtext({node}, re({quote(take.cut)}), X)")
    return ", ".join([*body, 'X != ""'] if is_value and not take.cut else body)


def _linked(field: LearnedField, name: str, parent: str) -> str:
    """Gives each value that was found anywhere to its record."""
    found, records = f"{name}_found(X)", f"ordered{{R : {parent}(_, R)}}"
    body = {
        "within": f"{found}, preceding({records}, X, S), encloses(S, X)",
        "after": f"{found}, preceding({records}, X, S)",
        "before": f"{found}, following({records}, X, S)",
        "shared": f"{parent}(_, S), preceding(ordered{{Y : {name}_found(Y)}}, S, X)",
        "page": f"{parent}(_, S), {found}",
    }[field.link]
    pick = "" if field.repeated or field.link == "shared" else " [-1]" if field.link == "before" else " [1]"
    return f"{name}(S, X) :- {f'root(_, S), {found}, encloses(S, X)' if parent == ROOT else body}{pick}."
