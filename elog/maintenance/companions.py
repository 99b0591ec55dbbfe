"""A written wrapper that turns to its companion when a page does not fit."""

import copy
import hashlib
import json
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from elog.engine.builtins.types import as_badge, as_inferred
from elog.engine.compiler.emitter import CompiledRule
from elog.engine.compiler.ir import ROOT
from elog.engine.compiler.linker import Linked
from elog.engine.compiler.program import Program
from elog.engine.context import entered
from elog.engine.dom.objects import Element
from elog.engine.model import (
    Data,
    Field,
    Keys,
    Model,
    column,
    dotted,
    fields_of,
    has_any,
    is_surprising_gap,
    located,
    located_in,
    own_part,
    without_defaults,
)
from elog.engine.runtime.records import MAX_PROBLEMS, Problem, violations
from elog.engine.syntax import ast
from elog.errors import ElogError, InputError
from elog.induction.learned_wrapper import LearnedWrapper, run_on
from elog.induction.recovery.doubts import WITNESSES, TextProfile
from elog.induction.rules.generator import try_body
from elog.induction.rules.occurrences import key_of
from elog.induction.rules.readings import spread
from elog.io.inputs.files import read_text
from elog.wrappers.extraction import Extraction, Options
from elog.wrappers.ocer.file import dump, parse
from elog.wrappers.ocer.learned import Learned, LearnedField
from elog.wrappers.output.serialization import to_json
from elog.wrappers.result import Result
from elog.wrappers.wrapper import Wrapper

OTHER_DOCUMENTS = "other documents"
LEARNED_TYPES = ("url", "price", "date", "datetime", "int", "number", "bool")
"""Those that a learned field can have, besides text."""
_UNUSUAL = 0.25
_MARK = "# companion: "
_UNLIKE = 0.3
_TEXTS_COMPARED = 6


def rules_of(linked: Linked, pattern: str) -> list[ast.Rule]:
    return [rule for rule in linked.all(ast.Rule) if rule.head.name == pattern]


def predicates_used(linked: Linked, pattern: str, stop: Collection[str] = ()) -> list[str]:
    """The pattern and every predicate that it uses, the nearest first. Those in `stop` are not entered."""
    found = [pattern]
    for name in found:
        nodes = (node for rule in rules_of(linked, name) for literal in rule.body for node in ast.walk(literal))
        used = dict.fromkeys(node.name for node in nodes if isinstance(node, ast.Atom))
        found += (other for other in used if other not in found and other not in stop)
    return found


def outside_input(linked: Linked, pattern: str, stop: Collection[str] = ()) -> str | None:
    """What it needs besides its page, if anything. A companion sees the page alone."""
    names = predicates_used(linked, pattern, stop)
    if {"getDocument", "elog.getDocument", "elog.sitemap"} & set(names) or (
        "sitemap" in names and not rules_of(linked, "sitemap")
    ):
        return OTHER_DOCUMENTS
    if any(relation.name in names for relation in linked.all(ast.RelationDecl)):
        return "a @relation"
    nodes = (node for name in names for rule in rules_of(linked, name) for node in ast.walk(rule))
    return "a @param" if any(isinstance(node, ast.Parameter) for node in nodes) else None


def linked_fields(wrapper: Wrapper) -> set[Keys]:
    """Those whose values all come from linked pages, so that a single page says nothing of them."""
    linked, found = wrapper.extractor.program.linked, set[Keys]()
    for keys, field in reversed(list(fields_of(wrapper.model.fields))):
        is_hollow = field.fields and all((*keys, inner.key) in found for inner in field.fields)
        if is_hollow or outside_input(linked, field.pattern, [ROOT]) == OTHER_DOCUMENTS:
            found.add(keys)
    return found


