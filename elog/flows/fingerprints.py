"""Tells which page class a page belongs to, by how much it is like each one's samples."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from math import log
from typing import TypeVar

from elog.engine.dom.document import Document
from elog.flows.targets import NotFound
from elog.induction.rules.marks import is_generated
from elog.induction.rules.outline import TEXT, Outline, words_in

F = TypeVar("F", bound=Callable[..., object])
Fingerprint = Counter[tuple[str, ...]]
_SAMPLES = "elog_samples"
_LEAST_LIKENESS = 0.2
_LEAST_LEAD = 1.1


def fingerprint(*samples: str) -> Callable[[F], F]:
    """Mark a page class with saved pages, beside the flow, that are typical of it. Raises TypeError without any."""
    if not samples or not all(isinstance(sample, str) for sample in samples):
        raise TypeError('name the samples, as in @fingerprint("list.html")')

    def mark(page_class: F) -> F:
        setattr(page_class, _SAMPLES, samples)
        return page_class

    return mark


def samples_of(page_class: object) -> tuple[str, ...]:
    return getattr(page_class, _SAMPLES, ()) if callable(page_class) else ()


def take(doc: Document) -> Fingerprint:
    """Structure is how often tags nest in each way. Syntax is names, and the words of short texts."""
    page, found = Outline(doc), Fingerprint()
    for node in range(1, len(page)):
        parent, attributes = page.parent[node], page.attributes[node]
        if page.hidden[node] or page.tag[node] == "tbody":
            continue
        if page.tag[node] != TEXT:
            tags = [page.tag[above] for above in (node, *page.ancestors(node)[:3]) if page.tag[above] != "tbody"]
            found["nesting", *tags[:3]] += 1
            names = " ".join(attributes.get(key, "") for key in ("class", "id", "name", "itemprop")).split()
            found.update(("name", name) for name in names if not is_generated(name))
        elif len(page.text(node)) <= 30:
            found |= Counter(("word", page.tag[parent], word) for word in words_in(page.text(node)))
    return found


def best_fit(page: Fingerprint, classes: Mapping[F, Sequence[Fingerprint]]) -> F:
    """Raises NotFound on a page that is like none of them. What all have, such as a site's menu, does not count."""
    every = [sample for samples in classes.values() for sample in samples]
    shared = set(page).intersection(*every) if len(classes) > 1 else set()
    template = {key for key in shared if len({sample[key] for sample in every}) == 1}
    scores = {name: max(_likeness(page, sample, template) for sample in samples) for name, samples in classes.items()}
    best, *others = sorted(scores, key=scores.__getitem__, reverse=True)
    if scores[best] < _LEAST_LIKENESS or (others and scores[others[0]] * _LEAST_LEAD > scores[best]):
        listed = ", ".join(f"{name.__name__} {score:.0%}" for name, score in scores.items())
        raise NotFound(f"the page fits no page class clearly: {listed}")
    return best


def _weight(count: int) -> float:
    """That something is there says more than how often: a list may be short."""
    return count and 1 + log(count) / 2


def _likeness(page: Fingerprint, sample: Fingerprint, template: set[tuple[str, ...]]) -> float:
    """Structure counts for half, so that a page still fits once its names and its data have changed."""
    total = weights = 0.0
    for kind, weight in (("nesting", 2), ("name", 1), ("word", 1)):
        keys = [key for key in (page.keys() | sample.keys()) - template if key[0] == kind]
        if keys:
            union = sum(_weight(max(page[key], sample[key])) for key in keys)
            total += weight * sum(_weight(min(page[key], sample[key])) for key in keys) / union
            weights += weight
    return total / weights if weights else 1.0
