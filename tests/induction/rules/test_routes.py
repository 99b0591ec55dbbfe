"""A rule and its path in the model give the same records."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import elog
from elog.engine.syntax import ast
from elog.engine.syntax.parser import parse
from elog.engine.syntax.printer import show
from elog.induction.rules.routes import route_of, rule_of, shortened

PAGE = """<ul><li class=a><a href=/1 title="n 1">one 1</a> <b title=x>2 <a href=/2>two</a></b><i></i>
<li><b>3</b> tail <a title="n 4">4 5</a><svg viewBox="0 1"><a href=/s>s</a><a xlink:href=/x>x</a></svg><li class=a></ul>"""
PATHS = [
    '"a"', '"//a"', '"."', '"*[1]"', '"a | b"', '"//a[@href] | b"', '"(//a)[2]"', '"//text()"', '"b/.."', '"//svg"',
    '"//a/@title"', '"count(a)"', '"following-sibling::li"', """"//*[@title='n 1' or b[1]]" """, 'css("a")',
    'css("a, b")', 'css("b > a:not(.x)")', 'css("> *")', 'css("a::text")', 'css("a::attr(href)")', 'css("[title]")',
]  # fmt: skip
STEPS = st.sampled_from([
    *(f"subelem({{}}, {path}, {{}})" for path in PATHS[:3] + PATHS[-7:-5]),
    *(f'subatt({{}}, "{name}", {{}})' for name in ("href", "title", "href", "title", "viewBox", "viewbox")),
    'subtext({}, re("\\d+"), {})', 'subtext({}, re("(?<v>\\w) (\\d)"), {})', "child({}, {})",
])  # fmt: skip


@st.composite
def rules(draw, name, parent):
    texts = []
    for number in range(draw(st.integers(1, 2))):
        steps = [f"subelem({{}}, {draw(st.sampled_from(PATHS))}, {{}})", *draw(st.lists(STEPS, max_size=2))]
        names = ["P", *"AB"[: len(steps) - 1], "V"]
        body = [step.format(*names[n : n + 2]) for n, step in enumerate(steps)]
        body += draw(st.sampled_from([[], [], [], ['V != ""']]))
        start = "else " * (number and draw(st.booleans()))
        end = draw(st.sampled_from(["", "", " [1]", " [2, -1]"]))
        texts.append(f"{start}{name}(P, V) :- {parent}({draw(st.sampled_from(['', '_, ']))}P), {', '.join(body)}{end}.")
    return "\n".join(texts)


def outcome(text):
    result = elog.compile(text).extract(PAGE)
    return result.status, result.data


@settings(max_examples=250)
@given(inner=rules("part", "item"), value=rules("v", "part"), other=rules("w", "item"))
def test_shortening_keeps_the_records(inner, value, other):
    text = f"""@model {{ item* {{ part* {{ v*: text }}  w*: text }} }}
        item(S, X) :- root(S), subelem(S, "//li", X). {inner} {value} {other}"""
    model, *written = parse(text).statements
    model, left = shortened(model, written)
    assert model.fields[0].paths
    assert outcome(show(ast.Module((model, *left)))) == outcome(text)


@settings(max_examples=150)
@given(rules("v", "root"))
def test_a_path_spelled_as_a_rule_keeps_its_values(text):
    route = route_of(parse(text).statements[0])
    if route:
        rule = rule_of(route, "v", "root")
        assert outcome(f"@model {{ v*: text }} {show(rule)}") == outcome(f"@model {{ v*: text = {show(route)} }}")
        assert route_of(rule_of(route_of(rule), "v", "root")) == route_of(rule)


@pytest.mark.parametrize(
    ("body", "path"),
    [
        ('subelem(S, "//a[@id]", E), subatt(E, "href", X) [1]', '"//a[@id]/@href" [1]'),
        ('subelem(S, css("p > a"), E), subatt(E, "href", X)', 'css("p > a::attr(href)")'),
        ('subelem(S, "a | b", E), subatt(E, "href", X)', '"a | b" / subatt("href")'),
        ('subelem(S, "b", E), subtext(E, re("x"), X)', '"b" / re("x")'),
        ('json(S, "a.b", X)', 'json("a.b")'),
        ('subelem(S, "b", X), isPrice(X)', None),
        ('subelem(S, "b", E), subelem(S, "c", X)', None),
        ('subelem(S, concat("b", S), X)', None),
    ],
)
def test_what_fits(body, path):
    route = route_of(parse(f"v(S, X) :- item(S), {body}.").statements[0])
    assert (route and show(route)) == path
