"""Paths in the model, and `else`, as they are typed, changed and saved."""

import pytest

import elog
from elog.frontends.repl.commands.rules import _replacement
from elog.frontends.repl.completion import complete

MODEL = """@model {
  book+ = css("article.product:not(.advert)") {
    title: text = "//h3"
    stock?: text = css(".gone") else css(".stock")  % may be missing
  }
}"""
FALLBACK = 'else name(S, X) :- book(S), subelem(S, "//p", X) [1].'
RULE = 'name(S, X) :- book(S), subelem(S, "//h3", X).'
BOOK = 'book(S, X) :- root(S), subelem(S, css("article.product"), X).'


@pytest.fixture
def short(repl):
    repl(MODEL)
    return repl


def test_a_model_s_paths_are_counted_and_only_a_changed_one_is_shown_again(repl):
    assert repl(MODEL).splitlines() == [
        "book: 2 instances",
        "title: 2 instances in 2 of 2 `book`",
        "stock: 2 instances in 2 of 2 `book`, from 2 rules",
        "@model: the page meets it",
    ]
    shown = repl(MODEL.replace("//h3", "//h3/a"))
    assert shown.startswith("title: 2 instances") and "<a> Fifty Useful Knots" in shown and "stock" not in shown


def test_a_model_is_built_a_field_at_a_time_and_saved(repl, folder):
    assert repl('book+ = css("article.product")').startswith("book: 3 instances")
    assert "`book` has no fields yet" in repl.errors
    assert repl('book.title?: text = "//h4"').startswith("title: 0 instances")
    assert repl('book.title?: text = "//h3"  % the heading').startswith("title: 2 instances in 2 of 3 `book`")
    repl('book+ = css("article.product:not(.advert)")', 'shop: text = "//title"', ":save made.elog")
    assert repl.ok and "% the heading" in (folder / "made.elog").read_text()
    result = elog.load("made.elog").extract(folder / "page.html")
    assert result.status == "success" and [book["title"][:5] for book in result.data["book"]] == ["Tide ", "Fifty"]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ('bok.x: text = "a"', "no record `bok`; did you mean `book`"),
        ('book.title.x: text = "a"', "no record `book.title`"),
        ('book.x: txet = "a"', "did you mean `text`"),
        ('book.x: text = css("a"', "error[syntax]"),
        ('book.x: text = "a" y: text = "b"', "one field at a time"),
        ('book.x: text = "a" } p(1). @model { y: text', "closes nothing"),
        (f":replace book.title {RULE}", "cannot stand in the model"),
        ('else root(U, D) :- U = "a", D = 1.', "cannot have an `else`"),
    ],
)
def test_a_bad_entry_changes_nothing(short, entry, message):
    before = short.session.draft
    short(entry)
    assert message in short.errors and short.session.draft == before


@pytest.mark.parametrize("which", ["stock", "book.stock", "4"])
def test_a_field_is_listed_and_dropped_alone(short, which):
    assert short(f":list {which}").startswith("4      stock?")
    short(f":drop {which}")
    assert short.session.draft.text == MODEL.replace(MODEL.splitlines()[3] + "\n", "") + "\n"


def test_dropping_the_last_field_keeps_its_record_and_dropping_that_takes_the_model(short):
    assert short(":drop title stock", "book").startswith("book: 2 instances")
    short(":drop book")
    assert short.ok and short.session.draft.text == ""


def test_a_field_is_dropped_from_the_middle_of_a_line(repl):
    repl('@model { a: text = "//title", b?: text = "//h9", c?: text = "//h8" }', ":drop b")
    assert repl.session.draft.text == '@model { a: text = "//title", c?: text = "//h8" }\n'


@pytest.mark.parametrize("which", ["title", "book", "4", "stock title", "@model"])
def test_what_edit_offers_replaces_the_same(short, which):
    short('else title(S, X) :- book(S), subelem(S, "//h4", X).')
    draft = short.session.draft
    short(_replacement(draft, draft.select(which)).replace('"//h3"', '"//h2"').replace(".gone", ".went"))
    assert short.ok and len(short.session.draft.statements) == 2 and short.session.draft != draft
    assert [name for name, _ in short.session.draft.fields] == ["book", "book.title", "book.stock"]


