"""Jobs against the example shop on loopback: the runner's memory over many tuples, and two workers against one.

Each run is `elog job run` as a user starts it. Rates are taken from the ledger, between the first tuple and the last.
"""

import argparse
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil

SHOP = Path(__file__).parents[1] / "examples/webshop"
DETAIL = """@model { name: text  price: price }
name(S, X) :- root(S), subelem(S, "//h1", X).
price(S, X) :- root(S), subelem(S, css(".price"), X).
"""
# XPath 2.0 runs in Python, so a page costs far more than its fetch, and gives little to store.
HEAVY = """@model { links: int }
link(S, X) :- root(S), subelem(S, "//li[matches(., '[0-9]+') and exists(preceding-sibling::li[1])]//a", X).
links(S, N) :- root(S), N = count{X : link(S, X)}.
"""


@contextmanager
def shop(*flags):
    with subprocess.Popen([sys.executable, SHOP, "0", *flags], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def run(wrapper, url, tuples, workers):
    """The runner's peak memory, the CPU time of the runner and of its workers, the rate and the database's size."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "wrapper.elog").write_text(wrapper)
        (folder / "inputs.csv").write_text("n,product\n" + "".join(f"{n},{n % 25 + 1}\n" for n in range(tuples)))
        (folder / "job.toml").write_text(
            f'name = "bench"\ninputs.file = "inputs.csv"\nplan.workers = {workers}\n'
            f'[[source]]\nname = "shop"\nwrapper = "wrapper.elog"\nurl = "{url}"\nconcurrency = 16\n'
        )
        runner = psutil.Popen(
            [sys.executable, "-m", "elog", "job", "run", folder / "job.toml"], stderr=subprocess.DEVNULL
        )
        peak, seconds = 0, Counter()
        while runner.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, runner.memory_info().rss)
                seconds |= {member.pid: sum(member.cpu_times()[:2]) for member in (runner, *runner.children())}
            time.sleep(0.25)
        with closing(sqlite3.connect(folder / "bench.db")) as ledger:
            start = "julianday(started) * 86400"
            query = (
                f"select count(*), max({start} + seconds) - min({start}) from elog_attempts where status = 'success'"
            )
            done, span = ledger.execute(query).fetchone()
            assert done == tuples == ledger.execute("select count(*) from results_bench").fetchone()[0]
        own = seconds.pop(runner.pid)
        return peak, own, seconds.total(), tuples / span, (folder / "bench.db").stat().st_size


def memory(tuples):
    with shop() as url:
        few, many = (run(DETAIL, url + "/product/{product}?n={n}", count, 1) for count in (tuples // 10, tuples))
    print(
        f"runner's peak memory: {few[0] / 1e6:.0f} MB for {tuples // 10:,} tuples, {many[0] / 1e6:.0f} MB for {tuples:,}"
    )
    # The difference between the two runs leaves out the cost of starting.
    runner, worker = ((many[part] - few[part]) / (tuples - tuples // 10) * 1000 for part in (1, 2))
    print(f"a tuple: {runner:.2f} ms of CPU in the runner, {worker:.2f} ms in a worker, {many[4] / tuples:.0f} bytes")
    print(f"one worker: {many[3]:,.0f} tuples a second")


def scaling(tuples):
    with shop("--size", "300", "--per-page", "300") as url:
        one, two = (run(HEAVY, url + "/products?n={n}", tuples, workers) for workers in (1, 2))
    print(f"CPU-bound pages a second: {one[3]:.1f} with one worker, {two[3]:.1f} with two: {two[3] / one[3]:.2f} times")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuples", type=int, default=100_000, help="for the memory; 0 leaves that out")
    parser.add_argument("--pages", type=int, default=80, help="for two workers against one; 0 leaves that out")
    flags = parser.parse_args()
    for measure, count in ((memory, flags.tuples), (scaling, flags.pages)):
        if count:
            measure(count)
            print(f"load average meanwhile: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores", flush=True)
