"""The tools search an abridged copy of a very long page, and give what they would from all of it."""

import pytest

import elog
from elog.induction import templates
from elog.induction.rules import abridgement
from elog.induction.rules.abridgement import abridged
from elog.induction.rules.proposals import document_of

COUNT = 400
NAMES = ["Oak table", "Pine shelf", "Steel kettle", "Linen blind", "Wool blanket", "Glass vase", "Cane chair"]
CARD = '<div class="card"><h3><a href="/p/{n}">{title}</a></h3><p class="price">{price}</p>{more}</div>\n'
RUN = '<h3><a href="/p/{n}">{title}</a></h3>\n<p>{price}</p>{more}<p>Made in workshop {n}</p><hr>'


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(abridgement, "_LONG_PAGE", 1000)
    monkeypatch.setattr(abridgement, "_HEAD", 100)


def shop(layout=CARD, count=COUNT, odd=None):
    """`odd` has the layout of some records, by their numbers."""
    items = [{"title": f"{NAMES[n % 7]} {1000 + n}", "price": f"£{n + 3}.50"} for n in range(count)]
    records = ((odd or {}).get(n, layout).format(n=n, more="", **item) for n, item in enumerate(items))
    return f"<title>Shop</title><h1>All goods</h1><main>{''.join(records)}</main>", {"item": items}


def on_whole_page(monkeypatch, tool):
    with monkeypatch.context() as patch:
        patch.setattr(abridgement, "_LONG_PAGE", 10**9)
        return tool()


def texts(doc, tag):
    return [doc.raw_text(node) for node in doc.elements_below(doc.root, tag)]


def test_the_ends_rare_markup_and_wanted_texts_stay():
    odd = {150: CARD.replace("{more}", "<em>Sale</em>"), 250: CARD.replace(' class="price"', "")}
    page, labels = shop(odd=odd)
    doc, titles = document_of(page), [item["title"] for item in labels["item"]]
    kept = texts(abridged(doc, [titles[200]]), "h3")
    assert {titles[n] for n in (0, 150, 200, 250, -1)} <= set(kept)
    assert len(kept) < COUNT / 3
    assert texts(doc, "h3") == titles


def test_records_of_several_siblings_stay_whole():
    copy = abridged(document_of(shop(RUN, odd={150: RUN.replace("{more}", "<em>Sale</em>")})[0]))
    numbers = [int(title.split()[-1]) - 1000 for title in texts(copy, "h3")]
    assert len(numbers) < COUNT / 3
    assert texts(copy, "p") == [text for n in numbers for text in (f"£{n + 3}.50", f"Made in workshop {n}")]


@pytest.mark.parametrize("layout", [CARD, RUN], ids=["cards", "runs"])
def test_find_and_suggest_give_the_same(layout, monkeypatch):
    page, labels = shop(layout)

    def results():
        return elog.find(page, labels["item"][200]["title"])[0], elog.suggest(page)[0]

    found, suggested = results()
    assert len(found.values) == suggested.records == COUNT
    assert (found, suggested) == on_whole_page(monkeypatch, results)


@pytest.mark.parametrize("labelled", [slice(None), slice(200, 203)], ids=["all", "three"])
def test_a_wrapper_is_learned_from_the_abridged_sample(labelled):
    page, labels = shop()
    wrapper = elog.learn([(page, {"item": labels["item"][labelled]})], partial=labelled.start is not None)
    assert wrapper.extract(page).data == labels
    assert wrapper.learned.samples[0].markup.count("<h3") < COUNT / 3
    assert "reproduces 1 of 1" in wrapper.summary()


def test_a_label_far_down_that_is_not_on_the_page_is_still_reported():
    page, labels = shop()
    labels["item"][200]["title"] = "Marble bench"
    with pytest.warns(UserWarning, match="Marble bench"):
        elog.learn([(page, labels)], views=["structural"])


@pytest.mark.parametrize("odd", [{}, {200: CARD.replace("card", "promoted")}, {200: CARD.replace("{price}", "")}])
def test_recovery_gives_the_same(odd, monkeypatch):
    wrapper, (page, labels) = elog.learn([shop(count=12), shop(count=20)]), shop(odd=odd)
    changed = page.replace("div", "section").replace("h3", "h2").replace('"price"', '"cost"')
    result, plain = wrapper.extract(changed), on_whole_page(monkeypatch, lambda: wrapper.extract(changed))
    assert (result.status, result.data, result.recovered) == (plain.status, plain.data, True)
    assert odd or (result.status, result.data) == ("success", labels)


def test_suggest_searches_the_whole_page_if_no_list_reaches_past_the_copy(monkeypatch):
    page, searched, outline_of = shop(count=20)[0] + "<div>" + "<br>" * 50 + "<i></i>" * 2000, [], templates.outline_of
    monkeypatch.setattr(templates, "outline_of", lambda doc: searched.append(len(texts(doc, "i"))) or outline_of(doc))
    assert elog.suggest(page)[0].records == 20
    assert searched[0] < searched[1] == 2000
