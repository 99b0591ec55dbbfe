import shutil
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import elog
from elog.engine.syntax.parser import parse
from elog.engine.syntax.printer import comments_of
from elog.maintenance.repair.splices import with_body
from tests.maintenance.repair import shop
from tests.maintenance.repair.shop import OLD, RENAMED, RULES, labels, page, save
from tests.support import REPO


def repaired(path, markup, labelled, **options):
    elog.repair(path, [(markup, labelled)], **options).apply()
    return path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("layout", "old", "new"),
    [
        (RENAMED, "p.author", "p.writer"),
        (OLD.replace("product", "item"), "article.product", "article.item"),
        (OLD.replace("Price", "Our price"), "'Price'", "'Our price'"),
        (OLD.replace("h3", "h2"), "//h3/a", "//h2/a"),
        (shop.WRAPPED, "//h3/a", "//h3//a"),
    ],
)
def test_only_the_broken_name_changes(tmp_path, layout, old, new):
    assert repaired(save(tmp_path / "w.elog", RULES), page(2, layout), labels(2)) == RULES.replace(old, new)
    assert not (tmp_path / "w.elog.ocer").exists()


def test_the_words_of_a_regular_expression_change(tmp_path):
    markup = page(2, stock=shop.STOCK.replace("in stock", "left"))
    assert repaired(save(tmp_path / "w.elog", RULES), markup, labels(2)) == RULES.replace("in stock", "left")


def test_an_evolutionary_edit_adds_to_a_path_and_is_shown_as_a_diff(tmp_path):
    proposal = elog.repair(path := shop.written(tmp_path), [(page(2, RENAMED), None)])
    assert '\n+author(S, X) :- book(S), subelem(S, css("p.author, p.writer"), X).\n' in str(proposal)
    proposal.apply()
    assert path.read_text() == RULES.replace("p.author", "p.author, p.writer")
    assert 'class="writer"' in (tmp_path / "books.elog.ocer").read_text()


def test_a_new_path_keeps_the_conditions_that_still_hold(tmp_path):
    text = repaired(save(tmp_path / "w.elog", RULES), page(2, shop.DIVS), labels(2))
    (line,) = set(text.splitlines()) - set(RULES.splitlines())
    assert line.startswith("price(S, X)  :- book(S), ")
    assert line.endswith("isPrice(X).")


def test_records_that_lose_their_container(tmp_path):
    text = repaired(path := save(tmp_path / "w.elog", RULES), page(2, shop.FLAT), labels(2))
    assert comments_of(text) == comments_of(RULES)
    assert elog.load(path).extract(page(7, shop.FLAT)).data == labels(7)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("shop", "tag", "topic"),
        ("table", "Zone", "Region"),
        ("table", "rates", "tariff"),
        ("glossary", "glossary", "words"),
        ("glossary", "see", "xref"),
        ("thread", "comment", "remark"),
        ("jsonld", "gtin13", "barcode"),
        ("jsonld", "details", "facts"),
    ],
)
def test_the_examples(tmp_path, name, old, new):
    folder = shutil.copytree(REPO / "examples" / name, tmp_path / name)
    path, markup = folder / f"{name}.elog", (folder / "page.html").read_text(encoding="utf-8")
    changed = markup.replace(f'"{old}"', f'"{new}"').replace(f">{old}<", f">{new}<")
    before, expected = path.read_text(encoding="utf-8"), elog.load(path).extract(markup).data
    after = repaired(path, changed, expected)
    assert after != before == after.replace(new, old)
    assert elog.load(path).extract(changed).data == expected


def test_a_computed_field_follows_what_it_rests_on(tmp_path):
    rules = RULES.replace("stock?: int", "shout: text") + "shout(S, X) :- author(S, A), X = upper(A).\n"
    proposal = elog.repair(path := shop.written(tmp_path, rules), [(page(2, RENAMED), None)])
    assert "`book.shout` is neither labelled nor recovered" in str(proposal)
    proposal.apply()
    assert elog.load(path).extract(page(0, RENAMED), recover=False).data["book"][0]["shout"] == "ADA MARSH"


def test_a_field_without_labels_is_never_guessed(tmp_path):
    titles = {"book": [{"title": book["title"]} for book in shop.books(2)]}
    assert "label it" in elog.repair(save(tmp_path / "w.elog", RULES), [(page(2, RENAMED), titles)]).refusal


def test_without_a_companion_the_page_needs_labels(tmp_path):
    assert "has no companion" in elog.repair(save(tmp_path / "w.elog", RULES), [(page(2, RENAMED), None)]).refusal


def test_a_required_field_that_is_gone_is_the_author_s_decision(tmp_path):
    gone = {"book": [book | {"author": None} for book in shop.books(2)]}
    assert "optional" in elog.repair(shop.written(tmp_path), [(page(2, shop.WITHOUT_AUTHOR), gone)]).refusal


