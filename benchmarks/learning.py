"""How long learning takes, and how a learned wrapper's basic scan grows and compares with AutoScraper."""

import gc
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import process_time
from typing import Any

from autoscraper import AutoScraper
from pages import detail_page, list_page
from scaling import steps

import elog

VIEWS = ("structural,forward,backward", "forward", "backward")
ROUNDS = 5
MAX_LEARNING_SECONDS = 5
# Twice the linear growth leaves room for the processor's caches, and is a fifth of the quadratic.
MAX_GROWTH = 20
KINDS: dict[str, tuple[Callable[[int], str], elog.Wrapper]] = {
    "list": (
        lambda seed: list_page(seed, 95, 20),
        elog.compile("""@model { product* { title: text  price: text  stock?: text } }
        product(S, X) :- root(S), subelem(S, "//article", X).
        title(S, X) :- product(S), subelem(S, "h3", X).
        price(S, X) :- product(S), subelem(S, css(".price"), X).
        stock(S, X) :- product(S), subelem(S, css(".stock"), X)."""),
    ),
    "detail": (
        lambda seed: detail_page(seed, 40),
        elog.compile("""@model { title: text  price: text  brand: text  feature*: text }
        title(S, X) :- root(S), subelem(S, "//h1", X).
        price(S, X) :- root(S), subelem(S, css(".price"), X).
        brand(S, X) :- root(S), subelem(S, "//tr[th='Brand']/td", X).
        feature(S, X) :- root(S), subelem(S, css(".features li"), X)."""),
    ),
}
"""Each with a written wrapper, which gives the labels and the right answers."""


def learned(samples: list[tuple[str, Any]], views: str) -> tuple[elog.Wrapper, float]:
    """By the command, so that its processor time includes starting Python and importing scikit-learn."""
    with tempfile.TemporaryDirectory() as folder:
        for number, (page, labels) in enumerate(samples):
            Path(folder, f"{number}.html").write_text(page, encoding="utf-8")
            Path(folder, f"{number}.json").write_text(json.dumps(labels), encoding="utf-8")
        output, start = Path(folder, "w.ocer"), os.times()
        command = [sys.executable, "-m", "elog", "learn", folder, "-o", str(output), "--views", views]
        subprocess.run(command, check=True, capture_output=True)
        end = os.times()
        return elog.load(output), end.children_user + end.children_system - start.children_user - start.children_system


def autoscraper(page: str, labels: dict[str, Any]) -> Callable[[str], object]:
    """It learns from one value of each field. More samples would only give it more rules to run."""
    record = next((r for r in labels.get("product", ()) if all(r.values())), labels)
    wanted = {key: value[:1] if isinstance(value, list) else [value] for key, value in record.items()}
    scraper = AutoScraper()
    scraper.build(html=page, wanted_dict=wanted)
    return lambda markup: scraper.get_result_similar(html=markup, group_by_alias=True)


def best_seconds(runs: dict[str, tuple[Callable[[str], object], list[str]]]) -> dict[str, float]:
    """Processor time for a page. The runs take turns, and each one's best round counts."""
    gc.freeze()  # or a large page would pay for searching the heap of all that was imported
    best = dict.fromkeys(runs, float("inf"))
    for _ in range(ROUNDS):
        for name, (extract, pages) in runs.items():
            start = process_time()
            for page in pages:
                extract(page)
            best[name] = min(best[name], (process_time() - start) / len(pages))
    return best


def checked_scan(wrapper: elog.Wrapper, written: elog.Wrapper, pages: list[str]) -> Callable[[str], object]:
    scan = partial(wrapper.extract, recover=False)
    for page in pages:
        if ((result := scan(page)).data, result.status) != (written.extract(page).data, "success"):
            sys.exit("a learned wrapper gives other data than the written one")
    return scan


def report(kind: str) -> bool:
    """Whether every target is met."""
    make, written = KINDS[kind]
    samples = [(page, written.extract(page).data) for page in map(make, range(3))]
    pages = [make(seed) for seed in range(3, 8)]
    sizes = {"small": [list_page(9, 500, 10)], "large": [list_page(9, 5_000, 100)]} if kind == "list" else {}
    peer, is_met = autoscraper(*samples[0]), True
    print(f"{kind} pages of {len(pages[0]) // 1000} kB")
    for views in VIEWS:
        wrapper, command = learned(samples, views)
        start = process_time()
        elog.learn(samples, views=views.split(","))
        learning = process_time() - start
        scan = checked_scan(wrapper, written, [*pages, *(own[0] for own in sizes.values())])
        best = best_seconds({"peer": (peer, pages), "own": (scan, pages)} | {n: (scan, p) for n, p in sizes.items()})
        speed, growth = best["peer"] / best["own"], best["large"] / best["small"] if sizes else 0
        print(
            f"  {views:28} learned in {learning:3.1f} s, by the command {command:3.1f} s; "
            f"scan {best['own'] * 1000:5.1f} ms, {speed:4.1f}x AutoScraper"
            + f"; ten times the page takes {growth:4.1f}x"
            * bool(sizes)
        )
        is_met &= learning < MAX_LEARNING_SECONDS and speed > 1 and growth < MAX_GROWTH
    return is_met


def report_steps() -> None:
    """Unlike time, the number of calls depends on neither caches nor load."""
    samples = [(page, KINDS["list"][1].extract(page).data) for page in (list_page(seed, 12, 2) for seed in range(3))]
    for view in ("structural", "forward"):
        program = elog.compile(elog.learn(samples, views=[view]).to_elog())
        program.extract(samples[0][0])
        growth = steps(program, list_page(9, 2_000, 40)) / steps(program, list_page(9, 200, 4))
        print(f"{view}: ten times the page takes {growth:.1f}x the steps")


if __name__ == "__main__":
    report_steps()  # first, so that no timing has the import of scikit-learn
    verdicts = [report(kind) for kind in KINDS]
    sys.exit(0 if all(verdicts) else "a target was missed")