def test_why_points_at_the_field_s_line(short):
    assert "by the rule at <repl>:3" in short(":why title")
    assert "by the rule at <repl>:4" in short("stock", ":why 2")


def test_a_path_waits_for_its_predicate_and_its_parameter(short):
    short("book.kind: text = first($tag)")
    assert "still pending" in short.errors and short("title").startswith("title: 2 instances")
    short('@param tag = "//h3"')
    assert "kind: 2 instances" in short('first(S, P, X) :- book(S), P = "//h3", subelem(S, P, X).')
    assert short.ok


def test_fields_of_one_name_are_told_apart(short):
    assert short('title: text = "//title"').startswith(".title: 1 instance\n")
    assert [line for line in short("title").splitlines() if "instance" in line] == [
        "book.title: 2 instances in 2 of 2 `book`",
        ".title: 1 instance",
    ]
    assert short(":in book.title a").endswith("2 matches in 2 of 2 `book.title`\n")
    assert short("?- book(B), title(B, T).").endswith("2 answers\n")
    short(":tree title")
    assert "could be `book.title` or `.title`" in short.errors
    short(":drop .title")
    assert [name for name, _ in short.session.draft.fields] == ["book", "book.title", "book.stock"]


def test_names_complete_but_not_those_that_were_made_up(short):
    short('title: text = "//title"', RULE.replace(").", '), X != "".'), FALLBACK)
    for typed, names in [
        ("?- tit", ["title", "titlecase"]),
        ("?- name", ["name"]),
        (":drop book.", ["book.title", "book.stock"]),
        ("book.x: pri", ["price"]),
        ("book.x: text = cs", ["css"]),
        ('book.x: text = css("p.sto', ["stock"]),
    ]:
        assert [item.text for item in complete(short.session, typed)] == names
    short(":open")
    assert "instances: book 2, book.title 2, stock 2, .title 1, name 2\n" in short.errors


def test_an_else_waits_for_the_rule_above_it(repl):
    repl(BOOK, FALLBACK)
    assert not repl.ok and "no rule for `name` stands above this `else`" in repl.errors
    assert repl(RULE).startswith("name: 3 instances in 3 of 3 `book`, from 2 rules")
    assert repl.ok and repl.session.draft.text.splitlines() == [BOOK, RULE, FALLBACK]
    repl(":drop 2")
    assert "pending: `name` at line 2" in repl.errors
    assert repl(":undo", "name").startswith("name: 3 instances")


def test_replace_tells_a_rule_from_its_else(repl):
    repl(BOOK, RULE, FALLBACK)
    rule, fallback = RULE.replace("h3", "a"), FALLBACK.replace("//p", "//b")
    repl(f":replace {fallback}", f":replace {rule}")
    assert repl.session.draft.text.splitlines() == [BOOK, rule, fallback]


def test_an_else_may_span_lines(repl):
    assert "name: 3 instances" in repl(BOOK, RULE, FALLBACK.replace(":- ", ":-\n  "))


def test_a_suggested_wrapper_is_adopted(repl, folder):
    listed = repl(":suggest")
    assert listed.startswith("@model {") and "\n1  list, " in listed
    assert "Fifty Useful Knots" in repl(":adopt", ":show")
    repl(":adopt 99")
    assert "write :adopt NUMBER" in repl.errors
    repl(":suggest tabel")
    assert "there is no template `tabel`" in repl.errors


def test_beside_paths_find_proposes_a_path_and_adopt_makes_it_a_field(short):
    assert short(":find in book Sold out").startswith("1  = ")
    assert short(":adopt stock").startswith("book.stock?: text = ")
    assert short(":adopt note").startswith("book.note: text = ")
    assert '"note": "7 in stock"' in short(":show")
    assert [name for name, _ in short.session.draft.fields] == ["book", "book.title", "book.stock", "book.note"]


def test_a_proposal_that_takes_a_rule_gets_a_field_too(short):
    assert "\nbook.tag+: text\n" in short(':find in book "sea" "science"', ":adopt tag")
    assert short.ok and '"science"' in short(":show")
