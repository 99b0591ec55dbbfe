"""Why one goal let no candidate through, in the terms of its kind."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from elog.engine.builtins.forms import Form
from elog.engine.builtins.functions import converter, submit
from elog.engine.builtins.positions import UNBOUNDED
from elog.engine.builtins.registry import Catalog
from elog.engine.compiler.ir import Compare, Compute, Const, Goal, Invoke, Lookup, Not, Var, variables
from elog.engine.dom.objects import Element, WebObject, lang_of, text_of
from elog.engine.dom.path_text import XPathText
from elog.engine.dom.paths import CssPath, Path, as_path, compile_path, select
from elog.engine.regexes import PathError, Regex, compile_regex
from elog.engine.syntax.printer import quote
from elog.engine.values.concepts import Concept
from elog.text import counted
from elog.wrappers.explain.explanation import MAX_SAMPLES, LiteralFailure, describe, listed, quoted, texts
from elog.wrappers.explain.json_misses import examine_app_data, examine_json
from elog.wrappers.explain.layout import examine_layout, is_layout_goal
from elog.wrappers.explain.path_misses import ElementNames, examine_path, like
from elog.wrappers.explain.queries import Row, is_named, value_of, values_of
from elog.wrappers.explain.text_search import similar
from elog.wrappers.extraction import Extraction

_MAX_PATTERN = 80
_OPPOSITE = {"before": "after", "after": "before"}
_BUILT_IN = Catalog()
_NAMED = {
    "jsonld": "JSON-LD object with a `@type`",
    "microdata": "element with `itemscope` or `typeof`",
    "property": "`itemprop` or `property` of its own",
    "member": "JSON object with members",
}
_NEEDS = {
    "datarow": "a <table> with rows below its header",
    "cell": "a <table> with headers",
    "cellat": "a <table> that has this place",
    "column": "a data row of a table, as `datarow` gives",
}


def examine_goal(extraction: Extraction, goal: Goal, rows: Sequence[Row]) -> LiteralFailure:
    match goal:
        case Invoke():
            return _examine_built_in(extraction, goal, rows) or _does_not_hold(goal, rows)
        case Compare():
            return _examine_comparison(goal, rows)
        case Not():
            which = "the only candidate" if len(rows) == 1 else f"all {len(rows):,} candidates"
            return LiteralFailure(f"removes {which}")
        case Compute() if goal.function is submit:
            return _examine_form(goal, rows)
        case Compute():
            return LiteralFailure(f"has no value for {_inputs(goal, rows)}")
        case Lookup():
            return _examine_lookup(extraction, goal, rows)
    return _does_not_hold(goal, rows)


def _does_not_hold(goal: Goal, rows: Sequence[Row]) -> LiteralFailure:
    inputs = _inputs(goal, rows)
    return LiteralFailure(f"does not hold for {inputs}" if inputs else "does not hold")


def _inputs(goal: Goal, rows: Sequence[Row]) -> str:
    bound = [var for var in variables(goal) if var in rows[0]]
    return listed((" and ".join(describe(row[var]) for var in bound) for row in rows), 3)


def _examine_form(goal: Compute, rows: Sequence[Row]) -> LiteralFailure:
    """Shows none of the values, as one may be a password."""
    target = values_of(goal.args[0], rows)[0]
    form = Form.around(target)
    if form is None:
        return LiteralFailure(f"needs a <form> or its submit button, and gets {describe(target)}")
    own = list(dict.fromkeys(filter(None, (control.get("name") for control in form.controls))))
    for name in (text_of(values_of(arg, rows)[0]) for arg in goal.args[1::2]):
        if name not in own and not name.startswith("+"):
            fields = texts(own, 10) or "none"
            return LiteralFailure(f'finds no field "{name}" in {describe(target)}, which has {fields}')
    return LiteralFailure(f"finds no valid action in {describe(target)}")


def _examine_lookup(extraction: Extraction, goal: Lookup, rows: Sequence[Row]) -> LiteralFailure:
    facts = extraction.database.facts(goal.relation)
    if not facts:
        return LiteralFailure(f"fails, as there is no `{goal.relation}` at all")
    failure = LiteralFailure(f"does not hold for {_inputs(goal, rows)}")
    bound = [(position, var) for position, var in enumerate(goal.args) if var in rows[0]]
    for position, var in bound[:1]:
        value = rows[0][var]
        if not isinstance(value, WebObject):
            failure.fixes += _examine_choice(text_of(value), [fact[position] for fact in facts]).fixes
        elif is_named(var) and position == len(goal.args) - 1:
            owners = (name for name in extraction.extractor.program.parents if name != goal.relation)
            kinds = [name for name in owners if any(fact[-1] == value for fact in extraction.database.facts(name))]
            if kinds:
                failure.remarks.append(f"{var.name} is an instance of `{kinds[0]}`, not of `{goal.relation}`")
    return failure


def _examine_comparison(goal: Compare, rows: Sequence[Row]) -> LiteralFailure:
    left, right = values_of(goal.left, rows), values_of(goal.right, rows)
    if isinstance(goal.left, Const) or (len(left) == 1 < len(right) and not isinstance(goal.right, Const)):
        one, many = left, right
    else:
        one, many = right, left
    fixes = []
    if goal.operator == "=" and isinstance(one[0], WebObject) and isinstance(many[0], WebObject):
        if {*map(text_of, one[:MAX_SAMPLES])} & {*map(text_of, many[:MAX_SAMPLES])}:
            fixes = ["two objects are equal only in one place; compare text(…) of each"]
    elif goal.operator == "=" and len(one) == 1:
        return _examine_choice(text_of(one[0]), many)
    return LiteralFailure(f"never holds between {texts(left, 3)} and {texts(right, 3)}", fixes)


def arguments_of(goal: Invoke, rows: Sequence[Row], kinds: Sequence[str], catalog: Catalog) -> list[Any]:
    """The first row's arguments of these kinds, as the predicate gets them."""
    found = []
    for arg, argument in zip(goal.args, goal.predicate.arguments, strict=True):
        if argument.kind in kinds and isinstance(arg, Const):
            found.append(arg.value)
        elif argument.kind in kinds and isinstance(arg, Var) and arg in rows[0]:
            convert = converter(argument.kind, catalog)
            found.append(convert(rows[0][arg]) if convert else rows[0][arg])
    return found


