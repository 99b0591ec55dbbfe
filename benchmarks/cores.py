"""Elapsed time of `elog run` on a folder of list pages, in one process and by default. It needs an idle machine."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from pages import list_page

PAGES, ROUNDS = 4000, 3
WRAPPER = '@model { item+ = css("article") { title: text = "//h3"  price: price = css("p.price") } }'


def seconds(folder: Path, *flags: str) -> float:
    call, start = [sys.executable, "-m", "elog", "run", folder / "w.elog", folder / "pages", *flags], perf_counter()
    subprocess.run(call, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    return perf_counter() - start


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "w.elog").write_text(WRAPPER, encoding="utf-8")
        (folder / "pages").mkdir()
        for number in range(PAGES):
            (folder / f"pages/{number}.html").write_text(list_page(number, 48), encoding="utf-8")
        rounds = [(seconds(folder, "-j", "1"), seconds(folder)) for _ in range(ROUNDS)]
        alone, spread = map(min, zip(*rounds, strict=True))
        print(f"{PAGES:,} pages: {alone:.1f} s alone, {alone / spread:.2f} times as fast on {os.cpu_count()} cores")
