"""The speed of `std:product` beside extruct, and of `std:article` beside trafilatura, from bytes to data.

Usage: python benchmarks/standard.py [PRODUCTS ARTICLES]

Each argument is a folder with pages at any depth, as `.html` or `.html.gz`. Without them, the pages are generated.
"""

import logging
import sys
import time
from functools import partial

import extruct
import pages
import trafilatura

import elog

ROUNDS = 3
URL = "https://example.com/page"


def generated_article():
    text = "".join(f"<p>{'The moon pulls at the sea, and the sea follows it. ' * 6}{n}</p>" for n in range(30))
    menu = "".join(f'<li><a href="/{n}">Section {n}</a></li>' for n in range(300))
    body = f"<nav>{menu}</nav><article><h1>Tides</h1><p>By Ada Byron</p>{text}</article>"
    return f"<!DOCTYPE html><html><head><title>Tides</title></head><body>{body}</body></html>".encode()


def race(contenders, given):
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(ROUNDS):
        for name, run in contenders.items():
            started = time.process_time()
            for page in given:
                run(page)
            best[name] = min(best[name], time.process_time() - started)
    own = next(iter(best.values()))
    for name, seconds in best.items():
        print(f"{name:45} {seconds / len(given) * 1000:7.1f} ms a page  {seconds / own:5.1f} times Elog's")


def main(folders):
    logging.disable()
    generated = [pages.detail_page(0).encode()], [generated_article()]
    products, articles = map(pages.read_pages, folders) if folders else generated
    with_extruct = partial(extruct.extract, base_url=URL, errors="ignore")
    race(
        {
            "std:product": partial(elog.load("std:product").extract, url=URL),
            "extruct": with_extruct,
            "extruct: JSON-LD, microdata and Open Graph": partial(
                with_extruct, syntaxes=["json-ld", "microdata", "opengraph"]
            ),
        },
        products,
    )
    race(
        {
            "std:article": partial(elog.load("std:article").extract, url=URL),
            "trafilatura": partial(trafilatura.bare_extraction, url=URL, with_metadata=True),
        },
        articles,
    )


if __name__ == "__main__":
    main(sys.argv[1:])
