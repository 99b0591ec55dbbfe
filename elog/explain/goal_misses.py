"""Why one goal let no candidate through, in the terms of its kind."""

from collections.abc import Sequence
from typing import Any

from elog.builtins.arguments import converter
from elog.builtins.controls import Form
from elog.builtins.forms import submit
from elog.builtins.registry import Catalog
from elog.compiler.ir import Compare, Compute, Const, Goal, Invoke, Lookup, Not, Var, variables
from elog.dom.objects import Element, WebObject, text_of
from elog.dom.paths import CssPath, Path, compile_path, select
from elog.dom.xpath_text import XPathText
from elog.explain.json_misses import examine_json
from elog.explain.landmarks import examine_distances, is_landmark_test
from elog.explain.path_cuts import like
from elog.explain.path_misses import examine_path
from elog.explain.path_repairs import ElementNames, similar
from elog.explain.queries import Row, is_named, values_of
from elog.explain.text_misses import concept_name, examine_choice, examine_concept, examine_regex
from elog.explain.verdict import MAX_SAMPLES, LiteralFailure
from elog.explain.wording import describe, listed, texts
from elog.extraction import Extraction
from elog.phrases import counted
from elog.regexes import Regex

_BUILT_IN = Catalog()
_NEEDS = {
    "datarow": "a <table> with rows below its header",
    "cell": "a <table> with headers",
    "cellat": "a <table> that has this place",
    "column": "a data row of a table, as `datarow` gives",
}


def examine_goal(extraction: Extraction, goal: Goal, rows: Sequence[Row]) -> LiteralFailure:
    match goal:
        case Invoke() if (verdict := _examine_built_in(extraction, goal, rows)) is not None:
            return verdict
        case Compare():
            return _examine_comparison(goal, rows)
        case Not():
            return LiteralFailure(
                f"removes {'the only candidate' if len(rows) == 1 else f'all {len(rows):,} candidates'}"
            )
        case Compute() if goal.function is submit:
            return _examine_form(goal, rows)
        case Compute():
            return LiteralFailure(f"has no value for {_inputs(goal, rows)}")
        case Lookup():
            return _examine_lookup(extraction, goal, rows)
    inputs = _inputs(goal, rows)
    return LiteralFailure(f"does not hold for {inputs}" if inputs else "does not hold")


def _inputs(goal: Goal, rows: Sequence[Row]) -> str:
    bound = [var for var in variables(goal) if var in rows[0]]
    return listed((" and ".join(describe(row[var]) for var in bound) for row in rows), 3)


def _examine_form(goal: Compute, rows: Sequence[Row]) -> LiteralFailure:
    """Shows none of the values, as one may be a password."""
    target = values_of(goal.args[0], rows)[0]
    if (form := Form.around(target)) is None:
        return LiteralFailure(f"needs a <form> or its submit button, and gets {describe(target)}")
    own = list(dict.fromkeys(filter(None, (control.get("name") for control in form.controls))))
    for name in (text_of(values_of(arg, rows)[0]) for arg in goal.args[1::2]):
        if name not in own and not name.startswith("+"):
            return LiteralFailure(
                f'finds no field "{name}" in {describe(target)}, which has {texts(own, 10) or "none"}'
            )
    return LiteralFailure(f"finds no valid action in {describe(target)}")


def _examine_lookup(extraction: Extraction, goal: Lookup, rows: Sequence[Row]) -> LiteralFailure:
    facts = extraction.database.facts(goal.relation)
    if not facts:
        return LiteralFailure(f"fails, as there is no `{goal.relation}` at all")
    verdict = LiteralFailure(f"does not hold for {_inputs(goal, rows)}")
    bound = [(position, var) for position, var in enumerate(goal.args) if var in rows[0]]
    for position, var in bound[:1]:
        value = rows[0][var]
        if not isinstance(value, WebObject):
            verdict.fixes += examine_choice(text_of(value), [fact[position] for fact in facts]).fixes
        elif is_named(var) and position == len(goal.args) - 1:
            owners = (name for name in extraction.extractor.program.parents if name != goal.relation)
            kinds = [name for name in owners if any(fact[-1] == value for fact in extraction.database.facts(name))]
            verdict.remarks += [
                f"{var.name} is an instance of `{kind}`, not of `{goal.relation}`" for kind in kinds[:1]
            ]
    return verdict