def _examine_built_in(extraction: Extraction, goal: Invoke, rows: Sequence[Row]) -> LiteralFailure | None:
    name, catalog = goal.predicate.name, extraction.extractor.program.catalog
    if not goal.args or (isinstance(goal.args[0], Var) and goal.args[0] not in rows[0]):
        return None
    scopes = values_of(goal.args[0], rows)
    tested = name[2:3].lower() + name[3:]
    if name.startswith("is") and tested in catalog.concepts and len(goal.args) == 1:
        return _examine_concept(catalog.concepts[tested], scopes[:MAX_SAMPLES])
    if goal.predicate not in _BUILT_IN.predicates.get(name, {}).values():
        return None
    if is_layout_goal(goal):
        return examine_layout(goal, rows)
    objects = [scope for scope in scopes if isinstance(scope, WebObject)]
    if name.startswith("not"):
        return LiteralFailure(f"removes {counted(len(rows), 'candidate')}, which is all")
    selectors = arguments_of(goal, rows, ("path", "regex"), catalog)
    if selectors:
        return _examine_selectors(goal, rows, scopes, selectors)
    if name == "json":
        return examine_json(arguments_of(goal, rows, ("jsonpath",), catalog)[0], scopes)
    if name in _NAMED:
        return _examine_names(goal, arguments_of(goal, rows, ("text",), catalog), scopes)
    if name == "appdata":
        return examine_app_data(objects)
    if name in ("parse", "split"):
        return LiteralFailure(f"finds no text in {listed(map(describe, scopes), 2)}")
    if name == "subatt" and objects:
        return _examine_attribute(arguments_of(goal, rows, ("text",), catalog)[0], objects)
    if name in ("mention", "part"):
        concept = arguments_of(goal, rows, ("concept",), catalog)[0]
        return LiteralFailure(f"finds no {concept.name} in {texts(scopes, 3)}")
    if name == "label" and objects:
        wanted = arguments_of(goal, rows, ("text",), catalog)
        return _examine_choice(wanted[0], ElementNames(objects).tags()) if wanted else None
    if name in _NEEDS:
        return LiteralFailure(f"needs {_NEEDS[name]}, and gets {listed(map(describe, scopes), 2)}")
    if goal.fetches:
        causes = [f"{url}: {cause}" for url, cause in extraction.documents.failures.items()]
        return LiteralFailure(f"loads nothing for {listed(map(describe, scopes), 2)}", remarks=causes[:3])
    return None