def without_fields(data: Any, lost: set[Keys], above: Keys = ()) -> Any:
    if isinstance(data, list):
        return [without_fields(item, lost, above) for item in data]
    if not isinstance(data, Mapping):
        return data
    return {key: without_fields(value, lost, (*above, key)) for key, value in data.items() if (*above, key) not in lost}


def learned_by_keys(fields: Sequence[LearnedField], above: Keys = ()) -> dict[Keys, LearnedField]:
    found: dict[Keys, LearnedField] = {}
    for field in fields:
        found |= {(*above, field.key): field} | learned_by_keys(field.fields, (*above, field.key))
    return found


def is_badge(field: Field) -> bool:
    return field.type == "bool" and field.default is False


def read_as(program: Program, field: Field, instance: object) -> Any:
    """Convert an instance to the field's type. It needs an entered context."""
    if program.model.inferred or field.type is None or field.type not in program.catalog.types:
        return as_inferred(instance)
    read = as_badge if is_badge(field) else program.catalog.types[field.type].read
    return read(instance, **field.options)


def mapped(
    fields: Sequence[Field], data: Data, kept: Collection[Keys], convert: Callable[[Keys, str, Any], Any], mark: Data
) -> Data:
    """The fields in `kept`, with each value converted by its keys and path. `mark` opens each inner record."""

    def record(fields: Sequence[Field], data: Data, above: Keys, path: str) -> Data:
        made = dict(mark) if above else {}
        for field in (field for field in fields if (*above, field.key) in kept):
            keys, found = (*above, field.key), located_in(data, field.key, path)
            values = [record(field.fields, v, keys, at) if field.fields else convert(keys, at, v) for at, v in found]
            made[field.key] = values if field.repeats else next(iter(values), None)
        return made

    return record(fields, data, (), "")


@dataclass(frozen=True, slots=True)
class Guess:
    data: Data
    """The fields that the companion knows, in the written model's types, and without its defaults."""
    unread: Sequence[Problem]
    """Values that those types cannot read."""
    doubts: Sequence[Problem]
    raw: Result


