"""A crawl of 1,000 pages of the example shop on loopback, by Elog and by Scrapy at equal concurrency.

Each crawl is a process of its own, from its start to the file of records, and the shop is another.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

SHOP = Path(__file__).parents[1] / "examples/webshop"
PRODUCTS, PER_PAGE = 980, 49  # 20 list pages and 980 detail pages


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
    """Seconds on the clock, and of CPU."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), perf_counter()
    subprocess.run([sys.executable, *map(str, arguments)], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return perf_counter() - started, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare(url, concurrency, runs):
    times = {elog_crawl: [], scrapy_crawl: []}
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(runs):
            found = []
            for crawl, own in times.items():
                spent, products = crawl(url, concurrency, Path(folder, "products.json"))
                own.append(spent)
                found.append(products)
            assert len(found[0]) == PRODUCTS and found[0] == found[1], "the crawls differ"
    return [median(column) for own in times.values() for column in zip(*own, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    runs = parser.parse_args().runs
    print("| Server's delay | Concurrency | Elog | Scrapy | Elog is faster by | CPU, Elog | CPU, Scrapy |")
    print("| --- " * 7 + "|")
    for delay, concurrency in ((0, 4), (0, 16), (0.05, 16)):
        slow = ["--fault", "slow", "--every", "1", "--seconds", str(delay)] if delay else []
        call = [sys.executable, SHOP, "0", "--size", str(PRODUCTS), "--per-page", str(PER_PAGE), *slow]
        with subprocess.Popen(call, stdout=subprocess.PIPE, text=True) as shop:
            try:
                url = f"{shop.stdout.readline().strip()}/products"
                ours, our_cpu, theirs, their_cpu = compare(url, concurrency, runs)
            finally:
                shop.terminate()
        print(
            f"| {delay * 1000:.0f} ms | {concurrency} | {ours:.2f} s | {theirs:.2f} s | {theirs / ours:.2f} "
            f"| {our_cpu:.2f} s | {their_cpu:.2f} s |",
            flush=True,
        )


if __name__ == "__main__":
    main()
