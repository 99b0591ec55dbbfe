"""Processor time of the tools that write and repair wrappers, on a list page of 5 MB."""

import re
from collections.abc import Callable
from time import process_time
from typing import Any

from pages import list_page

import elog

RECORDS = 9000


def labels(page: str) -> dict[str, Any]:
    found = re.findall(r'<h3><a[^>]*>(.*?)</a>.*?"price">(.*?)<', page, re.DOTALL)
    return {"item": [{"title": title, "price": price} for title, price in found]}


def report(name: str, count_records: Callable[[], int]) -> None:
    start = process_time()
    print(f"{name:8} {count_records():6,} records in {process_time() - start:4.1f} s", flush=True)


if __name__ == "__main__":
    page = list_page(1, RECORDS)
    changed = page.replace("article", "section").replace("h3", "h2").replace('"price"', '"cost"')
    learned = elog.learn([(sample, labels(sample)) for sample in (list_page(2, 12), list_page(3, 12))])
    titles = [item["title"] for item in labels(page)["item"][:3]]
    report("run", lambda: len(learned.extract(page).data["item"]))
    report("find", lambda: len(elog.find(page, *titles)[0].values))
    report("suggest", lambda: elog.suggest(page)[0].records)
    report("recover", lambda: len(learned.extract(changed).data["item"]))
    report("learn", lambda: len(elog.learn([(page, labels(page))]).extract(page).data["item"]))
