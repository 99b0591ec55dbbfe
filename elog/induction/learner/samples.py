"""`elog.learn`, and the samples that it makes of pages and labels."""

import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

import simplejson
from lxml import etree

from elog.engine.diagnostics import did_you_mean
from elog.engine.dom.document import is_absolute
from elog.engine.dom.parser import PARSERS, parse_page, source_of, split_layout
from elog.engine.page import RawPage, Tree
from elog.errors import ExtractionError, InputError, UsageError
from elog.induction.learned_wrapper import LearnedWrapper, misses
from elog.induction.rules.occurrences import items
from elog.io.documents import convert
from elog.io.inputs.files import label_path, read_labels
from elog.io.inputs.pages import as_page
from elog.limits import Limits
from elog.wrappers.ocer.learned import VIEWS, Sample, View
from elog.wrappers.output.differences import PARTIAL, differences
from elog.wrappers.wrapper import Wrapper

_SOUND = 0.92
"""A rule for records that has less confidence leans on a position, or on a neighbour's text."""
_FEW = 5
MAX_SAMPLE_BYTES = 10_000_000


def learn(samples: Iterable[Any], *, partial: bool | None = None, views: Sequence[str] = VIEWS) -> LearnedWrapper:
    """Learn a wrapper from labelled pages. A few values that are not on their page give a warning.

    Args:
        samples: Each is the path of a page with its `page.json` beside it, `(page, labels)` or `(page, labels, url)`.
        partial: Whether only some of each list's records are labelled. By default all are, and labels that seem to
            be just the start of a list are refused.
        views: The views to keep, of "structural", "forward" and "backward".

    Raises:
        UsageError: The labels cannot be learned from, or there is no such view.
        InputError: A page or its labels cannot be read.
    """
    if isinstance(samples, str | bytes | os.PathLike):
        raise TypeError("`samples` is a list of paths, or of (page, labels) pairs")
    made, pages = [], []
    for number, given in enumerate(samples, 1):
        name = f"sample {number}"
        page, labels, url = _unpacked(given, name)
        made.append(sample_of(page, labels, url, partial=bool(partial), name=name))
        pages.append(page)
    wrapper, notes = learn_from(told_apart(made, pages), views)
    if partial is None:
        check_lists_whole(wrapper, made, "partial=True", "partial=False")
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return wrapper


def _unpacked(given: Any, name: str) -> tuple[Any, Any, Any]:
    if isinstance(given, os.PathLike) or (isinstance(given, str) and "<" not in given):
        return Path(given), None, None
    if isinstance(given, tuple | list) and len(given) in (2, 3):
        page, labels, url = (*given, None)[:3]
        if labels is not None or isinstance(page, os.PathLike):
            return page, labels, url
    raise UsageError(f"{name} must be a path or (page, labels), or (page, labels, url)")


def told_apart(samples: Sequence[Sample], pages: Sequence[Any]) -> list[Sample]:
    """Files of one name go by their paths."""
    counts = Counter(sample.name for sample in samples)
    distinct = []
    for sample, page in zip(samples, pages, strict=True):
        is_ambiguous = counts[sample.name] > 1 and isinstance(page, Path)
        distinct.append(replace(sample, name=_storable(page.as_posix())) if is_ambiguous else sample)
    return distinct


def learn_from(
    samples: Sequence[Sample], views: Sequence[str] = VIEWS, written: Wrapper | None = None
) -> tuple[LearnedWrapper, list[str]]:
    """Also gives a note for each labelled value that is not on its page.

    The wrapper keeps of its samples only what it needs, or the `written` one that it accompanies.
    """
    from elog.induction.learner.long_samples import shortened

    if not samples:
        raise UsageError("there is no sample to learn from")
    names = [name.strip() for name in (views.split(",") if isinstance(views, str) else views)]
    for name in names or [""]:
        if name not in VIEWS:
            hint = did_you_mean(name, VIEWS) or f"there are: {', '.join(VIEWS)}"
            raise UsageError(f"there is no view `{name}`; {hint}")
    chosen = [view for view in VIEWS if view in names]
    short = [sample if written else shortened(sample) for sample in samples]
    if short != list(samples):
        # Only the whole pages can tell what is wrong, or that the records left out held more to learn.
        with suppress(UsageError):
            wrapper, notes = _learn(short, chosen, None)
            if not notes and all(_reproduces(wrapper, sample) for sample in samples):
                return wrapper, notes
    return _learn(samples, chosen, written)


def check_lists_whole(wrapper: LearnedWrapper, samples: Sequence[Sample], if_partial: str, if_whole: str) -> None:
    """Raises UsageError where the labels stop early in a list, at a place that no sound rule tells from the others."""
    fields = wrapper.learned.fields
    doubtful = [field.key for field in fields if field.fields and field.repeated and field.confidence < _SOUND]
    whole = [sample for sample in samples if not sample.partial]
    if not (doubtful and whole):
        return
    wider, _ = learn_from([replace(sample, partial=True) for sample in samples], ["structural"])
    results = [wider.extract(sample.markup, sample.url, recover=False).data for sample in whole]
    for key in doubtful:
        lists = [(items(sample.labels.get(key)), data[key]) for sample, data in zip(whole, results, strict=True)]
        if all(_stops_early(key, given, found) for given, found in lists):
            given, found = lists[0]
            raise UsageError(
                f"{whole[0].name} has {len(found)} records like those of `{key}`, and its labels stop after "
                f"{len(given)}; pass {if_partial} to get them all, or {if_whole} to leave out the others"
            )


