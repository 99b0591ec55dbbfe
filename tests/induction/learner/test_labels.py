"""What labels may say, and what is said about those that cannot be learned from."""

import warnings

import pytest

import elog
from elog.engine.builtins.functions import AGGREGATES
from elog.engine.builtins.registry import Catalog
from elog.induction.learner.samples import labels_from_pairs
from tests.induction.learner.shop import Shop, each
from tests.induction.learner.sites import pages

PAGE = '<h1>Tide Tables</h1><p class="by">Ada Lund</p><ul><li>sea</li><li>moon</li></ul>'
VIEWS = ["structural", "forward", "backward"]


def scan(wrapper, markup):
    return wrapper.extract(markup, recover=False)


@pytest.mark.parametrize("view", VIEWS[:2])
def test_a_field_may_have_the_name_of_anything_in_the_language(view):
    catalog, shop = Catalog(), Shop(0)
    helpers = "stuck labelled none token_stream cannot_label a a_box a_found a_try1 a_take2 a_and_b null is model error"
    names = sorted({*catalog.predicates, *AGGREGATES, "concat", "substring", "feature", "css", "re", *helpers.split()})
    labels = {name: shop.title() for name in names}
    markup = each("<p><b>{key}:</b> <span>{value}</span></p>", [{"key": k, "value": v} for k, v in labels.items()])
    result = scan(elog.learn([(markup, labels)], views=[view]), markup)
    assert (result.data, result.status) == (labels, "success")


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("junk", ["<font=red>", "<b,>", "<a.b>", '<i"x>', "<x|y>", "<q#r@s>"])
def test_a_mistyped_tag_beside_the_data(junk, view, tmp_path):
    def sample(shop):
        book = shop.books()[0]
        end = junk.replace("<", "</")
        other = f"<span>{shop.word()}</span>" * 3
        return f"<div>{other}{junk}<span>{book['title']}</span>{end}{other * shop.number}</div>", {
            "title": book["title"]
        }

    elog.learn([sample(Shop(n)) for n in range(3)], views=[view]).save(tmp_path / "w.ocer")
    markup, labels = sample(Shop(4))
    assert scan(elog.load(tmp_path / "w.ocer"), markup).data == labels


@pytest.mark.parametrize("view", VIEWS)
def test_a_key_left_out_is_not_an_absent_value(view):
    samples = pages("detail", range(3))
    del samples[0][1]["author"]
    wrapper = elog.learn(samples, views=[view])
    assert scan(wrapper, samples[0][0]).data["author"] == pages("detail", [0])[0][1]["author"]


def test_a_field_that_no_sample_has_stays_in_the_shape():
    wrapper = elog.learn([(PAGE, {"title": "Tide Tables", "isbn": None, "review": []})])
    assert scan(wrapper, PAGE).data == {"title": "Tide Tables", "isbn": None, "review": []}
    assert "no sample has it" in wrapper.summary()


def test_a_guessed_cardinality_never_fails():
    wrapper = elog.learn([(PAGE, {"title": "Tide Tables", "by": "Ada Lund", "tag": ["sea", "moon"]})])
    result = scan(wrapper, '<h1>Knots</h1><p class="by">Ivo Eze</p><p class="by">Pia Ito</p><ul></ul>')
    assert (result.data, result.status) == ({"title": "Knots", "by": "Ivo Eze", "tag": []}, "success")


def test_a_last_page_may_lack_the_pagers_hidden_fields():
    state = each('<input type="hidden" name="{}" value="1">', ["bookmark", "skip", "scope", "query", "size", "order"])
    wrapper = elog.learn([(f"<ul><li>sea</li><li>moon</li></ul><form>{state}</form>", {"tag": ["sea", "moon"]})])
    result = scan(wrapper, "<ul><li>rope</li><li>sail</li></ul>")
    assert (result.data, result.status) == ({"tag": ["rope", "sail"]}, "success")


def test_the_output_of_a_run_serves_as_labels():
    labels = {"title": "Tide Tables", "_source": "a.html", "_status": "success"}
    assert scan(elog.learn([(PAGE, labels)]), PAGE).data == {"title": "Tide Tables"}


def test_a_value_that_is_not_on_its_page_gets_the_nearest_text():
    with pytest.raises(elog.UsageError) as raised:
        elog.learn([(PAGE, {"title": "Tide Tabels"})])
    assert str(raised.value) == 'sample 1: title: "Tide Tabels" is not on the page; the nearest text is "Tide Tables"'


@pytest.mark.parametrize("view", VIEWS)
def test_one_slip_among_many_values_is_a_warning_and_does_no_harm(view):
    samples = pages("cards", range(3))
    samples[1][1]["book"][1]["author"] += "x"
    with pytest.warns(UserWarning, match="sample 2: book.author: .* the nearest text is"):
        wrapper = elog.learn(samples, views=[view])
    for markup, labels, _ in pages("cards", range(3, 8)):
        assert scan(wrapper, markup).data == labels
    assert "sample 2: book[1].author: expected " in wrapper.summary()