def test_an_imported_file_is_never_edited(tmp_path):
    save(tmp_path / "shared.elog", RULES)
    text = repaired(path := save(tmp_path / "w.elog", '@import "shared.elog"'), page(2, RENAMED), labels(2))
    assert text.startswith('@import "shared.elog"\n\nauthor(')
    assert (tmp_path / "shared.elog").read_text() == RULES
    assert elog.load(path).extract(page(7, RENAMED)).data == labels(7)


def test_a_wrapper_without_a_model(tmp_path):
    rules = 'name(S, X) :- root(S), subelem(S, css("b.old"), X).\n'
    text = repaired(save(tmp_path / "w.elog", rules), '<b class="new">Ann</b><b>x</b>', {"name": ["Ann"]})
    assert text == rules.replace("old", "new")


def test_a_field_with_a_format_of_its_own(tmp_path):
    rules = '@model { day: date [format = "%d/%m/%Y"] }\nday(S, X) :- root(S), subelem(S, "//td[2]", X).\n'
    markup = '<p>Sent</p><p class="day">{}</p><p>01/01/2020</p>'.format
    repaired(path := save(tmp_path / "w.elog", rules), markup("03/04/2025"), {"day": "2025-04-03"})
    assert elog.load(path).extract(markup("05/06/2025")).data == {"day": "2025-06-05"}


def test_a_wrapper_that_turns_pages(tmp_path):
    rules = RULES + 'root(U, D) :- root(S), subelem(S, "//nav/a[1]/@href", U), getDocument(U, D).\n'
    proposal = elog.repair(save(tmp_path / "w.elog", rules), [(page(2, RENAMED), labels(2))])
    assert proposal.refusal is None
    assert "other documents are not tested" in str(proposal)


def test_a_list_is_repaired_though_a_required_field_is_on_linked_pages(tmp_path):
    rules = RULES.replace("stock?: int", 'stock?: int  isbn: text = "//h3/a" / getDocument() / "//h1"')
    path = save(tmp_path / "w.elog", rules + 'root(U, D) :- root(S), subelem(S, "//a[@rel]", U), getDocument(U, D).\n')
    pager, url = '<a rel=next href="?page=3">Next</a>', f"{shop.URL}?page=2"
    sound = elog.repair(path, [(page(2) + pager, None, url)])
    assert (sound.needed, sound.refusal) == (False, None)
    assert "`book.isbn` is on linked pages" in str(sound)
    labelled = {"book": [book | {"isbn": "1"} for book in shop.books(2)]}
    before = path.read_text()
    elog.repair(path, [(page(2, RENAMED) + pager, labelled, url)]).apply()
    assert path.read_text() == before.replace("p.author", "p.writer")


def test_a_wrapper_with_all_its_data_on_linked_pages_says_so(tmp_path):
    path = save(tmp_path / "w.elog", '@model { book+ = "//h3/a" { isbn: text = getDocument() / "//h1" } }')
    with pytest.raises(elog.UsageError, match="comes from linked pages"):
        elog.repair(path, [(page(2), None, shop.URL)])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_file_keeps_its_encoding_and_line_ends(tmp_path, encoding):
    rules = ("% Café\n" + RULES).replace("\n", "\r\n")
    (path := tmp_path / "w.elog").write_bytes(rules.encode(encoding))
    elog.repair(path, [(page(2, RENAMED), labels(2))]).apply()
    assert path.read_bytes() == rules.replace("p.author", "p.writer").encode(encoding)


def test_quotes_from_a_page_stay_text(tmp_path):
    layout = OLD.replace("Price", "It's x). p(1)")
    repaired(path := save(tmp_path / "w.elog", RULES), page(2, layout), labels(2))
    assert elog.load(path).extract(page(7, layout)).data == labels(7)
    assert len(parse(path.read_text()).statements) == len(parse(RULES).statements)


GAPS = st.sampled_from([", ", ",\n    ", ", % why, then\n    ", " % it's so\n  , ", ",\n    % above\n    "])


@settings(max_examples=60)
@given(st.lists(st.tuples(GAPS, st.sampled_from(["keep", "drop", "swap"])), min_size=1, max_size=4), st.booleans())
def test_editing_a_body_loses_no_comment(steps, drops_range):
    source = "p(X) :- a(X)" + "".join(f'{gap}b{n}(X, "%")' for n, (gap, _) in enumerate(steps, 1)) + " % last\n [1]."
    changes = {n: "c(X)" if what == "swap" else None for n, (_, what) in enumerate(steps, 1) if what != "keep"}
    text = with_body(parse(source).statements[0], changes, "" if drops_range else None)
    (rule,) = parse(text).statements
    names = [f"b{n}" if what == "keep" else "c" for n, (_, what) in enumerate(steps, 1) if what != "drop"]
    assert [literal.name for literal in rule.body] == ["a", *names]
    assert (rule.range is None) == drops_range
    assert Counter(comments_of(text)) == Counter(comments_of(source))
