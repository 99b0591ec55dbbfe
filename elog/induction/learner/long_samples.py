"""A very long sample, cut down to an abridged page and the labels that are on it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from elog.engine.dom.parser import PARSERS, parse_page
from elog.engine.page import RawPage
from elog.induction.rules.abridgement import abridged
from elog.induction.rules.outline import Outline
from elog.limits import Limits
from elog.text import squash
from elog.wrappers.ocer.learned import Sample

_SHORT_LIST = 30
_RECORD_REACH = 1500
"""The most characters between the values of one record."""


def shortened(sample: Sample) -> Sample:
    """The sample itself if it is not long. Which labels stay is a guess, so what is learned must be tried on all."""
    lists = {key: own for key, own in sample.labels.items() if isinstance(own, list) and len(own) > _SHORT_LIST}
    doc = parse_page(RawPage(sample.markup, sample.url), PARSERS[0], Limits())
    copy = abridged(doc, list(_texts([own for key, own in sample.labels.items() if key not in lists])))
    if copy is doc or copy.templates:  # what a template holds is out of the tree, and would not be written
        return sample
    shown = Outline(copy).visible_text
    labels = {**sample.labels, **{key: list(_shown_in(shown, own)) for key, own in lists.items()}}
    if not all(labels[key] for key in lists):
        return sample
    return replace(sample, markup=copy.html(copy.top) + "\n", labels=labels, partial=sample.partial or bool(lists))


def _shown_in(text: str, items: Sequence[Any]) -> Iterator[Any]:
    """The items whose values stand together in the text, each after the last. Links and typed values say nothing."""
    records = [item if isinstance(item, Mapping) else {"": item} for item in items]
    keys = [key for key, value in records[0].items() if isinstance(value, str) and squash(value) in text]
    start = 0
    for item, record in zip(items, records, strict=True):
        values = [squash(record[key]) for key in keys if isinstance(record.get(key), str)]
        longest = max(values, key=len, default="")
        place = text.find(longest, start) if longest else -1
        around = text[max(0, place - _RECORD_REACH) : place + len(longest) + _RECORD_REACH]
        if place >= 0 and all(value in around for value in values):
            start = place + len(longest)
            yield item


def _texts(labels: Any) -> Iterator[str]:
    if isinstance(labels, Mapping | list):
        for item in labels.values() if isinstance(labels, Mapping) else labels:
            yield from _texts(item)
    elif isinstance(labels, str):
        yield labels
