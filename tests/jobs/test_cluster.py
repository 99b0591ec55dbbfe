"""Jobs on a scheduler and two workers that were started as separate programs."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import trustme
from click.testing import CliRunner
from webshop import Shop

import elog
from elog import jobs
from elog.frontends.cli.commands.repair import companion_command
from elog.frontends.cli.commands.run import run_command
from tests.jobs.helpers import Turnstile, exported, job_command, last_run, runner, sql, tuples, until, write_job
from tests.support import REPO

pytestmark = pytest.mark.services


def kits(remote):
    with remote.client() as client:
        found = client.run(lambda dask_worker: [name for name in dask_worker.plugins if name.startswith("elog-kit")])
    return [name for names in found.values() for name in names]


def test_workers_that_share_no_disk_get_imports_relations_and_plugins_and_keep_nothing(shop, remote):
    Path("base.elog").write_text('heading(S, X) :- root(S), subelem(S, "//h1", X).')
    Path("makers.csv").write_text("brand,country\nAltura,PT\n")
    Path("loud.py").write_text("import elog\nr = elog.Registry()\n@r.function\ndef loud(text): return text.upper()\n")
    Path("full.elog").write_text(
        '@import "base.elog"\n@relation maker(brand, country) = csv("makers.csv")\n@model { name: text  country: text }\n'
        'name(S, Y) :- heading(S, X), Y = loud(X).\ncountry(S, C) :- root(S), maker("Altura", C).'
    )
    shop.fail("slow", times=None, seconds=0.05)
    job = write_job(shop.url + "/product/{n}", remote, top='plugins = ["loud.py"]', numbers=40, wrapper="full.elog")
    assert jobs.run_job(job).succeeded
    assert [(r["name"], r["country"]) for r in exported()] == [(p.name.upper(), "PT") for p in shop.products[:40]]
    assert {item.attempts[0].worker for item in tuples()} == {"one", "two"}
    assert [*(remote.folder / "one").iterdir(), *(remote.folder / "two").iterdir()] == []
    until(lambda: not kits(remote))


def test_the_job_file_of_the_manual_exports_what_elog_run_prints(shop, remote):
    shutil.copy(REPO / "examples/webshop/wrappers/products.elog", "shop_a.elog")
    Path("queries.csv").write_text("Our queries\n\nQuery;Note\nlamp;x\ncrème & co/50%;y\n", encoding="cp1252")
    source = f'[[source]]\nname = "shop-a"\nwrapper = "shop_a.elog"\nurl = "{shop.url}/search?q={{query}}"\ndelay = 0\n'
    Path("job.toml").write_text(f'name = "prices"\n{source}[inputs]\nfile = "queries.csv"\n{remote}')
    assert jobs.run_job("job.toml").succeeded
    urls = [f"{shop.url}/search?q=lamp", f"{shop.url}/search?q=cr%C3%A8me%20%26%20co%2F50%25"]
    formats = [["--format", name] for name in ("json", "csv", "xml")]
    expected = [CliRunner().invoke(run_command, ["shop_a.elog", *urls, *flag]).stdout_bytes for flag in formats]
    assert all(b"Lamp" in output for output in expected)
    Path("shop_a.elog").unlink()  # the ledger alone is enough
    assert [job_command("export", "job.toml", *flag) for flag in formats] == expected


def test_a_learned_wrapper_and_a_companion_recover_on_the_workers(shop, remote):
    Path("pages").mkdir()
    write_job("")
    with elog.Web().open() as client:
        for n in (1, 2, 3):
            Path(f"pages/{n}.html").write_bytes(client.get(f"{shop.url}/product/{n}").content)
    assert CliRunner().invoke(companion_command, ["item.elog", "pages"]).exit_code == 0
    shop.layout = 2
    run = jobs.run_job(write_job(shop.url + "/product/1{n}", remote, numbers=2))
    assert [record["name"] for record in exported()] == [product.name for product in shop.products[10:12]]
    assert (run.succeeded, run.count("recovered")) == (True, 2)


def test_a_host_s_limits_hold_across_workers(shop, remote):
    shop.fail("slow", times=None, seconds=0.05)
    assert jobs.run_job(write_job(shop.url + "/product/{n}", remote, source="concurrency = 2", numbers=20)).succeeded
    assert shop.most_at_once == 2
    shop.faults.clear()
    assert jobs.run_job(write_job(shop.url + "/product/{n}", remote, source="delay = 0.15", numbers=8)).succeeded
    run = last_run()
    assert (run.finished - run.started).total_seconds() >= 8 * 0.15  # robots.txt counts too


def test_a_slow_host_does_not_hold_up_another_source(shop, remote):
    with Shop() as other, ThreadPoolExecutor() as threads:
        turnstile = Turnstile(shop, 1)
        second = (
            f'concurrency = 1\n[[source]]\nname = "other"\nwrapper = "item.elog"\nurl = "{other.url}/product/{{n}}"'
        )
        running = threads.submit(jobs.run_job, write_job(shop.url + "/product/{n}", remote, source=second, numbers=20))
        try:
            until(lambda: last_run() and [tally.done for tally in last_run().sources] == [0, 20])
        finally:
            turnstile.open()
        assert running.result().succeeded


def test_the_job_of_higher_priority_overtakes_one_that_has_all_the_threads(shop, remote):
    shop.fail("slow", times=None, seconds=0.05)
    turnstile, files = Turnstile(shop, 13), []
    for name, priority, numbers in (("low", 0, 150), ("high", 1, 18)):
        plan, url = f"[plan]\npriority = {priority}{remote}", f"{shop.url}/product/{{n}}?{name}"
        text = Path(write_job(url, plan, source="concurrency = 20", numbers=numbers)).read_text()
        files.append(file := Path(f"{name}.toml"))
        file.write_text(text.replace('"prices"', f'"{name}"'))
    with ThreadPoolExecutor() as threads, remote.client() as client:
        try:
            running = [threads.submit(jobs.run_job, files[0])]
            until(lambda: len(turnstile.held) == 6)
            running.append(threads.submit(jobs.run_job, files[1]))
            until(
                lambda: client.run_on_scheduler(
                    lambda dask_scheduler: sum(t.priority[0] < 0 for t in dask_scheduler.tasks.values()) == 9
                )
            )
        finally:
            turnstile.open()
        assert all(run.result().succeeded for run in running)
    order = [path.partition("?")[2] for path in shop.requested() if "?" in path]
    assert (len(order), "high" in order[-20:]) == (168, False)


def test_a_row_of_totals_that_is_left_out_stays_on_record_after_a_retry(shop, remote):
    Path("rows.csv").write_text("product,stock\n1,5\n2,7\nTotal,12\n")
    shop.serve("/product/2", "", 404)
    job = write_job(shop.url + "/product/{product}", f'[inputs]\nfile = "rows.csv"{remote}', numbers=1)
    note = b"inputs: rows.csv, line 4 (Total, 12) is left out"
    assert note in job_command("check", job)
    assert (jobs.run_job(job).count("total"), jobs.retry_job(job).count("error")) == (2, 1)
    assert note in job_command("status", job)


def test_work_goes_to_the_workers_that_offer_its_resources(shop, remote):
    jobs.run_job(write_job(shop.url + "/product/{n}", remote, source="resources = { vienna = 1 }", numbers=10))
    assert {item.attempts[0].worker for item in tuples()} == {"two"}


def test_one_bad_tuple_stops_no_other_and_retry_mends_it(shop, remote):
    shop.fail("500", "/product/1", times=1)
    shop.fail("500", "/product/2", times=None)
    shop.serve("/product/3", "<p>Gone", 404)
    shop.serve("/product/4", "<h1>No price</h1>")
    job = write_job(shop.url + "/product/{n}", f"[plan]\nretry_delay = 0{remote}", source="retries = 0", numbers=5)
    run = jobs.run_job(job)
    states = [(item.state, len(item.attempts)) for item in tuples()]
    assert states == [("success", 2), ("error", 3), ("error", 1), ("failure", 1), ("success", 1)]
    assert (run.succeeded, run.count("retries"), run.count("loads")) == (False, 3, 4)
    assert job_command("status", job, "--page", 4) == b"<h1>No price</h1>"
    assert b"tuple 3, shop, n='3': error: HTTP 404" in job_command("status", job)
    shop.faults.clear(), shop.extra.clear(), shop.log.clear()
    assert jobs.retry_job(job).succeeded
    assert sorted(shop.requested()) == ["/product/2", "/product/3", "/product/4"]
    assert sql("select name from results_prices order by _tuple") == [(p.name,) for p in shop.products[:5]]
    assert not any(item.has_page for item in tuples())


def test_cancel_stops_a_live_run_and_retry_takes_it_up_again(shop, remote):
    job, turnstile = write_job(shop.url + "/product/{n}", remote, numbers=30), Turnstile(shop, 11)
    child = jobs.start_job(job)
    try:
        until(lambda: turnstile.held and last_run().count("done"))
        with pytest.raises(jobs.BusyError):
            jobs.start_job(job)
        jobs.cancel_job(job)
        assert child.wait(60) == 1
    finally:
        turnstile.open(), child.kill()
    assert "run 1: cancelled" in Path("prices.log").read_text()
    assert 0 < len(exported()) <= 10
    assert (jobs.retry_job(job).succeeded, len(exported()), last_run().id) == (True, 30, 1)


def test_a_killed_runner_leaves_neither_bundles_nor_places_on_the_cluster(shop, remote):
    job = write_job(shop.url + "/product/{n}", remote, source="concurrency = 1\ntimeout = 100")
    turnstile = Turnstile(shop, 1)
    with runner() as child:
        until(lambda: turnstile.held)
        child.kill()
    until(lambda: not kits(remote))
    with ThreadPoolExecutor() as threads:
        running = threads.submit(jobs.run_job, job)
        until(lambda: len(turnstile.held) == 2)
        turnstile.open()
        assert (running.result().id, running.result().succeeded) == (1, True)


def test_secrets_reach_the_site_and_nothing_else(shop, remote, monkeypatch):
    monkeypatch.setenv("KEY", "k3y/with space"), monkeypatch.setenv("AUTH", "demo:open-sesame")
    shop.serve("/echo", "<h1>Bad key k3y/with space for open-sesame</h1>")
    source = 'auth_env = "AUTH"\nparams = { key = { env = "KEY" } }'
    jobs.run_job(write_job(shop.url + "/echo?key={key}&n={n}", remote, source=source, numbers=1))
    assert (shop.log[-1].fields["key"], shop.log[-1].headers["authorization"][:5]) == ("k3y/with space", "Basic")
    assert exported()[0]["_source"] == f"{shop.url}/echo?key=***&n=1"
    with jobs.open_ledger("job.toml") as ledger:
        stored = ledger.page(1, 1).body + b"".join(file.read_bytes() for file in Path().glob("prices.db*"))
    assert b"Bad key" in stored and b"k3y" not in stored and b"sesame" not in stored


def test_a_stranger_s_certificate_is_refused(shop, remote):
    trustme.CA().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path("stranger.pem")
    trustme.CA().cert_pem.write_to_path("ca.pem")
    cluster = f'[cluster]\naddress = "{remote.address}"\ntls = {{ ca = "ca.pem", cert = "stranger.pem" }}'
    with pytest.raises(elog.ElogError, match=f"cannot use {remote.address}: .*certificate"):
        jobs.run_job(write_job(shop.url + "/product/{n}", cluster))
    assert (last_run().state, shop.log) == ("interrupted", [])


def test_a_plugin_that_the_workers_lack_stops_the_run_with_the_reason(shop, remote, monkeypatch):
    Path("only_here.py").write_text("import elog\nregistry = elog.Registry()\n")
    monkeypatch.syspath_prepend(".")
    with pytest.raises(elog.ElogError, match=r"a worker cannot run the source shop: .*No module named 'only_here'"):
        jobs.run_job(write_job(shop.url + "/product/{n}", remote, top='plugins = "only_here"'))
    assert {item.state for item in tuples()} == {"waiting"}


def test_a_dask_class_supplies_the_workers(shop):
    options = (
        'processes = false\nn_workers = 0\nhost = "127.0.0.1"\nprotocol = "tcp"\ndashboard_address = "127.0.0.1:0"'
    )
    cluster = f'[plan]\nworkers = 1\n[cluster]\nclass = "distributed.LocalCluster"\n[cluster.options]\n{options}'
    assert jobs.run_job(write_job(shop.url + "/product/{n}", cluster)).count("success") == 3
