"""Crawls of 1,000 and 10,000 pages of the example shop on loopback, by Elog and by Scrapy at equal concurrency.

Each crawl is a process of its own, from its start to the file of records, and the shop is another.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

SHOP = Path(__file__).parents[1] / "examples/webshop"
PER_PAGE = 49  # so that a list page and its details make 50 pages


def elog_crawl(url, concurrency, output):
    wrapper = SHOP / "wrappers/details.elog"
    spent = timed("-m", "elog", "run", wrapper, url, "--concurrency", concurrency, "-o", output)
    products = json.loads(output.read_text())["product"]
    return spent, [product | {"price": product["price"]["amount"]} for product in products]


def scrapy_crawl(url, concurrency, output):
    settings = {
        "CONCURRENT_REQUESTS": concurrency,
        "CONCURRENT_REQUESTS_PER_DOMAIN": concurrency,
        "DOWNLOAD_DELAY": 0,
        "ROBOTSTXT_OBEY": True,
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
        "LOG_LEVEL": "ERROR",
    }
    flags = [word for name, value in settings.items() for word in ("-s", f"{name}={value}")]
    spider = Path(__file__).with_name("crawl_spider.py")
    spent = timed("-m", "scrapy", "runspider", spider, "-a", f"url={url}", "-O", output, *flags)
    return spent, sorted(json.loads(output.read_text()), key=lambda product: product["ean"])


def timed(*arguments):
    """Seconds on the clock and of CPU, and the peak of memory in MB."""
    started = perf_counter()
    process = os.posix_spawn(sys.executable, [sys.executable, *map(str, arguments)], os.environ)
    _, status, used = os.wait4(process, 0)
    assert status == 0, "the crawl failed"
    return perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def compare(url, concurrency, runs, size):
    times = {elog_crawl: [], scrapy_crawl: []}
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(runs):
            found = []
            for crawl, own in times.items():
                spent, products = crawl(url, concurrency, Path(folder, "products.json"))
                own.append(spent)
                found.append(products)
            assert len(found[0]) == size and found[0] == found[1], "the crawls differ"
    return [median(column) for own in times.values() for column in zip(*own, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    runs = parser.parse_args().runs
    print("| Pages | Server's delay | Concurrency | Elog | Scrapy | Elog is faster by | CPU | Peak memory |")
    print("| --- " * 8 + "|")
    for pages, delay, concurrency in ((1_000, 0.05, 16), (1_000, 0, 16), (10_000, 0, 16)):
        size = pages // (PER_PAGE + 1) * PER_PAGE
        slow = ["--fault", "slow", "--every", "1", "--seconds", str(delay)] if delay else []
        call = [sys.executable, SHOP, "0", "--size", str(size), "--per-page", str(PER_PAGE), *slow]
        with subprocess.Popen(call, stdout=subprocess.PIPE, text=True) as shop:
            try:
                url = f"{shop.stdout.readline().strip()}/products"
                ours, our_cpu, our_peak, theirs, their_cpu, their_peak = compare(url, concurrency, runs, size)
            finally:
                shop.terminate()
        print(
            f"| {pages:,} | {delay * 1000:.0f} ms | {concurrency} | {ours:.1f} s | {theirs:.1f} s "
            f"| {theirs / ours:.1f} | {our_cpu:.1f} s and {their_cpu:.1f} s "
            f"| {our_peak:.0f} MB and {their_peak:.0f} MB |",
            flush=True,
        )


if __name__ == "__main__":
    main()
