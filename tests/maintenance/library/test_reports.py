"""The reports, from a history whose figures are known."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import lxml.html
import pytest

from elog.maintenance.library.folder import Library
from elog.maintenance.library.health import Check, Health
from tests.maintenance.library.kit import elog, init

WELL = Check("a.html", "success", "well", "", 1, 1)
DOWN = Check("https://a.example/", "failure", "down", "HTTP 503")


def recovered(before, after):
    verdict = ("success", "recovered") if after >= 0.98 else ("error", "broken")
    return Check("b.html", *verdict, "", before, after, recovered=True)


def day(ago):
    return f"{datetime.now(UTC) - timedelta(ago):%Y-%m-%d}"


def record(name, ago, version, *checks):
    Path("wrappers", name).mkdir(parents=True, exist_ok=True)
    Library(Path()).history.append(Health(name, f"{day(ago)}T00:00:00Z", version, checks))


@pytest.fixture(autouse=True)
def _history(scratch):
    init()
    record("books", 40, "v0", recovered(0, 0))
    record("books", 3, "v1", WELL, recovered(0.5, 1), recovered(0.9, 0.98), recovered(0.95, 0.9799))
    record("books", 1, "v1", WELL, WELL, recovered(0.98, 1), DOWN)
    record("maps", 1, "v1", WELL)


def test_daily_ratios():
    rows = [line.split() for line in elog("library", "report").split("\n\n")[0].splitlines()[1:]]
    assert rows == [
        [day(3), "4", "75%", "25%", "0%", "0%", "83.7%", "98.9%", "1"],
        [day(1), "5", "80%", "0%", "20%", "20%", "99.5%", "100%", "0"],
    ]


def test_the_grid_puts_each_bound_in_the_range_above_it():
    _, grid, findings = elog("library", "report").split("\n\n")
    assert grid.splitlines() == [
        r"after \ before    <90  90-95  95-98  98-100  100",
        r"100             12.5%      .      .   12.5%  50%",
        r"98-100              .  12.5%      .       .    .",
        r"95-98               .      .  12.5%       .    .",
        r"90-95               .      .      .       .    .",
        r"<90                 .      .      .       .    .",
    ]
    assert "Under 98% before recovery: 3 (37.5%). Of these, recovery brought 2 to 98% (66.6%)." in findings
    assert "Under 100% before recovery: 4 (50%). Of these, recovery brought 2 to 100% (50%)." in findings


def test_names_and_days_narrow_it():
    assert "Tests with a page: 1," in elog("library", "report", "maps")
    assert "Tests with a page: 9," in elog("library", "report", "--days", 60)
    assert "there is no test in the last" in elog("library", "report", "--days", 1, status=2)


def html():
    elog("library", "report", "-o", "report.html")
    return lxml.html.parse("report.html").getroot()


def test_the_page_shows_the_same_figures():
    root = html()
    assert root.xpath("//*[@class='tiles']//b/text()") == ["0 of 2", "1", "77.7%", "66.6%"]
    assert root.xpath("//*[@class='grid']//td/text()") == ["12.5%", "12.5%", "50%", "12.5%", "12.5%"]
    assert f"{day(1)}: 20% failure" in root.xpath("//rect/title/text()")


def test_the_page_puts_trouble_first_and_keeps_text_as_text():
    record("maps", 0, "v1", Check("<b>.html", "error", "broken", markup := "<script>alert(1)</script>", 0, 0))
    root = html()
    assert root.xpath("//*[contains(@class, 'wrappers')]//td[1]/text()") == ["maps", "books"]
    assert markup in root.text_content()
    assert root.xpath("//script | //*[@src or @href]") == []


def test_a_removed_wrapper_counts_for_its_days_but_is_not_listed():
    Path("wrappers/books").rmdir()
    assert html().xpath("//*[@class='tiles']//b/text()") == ["0 of 1", "0", "77.7%", "66.6%"]
