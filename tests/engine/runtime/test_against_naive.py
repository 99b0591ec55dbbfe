"""Random programs on random trees."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import elog
from elog.engine.compiler.listing import as_one_file
from elog.engine.syntax import ast
from elog.engine.syntax.parser import parse
from elog.engine.syntax.printer import show
from tests.naive import Tree, evaluate

pytestmark = pytest.mark.slow

TAGS = ["div", "span"]
LEVELS = [{"a": 1, "b": 2}, {"c": 1, "d": 2}]
ARITIES = {name: arity for level in LEVELS for name, arity in level.items()}
PATHS = ["//div", "//span", "//*", "div", "*"]


@st.composite
def forests(draw):
    roots = []
    open_lists = [roots]
    for _ in range(draw(st.integers(2, 6))):
        del open_lists[draw(st.integers(1, len(open_lists))) :]
        open_lists[-1].append((draw(st.sampled_from(TAGS)), draw(st.booleans()), children := []))
        open_lists.append(children)
    return roots


@st.composite
def rules(draw, level, name, may_recurse):
    def pick(options):
        return draw(st.sampled_from(sorted(options)))

    def atom(relation, old, new):
        short = [f"{relation}({new})", f"{relation}({old})"]
        long = [f"{relation}({a}, {b})" for a, b in ((old, new), (new, old), (new, new), (new, "_"))]
        return pick(short if ARITIES[relation] == 1 else short + long)

    lower = [relation for below in LEVELS[:level] for relation in below]
    readable = lower + list(LEVELS[level]) * may_recurse
    first = [f'label(X, "{pick(TAGS)}")', "root(X)", "leaf(X)", *(atom(r, "X", "X") for r in readable for _ in "12")]
    body, bound = [pick(first)], ["X"]
    for new in ["Y", "Z"][: draw(st.integers(0, 2))]:
        old = pick(bound)
        steps = [f"{p}({a}, {b})" for p in ("child", "firstchild", "nextsibling") for a, b in ((old, new), (new, old))]
        steps += [f'subelem({old}, "{pick(PATHS)}", {new})'] * 4 + [f"{new} = {old}"]
        steps += [text for r in readable if new in (text := atom(r, old, new))] * 2
        body.append(pick(steps))
        bound.append(new)
    for _ in range(draw(st.integers(0, 2))):
        x, y, path = pick(bound), pick(bound), pick(PATHS)
        window = pick(["0, 0", "0, -1", "1, 2"])
        tests = [f"lastsibling({x})", f'contains({x}, "{path}")', f'below({x}, "{pick(TAGS)}")', f"{x} != {y}"]
        tests += [f'{side}({y}, {x}, "{path}", {window})' for side in ("before", "after")]
        tests += [f'subelem({y}, "{path}", {x})', f"child({y}, {x})", f"count{{N : child({x}, N)}} > 1"]
        tests += [atom(r, x, y) for r in lower] + [f"count{{N : b({x}, N)}} = 1"] * level
        body.append(pick(["", "not "]) + pick(tests))
    head = ", ".join(pick(bound) for _ in range(ARITIES[name] - 1)) + ", " * (ARITIES[name] - 1) + bound[-1]
    window = "" if may_recurse else pick(["", "", "[1]", "[-1]", "[2, -1]", "[1, 2]", "[-2, 3]"])
    return parse(f"{name}({head}) :- {', '.join(body)} {window}.").statements[0]


@st.composite
def programs(draw):
    return [
        [draw(rules(level, name, recurse)) for name in names for recurse in (False, *[True] * draw(st.integers(0, 2)))]
        for level, names in enumerate(LEVELS)
    ]


def run(statements, tree, parser):
    result = elog.compile(show(ast.Module(tuple(statements))), parser=parser).extract(tree.html)
    assert result.status == "success"
    database = result.trace().database
    assert result.trace().records.data == result.data
    facts = {name: {tuple(int(x.get("id") or 0) for x in fact) for fact in database.facts(name)} for name in ARITIES}
    return facts, result.data


@settings(max_examples=120)
@given(programs(), forests(), st.sampled_from(["turbohtml", "lxml"]))
def test_the_engine_equals_the_naive_evaluator(strata, forest, parser):
    tree = Tree(forest)
    assert run([rule for rules in strata for rule in rules], tree, parser)[0] == evaluate(strata, ARITIES, tree)


@settings(max_examples=60)
@given(programs(), forests(), st.randoms())
def test_the_order_of_rules_and_literals_does_not_matter(strata, forest, random):
    tree, written = Tree(forest), [rule for rules in strata for rule in rules]
    shuffled = [replace(rule, body=tuple(random.sample(rule.body, len(rule.body)))) for rule in written]
    random.shuffle(shuffled)
    assert run(shuffled, tree, "turbohtml") == run(written, tree, "turbohtml")


@st.composite
def simple_wrappers(draw):
    """Of the kind that the compiler finds shortcuts in, with models that may or may not fit the rules."""

    def pick(*options):
        return draw(st.sampled_from(options))

    def rule(name, *parents):
        step = f'{pick(*parents)}(_, S), subelem(S, "{pick(*PATHS, "..", "//@id", "text()")}", X)'
        return f"{name}(S, X) :- {step} {pick('', '', '[1]', '[2, -1]')}."

    fields = f"b{pick('*', '?')}: text  {pick('id*: int', '')}  {pick('m*: text', '', '')}"
    holder = pick("b(S, A)", "b(S, A)", "a(S, A)", "b(A, S)", *[f'a(S), subelem(S, "{pick(*PATHS)}", A)'] * 2)
    return f"""@model {{ a* {{ {fields} }} {pick("", "", "b* as all: text")} }}
        {rule("a", "root")} {rule("b", "a", "a", "a", "root")}
        id(S, X) :- {holder}, subatt(A, "id", X) {pick("", "[-1]")}.
        m(X) :- leaf(X)."""


@settings(max_examples=200)
@given(simple_wrappers(), forests())
def test_shortcuts_change_nothing(rules, forest):
    result = elog.compile(rules).extract(Tree(forest).html)
    plain = result.trace().records
    assert (result.data, list(result.problems)) == (plain.data, plain.problems)


@st.composite
def programs_with_fallbacks(draw):
    def chain(level, name):
        drawn = draw(st.lists(rules(level, name, False), min_size=1, max_size=3))
        return [replace(rule, is_fallback=number > 0 and draw(st.booleans())) for number, rule in enumerate(drawn)]

    return [[rule for name in names for rule in chain(level, name)] for level, names in enumerate(LEVELS)]


@settings(max_examples=80)
@given(programs_with_fallbacks(), forests())
def test_fallbacks_equal_the_naive_evaluator(strata, forest):
    tree = Tree(forest)
    assert run([rule for rules in strata for rule in rules], tree, "turbohtml")[0] == evaluate(strata, ARITIES, tree)


routes = st.tuples(st.lists(st.sampled_from(PATHS), min_size=1, max_size=2), st.sampled_from([None, None, 1, 2, -1]))


def models(depth):
    """Fields as (name, routes, fields). With two names, many clash."""
    field = st.tuples(
        st.sampled_from("ab"), st.lists(routes, min_size=1, max_size=3), models(depth - 1) if depth else st.just([])
    )
    return st.lists(field, max_size=2, min_size=depth == 2, unique_by=lambda one: one[0])


def written(fields):
    def path(routes):
        return " else ".join(
            " / ".join(f'"{step}"' for step in steps) + (f" [{n}]" if n else "") for steps, n in routes
        )

    own = (
        f"{name}* = {path(routes)} {written(inner)}" if inner else f"{name}*: html = {path(routes)}"
        for name, routes, inner in fields
    )
    return "{ " + "  ".join(own) + " }"


def naively(fields, parent, tree):
    def follow(steps, number):
        found = {parent}
        for step in steps:
            found = {x for x in tree.tags for s in found if tree.is_selected(s, step, x)}
        found = sorted(found)
        return found if number is None else found[-1:] if number < 0 else found[number - 1 : number]

    data = {}
    for name, routes, inner in fields:
        found = next(filter(None, (follow(*route) for route in routes)), [])
        data[name] = [naively(inner, x, tree) if inner else x for x in found]
    return data


def numbered(data):
    if isinstance(data, str):
        return int(data.split('"')[1])
    return list(map(numbered, data)) if isinstance(data, list) else {key: numbered(data[key]) for key in data}


@settings(max_examples=150)
@given(models(2), forests(), st.sampled_from(["turbohtml", "lxml"]))
def test_paths_in_the_model_equal_a_naive_walk_and_their_listing(fields, forest, parser):
    tree, wrapper = Tree(forest), elog.compile(f"@model {written(fields)}", parser=parser)
    result = wrapper.extract(tree.html)
    assert (result.status, numbered(result.data)) == ("success", naively(fields, 0, tree))
    listing = elog.compile(as_one_file(wrapper.extractor.program.linked), parser=parser)
    assert result.data == result.trace().records.data == listing.extract(tree.html).data
