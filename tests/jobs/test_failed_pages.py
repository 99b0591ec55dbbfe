"""Which of a tuple's pages is kept as the one that failed."""

from pathlib import Path

import pytest
from webshop.routes import Reply

from elog import jobs
from tests.jobs.helpers import write_job

RULES = """
item(S, X) :- root(S), subelem(S, "//li", X).
next(S, U) :- root(S), subelem(S, "//a[@rel]/@href", U).
root(U, D) :- next(U), getDocument(U, D).
"""
LIST = f"""@model {{ item+ {{ price: price }} }}
@error blocked.
{RULES}
price(S, X) :- item(S), subelem(S, "b", X).
blocked(X) :- root(S), subelem(S, "//h2", X).
"""
DETAILS = f"""@model {{ item+ {{ price: price }} }}
{RULES}
price(S, X) :- item(S), subelem(S, "a/@href", U), getDocument(U, D), subelem(D, "//b", X).
"""
GOOD = "<li><b>$1</b></li>"
LINKS = "<li><a href=/2>one</a></li><li><a href=/3>two</a></li><li><a href=/4>three</a></li>"
FORK = f"{GOOD}<a rel=next href='/2?q=ä'>2</a><a rel=next href=/3>3</a>"
LAST = "<li><b>$3</b></li>"
CASES = {
    "a refused start": (LIST, [("Keep out", 403)], 1),
    "a broken start": (LIST, [("Oops", 500)], 1),
    "a broken second page": (LIST, [FORK, ("Oops", 503), LAST], 2),
    "a missing second page": (LIST, [FORK, ("Gone", 404), LAST], 2),
    "a bot check": (LIST, [FORK, "<title>Just a moment</title><p>Checking your browser", LAST], 2),
    "a bad value": (LIST, [FORK, "<li><b>ask us</b></li>", LAST], 2),
    "a missing value": (LIST, [FORK, "<li>none</li>", LAST], 2),
    "a missing value on the first page": (LIST, ["<li>none</li>" + FORK, GOOD, LAST], 1),
    "the wrapper's own alarm": (LIST, [FORK, "<h2>Are you human?</h2>" + GOOD, LAST], 2),
    "a detail page without its value": (DETAILS, [LINKS, "<b>$1</b>", "<p>Sold out", "<b>$3</b>"], 3),
    "no detail page with its value": (DETAILS, [LINKS, "<p>One", "<p>Two", "<p>Three"], 2),
    "a page that never came": (LIST, [GOOD + "<a rel=next href=/2>2</a>", None], None),
}


@pytest.mark.parametrize(("wrapper", "pages", "failed"), CASES.values(), ids=CASES)
def test_the_page_that_failed_is_kept(shop, remote, wrapper, pages, failed):
    pages = [page if isinstance(page, tuple) else (page, 200) for page in pages]
    for number, (body, status) in enumerate(pages, 1):
        shop.serve(f"/{number}", body or "This is cut off", status)
        if body is None:
            shop.fail("cut", f"/{number}", times=None)
    Path("list.elog").write_text(wrapper)
    job = write_job(
        shop.url + "/{n}",
        f"[plan]\nretries = 0{remote}",
        source="retries = 0\ndelay = 0",
        numbers=1,
        wrapper="list.elog",
    )
    assert not jobs.run_job(job).succeeded
    with jobs.open_ledger(job) as ledger:
        page = ledger.page(1, 1)
    found = page and (page.url.partition("?")[0], page.body.decode())
    assert found == (failed and (f"{shop.url}/{failed}", pages[failed - 1][0]))


def test_a_tuple_that_met_a_bot_check_is_tried_again(shop, remote):
    answers = ["<title>Just a moment</title><h1>shop.example</h1>", '<h1>Lamp</h1><p class="price">$1']
    shop.extra["/1"] = lambda _: Reply(answers.pop(0))
    run = jobs.run_job(write_job(shop.url + "/{n}", f"[plan]\nretry_delay = 0{remote}", numbers=1))
    assert (run.succeeded, run.count("retries")) == (True, 1)
