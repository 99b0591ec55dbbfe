"""A crawl and a job against a shop that cuts, blocks and stalls at random, with kills in between.

Whatever happens, the result is complete or is not called a success, and the output file is whole.
"""

import csv
import random
import subprocess
import threading
import time
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import elog
from elog.market import Warehouse
from tests.jobs.helpers import last_run, process, until
from tests.support import COMMAND

RULES = """@model { product* { name: text  price: price  code?: text } }
product(S, X) :- root(S), subelem(S, css("li.p"), X).
name(S, X) :- product(S), subelem(S, "a", X).
price(S, X) :- product(S), subelem(S, "i", X).
code(S, X) :- product(S), subelem(S, "a/@href", U), getDocument(U, D), subelem(D, css(".code"), X).
root(U, D) :- root(S), subelem(S, "//a[@rel='next']/@href", U), getDocument(U, D).
"""
AISLES, PAGES, EACH = "abc", 3, 2
STAND_INS = {
    "bot check": "<html><head><title>One moment</title></head><body><script src=/c.js></script></body></html>",
    "soft 404": "<html><head><title>Page not found</title></head><body><h1>Sorry</h1></body></html>",
    "blank": "",
}
MISHAPS = (*STAND_INS, "login", "cut", "cut without length", "206", "403", "500", "stall", "hang up")


def catalogue(aisles):
    names = (f"{aisle}{page}{n}" for aisle in aisles for page in range(PAGES) for n in range(EACH))
    return [(f"Lamp {name}", "599.50", f"C-{name}") for name in names]


def markup(path):
    kind, _, name = path[1:].partition("/")
    if kind == "item":
        body = f'<h1>Lamp {name}</h1><div class="facts"><span class="code">C-{name}</span></div>'
    elif kind == "login":
        body = '<form><input name="user"><input type="password" name="password"></form>'
    else:
        items = (f'<li class="p"><a href="/item/{name}{n}">Lamp {name}{n}</a><i>$599.50</i></li>' for n in range(EACH))
        following = f'<a rel="next" href="/list/{name[0]}{int(name[1]) + 1}">on</a>' * (int(name[1]) + 1 < PAGES)
        body = f"<ul>{''.join(items)}</ul>{following}"
    return f"<!doctype html><html><head><title>Shop</title></head><body>{body}</body></html>".encode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        shop, body, status, headers = self.server, b"", 200, {}
        with shop.lock:
            shop.hits[self.path] += 1
            # Seeded by the request, so that the order of threads does not change what happens.
            dice = random.Random(f"{shop.seed} {self.path} {shop.hits[self.path]}")
        mishap = dice.choice(MISHAPS) if dice.random() < shop.risk and self.path != "/login" else None
        whole = body = markup(self.path)
        if mishap in STAND_INS:
            body, status = STAND_INS[mishap].encode(), dice.choice([200, 202])
        elif mishap in ("cut", "cut without length", "206"):
            body, status = whole[: dice.randrange(1, len(whole) - 14)], 206 if mishap == "206" else 200
        elif mishap == "login":
            status, headers = 302, {"Location": "/login"}
        elif mishap in ("403", "500"):
            status = int(mishap)
        elif mishap:
            time.sleep(1.2 * (mishap == "stall"))
            return
        if mishap != "cut without length":
            headers["Content-Length"] = len(whole if mishap == "cut" else body)
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        with suppress(ConnectionError):
            self.wfile.write(f"HTTP/1.0 {status} X\r\nContent-Type: text/html\r\n{head}\r\n".encode() + body)


@pytest.fixture
def shop():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.lock, server.hits, server.seed, server.risk = threading.Lock(), Counter(), 0, 0.0
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        Path("w.elog").write_text(RULES)
        yield server
        server.shutdown()


