"""Adding a field, with its rule, its type and its place in the model; and renaming, reshaping or removing one."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from elog.engine.compiler.ir import ROOT
from elog.engine.dom.objects import Element, SiblingRun, text_of
from elog.errors import UsageError
from elog.frontends.studio.generator import run_records
from elog.frontends.studio.guesses import Guess, alike, guesses_for
from elog.frontends.studio.picks import LINK_ATTRIBUTES, Pick, suggested_name
from elog.frontends.studio.script import WrapperText, check_name
from elog.frontends.studio.search import RuleSearch
from elog.frontends.studio.workbench import Workbench
from elog.induction.rules.marks import caption_of
from elog.induction.rules.outline import Outline
from elog.induction.rules.readings import Reading, spread
from elog.induction.rules.repeats import item_of, items_around, run_starts, siblings_of
from elog.induction.templates.drafts import class_name, distinct, type_of

_LACKING = 2.0
"""The cost of guessing that items without the first field's value are records too."""


@dataclass(frozen=True, slots=True)
class Placement:
    """one, all: one value, or all like it, in each instance of `pattern`.
    with: in new records around the values of the list `pattern`. beside: in its records, stretched to reach the value.
    """

    kind: Literal["one", "all", "with", "beside"]
    pattern: str = ROOT

    def label(self, bench: Workbench) -> str:
        if self.pattern == bench.run.top:
            return "Only this one" if self.kind == "one" else "All like it"
        lead = {"one": "One in each", "all": "All in each", "with": "One with each", "beside": "One in each"}[self.kind]
        return f"{lead} {bench.run.label(self.pattern)}"


def placements(bench: Workbench, pick: Pick) -> list[Placement]:
    """Where a value may go in the model, the likeliest first."""
    page, run, node = bench.page, bench.run, pick.node
    reading = Reading(page.tag[node], pick.attribute)
    inside, around = list[Placement](), list[Placement]()
    for pattern, slot in reversed(run.slots.items()):
        instances, nodes = run.instances(pattern), bench.nodes(pattern)
        if slot.field.fields and nodes and all(isinstance(value, Element | SiblingRun) for value in instances):
            scopes = bench.scopes(pattern)
            shown = scopes.locate(page, [node])
            if shown:
                has_more = sum(index == shown[0][0] for index, _ in alike(scopes, shown[0], reading)) > 1
                inside.append(Placement("one", pattern))
                if has_more:
                    inside.append(Placement("all", pattern))
            elif bench.is_generated(pattern) and run_starts(page, nodes, node):
                around.append(Placement("beside", pattern))
        elif slot.field.repeats and len(nodes) > 1 and bench.script.rules(pattern):
            items = items_around(page, nodes)
            if any(page.holds(item, node) for item in items) or run_starts(page, items, node):
                around.append(Placement("with", pattern))
    others = [other for _, other in alike(bench.scopes(run.top), (0, node), reading)]
    top = [Placement("one", run.top), Placement("all", run.top)]
    return [*inside, *around, *(top[::-1] if len(others) > 1 and _is_list(bench, node, others) else top)]


def _is_list(bench: Workbench, node: int, alike: Sequence[int]) -> bool:
    page, run = bench.page, bench.run
    fields = [slot.field for pattern, slot in run.slots.items() if run.parent(pattern) == run.top]
    if caption_of(page, node) and len({caption_of(page, other) for other in alike}) > 1:
        return False  # a table of facts about one thing
    size = len(page.texts_in(item_of(page, node, alike)))
    if not fields or any(field.repeats for field in fields):
        return len(alike) > 2 or size > 1
    if len(alike) > 2 and all(page.tag[other] == "li" and ":" not in page.text(other) for other in alike):
        return True  # plain items, such as a recipe's ingredients
    # A wrapper of single values is about one thing, unless its page's heading is followed by real records.
    return len(fields) == 1 and len(alike) > 4 and size > 2


def free_name(bench: Workbench, wanted: str) -> str:
    return distinct([*bench.names, "before", "after", "as", "not", wanted])[-1]


def add_where_possible(
    bench: Workbench, pick: Pick, name: str, places: Sequence[Placement], kind: str | None = None
) -> tuple[Placement, Workbench]:
    """Add a field at the first of these placements that works, and say which that was."""
    for place in places[:-1]:
        with suppress(UsageError):
            return place, add_field(bench, pick, name, place, kind)
    return places[-1], add_field(bench, pick, name, places[-1], kind)


