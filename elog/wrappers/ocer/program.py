"""Writes a learned wrapper's basic scan, with its transducers and checks, as an Elog program."""

import re
from collections.abc import Iterator, Sequence, Set

from elog.engine.diagnostics import ProgramError, Source
from elog.engine.dom.stream import ANY, show_context
from elog.engine.syntax import ast
from elog.engine.syntax.parser import LEXEME, parse_leniently, source_of
from elog.engine.syntax.printer import format_source, quote, show
from elog.wrappers.ocer.learned import (
    DIRECTIONS,
    NONE,
    Direction,
    Leaf,
    Learned,
    LearnedField,
    Selection,
    Split,
    Take,
    TransducerRule,
    flattened,
    walk,
)

ROOT = "root"
STREAM = "token_stream"
ALARM = "cannot_label"
_FEW_CLASSES = 8
_VALUES_CHECKED = 9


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
        sections.append(["% The tokens that the transducers read.", stream_rule(learned.tokenizer)])
    for direction in used:
        title = f"% The {direction} transducer: one rule for each context."
        sections.append([title, *transducer_rules(direction, learned.transducers[direction])])
    sections += check_rules(learned, used)
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"


def model_of(fields: Sequence[LearnedField]) -> ast.ModelDecl:
    """No field is required: what the samples always had, another page may lack."""

    def spelled(field: LearnedField) -> ast.FieldDecl:
        return ast.FieldDecl(
            field.pattern,
            "*" if field.repeated else "?",
            None if field.key == field.pattern else field.key,
            ast.Symbol(field.type) if field.type else None,
            fields=tuple(map(spelled, field.fields)),
        )

    return ast.ModelDecl(tuple(map(spelled, fields)))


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
        taken(take, label_pattern(direction, label), is_value=field.type is not None)
        for take in field.takes
        for label in labels
        if take.label in label.split("+")
    ]
    yield from (f"{name}_found(X) :- {body}." for body in bodies)
    yield _linked(field, name, parent) if bodies else _never(name)


def taken(take: Take, pattern: str, *, is_value: bool) -> str:
    """A body that leads from the tokens of a pattern to their values X."""
    node = "E" if take.attribute or take.cut else "X"
    body = [f"{pattern}({node})"]
    if take.attribute:
        node = "A" if take.cut else "X"
        body.append(f"subatt(E, {quote(take.attribute)}, {node})")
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


def stream_rule(tokenizer: str) -> str:
    return f"{STREAM}(T) :- root(_, S), tokenize(S, {quote(' '.join(tokenizer.split(chr(10))).strip())}, T)."


def label_pattern(direction: Direction, label: str) -> str:
    return f"{direction}_{label.replace('+', '_and_')}"


def transducer_rules(direction: Direction, rules: Sequence[TransducerRule]) -> Iterator[str]:
    """One monadic rule for each of the transducer's, recursive through its neighbours' labels.

    `DIRECTION_stuck` holds the tokens that no rule labels. The first of them is where the scan fails.
    """
    labels = sorted({rule.label for rule in rules})
    # `else` negates the other labels, so nothing that they depend on may read its own.
    readable = [label for label in labels if label != NONE] if any(rule.is_fallback for rule in rules) else labels
    reads_any = False
    for rule in rules:
        context = show_context(tuple(item._replace(label=ANY) for item in rule.context))
        body = [f"{STREAM}(T)", f"context(T, {quote(context)}, X)"]
        for number, item in enumerate((item for item in rule.context if item.label != ANY), 1):
            body.append(f"tokenat(T, X, {item.offset}, Y{number})")
            admitted = list(filter(item.label.admits, labels))
            if len(admitted) == 1:
                body.append(f"{label_pattern(direction, admitted[0])}(Y{number})")
            else:
                others = [f"L{number} != {quote(label)}" for label in readable if label not in admitted]
                body += [f"{direction}_labelled(Y{number}, {f'L{number}' if others else '_'})", *others]
                reads_any = True
        if rule.is_fallback:
            body += [f"not {label_pattern(direction, label)}(X)" for label in readable]
        yield f"{label_pattern(direction, rule.label)}(X) :- {', '.join(body)}."
    for label in readable if reads_any else ():
        yield f"{direction}_labelled(X, {quote(label)}) :- {label_pattern(direction, label)}(X)."
    unlabelled = "".join(f", not {label_pattern(direction, label)}(X)" for label in labels)
    yield f'{direction}_stuck(X) :- {STREAM}(T), context(T, "[?]", X){unlabelled}.'


