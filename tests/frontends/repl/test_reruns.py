"""An entry reuses what earlier ones compiled and derived, and gives what a fresh session does."""

import random

import pytest

from elog.engine.compiler import program
from elog.engine.dom.objects import text_of
from elog.engine.runtime.evaluation import Evaluation
from elog.frontends.repl.draft import Draft

PAGE = "<ul>" + "".join(f"""<li data-j='{{"n": {n}, "h": "<i>{n}</i>"}}'><b>b{n}</b><i>{n}</i>""" for n in range(4))
ENTRIES = [
    'row(S, X) :- root(_, S), subelem(S, "//li", X).',
    'row(S, X) :- root(_, S), subelem(S, "//ul", X).',
    'name(S, X) :- row(_, S), subelem(S, "b", X).',
    'else name(S, X) :- row(_, S), subelem(S, "//i", X) [1].',
    "plain(S, X) :- row(S, X), not marked(X), not contains(X, \"b[. = 'b0']\").",
    'marked(X) :- row(_, X), subelem(X, "i", I), wanted(I).',
    'wanted("1").',
    'wanted("2").',
    'data(S, X) :- row(_, S), subelem(S, "@data-j", J), json(J, "h", X).',
    "inner(S, X) :- data(S, H), parse(H, X).",
    "twice(S, X) :- data(S, H), parse(H, X), inner(S, X).",
    "later(X, Y) :- row(_, X), nextsibling(X, Y).",
    "later(X, Z) :- later(X, Y), later(Y, Z).",
    'contains(X, "b") :- row(_, X), wanted(_).',
    "total(N) :- N = count{X : name(_, X)}.",
    '@param tag = "b"',
    '@param tag = "i"',
    "chosen(S, X) :- row(_, S), subelem(S, $tag, X).",
    'bold*: text = "//b"',
    'bold*: text = "//i"',
    '% a comment\nwanted("3").',
    ":drop row",
    ":drop wanted",
    ":drop contains",
    ":undo",
    "?- name(S, X).",
]


def state(session):
    extraction, built = session.extraction, session.build.program
    relations = extraction.database.relations
    facts = {name: [tuple(map(text_of, fact)) for fact in own.facts] for name, own in relations.items()}
    places = [str(one.rule.origin.span) for own in built.rules.values() for one in own]
    return session.draft.statements, facts, places, extraction.records.data, extraction.records.problems


@pytest.mark.parametrize("seed", range(8))
def test_any_series_of_entries_ends_as_its_text_would(seed, folder, make_repl):
    (folder / "list.html").write_text(PAGE)
    typed, chance = make_repl(), random.Random(seed)
    typed(":open list.html", ENTRIES[0])
    for entry in chance.choices(ENTRIES, k=25):
        typed(entry)
        fresh = make_repl()
        fresh(":open list.html")
        fresh.session.change(Draft(typed.session.draft.text))
        assert state(typed.session) == state(fresh.session), typed.session.draft.text


def test_an_entry_compiles_and_runs_only_what_it_changes(repl, monkeypatch):
    repl(*(f'f{n}(S, X) :- root(_, S), subelem(S, "//h{n}", X).' for n in range(1, 5)), "g(S, X) :- f1(S, X).")
    compiled, run, compile_rule, apply = [], [], program.compile_rule, Evaluation.apply
    monkeypatch.setattr(program, "compile_rule", lambda *args: compiled.append(args[0].relation) or compile_rule(*args))
    monkeypatch.setattr(Evaluation, "apply", lambda *args: run.append(args[1].rule.relation) or apply(*args))
    repl('f1(S, X) :- root(_, S), subelem(S, "//a", X).', "?- g(_, X).")
    assert compiled == run == ["f1", "f1", "g", "query"]