def _stops_early(key: str, given: Sequence[Any], found: Sequence[Any]) -> bool:
    """Whoever labels more than a few records means a section of the list."""
    return 0 < len(given) <= min(_FEW, len(found) / 2) and not differences({key: given}, {key: found[: len(given)]})


def _reproduces(wrapper: LearnedWrapper, sample: Sample) -> bool:
    result = wrapper.extract(sample.markup, sample.url, recover=False)
    return not result.problems and not misses(sample, result.data)


def _learn(
    samples: Sequence[Sample], views: Sequence[View], written: Wrapper | None
) -> tuple[LearnedWrapper, list[str]]:
    from elog.induction.learner.learner import learn_wrapper
    from elog.induction.learner.redaction import redacted

    learned, notes = learn_wrapper(samples, views)
    wrapper = LearnedWrapper(learned, "<learned>", {})
    readers = [wrapper, written] if written else [wrapper]
    wrapper.learned = replace(learned, samples=tuple(redacted(sample, readers) for sample in samples))
    return wrapper, notes


def sample_of(page: Any, labels: Mapping[str, Any] | None, url: str | None, *, partial: bool, name: str) -> Sample:
    """Without `labels`, the page is a path, and they are read from the file beside it."""
    if isinstance(page, os.PathLike):
        name = Path(page).name
    try:
        given = as_page(page, url, Limits())
        markup = _markup(given)
    except ExtractionError as error:
        raise InputError(str(error) if name in str(error) else f"{name}: {error}") from None
    if labels is None:
        path = label_path(Path(page))
        if not path.exists():
            raise InputError(f"{page} has no labels: write them in {path}")
        labels = read_labels(path)
    if not isinstance(labels, Mapping):
        raise UsageError(f"the labels of {name} must be a mapping from field names to values")
    source = labels.get("_source")
    url = given.url or (source if isinstance(source, str) and is_absolute(source) else None)
    if url and not is_absolute(url):
        raise UsageError(f"the URL of {name} must be absolute, not `{url}`")
    return Sample(_storable(name), markup, _as_json(labels, name), url, partial or labels.get(PARTIAL) is True)


def labels_from_pairs(pairs: Iterable[str]) -> dict[str, Any]:
    """From `name=value`. A name that is given again makes a list.

    `list.name` is a field of a record, and given again starts the next. `name[]` is one more item of a list.
    """
    labels: dict[str, Any] = {}
    for pair in pairs:
        name, is_pair, value = pair.partition("=")
        if not (name and is_pair) or name.startswith("_"):
            raise UsageError(f"write NAME=VALUE, with a name that does not start with `_`, not `{pair}`")
        outer, _, inner = name.partition(".")
        is_item = name.endswith("[]")
        outer, inner = outer.removesuffix("[]"), inner.removesuffix("[]")
        earlier = labels.get(outer)
        if earlier is not None and bool(inner) != (isinstance(earlier, list) and isinstance(earlier[0], dict)):
            raise UsageError(f"`{outer}` is given both as a value and as a list of records")
        if not inner:
            labels[outer] = value if earlier is None and not is_item else [*items(earlier), value]
            continue
        if earlier is None or (inner in earlier[-1] and not is_item):
            labels[outer] = earlier = [*(earlier or ()), {}]
        earlier[-1][inner] = [*items(earlier[-1].get(inner)), value] if is_item else value
    return labels


def _markup(given: RawPage | Tree) -> str:
    """As it will read back from the file."""
    if isinstance(given, Tree):
        given = RawPage(etree.tostring(given.root, encoding="unicode", method="html"))
    given = convert(given, Limits())
    if len(given.content) > MAX_SAMPLE_BYTES:
        given = RawPage(split_layout(source_of(given))[0])
    if len(given.content) > MAX_SAMPLE_BYTES:
        raise InputError(f"a sample has at most {MAX_SAMPLE_BYTES:,} bytes")
    parse_page(given, PARSERS[0], Limits())  # a page that cannot be parsed is refused now
    text = _storable(source_of(given)).replace("\r\n", "\n").replace("\r", "\n")
    return text.removeprefix("\ufeff").removesuffix("\n") + "\n"


def _storable(text: str) -> str:
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def _as_json(labels: Mapping[str, Any], name: str) -> dict[str, Any]:
    try:
        own = {key: value for key, value in labels.items() if not str(key).startswith("_")}
        text = _storable(simplejson.dumps(own, ensure_ascii=False, allow_nan=False))
        found: dict[str, Any] = simplejson.loads(text, parse_float=Decimal)
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"the labels of {name} are not JSON data: {error}") from None
    return found
