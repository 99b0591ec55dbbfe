"""Elapsed time of `elog run` on a folder of pages, in one process and by default. It needs an idle machine.

Usage: python benchmarks/cores.py [FOLDER]

The folder's pages, `.html` or `.html.gz` at any depth, are repeated. Without it, list pages are generated.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from pages import list_page, read_pages

PAGES, ROUNDS = 4000, 3
LISTS = '@model { item+ = css("article") { title: text = "//h3"  price: price = css("p.price") } }'
ANY_PAGE = '@model { heading*: text = css("title, h1, h2") }'


def seconds(folder: Path, *flags: str) -> float:
    call, start = [sys.executable, "-m", "elog", "run", folder / "w.elog", folder / "pages", *flags], perf_counter()
    subprocess.run(call, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    return perf_counter() - start


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "w.elog").write_text(ANY_PAGE if sys.argv[1:] else LISTS, encoding="utf-8")
        (folder / "pages").mkdir()
        pages = read_pages(sys.argv[1]) if sys.argv[1:] else [list_page(seed).encode() for seed in range(100)]
        for number in range(PAGES):
            path = folder / f"pages/{number}.html"
            if number < len(pages):
                path.write_bytes(pages[number])
            else:  # Copies of real pages would take gigabytes.
                path.hardlink_to(path.with_stem(str(number % len(pages))))
        rounds = [(seconds(folder, "-j", "1"), seconds(folder)) for _ in range(ROUNDS)]
        alone, spread = map(min, zip(*rounds, strict=True))
        print(f"{PAGES:,} pages: {alone:.1f} s alone, {alone / spread:.2f} times as fast on {os.cpu_count()} cores")