def add_field(bench: Workbench, pick: Pick, name: str, place: Placement, kind: str | None = None) -> Workbench:
    """Without a `kind`, the type is guessed from the values."""
    if not pick.text(bench.page):
        raise UsageError("this has no text; take one of its attributes, or choose another element")
    check_name(name, bench.names)
    parent = place.pattern
    if any(field.from_schema for field in bench.run.program.model.fields):
        _check_in_schema(bench, name, place)
        place = Placement("all" if bench.run.field(name).repeats else "one", parent)
    if place.kind == "with":
        bench, parent = with_records(bench, place.pattern, pick.node, name)
    elif place.kind == "beside":
        bench = _stretched(bench, parent, pick.node)
    # The name that the page suggests, and not the typed one, so that typing does not change what was previewed.
    hint, is_list = suggested_name(bench.page, pick), place.kind == "all"
    scopes = bench.scopes(parent, hint, others=bench.other_runs)
    shown = scopes.locate(bench.page, [pick.node])
    if not shown:
        raise UsageError(f"this lies in no `{parent}`")
    guesses = guesses_for(scopes, shown[0], pick, Reading(scopes.tag(shown[0]), pick.attribute), single=not is_list)
    reading = guesses[0].nodes[shown[0]]
    bodies = RuleSearch(scopes, {shown[0]: reading}, single=not is_list).best(guesses)
    assert bodies, "a position always gives one node"
    many = "+" if parent == ROOT else "*"
    record = bench.run.record_of(parent)
    script = bench.script.with_field(record, f"{name}{many if is_list else ''}: text")
    siblings = bench.run.field(record).fields if record != ROOT else ()
    rules = bench.generate_rules(name, parent, bodies, single=not is_list)
    bench = bench.of(script.with_new_pattern(name, rules, after=siblings[-1].pattern if siblings else None))
    bench.hints.feedback[bench.page, name] = {pick.node: reading}
    return bench.of(bench.script.with_shape(name, kind=kind or _guessed_type(bench, name, pick))).relaxed(name)


def _check_in_schema(bench: Workbench, name: str, place: Placement) -> None:
    """Pointing gives rules to a schema's fields, and adds none."""
    slots = bench.run.slots
    if name not in slots:
        unfilled = ", ".join(pattern for pattern, slot in slots.items() if slot.field.is_idle)
        raise UsageError(f"the schema has no field `{name}`; those without a rule are: {unfilled or 'none'}")
    parent = bench.run.parent(name)
    is_grouped = parent != ROOT and not bench.run.field(parent).is_idle and not bench.script.rules(parent)
    if place.kind == "with" or (bench.run.record_of(place.pattern) != parent and not is_grouped):
        raise UsageError(f"the schema has `{name}` {'at the top' if parent == ROOT else f'in `{parent}`'}")


def _guessed_type(bench: Workbench, name: str, pick: Pick) -> str:
    if pick.attribute in LINK_ATTRIBUTES and not pick.part:
        return "url"
    texts = [text_of(value) for value in spread(bench.run.instances(name), 30)]
    guess = type_of(name, texts, bench.page.doc.lang) if texts else "text"
    # An element may read as a price though its text is none, as with a struck-out old price beside the new one.
    for kind in ("price", guess) if "price" in name and guess == "text" else (guess,):
        problems = bench.of(bench.script.with_shape(name, kind=kind)).run.extraction.records.problems
        if not any(p.code == "type" and (p.field or "").rpartition(".")[2].split("[")[0] == name for p in problems):
            return kind
    return "text"


