"""How matching and the price grid grow: CPU time and peak memory of the commands, each in a process of its own."""

import csv
import random
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from catalogues import catalogues
from measuring import measure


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


if __name__ == "__main__":
    main()
