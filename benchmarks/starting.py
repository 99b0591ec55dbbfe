"""A whole `elog run` on one small page, against importing Scrapy. Both are new processes, and they take turns."""

import compileall
import subprocess
import sys
from pathlib import Path
from time import perf_counter

import elog

SHOP = Path(__file__).parents[1] / "examples" / "shop"
COMMANDS = {
    "import scrapy": [sys.executable, "-c", "import scrapy"],
    "elog run": [sys.executable, "-m", "elog", "run", str(SHOP / "shop.elog"), str(SHOP / "page.html")],
}
ROUNDS = 15

if __name__ == "__main__":
    compileall.compile_dir(Path(elog.__file__).parent, quiet=1)  # as pip does when it installs
    best = dict.fromkeys(COMMANDS, float("inf"))
    for _ in range(ROUNDS):
        for name, command in COMMANDS.items():
            start = perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            best[name] = min(best[name], perf_counter() - start)
    for name, seconds in best.items():
        print(f"{name:14} {seconds * 1000:4.0f} ms  {seconds / best['import scrapy']:.2f}x")
    sys.exit(0 if best["elog run"] <= best["import scrapy"] else "elog starts slower")
