"""Learns a companion from a written wrapper, whose own output labels the pages that it gets right."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

from elog.engine.context import Context, entered
from elog.engine.dom.objects import Computed, WebObject, text_of
from elog.engine.model import Data, Field, Keys, column, dotted, fields_of, has_any, located, without_defaults
from elog.engine.syntax import ast
from elog.errors import UsageError
from elog.induction.learned_wrapper import misses
from elog.induction.learner.labels import infer_fields, settle_types
from elog.induction.learner.learner import outline_of_sample
from elog.induction.learner.samples import learn_from, sample_of
from elog.induction.rules.readings import spread
from elog.io.inputs.files import write_whole
from elog.maintenance import companions
from elog.maintenance.companions import Companion, CompanionHeader, found_in, mapped
from elog.maintenance.repair.labels import check_labels, read_pages
from elog.wrappers.extraction import Options
from elog.wrappers.files import companion_path, is_learned, read_source, require_own
from elog.wrappers.ocer.learned import Learned, Sample
from elog.wrappers.result import Result
from elog.wrappers.wrapper import Wrapper, build

MAX_SAMPLES = 8
_RECORD_MARK = {"_record": True}
"""Without it, a record of an `amount` and a `currency` would be taken for a price."""


@dataclass(frozen=True, slots=True)
class TrainedCompanion:
    text: str
    """The companion's file."""
    learned: Learned
    notes: list[str]


def learn_companion(
    path: str | os.PathLike[str], pages: Iterable[Any], *, base_url: str | None = None, **options: Unpack[Options]
) -> Path:
    """Learn a companion from the pages that a written wrapper gets right, save it beside that, and return its path.

    The arguments are as for `elog.repair`. Each page or field that is left out gives a warning.

    Raises:
        UsageError: The wrapper is a learned one, is right on no page, or has no field that can be learned.
        InputError: The wrapper, a page or its labels cannot be read.
    """
    file, trained = save_companion(Path(path), pages, base_url, options)
    for note in trained.notes:
        warnings.warn(note, stacklevel=2)
    return file


def save_companion(
    path: Path, pages: Iterable[Any], base_url: str | None, options: Options
) -> tuple[Path, TrainedCompanion]:
    require_own(path)
    if is_learned(path):
        raise UsageError(f"{path} is a learned wrapper, which recovers without a companion")
    written, right, notes = build(read_source(path), options), [], []
    for sample, _ in read_pages(pages, base_url):
        check_labels(written.model.fields, sample.labels, sample.name)
        result = written.extract(sample.markup, sample.url)
        faults = [
            *result.problems,
            *misses(replace(sample, labels=without_defaults(written.model.fields, sample.labels)), found_in(result)),
        ]
        if faults:
            notes.append(f"{sample.name} is left out, as the wrapper is not right on it: {faults[0]}")
        else:
            right.append(sample)
    if not right:
        raise UsageError("\n".join([*notes, "a companion learns from pages that the wrapper gets right"]))
    trained = train_companion(written, spread(right, MAX_SAMPLES))
    write_whole(companion_path(path), trained.text.encode())
    return companion_path(path), replace(trained, notes=[*notes, *trained.notes])


def train_companion(written: Wrapper, samples: Sequence[Sample]) -> TrainedCompanion:
    """The wrapper must be right on the samples. Raises UsageError if none of its fields can be learned."""
    results = [written.extract(sample.markup, sample.url) for sample in samples]
    fields = dict(fields_of(written.model.fields))
    obstacles = {keys: _obstacle(written, keys, field, results) for keys, field in fields.items()}
    left_out = {keys: why for keys, why in obstacles.items() if why}
    as_text = {keys for keys, field in fields.items() if field.type and not _reads_plainly(written, keys, results)}
    while True:
        kept = _kept(fields, left_out)
        if not kept:
            raise UsageError("\n".join([*_notes(left_out), "the wrapper has no field that a companion can learn"]))
        labelled = [
            sample_of(s.markup, _labels(written.model.fields, r, kept, as_text), s.url, partial=False, name=s.name)
            for s, r in zip(samples, results, strict=True)
        ]
        unseen = _not_on_pages(labelled, [keys for keys in kept if fields[keys].type])
        if unseen:
            left_out |= dict.fromkeys(unseen, "its values are not on the pages as they are")
            continue
        learned = learn_from(labelled, written=written)[0].learned
        companion = Companion(written, learned, "<companion>")
        # Where a record is wrong its fields are too, so they all go.
        wrong = {keys for r in results for keys in companion.changed(r, companion.guess(r.trace(), recover=False))}
        if not wrong:
            break
        left_out |= dict.fromkeys(wrong, "no rule was learned that gives the same values")
    header = CompanionHeader(companions.fingerprint(written.model), {keys: _fill(keys, results) for keys in fields})
    return TrainedCompanion(companions.companion_text(header, learned), learned, _notes(left_out))