class Companion:
    def __init__(self, written: Wrapper, learned: Learned, name: str) -> None:
        self.learned, self.known = learned, learned_by_keys(learned.fields)
        self._written, self._program, self.model = written, written.extractor.program, written.model
        options = Options(parser=written.extractor.parser, limits=written.extractor.limits)
        self._wrapper = LearnedWrapper(learned, name, options)

    def guess(self, extraction: Extraction, *, recover: bool = True, disputed: Collection[Keys] = ()) -> Guess:
        """For the page of one of the written wrapper's runs. The `disputed` fields are put to the vote."""
        run = partial(run_on, self._wrapper.extractor, extraction.document)
        raw = self._wrapper.result_of(
            run(), None, partial(run, traced=True), recover, [self.known[keys] for keys in disputed]
        )
        fields, unread = dict(fields_of(self.model.fields)), []
        instances = cache(lambda: raw.trace().records.instances)

        def retyped(keys: Keys, path: str, value: Any) -> Any:
            field = fields[keys]
            is_same_type = self.known[keys].type == field.type
            if is_same_type and (field.type == "text" or not (field.options or self._program.directives.locale)):
                return value
            typed = read_as(self._program, field, instances().get(path, value))
            if typed is None and is_same_type:  # as from the page's JSON-LD, which follows no `format`
                return value
            if typed is None:
                unread.append(Problem("type", path, f'"{value!s:.40}" does not read as {field.type}'))
            return typed

        with entered(extraction.context):
            data = without_defaults(self.model.fields, mapped(self.model.fields, raw.data, self.known, retyped, {}))
        return Guess(data, unread, () if raw.status == "success" else raw.problems, raw)

    def disputed(self, scan: Result, extraction: Extraction) -> list[Keys]:
        """The single values at the top for which one of its rules, or of their witnesses, finds something else."""
        top = [Element(extraction.document.top, extraction.document)]
        found, disputed = found_in(scan), list[Keys]()
        with entered(extraction.context):
            for field in self.model.fields:
                own, value = self.known.get((field.key,)), found.get(field.key)
                if own and own.type and not own.repeated and value is not None and not is_badge(field):
                    rules = (*own.rules[:1], *own.spares[:WITNESSES])
                    items = (item for rule in rules for item in try_body(rule.body, top, rule.pick or 1)[0])
                    others = (read_as(self._program, field, item) for item in items)
                    if any(other is not None and key_of(other) != key_of(value) for other in others):
                        disputed.append((field.key,))
        # What a rule gives that had no part in the samples is a case that its author saw, and the companion did not.
        new = _rules_used(extraction) - self._rules_in_samples if disputed else set()
        patterns = {keys: field.pattern for keys, field in fields_of(self.model.fields)}
        names = {rule.rule.relation for rule in new}
        return [keys for keys in disputed if names.isdisjoint(predicates_used(self._program.linked, patterns[keys]))]

    @cached_property
    def _rules_in_samples(self) -> set[CompiledRule]:
        scans = (self._written.extract(sample.markup, sample.url) for sample in self.learned.samples)
        return {rule for scan in scans for rule in _rules_used(scan.trace())}

    def disagreements(self, scan: Result, guess: Guess, odd: Sequence[Keys] = ()) -> Iterator[Problem]:
        """A value that the rules still give without a complaint must be among the recovered ones, unless `odd`."""
        troubled, found = {problem.field for problem in scan.problems}, found_in(scan)
        for keys in (keys for keys, field in self.known.items() if field.type and keys not in odd):
            offered = Counter(map(to_json, column(guess.data, keys)))
            for path, value in located(found, keys):
                if path not in troubled and value != "":
                    text = to_json(value)
                    offered[text] -= 1
                    if offered[text] < 0:
                        yield Problem("companion", path, f"the rules give {text:.60}, and the companion does not")
                        break

    def changed(self, scan: Result, guess: Guess) -> set[Keys]:
        fields = (pair for pair in fields_of(self.model.fields) if pair[0] in self.known)
        found = found_in(scan)
        return {keys for keys, f in fields if own_part(found, keys, f) != own_part(guess.data, keys, f)}

    def result(self, scan: Result, guess: Guess, fills: Mapping[Keys, float], odd: Sequence[Keys]) -> Result:
        """The guess as the written wrapper's result. Fields that the companion lacks come from the rules, unless
        they rest on something that has changed."""
        data, lost = _in_shape(self.model.fields, guess.data), []
        changed = self.changed(scan, guess)
        patterns = {field.pattern for keys, field in fields_of(self.model.fields) if keys in changed}
        troubled = [problem.field or "" for problem in scan.problems]
        empty = usual_gaps(fills, found_in(scan))
        for keys, field in fields_of(self.model.fields):
            if keys in self.known or (keys[:-1] and keys[:-1] not in self.known) or not column(data, keys[:-1]):
                continue
            inner = [field, *(one for _, one in fields_of(field.fields))]
            paths = tuple(f"{above}.{field.key}".lstrip(".") for above, _ in located(scan.data, keys[:-1]))
            is_stale = keys[:-1] in changed or keys in empty or any(is_under(path, paths) for path in troubled)
            used = (name for one in inner for name in predicates_used(self._program.linked, one.pattern))
            if is_stale or not patterns.isdisjoint(used):
                lost.append(Problem("companion", dotted(keys), "the companion cannot recover this field"))
                continue
            for record, original in zip(column(data, keys[:-1]), column(scan.data, keys[:-1]), strict=True):
                record[field.key] = copy.deepcopy(original[field.key])
        doubts = [*guess.doubts, *self.disagreements(scan, guess, odd), *lost]
        unread = {problem.field for problem in guess.unread}
        for keys, field in fields_of(self.model.fields):
            for above, record in located(data, keys[:-1]) if keys in self.known else ():
                if record[field.key] is None and f"{above}.{field.key}".removeprefix(".") not in unread:
                    record[field.key] = copy.copy(field.default)
        broken = [*guess.unread, *(p for p in violations(self.model.fields, data) if p.field not in unread)]
        result = Result(self.model, data, scan.source, doubts, broken, guess.raw.replay, reasons={})
        result.problems = result.problems[:MAX_PROBLEMS]
        result.recovered, result.evidence = True, guess.raw.evidence
        return result


