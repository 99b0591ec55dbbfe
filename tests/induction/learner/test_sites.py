"""Each shape of page, under each view: three samples must give all of the next pages."""

import json
from functools import cache

import pytest

import elog
from elog.wrappers.output.serialization import to_json
from tests.induction.learner.shop import Shop
from tests.induction.learner.sites import SITES, pages

pytestmark = pytest.mark.slow

ALL = "structural,forward,backward"


@cache
def learned(name, views=ALL):
    return elog.learn(pages(name, range(3)), views=views.split(","))


def plain(data):
    return json.loads(to_json(data))


def assert_extracts(wrapper, samples):
    for markup, labels, url in samples:
        result = wrapper.extract(markup, url, recover=False)
        assert (plain(result.data), result.problems, result.status) == (plain(labels), (), "success")


@pytest.mark.parametrize("name", SITES)
def test_the_views_together(name):
    assert_extracts(learned(name), pages(name, range(8)))
    assert "reproduces 3 of 3 samples" in learned(name).summary()


@pytest.mark.parametrize("view", ["forward", "backward"])
@pytest.mark.parametrize("name", SITES)
def test_a_transducer_alone_through_its_file_and_as_a_program(name, view, tmp_path):
    learned(name, view).save(tmp_path / "w.ocer")
    loaded = elog.load(tmp_path / "w.ocer")
    assert_extracts(loaded, pages(name, range(8)))
    program = loaded.to_elog()
    assert ("tokenize(" in program) and ("backward_" in program) == (view == "backward")
    assert_extracts(elog.compile(program), pages(name, [3]))


@pytest.mark.parametrize("name", ["detail", "nested_lists", "without_containers", "next_link"])
def test_the_structural_view_alone_reads_no_tokens(name):
    wrapper = learned(name, "structural")
    assert_extracts(wrapper, pages(name, range(8)))
    assert "tokenize(" not in wrapper.to_elog()


@pytest.mark.parametrize("name", SITES)
def test_the_program_alone_is_the_basic_scan_also_on_a_page_of_another_kind(name):
    program = elog.compile(learned(name).to_elog())
    for markup, _, url in (*pages(name, [4]), *pages("definitions" if name != "definitions" else "cards", [4])):
        alone, basic = program.extract(markup, url), learned(name).extract(markup, url, recover=False)
        assert (alone.data, alone.status, alone.problems) == (basic.data, basic.status, basic.problems)


@pytest.mark.parametrize("views", [ALL, "forward", "backward"])
@pytest.mark.parametrize("name", ["cards", "bare_table", "without_containers", "lines", "typed_records"])
def test_three_records_of_one_page_are_enough_with_partial(name, views):
    markup, labels, url = next(page for page in pages(name, range(20)) if len(page[1]["book"]) > 4)
    wrapper = elog.learn([(markup, {"book": labels["book"][:3]}, url)], partial=True, views=views.split(","))
    assert_extracts(wrapper, pages(name, range(5)))


@pytest.mark.parametrize("views", [ALL, "forward", "backward"])
@pytest.mark.parametrize("number", [0, 1])
def test_one_sample_does_not_take_the_previous_link_for_the_next(number, views):
    assert_extracts(elog.learn(pages("next_link", [number]), views=views.split(",")), pages("next_link", range(3)))


UNMARKED = ("single_records", "without_containers")
"""All that their samples share is a bare heading, or a heading and a paragraph, as other pages of the site have too."""
OTHER_KINDS = [
    "<h1>Page not found</h1><p>Try the <a href='/'>home page</a>.</p>",
    '<h1>Sign in</h1><form><table><tr><th>Name</th><td><input></td></tr></table><p class="hint">Forgot it?</p></form>',
    "<h1>Our story</h1><h3>Early years</h3><p>We began in a shed.</p><ul><li>One shed</li><li>Two shelves</li></ul>",
]


@pytest.mark.parametrize("views", [ALL, "forward", "backward"])
@pytest.mark.parametrize("name", [name for name in SITES if name not in UNMARKED])
def test_another_kind_of_page_of_the_same_site_is_an_error(name, views):
    for main in OTHER_KINDS:
        result = learned(name, views).extract(Shop(9).page(main), recover=False)
        assert (result.status, result.problems[0].code) == ("error", "rejected"), result.data


def test_where_the_markup_cannot_tell_another_kind_of_page_its_values_do():
    wrapper = learned("without_containers")
    assert [wrapper.extract(Shop(9).page(main)).status for main in OTHER_KINDS] == ["error"] * 3


def test_samples_of_one_brand_give_rules_for_any_brand():
    def camera(brand, number):
        facts = {"Maker": f"{brand}, Inc", "Part": f"P{number}7", "Brand Name": brand, "Zoom": f"{number}x"}
        rows = "".join(f"<tr><td>{caption}</td><td>{value}</td></tr>" for caption, value in facts.items())
        return f"<h1>Camera {number}</h1><table>{rows}</table>", {"names": [f"{brand}, Inc", brand]}

    wrapper = elog.learn([camera("Lumo", number) for number in (2, 3, 4)])
    page, labels = camera("Optika", 5)
    assert wrapper.extract(page, recover=False).data == labels
