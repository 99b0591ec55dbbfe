from base64 import b64encode
from hashlib import sha256

import pytest
from lxml import html

from elog.market import Market, html_report, trend_chart
from elog.market.reports import formats

TRAP = "<img src=x onerror=alert(1)>'&"
PRICES = f"""product,source,price,currency,date,category,<b>colour
Lamp,You,20,EUR,2025-09-01,Light,red
Lamp,{TRAP},20.50,EUR,2025-09-01,Light,{TRAP}
Lamp,You,20,EUR,2025-09-08,Light,red
Lamp,{TRAP},15,EUR,2025-09-08,Light,{TRAP}
Café {TRAP},You,1100,EUR,2025-09-08,{TRAP},
Café {TRAP},{TRAP},1101,EUR,2025-09-08,{TRAP},
Desk,You,300,EUR,2025-09-08,Office,
"""


@pytest.fixture
def market(write):
    return Market(write("prices.csv", PRICES), "You")


def test_scraped_text_stays_text(write):
    for own in ("You", TRAP, None):
        tree = html.fromstring(html_report(Market(write("prices.csv", PRICES), own)))
        assert tree.xpath("//img | //@onerror | //@src | //link") == []
        assert tree.xpath("//tr[@data-category = $trap]/td[1]//text()", trap=TRAP) == [f"Café {TRAP}"]


def test_the_policy_names_the_script_by_its_hash(market):
    tree = html.fromstring(html_report(market))
    (script,) = tree.xpath("//script/text()")
    (policy,) = tree.xpath("//meta[@http-equiv='Content-Security-Policy']/@content")
    assert policy.endswith(f"; script-src 'sha256-{b64encode(sha256(script.encode()).digest()).decode()}'")


def test_no_prices_and_no_products(write, market):
    assert "No prices yet" in html_report(Market(write("empty.csv", PRICES.partition("\n")[0]), "You"))
    assert "0 products" in html_report(market, search="piano")


def test_a_large_market_keeps_what_is_urgent_and_says_what_is_left_out(market, monkeypatch):
    monkeypatch.setattr(formats, "_MOST_CELLS", 9)
    tree = html.fromstring(html_report(market))
    assert tree.xpath("//tbody[@data-week]/tr/td[1]//text()") == ["Lamp"]
    assert "leaves out 2 more products" in tree.text_content()


def test_many_sources_get_a_heat_map_that_names_them(write):
    rows = "".join(f"a,Shop {shop},{day},EUR,2025-09-{day:02}\n" for shop in range(12) for day in (1, 8))
    chart = html.fromstring(
        trend_chart(Market(write("p.csv", "product,source,price,currency,date\n" + rows)).price_changes())
    )
    assert chart.xpath("//g/text/text()") == [f"Shop {shop}" for shop in range(12)]


def test_filters_and_sorting_in_a_browser(market, write, chromium):
    from playwright.sync_api import sync_playwright

    from elog.io.browser.chromium import LEAN_FLAG

    file, requests, errors = write("report.html", html_report(market)), [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=[LEAN_FLAG]).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", errors.append)
        page.goto(file.as_uri())

        def shown():
            return [name.split()[0] for name in page.locator(".prices td:first-child:visible").all_inner_texts()]

        assert shown() == ["Café", "Desk", "Lamp"]
        page.click(".prices th:has-text('You')")
        assert shown() == ["Lamp", "Desk", "Café"]
        page.fill("#search", "CAFE")
        assert shown() == ["Café"]
        page.click(".prices a:visible")
        assert page.locator("figure:visible > p").first.inner_text() == f"Café {TRAP}"
        page.fill("#search", "")
        page.select_option("#category", TRAP)
        assert shown() == ["Café"]
        page.select_option("#category", "")
        page.check("#band")
        assert shown() == ["Lamp"]
        page.select_option("#week", "2025-W36")
        assert shown() == []
    assert (requests, errors) == ([file.as_uri()], [])
