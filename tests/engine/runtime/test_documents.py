import elog
from tests.support import problems

SITE = "https://shop.example/"
PAGING = """
item(S, X) :- root(S), subelem(S, "//li", X).
next(S, U) :- root(S), subelem(S, "//a/@href", U), not contains(S, "//hr") [1].
root(U, D) :- next(_, U), getDocument(U, D).
"""


def listing(items, *links):
    return "".join(f"<li>{item}</li>" for item in items) + "".join(f'<a href="{link}">next</a>' for link in links)


def crawl(rules, pages, start="1", **options):
    asked = []

    def load(url):
        asked.append(url.removeprefix(SITE))
        return pages.get(asked[-1])

    return elog.compile(rules, **options).extract(pages[start], SITE + start, pages=load), asked


def test_pagination_may_use_negation_and_a_range():
    pages = {"1": listing("ab", "2", "9"), "2": listing("c", "3"), "3": listing("d", "4") + "<hr>"}
    result, asked = crawl("@model { item*: text }" + PAGING, pages)
    assert (result.status, result.data, asked) == ("success", {"item": list("abcd")}, ["2", "3"])


def test_a_ring_a_link_to_self_and_a_repeated_page_end_the_crawl():
    rules = "@model { item*: text }" + PAGING
    assert crawl(rules, {"1": listing("a", "2"), "2": listing("b", "1#top")})[0].data == {"item": ["a", "b"]}
    assert crawl(rules, {"1": listing("a", "#")})[1] == []
    result, asked = crawl(rules, {"1": listing("a", "x/"), "x/": listing("a", "x/")})
    assert (result.data, asked) == ({"item": ["a"]}, ["x/"])


def test_twin_pages_keep_their_own_addresses():
    rules = """@model { link+ { url: url  photo: url } }
        link(S, X) :- root(S), subelem(S, "//a", X).
        url(S, pageurl(D)) :- link(S), getDocument(S, D).
        photo(S, url(X)) :- link(S), getDocument(S, D), subelem(D, "//img", X)."""
    result, _ = crawl(rules, {"1": listing("", "2/", "3/"), "2/": "<img src=a>", "3/": "<img src=a>"})
    assert result.data == {"link": [{"url": f"{SITE}{n}/", "photo": f"{SITE}{n}/a"} for n in (2, 3)]}


def test_page_numbers_past_the_last_repeat_it():
    rules = """@model { item*: text }
        item(S, X) :- root(S), subelem(S, "//a", A), getDocument(A, D), subelem(D, "//li", X)."""
    pages = {"1": listing("", "l?page=1", "l?page=2"), "l?page=1": listing("a"), "l?page=2": listing("a")}
    assert crawl(rules, pages)[0].data == {"item": ["a"]}


def test_a_caption_in_place_of_a_link_is_reported():
    result, asked = crawl("@model { item*: text }" + PAGING.replace("//a/@href", "//b"), {"1": "<li>a<b>Next</b>"})
    assert (problems(result), asked) == ([("document", None)], [])


def test_pages_join_in_the_order_found():
    rules = "@model { item*: text }" + PAGING.replace("[1]", "")
    pages = {"1": listing("a", "z", "b"), "z": listing("b", "c", "1"), "b": listing("c", "z"), "c": listing("d")}
    assert crawl(rules, pages)[0].data == {"item": list("abcd")}


def test_an_aggregate_that_does_not_feed_root_sees_all_documents():
    rules = "@model { total: int } total(count{X : item(X)}) :- root(_)." + PAGING
    assert crawl(rules, {"1": listing("ab", "2"), "2": listing("c")})[0].data == {"total": 3}


def test_a_counter_can_bound_the_crawl():
    rules = """@model { item*: text }
        item(S, X) :- root(S), subelem(S, "//li", X).
        depth(S, 1) :- root(U, S), U = "https://shop.example/1".
        depth(D, N + 1) :- depth(S, N), N < 2, subelem(S, "//a/@href", U), getDocument(U, D).
        root(U, D) :- depth(S, N), N < 2, subelem(S, "//a/@href", U), getDocument(U, D)."""
    result, asked = crawl(rules, {"1": listing("a", "2"), "2": listing("b", "3")})
    assert (result.data, asked) == ({"item": ["a", "b"]}, ["2"])


def test_detail_pages_nest_under_their_record_and_may_be_paged_themselves():
    rules = """@model { book* { review*: text  more*: url } }
        book(S, X) :- root(S), subelem(S, "//a", X).
        page(S, D) :- book(S), getDocument(S, D).
        more(D, U) :- page(D), subelem(D, "//a/@href", U) [1].
        page(S, D) :- page(S, P), more(P, U), getDocument(U, D).
        review(S, X) :- page(S), subelem(S, "//li", X)."""
    pages = {"1": listing("", "a/1", "b/1"), "a/1": listing("p", "2"), "a/2": listing("q"), "b/1": listing("r")}
    assert crawl(rules, pages)[0].data == {
        "book": [{"review": ["p", "q"], "more": [SITE + "a/2"]}, {"review": ["r"], "more": []}]
    }


def test_a_page_that_cannot_be_loaded_is_reported_and_the_rest_is_kept():
    result, _ = crawl("@model { item*: text }" + PAGING, {"1": listing("a", "2")})
    assert (result.status, result.data, problems(result)) == ("error", {"item": ["a"]}, [("document", None)])
    assert SITE + "2" in result.problems[0].message


def test_a_link_never_opens_a_file(tmp_path):
    (secret := tmp_path / "secret.html").write_text("<li>secret</li>")
    (saved := tmp_path / "saved").mkdir()
    for link in (secret.as_uri(), str(secret), "../secret.html"):
        for pages in (None, saved):
            result = elog.compile("@model { item*: text }" + PAGING).extract(listing("a", link), pages=pages)
            assert (result.status, result.data) == ("error", {"item": ["a"]})


def test_the_number_of_documents_is_limited():
    wrapper = elog.compile(PAGING, limits=elog.Limits(max_documents=5))
    result = wrapper.extract(listing("a", "x/"), SITE, pages=lambda url: listing([url], "x/"))
    assert result.status == "error"
    assert "--max-documents" in result.problems[0].message