def _rules_used(extraction: Extraction) -> set[CompiledRule]:
    from elog.wrappers.explain.proofs import DerivationOrder

    return set(+DerivationOrder(extraction).facts)


def found_in(result: Result) -> Data:
    """Its data without the defaults, which would hide a field that is lost."""
    return without_defaults(result.model.fields, result.data)


def usual_gaps(fills: Mapping[Keys, float], data: Data) -> list[Keys]:
    """The fields that the samples mostly had, and that this data has nowhere."""
    empty = (keys for keys, fill in fills.items() if fill and not has_any(data, keys))
    return [keys for keys in empty if is_surprising_gap(fills[keys], len(column(data, keys[:-1])), _UNUSUAL)]


def is_under(path: str, tops: Sequence[str]) -> bool:
    return any(path == top or path.startswith((f"{top}.", f"{top}[")) for top in tops)


def _in_shape(fields: Sequence[Field], record: Data) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for field in fields:
        value = record.get(field.key, [] if field.repeats else None)
        if field.fields and value is not None:
            value = [_in_shape(field.fields, one) for one in value] if field.repeats else _in_shape(field.fields, value)
        data[field.key] = value
    return data


@dataclass(frozen=True, slots=True)
class CompanionHeader:
    """The first line of `W.elog.ocer`, which is otherwise an `.ocer` file. It says which model the file serves."""

    model: str
    """The written model's fingerprint."""
    fills: Mapping[Keys, float]
    """For each of its fields, the share of parents that had it in the samples."""


