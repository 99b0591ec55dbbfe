"""A job whose inputs are the pages of a sitemap."""

from pathlib import Path

import pytest
from webshop import Shop, catalogue

import elog
from elog import jobs
from tests.jobs.helpers import ITEM, exported, sql


def write_job(sitemap, more="", match="/product/"):
    Path("item.elog").write_text(ITEM)
    Path("job.toml").write_text(
        f'name = "all"\ninputs = {{ sitemap = "{sitemap}", match = "{match}" }}\n'
        f'[[source]]\nname = "shop"\nwrapper = "item.elog"\nurl = "{{url}}"\n{more}'
    )
    return "job.toml"


def test_its_pages_spread_over_the_workers_within_the_host_s_limit(remote):
    with Shop(catalogue(40)) as shop:
        shop.fail("slow", times=None, seconds=0.05)
        assert jobs.run_job(write_job(f"{shop.url}/", f"concurrency = 2\n{remote}")).succeeded
        assert {record["_source"] for record in exported()} == {f"{shop.url}/product/{one.id}" for one in shop.products}
        assert shop.most_at_once == 2
    assert len(sql("select distinct worker from elog_attempts")) == 2


def test_a_page_on_another_host_gets_no_request(shop, remote):
    with Shop() as other:
        shop.serve("/map.txt", f"{shop.url}/product/1\n{other.url}/product/2\n")
        assert not jobs.run_job(write_job(f"{shop.url}/map.txt", str(remote))).succeeded
        assert other.log == []
    problems = [record["_problems"][0]["message"] for record in exported() if record["_status"] != "success"]
    assert len(problems) == 1
    assert f"is not on {shop.url}" in problems[0]


@pytest.mark.parametrize(
    ("path", "match", "message"),
    [("/lost.xml", "", "HTTP 404"), ("/products", "", "not a sitemap"), ("/", "nothing", "fits none of its 201 pages")],
)
def test_no_run_starts_without_the_whole_sitemap(shop, path, match, message):
    with pytest.raises(elog.ElogError, match=message):
        jobs.run_job(write_job(shop.url + path, match=match))


def test_a_check_fetches_nothing(shop):
    assert jobs.check_job(write_job(f"{shop.url}/")).notes == ["the sitemap is read when a run starts"]
    assert shop.log == []
    with pytest.raises(elog.ElogError, match="bad regular expression"):
        jobs.check_job(write_job(f"{shop.url}/", match="("))
