"""Jobs against the example shop on loopback: the runner's memory over many tuples, and two workers against one.

Each run is `elog job run` as a user starts it. The workers' rates are from the ledger, first tuple to last.
"""

import argparse
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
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


@contextmanager
def running(wrapper, url, tuples, workers):
    """The runner's process, and a function that asks its ledger for one value."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "wrapper.elog").write_text(wrapper)
        (folder / "inputs.csv").write_text("n,product\n" + "".join(f"{n},{n % 25 + 1}\n" for n in range(tuples)))
        (folder / "job.toml").write_text(
            f'name = "bench"\ninputs.file = "inputs.csv"\nplan.workers = {workers}\n'
            f'[[source]]\nname = "shop"\nwrapper = "wrapper.elog"\nurl = "{url}"\nconcurrency = 16\n'
        )

        def ask(query):
            with suppress(sqlite3.OperationalError), closing(sqlite3.connect(folder / "bench.db")) as ledger:
                return ledger.execute(query).fetchone()[0]
            return None

        command = [sys.executable, "-m", "elog", "job", "run", folder / "job.toml"]
        with psutil.Popen(command, stderr=subprocess.DEVNULL) as runner:
            yield runner, ask
        assert ask("select count(*) from results_bench where _status = 'success'") == tuples


def memory(tuples):
    """A line for each tenth of one run. CPU time is that of the tenth, so only the first has the cost of starting."""
    print("  tuples  runner's peak MB  ms of CPU a tuple: runner  worker  tuples a second")
    with shop() as url, running(DETAIL, url + "/product/{product}?n={n}", tuples, 1) as (runner, ask):
        peak, before = 0, (0, 0, 0, time.monotonic())
        while runner.poll() is None:
            time.sleep(0.25)
            with suppress(psutil.Error):
                peak, done = max(peak, runner.memory_info().rss), ask("select sum(success) from elog_sources") or 0
                if 10 > done * 10 // tuples > before[0] * 10 // tuples:  # at the end, the workers are gone
                    now = done, cpu([runner]), cpu(runner.children(recursive=True)), time.monotonic()
                    count, own, theirs, seconds = (new - old for new, old in zip(now, before, strict=True))
                    costs = f"{own / count * 1000:25.2f} {theirs / count * 1000:7.2f} {count / seconds:16.0f}"
                    print(f"{done:8,} {peak / 1e6:17.0f}  {costs}", flush=True)
                    before = now
        size = ask("select page_count * page_size from pragma_page_count, pragma_page_size")
    print(f"peak {peak / 1e6:.0f} MB; the database has {size / tuples:.0f} bytes a tuple")


def cpu(processes):
    return sum(process.cpu_times().user + process.cpu_times().system for process in processes)


def scaling(tuples):
    start, rates = "julianday(started) * 86400", []
    for workers in (1, 2):
        with (
            shop("--size", "300", "--per-page", "300") as url,
            running(HEAVY, url + "/products?n={n}", tuples, workers) as (runner, ask),
        ):
            spent = []
            while runner.poll() is None:
                time.sleep(0.25)
                with suppress(psutil.Error):
                    if ask("select count(*) from elog_tuples where state = 'running'"):
                        spent.append((cpu([runner]), cpu(runner.children(recursive=True))))
            own, theirs = ((last - first) / tuples * 1000 for first, last in zip(spent[0], spent[-1], strict=True))
            most = ask("select count(*) from elog_attempts group by worker order by 1 desc")
            print(f"{workers} at work: {theirs:.0f} ms of CPU a page, {own:.0f} in the runner; {most} by the busiest")
            rates.append(tuples / ask(f"select max({start} + seconds) - min({start}) from elog_attempts"))
    one, two = rates
    print(f"CPU-bound pages a second: {one:.2f} with one worker, {two:.2f} with two: {two / one:.2f} times")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuples", type=int, default=100_000, help="for the memory; 0 leaves that out")
    parser.add_argument("--pages", type=int, default=80, help="for two workers against one; 0 leaves that out")
    flags = parser.parse_args()
    for measure, count in ((memory, flags.tuples), (scaling, flags.pages)):
        if count:
            measure(count)
            print(f"load average meanwhile: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores", flush=True)
