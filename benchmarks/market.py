"""How matching and the price grid grow, and what a change to a warehouse costs.

Commands run in processes of their own, for their CPU time and peak memory. The warehouse is timed after start-up, which
is Python's own and the imports: each step includes opening the database. Each argument is a folder with left.csv,
right.csv and matches.csv, which is loaded in pieces.
"""

import csv
import random
import sys
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta
from itertools import pairwise, product
from pathlib import Path
from tempfile import TemporaryDirectory

from catalogues import catalogues
from measuring import measure

from elog.market import Warehouse, match, read_offers


def write_offers(folder, count):
    offers, files = catalogues((count // 2, count // 2), count // 4), []
    for source in ("shop0", "shop1"):
        rows = [{"id": offer.id, **offer.values} for offer in offers if offer.source == source]
        files.append(folder / f"{source}.csv")
        with files[-1].open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(max(rows, key=len)))
            writer.writeheader()
            writer.writerows(rows)
    return ["match", *files]


def write_prices(folder, count):
    """2,000 products at 10 sources, on as many days as it takes."""
    rng = random.Random(0)
    with (folder / "prices.csv").open("w", encoding="utf-8") as file:
        file.write("product,source,price,currency,date\n")
        for row in range(count):
            product, day = row // 10 % 2000, date(2025, 1, 1) + timedelta(row // 20_000)
            file.write(f"Product {product},Shop {row % 10},{product + rng.randint(10, 40)}.99,EUR,{day}\n")
    return ["report", "grid", folder / "prices.csv", "--own", "Shop 0", "--format", "csv"]


def time_warehouse(folder, count):
    offers, day = catalogues((count // 2, count // 2), count // 4), date(2025, 1, 1)
    match(offers[:5] + offers[-5:])  # imports the matcher

    def timed(what, step):
        start = time.process_time()
        with Warehouse(folder / f"{count}.db") as warehouse:
            result = step(warehouse)
        print(f"{count:>9,} offers in a warehouse, {what}: {time.process_time() - start:.2f} s", flush=True)
        return result

    timed("the first load", lambda warehouse: warehouse.load(offers[:-1], day))
    timed("one new offer", lambda warehouse: warehouse.load(offers[-1:], day, partial=["shop1"]))
    timed("all of them, a day later", lambda warehouse: warehouse.load(offers, day + timedelta(1)))
    pair, *_ = timed("the doubtful pairs", Warehouse.doubtful)
    timed("a decision", lambda warehouse: warehouse.decide((pair.left.key, pair.right.key, True)))
    timed("its withdrawal", lambda warehouse: warehouse.withdraw((pair.left.key, pair.right.key)))


def load_in_pieces(tables):
    offers = read_offers(tables / "left.csv", tables / "right.csv")
    random.Random(0).shuffle(offers)
    with (tables / "matches.csv").open(encoding="utf-8") as file:
        wanted = {(row["left_id"], row["right_id"]) for row in csv.DictReader(file)}
    for what, first, size in (("at once", 1, 1), ("500 at a time", 0, 500), ("80%, then 20 at a time", 0.8, 20)):
        cuts = [0, *range(int(first * len(offers)), len(offers), size), len(offers)]
        with TemporaryDirectory() as folder, Warehouse(Path(folder, "w.db")) as warehouse:
            for start, end in pairwise(cuts):
                warehouse.load(offers[start:end], date(2025, 1, 1), partial=["left", "right"])
            products = defaultdict(lambda: {"left": [], "right": []})
            for name, offer in warehouse.listings():
                products[name][offer.source].append(offer.id)
            joined = {pair for ids in products.values() for pair in product(*ids.values())}
            likely = (sorted((pair.left.key, pair.right.key)) for pair in warehouse.doubtful() if pair.score > 0.5)
            both = joined | {(left[1], right[1]) for left, right in likely}
        scores = (2 * len(found & wanted) / (len(found) + len(wanted)) for found in (joined, both))
        print("{}, {}: F1 {:.3f}, with the likely pairs {:.3f}".format(tables.name, what, *scores), flush=True)


def main():
    # A child's peak memory counts what its parent held, so another process writes the tables.
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1) as writer:
        for what, write, sizes in (
            ("offers", write_offers, (10_000, 100_000)),
            ("prices", write_prices, (200_000, 2_000_000)),
        ):
            times = []
            for size in sizes:
                seconds, megabytes = measure(*writer.submit(write, Path(folder), size).result())
                times.append(seconds)
                print(
                    f"{size:>9,} {what}: {seconds:5.1f} s, {seconds / times[0]:4.1f}×, {megabytes:.0f} MB", flush=True
                )
        time_warehouse(Path(folder), 10_000)
    for tables in sys.argv[1:]:
        load_in_pieces(Path(tables))


if __name__ == "__main__":
    main()