def _examine_selectors(
    goal: Invoke, rows: Sequence[Row], scopes: list[Any], selectors: list[Any]
) -> LiteralFailure | None:
    name, (selector, *ends) = goal.predicate.name, selectors
    if name == "below":
        pages = list({Element(scope.doc.top, scope.doc) for scope in scopes if isinstance(scope, WebObject)})
        if isinstance(selector, Regex) or not pages or any(selector.matching(page.doc) for page in pages):
            return LiteralFailure(f"finds no such ancestor of {listed(map(describe, scopes), 2)}")
        if not isinstance(selector, CssPath):
            selector = like(selector, XPathText(selector.xpath()).prefixed("//").text)
        return examine_path(selector, pages)
    found = [item for scope in scopes[: 20 * MAX_SAMPLES] for item in select(scope, selector)]
    if not found:
        return _examine_selector(selector, scopes)
    if is_landmark_test(goal):
        return _examine_distances(goal, rows)
    for end in ends:
        if isinstance(end, Regex) or not any(end.select(parent) for parent in found):
            return _examine_selector(end, found)
    return LiteralFailure("finds no such run of children") if ends else None


def _examine_selector(selector: Path | Regex, scopes: Sequence[object]) -> LiteralFailure:
    return _examine_regex(selector, scopes) if isinstance(selector, Regex) else examine_path(selector, scopes)


def _examine_names(goal: Invoke, wanted: list[str], scopes: list[Any]) -> LiteralFailure | None:
    """For a predicate that gives things with their types or names."""
    name, list_all = goal.predicate.name, goal.predicate.modes[0].run
    holders = [scope for scope in scopes[: 20 * MAX_SAMPLES] if name == "member" or isinstance(scope, WebObject)]
    names = list(dict.fromkeys(own for scope in holders for own, _ in list_all(scope)))
    if not names:
        return LiteralFailure(f"finds no {_NAMED[name]} in {listed(map(describe, scopes), 2)}")
    return _examine_choice(wanted[0], names) if wanted else None


def _examine_attribute(name: str, scopes: list[WebObject]) -> LiteralFailure:
    names = ElementNames(scopes).attribute_names()
    failure = LiteralFailure(f"finds no `{name}` on {listed(map(describe, scopes), 2)}")
    failure.fixes += [f"did you mean `{other}`?" for other in similar(name, names, 1)]
    inside = (item for scope in scopes[:MAX_SAMPLES] for item in compile_path(Path, "//*").select(scope))
    holder = next((item for item in inside if item.get(name) is not None), None)
    if holder:
        failure.fixes.append(f"{describe(holder)} inside it has one")
    failure.remarks.append(f"the attributes there are {listed(names, 8)}" if names else "it has no attributes")
    return failure


def _examine_regex(regex: Regex, values: Sequence[object]) -> LiteralFailure:
    values = values[:MAX_SAMPLES]
    seen = [text_of(value) for value in values]
    failure = LiteralFailure(f"finds no match in {texts(values, 3)}")
    for pattern, reason in _loosened(regex.pattern):
        if pattern != regex.pattern and _first_match(pattern, seen):
            failure.fixes.append(f"did you mean re({quote(pattern)})? ({reason})")
            return failure
    if any(map(regex.search, seen)):
        failure.remarks.append("it matches, but the match or its first group is empty")
    elif any(isinstance(value, Element) and regex.search(value.html) for value in values):
        failure.remarks.append("it matches the markup, but a regular expression sees only the visible text")
    else:
        failure.remarks += _longest_start(regex.pattern, seen)
    return failure