def _examine_comparison(goal: Compare, rows: Sequence[Row]) -> LiteralFailure:
    left, right = values_of(goal.left, rows), values_of(goal.right, rows)
    if isinstance(goal.left, Const) or (len(left) == 1 < len(right) and not isinstance(goal.right, Const)):
        one, many = left, right
    else:
        one, many = right, left
    if goal.operator == "=" and isinstance(one[0], WebObject) and isinstance(many[0], WebObject):
        same_text = {*map(text_of, one[:MAX_SAMPLES])} & {*map(text_of, many[:MAX_SAMPLES])}
        fixes = ["two objects are equal only in one place; compare text(…) of each"] if same_text else []
        return LiteralFailure(f"never holds between {texts(left, 3)} and {texts(right, 3)}", fixes)
    if goal.operator == "=" and len(one) == 1:
        return examine_choice(text_of(one[0]), many)
    return LiteralFailure(f"never holds between {texts(left, 3)} and {texts(right, 3)}")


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
    if concept_name(name) in catalog.concepts and len(goal.args) == 1:
        return examine_concept(name, scopes, catalog)
    if goal.predicate not in _BUILT_IN.predicates.get(name, {}).values():
        return None
    objects = [scope for scope in scopes if isinstance(scope, WebObject)]
    if name.startswith("not"):
        return LiteralFailure(f"removes {counted(len(rows), 'candidate')}, which is all")
    if selectors := arguments_of(goal, rows, ("path", "regex"), catalog):
        return _examine_selectors(goal, rows, scopes, selectors)
    if name == "json" and objects:
        return examine_json(arguments_of(goal, rows, ("jsonpath",), catalog)[0], objects)
    if name == "jsonld":
        return LiteralFailure("finds no JSON-LD object with a `@type`")
    if name == "subatt" and objects:
        return _examine_attribute(arguments_of(goal, rows, ("text",), catalog)[0], objects)
    if name in ("mention", "part"):
        concept = arguments_of(goal, rows, ("concept",), catalog)[0]
        return LiteralFailure(f"finds no {concept.name} in {texts(scopes, 3)}")
    if name == "label" and objects and (wanted := arguments_of(goal, rows, ("text",), catalog)):
        return examine_choice(wanted[0], ElementNames(objects).tags())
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
        return examine_path(_anywhere(selector), pages)
    found = [item for scope in scopes[: 20 * MAX_SAMPLES] for item in select(scope, selector)]
    if not found:
        return _examine_selector(selector, scopes)
    if is_landmark_test(goal):
        return examine_distances(goal, rows)
    for end in ends:
        if isinstance(end, Regex) or not any(end.select(parent) for parent in found):
            return _examine_selector(end, found)
    return LiteralFailure("finds no such run of children") if ends else None


def _examine_selector(selector: Path | Regex, scopes: Sequence[object]) -> LiteralFailure:
    return examine_regex(selector, scopes) if isinstance(selector, Regex) else examine_path(selector, scopes)


def _anywhere(path: Path) -> Path:
    return path if isinstance(path, CssPath) else like(path, XPathText(path.xpath()).prefixed("//").text)


def _examine_attribute(name: str, scopes: list[WebObject]) -> LiteralFailure:
    names = ElementNames(scopes).attribute_names()
    verdict = LiteralFailure(f"finds no `{name}` on {listed(map(describe, scopes), 2)}")
    verdict.fixes += [f"did you mean `{other}`?" for other in similar(name, names, 1)]
    inside = (item for scope in scopes[:MAX_SAMPLES] for item in compile_path(Path, "//*").select(scope))
    if holder := next((item for item in inside if item.get(name) is not None), None):
        verdict.fixes.append(f"{describe(holder)} inside it has one")
    verdict.remarks.append(f"the attributes there are {listed(names, 8)}" if names else "it has no attributes")
    return verdict