def _not_on_pages(samples: Sequence[Sample], values: Sequence[Keys]) -> list[Keys]:
    """Those of these fields that the learner would reject."""
    pages, unseen = list(map(outline_of_sample, samples)), []
    for keys in values:
        labels = [{"value": column(sample.labels, keys)} for sample in samples]
        try:
            with entered(Context()):
                settle_types(infer_fields(labels), [("", *pair) for pair in zip(pages, labels, strict=True)], [])
        except UsageError:
            unseen.append(keys)
    return unseen


def _notes(left_out: Mapping[Keys, str]) -> list[str]:
    outermost = (keys for keys in left_out if not any(keys[:size] in left_out for size in range(1, len(keys))))
    return [f"`{dotted(keys)}` is left out: {left_out[keys]}" for keys in outermost]


def _kept(fields: Mapping[Keys, Field], left_out: Mapping[Keys, str]) -> list[Keys]:
    """The values that remain, and the records around them."""
    values = [keys for keys, field in fields.items() if field.type]
    lineages = [[keys[:size] for size in range(1, len(keys) + 1)] for keys in values]
    return list(dict.fromkeys(keys for own in lineages if not left_out.keys() & own for keys in own))


def _obstacle(written: Wrapper, keys: Keys, field: Field, results: Sequence[Result]) -> str | None:
    linked = written.extractor.program.linked
    if field.refers_to:
        return "it is a thread"
    outside = companions.outside_input(linked, field.pattern)
    if outside:
        return f"it depends on {outside}"
    if not any(has_any(found_in(result), keys) for result in results):
        return "none of the pages has it"
    nodes = (node for rule in companions.rules_of(linked, field.pattern) for node in ast.walk(rule))
    has_aggregate = any(isinstance(node, ast.Aggregate) for node in nodes)
    for instance, _, _ in _instances(keys, results) if field.type else ():
        # A text that was only trimmed or cut is still on the page. A lowest price is there by chance.
        is_new = isinstance(instance, Computed) and (has_aggregate or text_of(instance) not in text_of(instance.source))
        if is_new or not isinstance(instance, WebObject):
            return "the rules compute it"
    return None


def _instances(keys: Keys, results: Sequence[Result]) -> Iterator[tuple[Any, Any, Result]]:
    for result in results:
        instances = result.trace().records.instances
        yield from ((instances.get(path), value, result) for path, value in located(found_in(result), keys))


def _reads_plainly(written: Wrapper, keys: Keys, results: Sequence[Result]) -> bool:
    """Whether a learned field reads the same typed values. It knows no options, locale or registered type."""
    kind = dict(fields_of(written.model.fields))[keys].type
    if kind not in companions.LEARNED_TYPES or kind in written.model.custom_types:
        return False
    for instance, value, result in _instances(keys, results):
        with entered(Context(document=result.trace().document)):
            if written.extractor.program.catalog.types[kind].read(instance) != value:
                return False
    return True


def _labels(fields: Sequence[Field], result: Result, kept: Sequence[Keys], as_text: set[Keys]) -> Data:
    instances = result.trace().records.instances

    def label(keys: Keys, path: str, value: Any) -> Any:
        if path not in instances and dict(fields_of(fields))[keys].default is not None:
            return None
        return text_of(instances.get(path, value)) if keys in as_text else value

    return mapped(fields, result.data, kept, label, _RECORD_MARK)


def _fill(keys: Keys, results: Sequence[Result]) -> float:
    parents = [record for result in results for record in column(found_in(result), keys[:-1])]
    return sum(has_any(record, keys[-1:]) for record in parents) / max(1, len(parents))