def with_records(bench: Workbench, pattern: str, node: int, new_field: str) -> tuple[Workbench, str]:
    """Puts a record around each value of a list, so that the node lies in one. Also gives the record's name."""
    page, parent, nodes = bench.page, bench.run.parent(pattern), bench.nodes(pattern)
    if len(nodes) < 2:
        raise UsageError(f"`{pattern}` is no list")
    items, scopes = items_around(page, nodes), bench.scopes(parent, textual=False)
    if any(page.holds(item, node) for item in items):
        wanted = dict.fromkeys(scopes.locate(page, items), Reading(page.tag[items[0]]))
        lacking = dict.fromkeys(scopes.locate(page, _lacking(page, items, nodes, node)), Reading(page.tag[items[0]]))
        guesses = [Guess(wanted), Guess(wanted | lacking, _LACKING)][: 1 + bool(lacking)]
        bodies = RuleSearch(scopes, dict(list(wanted.items())[:1]), firmness=30).best(guesses)
    else:
        starts = run_starts(page, items, node)
        bodies = run_records(scopes, page, starts) if starts else None
    if not bodies:
        raise UsageError(f"no records were found that hold both this and a `{pattern}`")
    generic = (name for name in page.classes(items[0]) if name in ("product", "result", "post"))
    name = class_name(page, items) or next(generic, "")
    if name in ("", new_field, pattern):
        name = "record" if new_field == "item" else "item"
    record = free_name(bench, name)
    rules = bench.generate_rules(record, parent, bodies)

    def in_records(script: WrapperText) -> WrapperText:
        opening = record + bench.run.field(pattern).cardinality
        script = script.with_shape(pattern, "").with_record_around(pattern, opening)
        return script.with_new_pattern(record, rules, before=pattern)

    # A name that the compiler made up would change with the field's place.
    script = bench.script.renamed(pattern, pattern, keeps_key=bench.script.written_name(pattern) != pattern)
    # The list's own rules go into the records as they are, unless they were generated.
    moved = bench.of(in_records(script).with_parent(pattern, parent, record))
    options = [moved, bench.of(in_records(script.with_monadic_heads(pattern)))]
    if bench.is_generated(pattern):
        options.insert(0, _reinduced(moved, pattern, nodes, bench.reading(pattern)))
    return next((option for option in options if option.nodes(pattern) == nodes), options[0]).relaxed(pattern), record


def _lacking(page: Outline, items: Sequence[int], values: Sequence[int], node: int) -> list[int]:
    """The like of these items that have the like of the node, and none of the values, not even one ruled out."""
    own, others = ([n for n in siblings_of(page, shown) if page.text_size(n)] for shown in (values, [node]))
    spare = sorted(set(siblings_of(page, items)) - set(items))
    filled = (item for item in spare if any(page.holds(item, other) for other in others))
    return [item for item in filled if not any(page.holds(item, value) for value in own)]


def _stretched(bench: Workbench, record: str, node: int) -> Workbench:
    page, parent = bench.page, bench.run.parent(record)
    starts = run_starts(page, bench.nodes(record), node)
    bodies = run_records(bench.scopes(parent, textual=False), page, starts) if starts else None
    if not bodies:
        raise UsageError(f"no `{record}` can be stretched to reach this")
    wider = bench.of(bench.script.with_other_rules(record, bench.generate_rules(record, parent, bodies)))
    for inner in (field.pattern for field in bench.run.field(record).fields):
        if wider.nodes(inner) != bench.nodes(inner) and bench.is_generated(inner):
            wider = _reinduced(wider, inner, bench.nodes(inner), bench.reading(inner))
    return wider


def _reinduced(bench: Workbench, pattern: str, nodes: Sequence[int], reading: Reading) -> Workbench:
    """With new rules for the same nodes, where there are any."""
    scopes = bench.scopes(bench.run.parent(pattern), pattern)
    wanted = dict.fromkeys(scopes.locate(bench.page, nodes), reading)
    bodies = RuleSearch(scopes, wanted, single=not bench.run.field(pattern).repeats, firmness=30).best()
    return bench.rewritten(pattern, bodies) if bodies else bench


def reshape(
    bench: Workbench, pattern: str, name: str, cardinality: str | None = None, kind: str | None = None
) -> Workbench:
    bench.check_own(pattern)
    field = bench.run.field(pattern)
    if field.from_schema and (name, cardinality or field.cardinality, kind or field.type) != (
        pattern,
        field.cardinality,
        field.type,
    ):
        raise UsageError(f"the name and the shape of `{pattern}` come from the schema; change them there")
    if kind is not None and kind not in bench.runner.catalog.types:
        raise UsageError(f"there is no type `{kind}`")
    script = bench.script.with_shape(pattern, cardinality, kind)
    if name != bench.script.written_name(pattern):
        check_name(name, bench.names)
        if bench.script.is_standard(pattern):
            raise UsageError(f"`{pattern}` is a standard wrapper's name; for another key, write `{pattern} as {name}`")
        for run in bench.runs:
            bench.hints.feedback[run.page, name] = bench.hints.feedback[run.page, pattern]
        script = script.renamed(pattern, name)
    return bench.of(script)


def remove(bench: Workbench, pattern: str) -> Workbench:
    """Raises UsageError where other rules need it."""
    bench.check_own(pattern)
    script = bench.script.without(pattern)
    left = bench.of(script.without(ROOT) if pattern in bench.run.next_links else script)
    errors = [d for d in bench.runner.diagnostics(left.source) if d.severity == "error"]
    if errors:
        raise UsageError(f"`{pattern}` is still needed: without it, {errors[0].message}")
    return left
