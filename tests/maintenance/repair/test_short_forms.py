"""Recovery and repair of wrappers whose paths are in the model."""

import pytest

import elog
from elog.engine.syntax.printer import comments_of
from tests.maintenance.repair import shop
from tests.maintenance.repair.shop import OLD, RENAMED, labels, page, save
from tests.maintenance.repair.test_editing import repaired

SHORT = """\
@model {
  book+ = css("article.product") {  % one a tile
    title: text  = "//h3/a"
    link: url    = "//h3/a/@href"
    % Translators are not listed.
    author: text = css("p.author")  % the first
    price: price = css(".sale") else "//th[.='Price']/following-sibling::td"
    stock?: int  = re("(\\d+) in stock")
  }
}
"""
CLASHING = """\
@model {
  name: text = "//h1"
  book+ = css("article.product") {
    name as title: text = "//h3/a"
    by = css("p.author") { name: text = "." }
  }
}
"""
DEFAULTS = SHORT.replace('stock?: int  = re("(\\d+) in stock")', 'stock: int [default = 0] = css("span.stock")')
LEFT = '<em class="supply">{} in stock</em>'


def gives(path, markup):
    result = elog.load(path).extract(markup, recover=False)
    assert result.status == "success", path.read_text()
    return result.data


@pytest.mark.parametrize(
    ("layout", "old", "new"),
    [
        (RENAMED, "p.author", "p.writer"),
        (OLD.replace("product", "item"), "article.product", "article.item"),
        (OLD.replace("Price", "Our price"), "'Price'", "'Our price'"),
        (OLD.replace("h3", "h2"), "//h3/a", "//h2/a"),
    ],
)
def test_only_the_broken_name_changes(tmp_path, layout, old, new):
    assert repaired(save(tmp_path / "w.elog", SHORT), page(2, layout), labels(2)) == SHORT.replace(old, new)


def test_old_pages_keep_their_path_and_new_ones_get_an_else(tmp_path):
    proposal = elog.repair(path := shop.written(tmp_path, SHORT), [(page(2, RENAMED), None)])
    assert '\n+    author: text = css("p.author") else css("p.writer")  % the first\n' in str(proposal)
    proposal.apply()
    assert path.read_text() == SHORT.replace('"p.author")', '"p.author") else css("p.writer")')


def test_the_new_path_goes_first_where_the_old_one_finds_something_else(tmp_path):
    layout = RENAMED.replace("<table>", '<p class="author">Anonymous</p><table>')
    path = save(tmp_path / "w.elog", SHORT)
    elog.repair(path, [(page(2, layout), labels(2)), (page(3), labels(3))]).apply()
    assert 'author: text = css("p.writer") else css("p.author")' in path.read_text()


@pytest.mark.parametrize("mode", ["evolutionary", "breakout"])
@pytest.mark.parametrize("layout", [shop.DIVS, shop.REDESIGNED, shop.FLAT], ids=["divs", "redesigned", "flat"])
def test_a_large_change(tmp_path, layout, mode):
    text = repaired(path := shop.written(tmp_path, SHORT), page(2, layout), labels(2), mode=mode)
    assert comments_of(text) == comments_of(SHORT)
    assert gives(path, page(7, layout)) == labels(7)
    assert mode == "breakout" or gives(path, page(7)) == labels(7)


@pytest.mark.parametrize(
    "layout",
    [
        RENAMED,
        OLD.replace("h3", "h2"),
        OLD.replace(
            '<h3><a href="/b/{n}">{title}</a></h3>', "<b>Lot:</b><u>{n}</u>" * 2 + "<b>Name:</b><u>{title}</u>"
        ),
        shop.FLAT,
    ],
    ids=["record", "value", "caption", "flat"],
)
def test_fields_of_one_name(tmp_path, layout):
    path = save(tmp_path / "w.elog", CLASHING)
    before = [gives(path, page(n)) for n in (2, 7)]
    repaired(path, page(2, layout), before[0])
    assert gives(path, page(7, layout)) == before[1]


def test_fields_of_one_name_are_recovered_and_only_the_broken_one_changes(tmp_path):
    path, markup = shop.written(tmp_path, CLASHING), page(2, OLD.replace("h3", "h2"))
    result = elog.load(path).extract(markup)
    assert (result.status, result.recovered, result.data) == ("success", True, gives(path, page(2)))
    assert repaired(path, markup, None) == CLASHING.replace('"//h3/a"', '"//h3/a" else "//h2/a"')


def test_an_imported_model_gains_a_rule(tmp_path):
    save(tmp_path / "shared.elog", CLASHING)
    path, layout = save(tmp_path / "w.elog", '@import "shared.elog"\n'), OLD.replace("h3", "h2")
    assert "\nname(S, X) :- book(" in repaired(path, page(2, layout), gives(path, page(2)))
    assert gives(path, page(7, layout)) == gives(path, page(7))


def test_a_group_of_a_regular_expression(tmp_path):
    rules = '@model { size = css("p.size") / re("(?<w>\\d+) by (?<h>\\d+)") { w: int  h: int } }\n'
    text = repaired(save(tmp_path / "w.elog", rules), '<p class="dim">3 by 4</p>1 by 2', {"size": {"w": 3, "h": 4}})
    assert text == rules.replace("p.size", "p.dim")


def test_a_default_hides_no_lost_field_from_recovery_or_repair(tmp_path):
    path, markup = shop.written(tmp_path, DEFAULTS), page(2, stock=LEFT)
    wanted = {"book": [book | {"stock": book["stock"] or 0} for book in shop.books(2)]}
    assert not elog.load(path).extract(page(2)).recovered
    result = elog.load(path).extract(markup)
    assert (result.status, result.recovered, result.data) == ("success", True, wanted)
    assert repaired(path, markup, None) == DEFAULTS.replace('"span.stock")', '"span.stock") else css("em.supply")')
    assert gives(path, markup) == wanted


def test_a_field_with_a_default_that_is_gone_is_noted_and_can_be_labelled(tmp_path):
    path = shop.written(tmp_path, DEFAULTS)
    assert "`book.stock` was found on no page" in str(elog.repair(path, [(page(2, stock=""), None)]))
    markup = page(2, RENAMED, stock="")
    assert "stock" in elog.repair(path, [(markup, None)]).refusal
    for gone in (None, 0):
        assert not elog.repair(path, [(markup, {"book": [one | {"stock": gone} for one in shop.books(2)]})]).refusal


def test_a_badge_is_recovered_and_repaired(tmp_path):
    rules = SHORT.replace('stock?: int  = re("(\\d+) in stock")', 'ready: bool [default = false] = css("span.stock")')
    path, markup = shop.written(tmp_path, rules), page(2, stock=LEFT)
    wanted = gives(path, page(2))
    assert elog.load(path).extract(markup).data == wanted
    repaired(path, markup, None)
    assert gives(path, page(7, stock=LEFT)) == gives(path, page(7))
    assert ":-" not in path.read_text()
