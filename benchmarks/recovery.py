"""How learned wrappers stand up to changes of markup, and what their confidence is worth.

Usage: python benchmarks/recovery.py SITE...

A SITE is a folder of pages with `page.json` beside `page.html`. The wrapper learns from the first three, or from two
if they are lists, and runs on the next two, as they are and after each kind of change. A SITE may also have the folders
`old` and `new`, and the wrapper then learns from the one and runs on the other.
"""

import json
import re
import sys
import warnings
from collections import Counter, defaultdict
from copy import deepcopy
from pathlib import Path

import lxml.html

import elog
from elog.engine.dom.parser import source_of
from elog.engine.page import RawPage
from elog.text import squash

RIGHT = 0.98
BANDS = (0.95, 0.85, 0.7, 0.5, 0.0)


def element(tag, text=None, **attributes):
    made = lxml.html.Element(tag, attributes)
    made.text = text
    return made


def without_names(body):
    for node in body.iter("*"):
        for name in ("class", "id"):
            node.attrib.pop(name, None)


def utility_classes(body):
    for number, node in enumerate(body.iter("div", "span", "td", "li", "p")):
        node.set("class", f"px-{number % 4} flex {node.get('class', '')}")


def boxes_wrapped(body):
    for node in list(body.iter("table", "ul", "h1", "h2")):
        box = element("div", **{"class": "box"})
        node.addprevious(box)
        box.tail, node.tail = node.tail, None
        box.append(node)


def texts_wrapped(body):
    for node in list(body.iter("td", "li", "dd", "h1", "h2", "h3", "p")):
        if node.text and node.text.strip():
            node.insert(0, element("span", node.text))
            node.text = None


def captions_reworded(body):
    for node in body.iter("*"):
        if node.text and re.fullmatch(r"\s*[A-Za-z ]{2,25}:\s*", node.text) and not len(node):
            node.text = node.text.replace(":", "").upper()


def row_added(body):
    """A fact like its neighbours, above them."""
    for holder in list(body.iter("table", "tbody")):
        rows = [row for row in holder if row.tag == "tr" and len(row) == 2 and not row.findall(".//table")]
        if len(rows) > 2 and rows[0].text_content().strip():
            copy = deepcopy(rows[0])
            for cell, text in zip(copy, ("Added:", "Last week"), strict=True):
                cell[:], cell.text = [], text
            rows[0].addprevious(copy)


def column_added(body):
    for row in body.iter("tr"):
        if len(row) > 2 and not row.findall(".//table"):
            row.insert(0, element("td"))


def tables_to_blocks(body):
    for node in body.iter("table", "tbody", "thead", "tr", "td", "th"):
        node.set("class", f"{node.tag} {node.get('class', '')}".strip())
        node.tag = "div"


def teaser_added(body):
    """Another item's heading, built as the page's own is."""
    for heading in list(body.iter("h1"))[:1]:
        box = element("aside")
        box.append(element("h1", "Our Pick Of The Week", **heading.attrib))
        body.insert(0, box)


def twin_added(body):
    """All of it once more, for phones."""
    twin = element("div", **{"class": "phone"})
    twin.extend(map(deepcopy, body))
    body.append(twin)


CHANGES = (
    *(without_names, utility_classes, boxes_wrapped, texts_wrapped, captions_reworded),
    *(row_added, column_added, tables_to_blocks, teaser_added, twin_added),
)


def changed(page, change):
    """None if the change finds nothing to act on."""
    root = lxml.html.document_fromstring(source_of(RawPage(page)).encode(), lxml.html.HTMLParser(encoding="utf-8"))
    before = lxml.html.tostring(root, encoding="unicode")
    if change:
        change(root.body)
    after = lxml.html.tostring(root, encoding="unicode")
    return after if after != before or not change else None


def labelled(folder):
    return [
        (page.read_bytes(), json.loads(page.with_suffix(".json").read_bytes()))
        for page in sorted(folder.glob("*.html"))
    ]


def column(data, key):
    """The values under a dotted key, through all records."""
    found = [data]
    for step in key.split("."):
        found = [record.get(step) for record in found]
        found = [
            item for value in found for item in (value if isinstance(value, list) else [value]) if item is not None
        ]
    return Counter(squash(str(value)) for value in found)


def keys_of(labels):
    for key, value in labels.items():
        records = [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
        yield from {f"{key}.{inner}" for record in records for inner in record} if records else [key]


def is_right(result, labels, keys):
    pairs = [(column(result.data, key), column(labels, key)) for key in keys]
    total = sum(got.total() + wanted.total() for got, wanted in pairs)
    return 2 * sum((got & wanted).total() for got, wanted in pairs) >= RIGHT * total


def judged(result, labels):
    """For each field with a confidence: that, and the share of its values that are right."""
    for key, evidence in result.evidence.items():
        got = column(result.data, key)
        if got and key.partition(".")[0] in labels:
            yield evidence.confidence, (got & column(labels, key)).total() / got.total()


def trials(site):
    """Each result with its labels, the kind of change, and whether it is right."""
    is_dated = (site / "old").is_dir()
    pages = labelled(site / "new" if is_dated else site)
    count = 2 if "records" in pages[0][1] else 3
    samples, tests = (labelled(site / "old"), pages) if is_dated else (pages[:count], pages[count : count + 2])
    wrapper = elog.learn(samples)
    known = {key for _, labels in samples for key in keys_of(labels) if column(labels, key)}
    for page, labels in tests:
        keys = [key for key in known if key.partition(".")[0] in labels]
        result = wrapper.extract(page if is_dated else changed(page, None))
        was_right = is_right(result, labels, keys)
        yield result, labels, "years later" if is_dated else "unchanged", was_right
        for change in CHANGES if was_right and not is_dated else ():
            if markup := changed(page, change):
                result = wrapper.extract(markup)
                yield result, labels, change.__name__.replace("_", " "), is_right(result, labels, keys)


def main(sites):
    warnings.simplefilter("ignore")
    outcomes, bands = defaultdict(Counter), defaultdict(list)
    for site in map(Path, sites):
        for result, labels, kind, right in trials(site):
            outcomes[kind].update(pages=1, right=right, silent=not right and result.status == "success")
            for confidence, share in judged(result, labels):
                bands[next(low for low in BANDS if confidence >= low)].append((confidence, share))
    for kind, counts in outcomes.items():
        print(f"{kind:20} {counts['right']:3} of {counts['pages']:3} right, {counts['silent']} wrong but a success")
    for low in filter(bands.get, BANDS):
        given, right = (sum(own) / len(own) for own in zip(*bands[low], strict=True))
        print(f"confidence from {low:.2f}: {len(bands[low]):4} fields, {given:.2f} on average, {right:.2f} right")


if __name__ == "__main__":
    main(sys.argv[1:])