def fingerprint(model: Model) -> str:
    """Leaves out what is required and the constraints, which are checked on each result."""
    shape = [(keys, f.repeats, f.type, f.refers_to, dict(f.options)) for keys, f in fields_of(model.fields)]
    text = json.dumps(sorted(shape, key=lambda entry: entry[0]), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def companion_text(header: CompanionHeader, learned: Learned) -> str:
    fills = [[keys, round(fill, 3)] for keys, fill in header.fills.items()]
    return f"{_MARK}{json.dumps({'model': header.model, 'fills': fills})}\n{dump(learned)}"


def header_of(text: str, path: Path) -> CompanionHeader:
    line = text.partition("\n")[0]
    try:
        found = json.loads(line.removeprefix(_MARK))
        fills = {tuple(map(str, keys)): min(1.0, max(0.0, float(fill))) for keys, fill in found["fills"] if keys}
        return CompanionHeader(str(found["model"]), fills)
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        raise InputError(f"{path} lacks the first line of a companion") from None


class AccompaniedWrapper(Wrapper):
    """`text` stands in for the file's content."""

    needs_all_pages = True

    def __init__(self, written: Wrapper, file: Path, text: str | None = None) -> None:
        super().__init__(written.extractor)
        self._written, self._file, self._absolute, self._text = written, file, file.absolute(), text

    def __reduce__(self) -> tuple[Any, ...]:
        text = None
        with suppress(InputError):  # the other process then reports it
            text = self.companion_text
        return AccompaniedWrapper, (self._written, self._file, text)

    def result_of(
        self, extraction: Extraction, source: str | None, replay: Callable[[], Extraction], recover: bool
    ) -> Result:
        result = super().result_of(extraction, source, replay, recover)
        # An error here is the rules' own `@error`, or a missing document: no change of layout.
        if not recover or result.status == "error":
            return result
        fills = self.header.fills if self.header else {}
        found = found_in(result)
        gaps = usual_gaps(fills, found)
        odd = [keys for keys in self._text_profiles if self._is_odd(found, keys)]
        companion = self.companion if self._has_single_values or gaps or odd or not result else ""
        disputed = [] if isinstance(companion, str) else companion.disputed(result, extraction)
        if result.status == "success" and not (gaps or odd or disputed):
            return result
        if isinstance(companion, str):
            if result.status == "failure":
                result.reasons()  # while the problems are still those of the run
                result.problems += (Problem("companion", None, companion),)
            return result
        guess = companion.guess(extraction, disputed=disputed)
        # The rules' odd values count for nothing only where the companion's are as usual.
        odd = [keys for keys in odd if has_any(guess.data, keys) and not self._is_odd(guess.data, keys)]
        unsure = {(problem.field,) for problem in guess.doubts}
        changed = companion.changed(result, guess) if disputed else set()
        odd += [keys for keys in disputed if keys in unsure or (keys in changed and has_any(guess.data, keys))]
        if result.status == "success":
            is_better = bool(odd) or any(has_any(guess.data, keys) for keys in gaps)
        elif guess.doubts:
            values = [keys for keys, field in companion.known.items() if field.type]
            is_better = sum(len(column(guess.data, keys)) - len(column(found, keys)) for keys in values) > 0
        else:
            is_better = bool(companion.changed(result, guess)) or any(p.code == "extra" for p in result.problems)
        return companion.result(result, guess, fills, odd) if is_better else result

    @cached_property
    def _has_single_values(self) -> bool:
        return any(field.type and not field.repeats for field in self.model.fields)

    def _is_odd(self, data: Data, keys: Keys) -> bool:
        """Its texts are unlike the samples', as when a rule by position meets columns in another order."""
        texts = [text for text in spread(column(data, keys), _TEXTS_COMPARED) if text]
        return bool(texts) and self._text_profiles[keys].likeness(texts) < _UNLIKE

    @cached_property
    def _text_profiles(self) -> dict[Keys, TextProfile]:
        try:
            samples = self.learned.samples if self.header else ()
        except ElogError:
            return {}
        fields = (keys for keys, field in fields_of(self.model.fields) if field.type == "text")
        texts = {keys: [text for sample in samples for text in column(sample.labels, keys)] for keys in fields}
        return {keys: TextProfile(own) for keys, own in texts.items() if own and all(isinstance(t, str) for t in own)}

    @cached_property
    def learned(self) -> Learned:
        return parse(self.companion_text, str(self._file))

    @cached_property
    def header(self) -> CompanionHeader | None:
        """None if the companion cannot be used."""
        try:
            header = header_of(self.companion_text, self._file)
        except (InputError, OSError):
            return None
        return header if header.model == fingerprint(self.model) else None

    @cached_property
    def companion(self) -> Companion | str:
        """Or why it is not used."""
        try:
            if header_of(self.companion_text, self._file).model != fingerprint(self.model):
                raise InputError("the model has changed since it was learned")
            companion = Companion(self._written, self.learned, str(self._file))
            self._check_rules(companion)
        except ElogError as error:
            cause = str(error).partition("\n")[0]
            return f"{self._file} is not used: {cause}; learn it again with `elog companion`"
        return companion

    def _check_rules(self, companion: Companion) -> None:
        """Rules that were edited to take other values from the same page have left the companion behind."""
        for sample in companion.learned.samples[-1:]:
            scan = self._written.extract(sample.markup, sample.url)
            if scan.status == "success":
                clash = next(companion.disagreements(scan, companion.guess(scan.trace(), recover=False)), None)
                if clash:
                    raise InputError(f"the rules now give another `{clash.field}` on its sample {sample.name}")

    @cached_property
    def companion_text(self) -> str:
        return read_text(self._absolute) if self._text is None else self._text
