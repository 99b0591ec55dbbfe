"""The example shop itself, through the standard library's client."""

import http.client
import re
import subprocess
import sys
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import pytest
from webshop import PASSWORD, USER, catalogue

from tests.support import REPO


def visitor():
    opener = build_opener(ProxyHandler({}), HTTPCookieProcessor())
    return lambda url, **form: opener.open(url, urlencode(form).encode() or None).read().decode()


def test_a_product_is_the_same_at_every_size():
    assert catalogue(3) == catalogue(500)[:3]
    assert len({product.name for product in catalogue(500)}) == 500


def test_login_needs_the_token(webshop):
    visit = visitor()
    with pytest.raises(HTTPError, match="403"):
        visit(f"{webshop.url}/login", user=USER, password=PASSWORD)
    token = re.search(r'name="csrf" value="(\w+)"', visit(f"{webshop.url}/account"))[1]
    assert "Signed in as" in visit(f"{webshop.url}/login", user=USER, password=PASSWORD, csrf=token)


def test_the_second_layout_shares_no_id_or_class(webshop):
    def names():
        pages = "".join(
            visitor()(webshop.url + path) for path in ("/search?q=lamp", "/product/2", "/deals", "/contact")
        )
        return set(re.findall(r'(?: id=| class=|getElementById\()"([^"]+)', pages))

    before, webshop.layout = names(), 2
    assert len(before) > 20 and not before & names()


def test_a_fault_lasts_as_long_as_asked(webshop):
    webshop.fail("cut", "/products")
    with pytest.raises(http.client.IncompleteRead):
        visitor()(f"{webshop.url}/products")
    assert "25 products" in visitor()(f"{webshop.url}/products")


def test_it_runs_as_a_script():
    with subprocess.Popen(
        [sys.executable, REPO / "examples/webshop", "0", "--size", "7"], stdout=subprocess.PIPE
    ) as shop:
        try:
            assert "7 products" in visitor()(shop.stdout.readline().decode().strip() + "/products")
        finally:
            shop.terminate()