def test_a_crawl_is_complete_or_no_success(shop):
    wrapper, statuses = elog.load("w.elog"), Counter()
    for shop.seed in range(60):
        shop.hits.clear()
        shop.risk = 0.12
        cache = Path(f"{shop.seed}.warc")
        web = elog.Web(robots=False, retries=shop.seed % 2, retry_delay=0, timeout=1, cache=cache)
        for is_calm in (False, True):
            result = wrapper.crawl(f"{shop.url}/list/a0", web)
            found = [(one["name"], str(one["price"]["amount"]), one["code"]) for one in result.data["product"]]
            assert (found == catalogue("a")) is (result.status == "success"), (shop.seed, result.problems)
            assert result.status == "success" or not is_calm, ("the cache has kept a mishap", result.problems)
            statuses[result.status] += not is_calm
            shop.risk = 0
    assert min(statuses["success"], statuses["error"]) >= 10


def is_complete(file):
    """Raises if the file is neither complete nor says so."""
    with Path(file).open(newline="") as stream:
        rows = list(csv.DictReader(stream))
    assert rows and all(row["_status"] in ("success", "failure", "error") for row in rows)
    is_success = {row["_status"] for row in rows} == {"success"}
    assert is_success is ([(row["name"], row["price"], row["code"]) for row in rows] == catalogue(AISLES))
    return is_success


def outcome(shop, args, *, kill_after=None):
    """The exit status, or None if it was killed after that many requests."""
    before = shop.hits.total()
    with process([*COMMAND, *args], stderr=subprocess.DEVNULL) as child:
        if kill_after is None:
            return child.wait(240)
        until(lambda: child.poll() is not None or shop.hits.total() >= before + kill_after)
        return child.poll()


@pytest.mark.slow
def test_the_file_of_a_run_is_always_whole(shop):
    args = ["run", "w.elog", *(f"{shop.url}/list/{aisle}0" for aisle in AISLES), "-o", "out.csv"]
    args += ["--no-robots", "--timeout", "1", "--retries", "0", "--delay", "0.02"]
    assert outcome(shop, args) == 0 and is_complete("out.csv")
    dice = random.Random(1)
    for shop.seed in range(6):
        shop.risk, earlier = dice.choice([0.02, 0.1, 1]), Path("out.csv").read_bytes()
        status = outcome(shop, [*args, "--cache", "pages.warc.gz", "--refresh"], kill_after=dice.choice([None, 2, 12]))
        is_whole = is_complete("out.csv")
        assert is_whole if status == 0 else not is_whole or Path("out.csv").read_bytes() == earlier
    shop.risk = 0
    assert outcome(shop, [*args, "--cache", "pages.warc.gz"]) == 0 and is_complete("out.csv")


@pytest.mark.services
def test_a_job_delivers_whole_files_and_ends_no_offer_by_mishap(shop):
    def write_job(day):
        Path("job.toml").write_text(f"""name = "prices"
            inputs.product = {{ aisle = {list(AISLES)}, day = ["2026-03-0{day}"] }}
            plan = {{ workers = 1, retries = 0 }}
            deliver = [{{ file = "out.csv" }}]
            market = {{ day = "day" }}
            [[source]]
            name = "shop"
            wrapper = "w.elog"
            url = "{shop.url}/list/{{aisle}}0"
            robots = false
            timeout = 1
            retries = 0
            delay = 0.02""")

    args, dice = ["job", "run", "job.toml"], random.Random(2)
    for shop.seed, shop.risk in enumerate([0, 0.08, 1, 0], 1):
        write_job(shop.seed)
        earlier = shop.seed > 1 and Path("out.csv").read_bytes()
        status = outcome(shop, args, kill_after=dice.randrange(1, 20)) if shop.seed in (2, 4) else None
        if status is None:
            assert not earlier or Path("out.csv").read_bytes() == earlier
            until(lambda: last_run() is None or last_run().state != "running")
            status = outcome(shop, args)
        is_whole = is_complete("out.csv")
        assert (status == 0) is (last_run().count("success") == len(AISLES))
        assert is_whole if status == 0 else not is_whole or Path("out.csv").read_bytes() == earlier
        with Warehouse("prices.db") as warehouse:
            assert "vanished" not in {alert.kind for alert in elog.market.Market(warehouse).alerts()}
    assert status == 0
