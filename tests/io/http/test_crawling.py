import itertools
import pickle
import random
import time

import pytest
from webshop import catalogue
from webshop.routes import Reply

import elog
from tests.io.http.kit import DETAILS, FOLLOW, PRODUCTS, crawl, messages, names, page
from tests.support import problems


def test_details_nest_under_their_records_across_pages(webshop):
    result = crawl(f"{webshop.url}/products", DETAILS)
    assert (result.status, result.source) == ("success", f"{webshop.url}/products")
    found = [(p["name"], p["price"]["amount"], p["ean"], p["stock"]) for p in result.data["product"]]
    assert found == [(p.name, p.price, p.ean, p.stock) for p in webshop.products]
    assert len(webshop.requested()) == len(set(webshop.requested())) == 3 + 25


def test_the_order_of_answers_does_not_change_the_output(webshop):
    dice = random.Random(1)
    for product in webshop.products:
        webshop.fail("slow", f"/product/{product.id}", seconds=dice.uniform(0.03, 0.15))
    concurrent = crawl(f"{webshop.url}/products", DETAILS, concurrency=5)
    assert webshop.most_at_once == 5
    assert concurrent.data == crawl(f"{webshop.url}/products", DETAILS, concurrency=1).data


def test_the_links_of_all_pages_of_a_round_are_fetched_together(webshop):
    start = webshop.serve("/0", page(0, "/a", "/b", "/c"))
    for name in "abc":
        webshop.serve(f"/{name}", page(name, f"/{name}2"))
        webshop.serve(f"/{name}2", page(f"{name}2"))
        webshop.fail("slow", f"/{name}2", seconds=0.5)
    assert crawl(start).data["item"] == ["0", "a", "b", "c", "a2", "b2", "c2"]
    assert webshop.log[-1].time - webshop.log[-3].time < 0.5


def test_a_ring_and_a_link_to_the_same_page_end_the_crawl(webshop):
    webshop.serve("/2", page(2, "/2#top", "/1", ""))
    result = crawl(webshop.serve("/1", page(1, "/2")))
    assert (result.status, result.data["item"], webshop.requested()) == ("success", ["1", "2"], ["/1", "/2"])


def test_a_last_page_that_is_served_for_ever_ends_the_crawl(webshop):
    tokens = itertools.count()

    def endless(request):
        number = int(request.fields["page"])
        return Reply(
            f'<input type="hidden" name="t" value="{next(tokens)}">' + page(min(number, 3), f"?page={number + 1}")
        )

    webshop.extra["/list"] = endless
    result = crawl(f"{webshop.url}/list?page=1", max_pages=10)
    assert (result.status, result.data["item"]) == ("success", ["1", "2", "3"])


def test_pages_that_differ_only_in_a_picture_are_not_repeats(webshop):
    webshop.serve("/photo/2", '<img src="b.jpg">' + page("photo", "/photo/1"))
    assert (
        crawl(webshop.serve("/photo/1", '<img src="a.jpg">' + page("photo", "/photo/2"))).data["item"] == ["photo"] * 2
    )


def test_a_redirect_back_to_a_known_page_adds_nothing(webshop):
    tokens = itertools.count()
    webshop.extra["/first"] = lambda _: Reply(f"<!-- {next(tokens)} -->" + page(1, "/second"))
    webshop.serve("/second", page(2, "/third"))
    webshop.serve("/third", status=302, headers={"Location": "/first"})
    assert crawl(f"{webshop.url}/first").data["item"] == ["1", "2"]


@pytest.mark.parametrize(
    ("fault", "cause"), [("500", "HTTP 500"), ("cut", "cut off"), ("slow", "no complete answer in 1 s")]
)
def test_a_page_that_fails_is_reported_and_the_rest_is_kept(webshop, fault, cause):
    webshop.products = catalogue(4)
    webshop.fail(fault, "/product/2", times=None, seconds=5)
    result = crawl(f"{webshop.url}/products", DETAILS, retries=0, timeout=1)
    assert (result.status, problems(result)[0]) == ("error", ("document", None))
    assert f"{webshop.url}/product/2" in messages(result)[0] and cause in messages(result)[0]
    assert [bool(product["ean"]) for product in result.data["product"]] == [True, False, True, True]


