"""Each view finds what the others cannot, and a result says which ones did."""

import json
import pickle

from click.testing import CliRunner

import elog
from elog.frontends.cli import main
from elog.induction.recovery.views import MultiScan
from elog.limits import Limits
from tests.induction.learner.shop import Shop
from tests.induction.recovery.layouts import DETAILS, LISTS, detail_page, learned, list_page
from tests.support import REPO


def views(result, field):
    return set(result.evidence[field].views)


def test_renamings_are_undone():
    result = learned(list_page).extract(list_page(10, LISTS["classes renamed"])[0])
    assert all("restoration" in evidence.views for evidence in result.evidence.values())


def test_captions_tell_alike_values_apart():
    def make(
        number,
        layout="<h1>{0}</h1><table><tr><th>Author</th><td>{1}</td></tr><tr><th>Editor</th><td>{2}</td></tr></table>",
    ):
        shop = Shop(number)
        book = {"title": shop.title(), "first": shop.person(), "second": shop.person()}
        return shop.page(layout.format(*book.values())), book

    page, labels = make(10, "<h2>{0}</h2><dl><dt>Editor</dt><dd>{2}</dd><dt>Author</dt><dd>{1}</dd></dl>")
    result = learned(make).extract(page)
    assert (result.status, result.data) == ("success", labels)
    assert "captions" in views(result, "first")


def test_values_that_only_the_page_s_json_ld_still_has():
    page, labels = detail_page(10, '<div id="app"><span class="price">{price}</span></div>', declared=True)
    result = elog.learn([detail_page(number, declared=True) for number in range(3)]).extract(page)
    assert result.data == labels
    assert "metadata" in views(result, "isbn")


def test_a_sample_s_item_is_known_again():
    page, labels = detail_page(
        1, "<div>{isbn}</div><div>{author}</div><div>Rui Tavares</div><div>{price}</div><div>{title}</div>"
    )
    result = learned(detail_page).extract(page)
    assert (result.status, result.data) == ("success", labels)
    assert "known" in views(result, "author")


def test_the_backward_scan_labels_what_lies_behind_the_forward_scan_s_error():
    def make(number, middle=""):
        shop = Shop(number)
        row = {"first": shop.person(), "price": shop.price(), "second": shop.person()}
        return (
            f"<p>Welcome</p><p>{row['first']}</p>{middle}<p>{row['price']}</p><p>{row['second']}</p><p>Goodbye</p>",
            row,
        )

    wrapper, (page, labels) = (
        learned(make, ("forward", "backward")),
        make(10, "<p>Only this week, and only while stocks last.</p>"),
    )
    basic = wrapper.extract(page, recover=False)
    assert basic.data != labels
    found = MultiScan(wrapper.learned, Limits()).labels(basic.trace().document)
    assert "backward" in {token.text: given for token, given in found.items()}[labels["price"]]
    assert wrapper.extract(page).data == labels


def test_recovered_values_have_their_places_on_the_page_itself():
    for name, tag in (("tags swapped", "em"), ("table", "td")):
        result = learned(list_page).extract(list_page(10, LISTS[name])[0])
        assert result.recovered
        assert result.places()["book[1].author"].xpath.rpartition("/")[2].startswith(tag)


def test_a_result_keeps_its_evidence_when_pickled():
    result = learned(detail_page).extract(detail_page(10, DETAILS["table to divs"])[0])
    again = pickle.loads(pickle.dumps(result))
    assert (again.recovered, again.evidence, again.data) == (True, result.evidence, result.data)


def test_the_command_recovers_unless_told_not_to(tmp_path):
    page, labels = list_page(10, LISTS["table"])
    learned(list_page).save(wrapper := tmp_path / "books.ocer")
    done = CliRunner().invoke(main, ["run", str(wrapper)], input=page)
    record = json.loads(done.stdout)
    assert (done.exit_code, record["book"], record["_recovered"]) == (0, labels["book"], True)
    assert set(record["_evidence"]) == {"book.title", "book.author", "book.price"}
    assert all(0.5 <= own["confidence"] <= 1 and own["views"] for own in record["_evidence"].values())
    done = CliRunner().invoke(main, ["run", str(wrapper), "--no-recover"], input=page)
    assert (done.exit_code, json.loads(done.stdout)["_status"]) == (1, "error")


def test_the_last_page_s_link_back_is_not_taken_for_the_link_onward():
    folder = REPO / "examples" / "learning"
    result = elog.learn(sorted((folder / "samples").glob("*.html"))).extract(folder / "new" / "3.html")
    assert (result.status, result.data["next"]) == ("success", None)