def test_partial_labels_are_reproduced_in_any_order_but_only_exactly():
    page = "<ul><li>sea</li><li>full moon</li><li>rope</li><li>sail</li></ul>"
    assert "reproduces 1 of 1" in elog.learn([(page, {"tag": ["rope", "sea"]})], partial=True).summary()
    summary = elog.learn([(page, {"tag": ["sea", "fullmoon"]})], partial=True).summary()
    assert summary.endswith('reproduces 0 of 1 samples\n  sample 1: tag[1]: missing "fullmoon"')


def test_an_absolute_link_needs_the_pages_url():
    sample = '<h1>Knots</h1><a href="b.html">More</a>', {"link": "https://shop.example/b.html"}
    with pytest.raises(elog.UsageError, match="give the page's URL"):
        elog.learn([sample])
    with warnings.catch_warnings(action="error"):
        wrapper = elog.learn([(*sample, "https://shop.example/a.html")])
    assert wrapper.extract(sample[0], "https://other.example/", recover=False).data == {
        "link": "https://other.example/b.html"
    }


def nested(depth):
    return {"a": nested(depth - 1) if depth else "sea"}


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([], "there is no sample"),
        ([{}], "no value to learn from"),
        ([{"title": None, "tag": [" "]}], "no value to learn from"),
        ([["Tide Tables"]], "must be a mapping"),
        ([{"tag": [["sea"], ["moon"]]}], "make the inner lists fields of records"),
        ([{"by": "Ada Lund"}, {"by": {"name": "Ada Lund"}}], "different kinds: record and text"),
        ([{"book": [{}]}], "have no fields"),
        ([{"": "sea"}], "not empty"),
        ([{"n": float("nan")}], "not JSON data"),
        ([{"tag": {"sea"}}], "not JSON data"),
        ([nested(30)], "nest more than 20 deep"),
    ],
)
def test_labels_that_cannot_be_learned_from(labels, message):
    with pytest.raises(elog.UsageError, match=message):
        elog.learn([(PAGE, own) for own in labels])


@pytest.mark.parametrize("sample", [(PAGE,), (PAGE, None), (PAGE, {"a": "sea"}, None, 4), PAGE, {"a": "sea"}])
def test_a_sample_of_the_wrong_form(sample):
    with pytest.raises(elog.UsageError, match=r"sample 1 must be a path or \(page, labels\)"):
        elog.learn([sample])


def test_other_wrong_calls():
    with pytest.raises(TypeError, match="list of paths"):
        elog.learn("page.html")
    with pytest.raises(elog.UsageError, match="did you mean `forward`"):
        elog.learn([(PAGE, {"a": "sea"})], views=["forwards"])
    with pytest.raises(elog.UsageError, match="must be absolute"):
        elog.learn([(PAGE, {"a": "sea"}, "/books")])
    with pytest.raises(elog.InputError, match="sample 1: the page is empty"):
        elog.learn([("", {"a": "sea"})])
    with pytest.raises(elog.InputError, match="at most 10,000,000 bytes"):
        elog.learn([(PAGE + " " * 10_000_000, {"a": "sea"})])


def film(*people):
    captions = ("Starring:", "Directed by:", "Produced by:")
    cells = (", ".join(f"<a href=/person/{name}>{name}</a>" for name in names.split()) for names in people)
    return "<table>" + "".join(f"<tr><td>{a}<td><font>{b}</font>" for a, b in zip(captions, cells, strict=True))


@pytest.mark.parametrize("given", [["Cy"], ["Cy", "Di"]])
def test_a_partial_list_stays_under_its_caption(given):
    wrapper = elog.learn([(film("Al Bo", "Cy Di", "Ed"), {"director": given})], partial=True)
    assert wrapper.extract(film("Rex Sam", "Tom Uma Val", "Xan Yul")).data == {"director": ["Tom", "Uma", "Val"]}


def test_a_partial_list_within_a_record_takes_all_its_like():
    posts = {"Tides": ["sea", "moon", "time"], "Knots": ["rope"], "Sails": ["wind", "cloth"]}
    links = {title: " ".join(f"<a class=tag>{tag}</a>" for tag in tags) for title, tags in posts.items()}
    page = "".join(f"<div class=post><h2>{title}</h2><p>Tags: {own}</div>" for title, own in links.items())
    labels = labels_from_pairs(["post.title=Tides", "post.tag[]=sea", "post.title=Knots"])
    assert labels == {"post": [{"title": "Tides", "tag": ["sea"]}, {"title": "Knots"}]}
    found = elog.learn([(page, labels)], partial=True).extract(page).data["post"]
    assert {post["title"]: post["tag"] for post in found} == posts


def test_labels_that_stop_early_in_a_list_need_a_choice():
    names = ["Oak", "Elm", "Ash", "Yew", "Fir", "Box", "Bay"]
    page = "<ul>" + "".join(f"<li><h2>{name}</h2><i>{10 + n} m</i>" for n, name in enumerate(names)) + "</ul>"
    samples = [(page, {"tree": [{"name": "Oak", "height": "10 m"}, {"name": "Elm", "height": "11 m"}]})]
    with pytest.raises(elog.UsageError, match="has 7 records like those of `tree`, and its labels stop after 2"):
        elog.learn(samples)
    counts = [len(elog.learn(samples, partial=partial).extract(page).data["tree"]) for partial in (True, False)]
    assert counts == [7, 2]
