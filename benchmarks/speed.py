"""Processor time from HTML text to data, against parsel, with glibc's default heap and with one that is kept."""

import os
import subprocess
import sys
from collections.abc import Callable
from time import process_time

from contenders import Extract, contenders
from pages import detail_page, list_page

from elog.induction.recovery import doubts

KEPT_HEAP = {"MALLOC_TRIM_THRESHOLD_": "1000000000", "MALLOC_MMAP_THRESHOLD_": "33554432"}
ROUNDS = 15


def forget_texts() -> None:
    """A learned wrapper's checks remember the texts that they have seen, and a crawl seldom meets a page twice."""
    for function in vars(doubts).values():
        getattr(function, "cache_clear", lambda: None)()


def best_seconds(runners: dict[str, Extract], pages: list[str]) -> dict[str, float]:
    """Contenders take turns, so that a slow moment of the machine hits them all. Each one's best round counts."""
    best = dict.fromkeys(runners, float("inf"))
    for _ in range(ROUNDS):
        for name, extract in runners.items():
            forget_texts()
            start = process_time()
            for page in pages:
                extract(page)
            best[name] = min(best[name], (process_time() - start) / len(pages))
    return best


def report() -> None:
    for column, (kind, make) in enumerate((("list", list_page), ("detail", detail_page))):
        pages = [make(seed) for seed in range(20)]
        runners = {name: run for name, pair in contenders().items() if (run := pair[column])}
        for name, extract in runners.items():
            if list(map(extract, pages)) != list(map(runners["parsel"], pages)):
                sys.exit(f"{name} gives other data")
        best = best_seconds(runners, pages)
        print(f"  {kind} pages of {len(pages[0]) // 1000} kB")
        for name, seconds in best.items():
            print(f"    {name:22} {seconds * 1000:6.2f} ms  {best['parsel'] / seconds:4.1f}x")


def on_both_heaps(work: Callable[[], None]) -> None:
    """The script runs again for each, since glibc reads its settings when a process starts."""
    if "BENCH_HEAP" in os.environ:
        work()
        return
    for title, settings in (("Default heap", {}), ("Kept heap", KEPT_HEAP)):
        print(title, flush=True)
        subprocess.run([sys.executable, *sys.argv], env=os.environ | settings | {"BENCH_HEAP": title}, check=True)


if __name__ == "__main__":
    on_both_heaps(report)
