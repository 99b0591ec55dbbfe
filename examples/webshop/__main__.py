"""Serves the example shop until Ctrl-C: python examples/webshop 8000"""

import argparse
import sys
import threading
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from webshop import Shop, catalogue
from webshop.server import FAULTS

parser = argparse.ArgumentParser(prog="python examples/webshop", description="Serve the example shop on loopback.")
parser.add_argument("port", type=int, nargs="?", default=8000, help="0 takes any free port")
parser.add_argument("--size", type=int, default=25, help="number of products")
parser.add_argument("--per-page", type=int, default=10, help="products on a page of a list")
parser.add_argument("--seed", type=int, default=0, help="another seed gives other prices and stock")
parser.add_argument("--layout", type=int, choices=(1, 2), default=1, help="2 has other ids, classes and nesting")
parser.add_argument("--fault", choices=FAULTS, help="answer with this fault")
parser.add_argument("--every", type=int, default=3, metavar="N", help="the fault hits every Nth request")
parser.add_argument("--seconds", type=float, default=1, help="length of `slow`, and the Retry-After of 429")
flags = parser.parse_args()

shop = Shop(catalogue(flags.size, flags.seed), port=flags.port, per_page=flags.per_page, layout=flags.layout)
if flags.fault:
    shop.fail(flags.fault, times=None, every=flags.every, seconds=flags.seconds)
with shop, suppress(KeyboardInterrupt):
    print(shop.url, flush=True)
    threading.Event().wait()