def check_rules(learned: Learned, directions: Sequence[Direction]) -> list[list[str]]:
    """The rules by which the wrapper tells that it cannot label a page, in sections."""
    sections = [
        [*_missing_data(learned.fields), *map(_stuck, directions)],
        list(_landmarks(learned.landmarks)),
        list(_content(learned)),
    ]
    if any(sections):
        sections[0][:0] = ["% When the result is an error.", f"@error {ALARM}"]
    return sections


def _alarm(message: str, body: str) -> str:
    return f"{ALARM}({quote(message)}) :- {body}."


def _missing_data(fields: Sequence[LearnedField]) -> Iterator[str]:
    """One missing field may be the page's own gap. Most of them is a change, and so is an empty list of records."""
    usual = [field for field in flattened(fields) if field.fill == 1]
    for field in usual:
        if field.type is None:
            yield _alarm(f"found no `{field.key}`", f"not {field.pattern}(_, _)")
    values = [field for field in usual if field.type]
    enough = len(usual) // 2 + 1
    if len(values) >= enough:
        yield from (f"field_missing({quote(field.pattern)}) :- not {field.pattern}(_, _)." for field in values)
        names = 'join{F, ", " : field_missing(F)}'
        yield f'{ALARM}(concat("found no ", {names})) :- count{{F : field_missing(F)}} >= {enough}.'
    for record in (field for field in walk(fields) if field.type is None and field.repeated):
        inner = [field for field in flattened(record.fields) if field.fill == 1 and field.pattern != record.anchor]
        if inner:
            lacking = "".join(f", not {field.pattern}(_, _)" for field in inner)
            yield _alarm(f"no `{record.key}` has its usual fields", f"{record.pattern}(_, _){lacking}")


def _stuck(direction: Direction) -> str:
    message = f'concat("the {direction} transducer has no rule for `", substring(X, 1, 60), "`")'
    return f"{ALARM}({message}) :- {direction}_stuck(X) [{1 if direction == 'forward' else -1}]."


def _landmarks(paths: Sequence[str]) -> Iterator[str]:
    if paths:
        yield "% What pages of this kind have near their data."
        yield from (f"page_landmark({n}) :- root(_, S), contains(S, {path})." for n, path in enumerate(paths, 1))
        yield _alarm("the page is not of the samples' kind", f"count{{N : page_landmark(N)}} < {(len(paths) + 2) // 3}")


def _threshold(learned: Learned, leaf: Leaf) -> float:
    """Among many fields each is improbable from the start."""
    return learned.validation_threshold * min(1, _FEW_CLASSES / max(1, len(leaf))) ** 2


def _content(learned: Learned) -> Iterator[str]:
    """A field fails where most of its first values reach a leaf at which it is less probable than the threshold."""
    leaves = {number: node for number, node in enumerate(learned.content) if not isinstance(node, Split)}
    unlikely = {}
    for field in walk(learned.fields):
        numbers = [n for n, leaf in leaves.items() if leaf.get(field.pattern, 0) < _threshold(learned, leaf)]
        if numbers and any(field.pattern in leaf for leaf in leaves.values()):
            unlikely[field] = numbers
    if not unlikely:
        return
    yield "% The content classifier: each value walks down a decision tree."
    for number, node in enumerate(learned.content):
        if isinstance(node, Split):
            yield f"content_split({number}, {node.feature}, {node.at_most}, {node.then}, {node.otherwise})."
    for field, numbers in unlikely.items():
        yield " ".join(f"content_unlikely({quote(field.pattern)}, {number})." for number in numbers)
        yield f"content_value({quote(field.pattern)}, X) :- {field.pattern}(_, X) [1, {_VALUES_CHECKED}]."
    yield "content_at(T, 0) :- content_value(_, X), T = text(X)."
    yield "content_at(T, Then) :- content_at(T, N), content_split(N, F, Most, Then, _), feature(T, F) <= Most."
    yield "content_at(T, Else) :- content_at(T, N), content_split(N, F, Most, _, Else), feature(T, F) > Most."
    yield "content_odd(F, X) :- content_value(F, X), T = text(X), content_at(T, N), content_unlikely(F, N)."
    yield (
        f'{ALARM}(concat("the values of `", F, "` are unlike the samples")) :- content_odd(F, _), '
        "2 * count{X : content_odd(F, X)} > count{X : content_value(F, X)}."
    )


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
