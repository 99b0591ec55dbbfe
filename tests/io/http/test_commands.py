import json
import signal
import subprocess
import sys
import time
from dataclasses import fields

import click
import pytest
from click.testing import CliRunner
from webshop import PASSWORD, USER

import elog
from elog.frontends.cli import main
from elog.frontends.cli.options import with_web
from tests.io.http.kit import WRAPPERS, run
from tests.support import COMMAND, REPO, command

pytestmark = pytest.mark.slow

PRODUCTS = WRAPPERS / "products.elog"


def invoke(*args, status=0):
    done = CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


def test_each_setting_has_one_flag_with_the_same_default():
    seen = []
    probe = click.command()(with_web(lambda web: seen.append(web)))
    assert [param.name for param in probe.params] == [field.name for field in fields(elog.Web)]
    probe([], standalone_mode=False)
    probe(["--header", "A: b:c", "--cookie", "a=1; b=2=", "--no-robots", "--delay", "0.5"], standalone_mode=False)
    assert seen == [elog.Web(), elog.Web(headers={"A": "b:c"}, cookies={"a": "1", "b": "2="}, robots=False, delay=0.5)]


@pytest.mark.parametrize("jobs", [1, 3])
def test_inputs_keep_their_order_and_share_the_host_s_limit_and_the_cache(webshop, tmp_path, jobs):
    urls = [f"{webshop.url}/search?q={product.ean}" for product in webshop.products[:6]]
    webshop.fail("slow", times=None, seconds=0.15)
    flags = ["-j", jobs, "--concurrency", 2, "--cache", tmp_path / "c.warc.gz"]
    status, records, _ = run(PRODUCTS, *urls, f"{webshop.url}/none", *flags)
    assert (status, webshop.most_at_once, records[-1]["_problems"][0]["code"]) == (1, 2, "fetch")
    assert [(r["_source"], r["product"][0]["name"]) for r in records[:-1]] == list(
        zip(urls, (p.name for p in webshop.products), strict=False)
    )
    assert run(PRODUCTS, *urls, f"{webshop.url}/none", *flags, "--offline")[1] == records


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_ctrl_c_does_not_wait_for_a_slow_site(webshop, jobs):
    webshop.fail("slow", times=None, seconds=100)
    call = [*COMMAND, "run", PRODUCTS, webshop.url, "-j", jobs, "--timeout", "100"]
    with subprocess.Popen(
        call, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        try:
            while not webshop.requested() and process.poll() is None:
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            assert (process.communicate(timeout=30)[1], process.returncode) == (b"elog: stopped after 0 inputs\n", 130)
        finally:
            process.kill()


def test_a_password_in_a_url_is_not_printed(webshop):
    webshop.fail("500", "/trade?page=2", times=None)
    output = invoke(
        "run", PRODUCTS, webshop.url.replace("//", f"//{USER}:{PASSWORD}@") + "/trade", "--retries", 0, status=1
    )
    assert webshop.products[0].name in output and PASSWORD not in output


def test_the_links_of_a_saved_page_are_fetched_unless_offline(webshop, tmp_path):
    (saved := tmp_path / "list.html").write_text('<a rel="next" href="/products">Next</a>')
    assert "--base-url" in invoke("run", PRODUCTS, saved, status=1)
    assert "fetching is off" in invoke("run", PRODUCTS, saved, "--base-url", webshop.url, "--offline", status=1)
    assert webshop.log == []
    assert len(json.loads(invoke("run", PRODUCTS, saved, "--base-url", webshop.url))["product"]) == 25


def test_a_crawl_becomes_an_offline_test(webshop, tmp_path):
    call = ["test", WRAPPERS / "details.elog", f"{webshop.url}/products", "--cache", tmp_path / "shop.warc.gz"]
    invoke(*call, "--update")
    assert len(json.loads((tmp_path / "shop.json").read_text())["product"]) == 25
    webshop.fail("500", times=None)
    assert "1 passed" in invoke(*call, "--offline")
    assert "--cache" in invoke(*call[:3], status=2)


def test_other_commands_take_urls(webshop, tmp_path):
    url, first = f"{webshop.url}/products", webshop.products[0]
    assert "/products?page=2" in invoke("explain", PRODUCTS, url, "product[10].name")
    assert "10 found" in invoke("find", url, first.name)
    assert "HTTP 404" in invoke("find", f"{webshop.url}/none", "x", status=1)
    assert "1 same" in invoke("compare", PRODUCTS, WRAPPERS / "details.elog", url)
    assert f"<td>{first.ean}</td>" in invoke("convert", f"{webshop.url}/prices.csv")
    invoke("learn", f"{webshop.url}/product/1", "--field", f"ean={first.ean}", "-o", tmp_path / "w.ocer")
    assert json.loads(invoke("run", tmp_path / "w.ocer", f"{webshop.url}/product/2"))["ean"] == webshop.products[1].ean


def test_the_repl_opens_urls(webshop):
    lines = f":show\n:open {webshop.url}/search?q=drill\n:show\n".encode()
    shown = command("repl", f"{webshop.url}/search?q=lamp", PRODUCTS, stdin=lines).stdout.decode()
    assert shown.index("Borealis Lamp") < shown.index("Cobalt Drill")


def test_a_run_on_a_file_loads_no_http_library():
    call = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "elog",
        "run",
        "examples/shop/shop.elog",
        "examples/shop/page.html",
    ]
    imported = subprocess.run(call, cwd=REPO, capture_output=True, text=True, check=True).stderr
    assert [
        name
        for name in ("pycurl", "brotli", "protego", "publicsuffixlist", "warcio", "elog.io.client")
        if name in imported
    ] == []
