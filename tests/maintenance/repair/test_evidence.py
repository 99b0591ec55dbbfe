"""What a repair believes: partial labels, and a `success` that nothing vouches for."""

import json

import pytest

import elog
from tests.maintenance.repair import shop

OPTIONAL = '@model { title?: text = "//h1"  step*: text = "//li" }'


def few(number):
    return {"book": [{"title": book["title"]} for book in shop.books(number)[1:3]], "_partial": True}


@pytest.mark.slow
@pytest.mark.parametrize("make", [shop.learned, shop.written])
def test_partial_labels_neither_break_a_sound_page_nor_cut_a_changed_one(make, tmp_path):
    wrapper = make(tmp_path)
    assert not elog.repair(wrapper, [(shop.page(5), few(5))]).needed
    elog.repair(wrapper, [(shop.page(5, shop.RENAMED), few(5))]).apply()
    assert elog.load(wrapper).extract(shop.page(6, shop.RENAMED), recover=False).data == shop.labels(6)


def test_partial_labels_that_no_rule_gives_are_refused(tmp_path):
    (wrapper := tmp_path / "w.elog").write_text(OPTIONAL)
    labels = {"step": ["Fry"], "_partial": True}
    assert "are partial" in elog.repair(wrapper, [("<h1>Soup</h1><li>Boil", labels)]).refusal


@pytest.mark.parametrize(("pages", "cause"), [
    (["<p>Soup</p>"], "they find no `title`, `step`"),
    (["<h2>Soup</h2><li>Home"], "they find no `title`"),
    (["<h1>Shop</h1><li>Home</li><p>Soup", "<h1>Shop</h1><li>Home</li><p>Stew"], "the same values on another page"),
    (["<h1>Soup</h1><nav><li>Home<li>Shop</nav>"], "menus"),
])  # fmt: skip
def test_junk_in_optional_fields_is_no_reason_to_leave_a_wrapper(pages, cause, tmp_path):
    (wrapper := tmp_path / "w.elog").write_text(OPTIONAL)
    assert cause in elog.repair(wrapper, [(page, None) for page in pages]).refusal


def test_a_page_that_nothing_vouches_for_is_noted_and_a_label_settles_it(tmp_path):
    (wrapper := tmp_path / "w.elog").write_text(OPTIONAL)
    assert "only the model was checked" in str(elog.repair(wrapper, [("<h1>Soup</h1><li>Boil", None)]))
    (wider := tmp_path / "v.elog").write_text(OPTIONAL.replace("}", 'cook?: text = "//b" }'))
    assert "`cook` was found on no page" in str(elog.repair(wider, [("<h1>Soup</h1><li>Boil", None)]))
    (page := tmp_path / "a.html").write_text("<h1>Water</h1>")
    page.with_suffix(".json").write_text(json.dumps({"title": "Water", "step": []}))
    assert str(elog.repair(wrapper, [page])) == "a.html: the basic scan is right\nnothing to repair"
