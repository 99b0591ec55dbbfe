import re
import subprocess
import sys

import pytest


def cookie(served):
    return f"elog-{served.port}={served.token}"


def test_it_prints_an_address_on_loopback_whose_token_becomes_a_cookie(served):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{40,}", served.address)
    response = served.request("GET", f"/?token={served.token}")
    assert response.status == 200
    assert response.headers["Set-Cookie"] == f"{cookie(served)}; HttpOnly; SameSite=Strict; Path=/"
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    assert served.request("GET", "/console", Cookie=cookie(served)).status == 200


@pytest.mark.parametrize("path", ["/", "/?token=", "/?token=%C3%A9", "/static/shell/dom.js", "/studio/api/files", "/x"])
def test_nothing_is_served_without_the_token(served, path):
    response = served.request("GET", path, Cookie=f"elog-{served.port}=wrong")
    assert (response.status, response.headers["Set-Cookie"]) == (401, None)


@pytest.mark.parametrize(
    "headers", [{"Host": "shop.example"}, {"Host": "127.0.0.1"}, {"Origin": "http://shop.example"}, {"Origin": "null"}]
)
def test_another_host_or_origin_is_refused_even_with_the_token(served, headers):
    response = served.request("GET", f"/?token={served.token}", **headers)
    assert (response.status, response.headers["Set-Cookie"]) == (403, None)


def test_the_cookie_counts_only_from_the_applications_own_pages(served):
    assert served.request("GET", "/", Cookie=cookie(served), Sec_Fetch_Site="same-site").status == 403
    assert served.request("POST", "/studio/api/files", "{}", Cookie=cookie(served)).status == 403


def test_a_port_in_use_is_named(served):
    command = [sys.executable, "-m", "elog", "serve", "--no-browser", "--port", str(served.port)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=served.folder)
    assert (done.returncode, done.stdout) == (2, "")
    assert f"cannot listen on port {served.port}" in done.stderr


def test_the_shell_drops_the_token_and_leads_to_each_section(page, served):
    page.context.clear_cookies()
    page.goto(served.address)
    page.wait_for_url(f"{served.origin}/")
    for title in ("Console", "Market", "Studio"):
        page.get_by_role("link", name=title, exact=True).click()
        page.wait_for_url(f"**/{title.lower()}*")
        page.locator("main > :not([role=status])").first.wait_for()
        assert page.locator("nav [aria-current=page]").inner_text() == title


def test_a_section_says_that_it_is_loading_and_offers_to_try_again_when_the_server_does_not_answer(watched, page):
    watched.tolerate("ERR_FAILED")
    held = []
    for section, emptiness in (("console", "No jobs in this folder"), ("market", "No prices in this folder")):
        page.route(f"**/{section}/api/*", lambda route: held.append(route), times=1)
        with page.expect_request(f"**/{section}/api/*"):
            page.goto(f"/{section}")
        while not held:  # the handler runs only during a call to the page
            page.wait_for_timeout(10)
        assert "Loading" in page.locator("main").inner_text()
        held.pop().abort()
        page.get_by_role("button", name="Try again").click()
        page.get_by_text(emptiness).wait_for()