@pytest.mark.parametrize(
    ("budget", "products", "flag"),
    [
        ({"max_pages": 2}, 20, "--max-pages"),
        ({"max_hops": 0}, 10, "--max-hops"),
        ({"max_download": 5000}, 20, "--max-download"),
    ],
)
def test_a_budget_stops_the_crawl_and_keeps_its_data(webshop, budget, products, flag):
    result = crawl(f"{webshop.url}/products", PRODUCTS, **budget)
    assert (result.status, problems(result), len(names(result))) == ("error", [("limit", None)], products)
    assert flag in messages(result)[0]


@pytest.mark.parametrize("budget", [{"max_pages": 10}, {"max_download": 20_000}])
def test_a_budget_goes_to_the_first_links_and_spares_the_site(webshop, budget):
    webshop.products, webshop.per_page = catalogue(60), 60
    webshop.fail("slow", "/product/1", seconds=0.2)
    result = crawl(f"{webshop.url}/products", DETAILS, **budget)
    loaded = [bool(product["ean"]) for product in result.data["product"]]
    assert loaded[0] and loaded == sorted(loaded, reverse=True)
    assert f"and {loaded.count(False) - 1} more" in messages(result)[0]
    assert len(webshop.requested()) < 30


def test_a_budget_that_just_suffices_is_no_problem(webshop):
    assert crawl(f"{webshop.url}/products", PRODUCTS, max_pages=3, max_hops=2).status == "success"


def test_the_limit_on_documents_keeps_the_data(webshop):
    wrapper = elog.load(next(iter(PRODUCTS.extractor.program.linked.modules)), limits=elog.Limits(max_documents=1))
    assert len(names(crawl(f"{webshop.url}/products", wrapper))) == 20


def test_questions_about_a_result_fetch_nothing_again(webshop):
    result = crawl(f"{webshop.url}/products", DETAILS)
    count = len(webshop.log)
    assert "/product/12" in str(result.why("product[11].ean"))
    assert len(webshop.log) == count


def test_extract_fetches_only_when_told_to(webshop):
    markup = page(1, webshop.serve("/2", page(2)))
    assert (FOLLOW.extract(markup, webshop.url).status, webshop.log) == ("error", [])
    assert FOLLOW.extract(markup, webshop.url, pages=elog.Web()).data["item"] == ["1", "2"]


def test_a_client_holds_its_limits_across_calls(webshop):
    started = time.monotonic()
    with elog.Web(delay=0.1).open() as client:
        assert (
            elog.find(client.get(f"{webshop.url}/products"), webshop.products[0].name)[0].values[1]
            == webshop.products[1].name
        )
        assert len(names(PRODUCTS.crawl(f"{webshop.url}/products", client))) == 25
    assert [request.path for request in webshop.log].count("/robots.txt") == 1
    assert time.monotonic() - started >= 0.4
    assert "closed" in messages(PRODUCTS.crawl(f"{webshop.url}/products", client))[0]


def test_a_download_is_converted_as_a_file_would_be(webshop):
    rules = '@model { ean*: text } ean(X) :- root(S), subelem(S, "//td[2]", X).'
    assert crawl(f"{webshop.url}/prices.csv", elog.compile(rules)).data["ean"] == [p.ean for p in webshop.products]
    headers = {"Content-Type": "application/octet-stream", "Content-Disposition": 'attachment; filename="a.csv"'}
    assert crawl(webshop.serve("/get", "name,ean\na,1\n", headers=headers), elog.compile(rules)).data["ean"] == ["1"]


def test_settings_pickle_and_show_no_secret():
    web = elog.Web(
        auth="u:s3cret", headers={"X-Key": "s3cret"}, cookies={"a": "s3cret"}, proxy="http://u:s3cret@127.0.0.1:1"
    )
    assert pickle.loads(pickle.dumps(web)) == web and hash(web) and "s3cret" not in repr(web)


@pytest.mark.parametrize(
    "wrong",
    [
        {"timeout": 0},
        {"delay": float("nan")},
        {"concurrency": 0},
        {"max_pages": 1.5},
        {"headers": {"X": "s3cret\r\nHost: b"}},
        {"headers": {"Host": "b"}},
        {"cookies": {"a": "s3cret; b=1"}},
        {"auth": "s3cret"},
        {"proxy": "socks4://u:s3cret@127.0.0.1:1"},
        {"allow_hosts": ["http://intranet/"]},
        {"refresh": True},
    ],
    ids=str,
)
def test_a_wrong_setting_is_refused(wrong):
    with pytest.raises(elog.UsageError) as raised:
        elog.Web(**wrong)
    assert "s3cret" not in str(raised.value)


def test_crawl_takes_only_urls():
    with pytest.raises(elog.UsageError, match="http://"):
        PRODUCTS.crawl("<html>")
