"""How often `elog.suggest` finds a page's main list, judged against labels that it never sees.

Usage: python benchmarks/suggesting.py [--last] SITE...

Each SITE is a folder of pages, with `page.json` beside `page.html`. The labels hold one list of records.
The suggestion is made from a site's first page, or with --last from its last.
"""

import json
import sys
import time
from pathlib import Path

import elog
from elog.text import squash

ENOUGH = 0.9


def strings(value):
    if isinstance(value, dict | list):
        return [text for item in (value.values() if isinstance(value, dict) else value) for text in strings(item)]
    return [] if value is None else [squash(str(value))]


def listed(data):
    return next(
        (value for value in data.values() if value and isinstance(value, list) and isinstance(value[0], dict)), []
    )


def agreement(wrapper, page):
    """The F1 of records. One to one, a record is right if it has the label's most telling text."""
    labels = listed(json.loads(page.with_suffix(".json").read_text(encoding="utf-8")))
    found = [strings(record) for record in listed(wrapper.extract(page).data)]
    if not labels:
        return float(not found)
    keys = [key for key in labels[0] if key not in ("url", "image", "icon")]
    key = max(keys, key=lambda key: len({str(label.get(key)) for label in labels}))
    free = ["".join(record) for record in found]
    for label in labels:
        wanted = "".join(strings(label.get(key))[:1])
        if (holder := min((text for text in free if wanted in text), key=len, default=None)) is not None:
            free.remove(holder)
    hits = len(found) - len(free)
    return 2 * hits / (len(labels) + len(found))


def main(sites, last):
    firsts = carried = others = 0
    for site in sites:
        first, *rest = sorted(site.glob("*.html"), reverse=last)
        started = time.process_time()
        suggestions = elog.suggest(first)
        seconds = time.process_time() - started
        wrapper = elog.compile(suggestions[0].source) if suggestions else None
        score, *scores = (agreement(wrapper, page) if wrapper else 0.0 for page in (first, *rest))
        right = sum(one >= ENOUGH for one in scores)
        firsts, carried, others = firsts + (score >= ENOUGH), carried + right, others + len(rest)
        best = f"{suggestions[0].template}: {', '.join(suggestions[0].fields)}" if suggestions else ""
        print(
            f"{'/'.join(site.parts[-2:]):34} F1 {score:.2f}  others {right:2}/{len(rest):<2} {seconds:5.1f} s  {best}"
        )
    print(f"main list found on {firsts} of {len(sites)} sites; right on {carried} of their {others} other pages")


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:] if argument != "--last"], "--last" in sys.argv)