def _loosened(pattern: str) -> Iterator[tuple[str, str]]:
    yield f"(?i){pattern}", "the case differs"
    yield pattern.replace("\\\\", "\\"), "strings are raw, so one backslash is enough"
    yield re.sub(r"(?:\\[snt]| |\u00a0)+[+*]?", r"\\s*", pattern), "white space differs, and is collapsed in a text"
    yield re.sub(r"^\^|(?<!\\)\$$", "", pattern), "there is more text around it"


def _first_match(pattern: str, seen: list[str]) -> str | None:
    try:
        regex = compile_regex(pattern)
    except PathError:
        return None
    return next((match[0] for text in seen for match in regex.matches(text) if match[0]), None)


def _longest_start(pattern: str, seen: list[str]) -> Iterator[str]:
    for end in range(min(len(pattern) - 1, _MAX_PATTERN), len(pattern) // 2, -1):
        match = _first_match(pattern[:end], seen)
        if match:
            yield f"it matches as far as `{pattern[:end]}`, with {quoted(match)}"
            return


def _examine_concept(concept: Concept, values: Sequence[object]) -> LiteralFailure:
    """For a test such as `isPrice`."""
    failure = LiteralFailure(f"rejects {texts(values)}")
    for value in values:
        text = text_of(value)
        for found in concept.find(text, lang_of(value)):
            part = quoted(text[found.start : found.end])
            failure.fixes.append(f"it tests the whole text; mention(X, {concept.name}, Y) finds {part} inside")
            return failure
    return failure


def _examine_choice(wanted: str, values: Sequence[object]) -> LiteralFailure:
    """A text had to be one of these."""
    failure = LiteralFailure(f"finds no {quoted(wanted)} among {texts(values, 8)}")
    for other in similar(wanted, map(text_of, values[: 40 * MAX_SAMPLES]), 1):
        reason = " (the case differs)" if other.lower() == wanted.lower() else ""
        reason = " (white space differs)" if other.split() == wanted.split() else reason
        failure.fixes.append(f"did you mean {quoted(other, 80)}?{reason}")
    return failure


def is_landmark_test(goal: Invoke) -> bool:
    return goal.predicate.name in _OPPOSITE and goal.predicate in _BUILT_IN.predicates[goal.predicate.name].values()


def landmarks_near(
    side: str, scope: object, item: object, path: object, least: object = 0, most: object = UNBOUNDED
) -> Iterable[tuple[WebObject, int]]:
    """With their distances, the nearest first."""
    if not isinstance(scope, WebObject) or not isinstance(item, WebObject):
        return ()
    integer: Any = converter("integer", _BUILT_IN)
    run = _BUILT_IN.predicates[side][7].modes[0].run
    found: Iterable[tuple[WebObject, int]] = run(scope, item, as_path(path), integer(least), integer(most))
    return found


def _examine_distances(goal: Invoke, rows: Sequence[Row]) -> LiteralFailure:
    """Why `before` or `after` did not hold, where its landmark exists."""
    side, other = goal.predicate.name, _OPPOSITE[goal.predicate.name]
    calls = [[value_of(arg, row) for arg in goal.args[:5]] for row in rows[: 10 * MAX_SAMPLES]]
    distances = sorted({distance for call in calls for _, distance in islice(landmarks_near(side, *call[:3]), 3)})
    mirrored = any(True for call in calls for _ in islice(landmarks_near(other, *call), 1))
    turn = [f"did you mean `{other}`? (the landmark comes {other} the candidate)"] if mirrored else []
    if not distances:
        return LiteralFailure(f"finds its landmark, but never {side} a candidate", turn)
    occurring = f"the distances that occur are {listed(map(str, distances), 6)}"
    return LiteralFailure("finds its landmark, but not at that distance", [occurring, *turn])
