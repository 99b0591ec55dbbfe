"""A loaded companion, and what it makes of a page."""

import copy
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from elog.columns import Data, Keys, column, dotted, fields_of, has_any, is_surprising_gap, located, own_part
from elog.companions.dependence import grounds
from elog.companions.retyping import Retyped, learned_by_keys, violations
from elog.extraction import Extraction
from elog.learned_wrapper import LearnedWrapper
from elog.model import Field
from elog.ocer.learned import Learned
from elog.output.records import MAX_PROBLEMS, Problem
from elog.output.text import to_json
from elog.result import Result, Status
from elog.wrapper import Options, Wrapper

_UNUSUAL = 0.25


@dataclass(frozen=True, slots=True)
class Guess:
    data: Data
    """The fields that the companion knows, in the written model's types."""
    unread: Sequence[Problem]
    """Values that those types cannot read."""
    doubts: Sequence[Problem]
    raw: Result


class Companion:
    def __init__(self, written: Wrapper, learned: Learned, name: str) -> None:
        self.learned, self.known = learned, learned_by_keys(learned.fields)
        self._program, self._model = written._extractor.program, written._model
        options = Options(parser=written._extractor.parser, limits=written._extractor.limits)
        self._wrapper = LearnedWrapper(learned, name, options)

    def guess(self, extraction: Extraction, *, recover: bool = True) -> Guess:
        """For the page of one of the written wrapper's runs."""
        page = extraction.page
        raw = self._wrapper.extract(getattr(page, "root", page), page.url, recover=recover)
        typed = Retyped(self._program, self.known, raw, extraction.ambient)
        return Guess(typed.data, typed.problems, () if raw.status == "success" else raw.problems, raw)

    def disagreements(self, scan: Result, guess: Guess, odd: Sequence[Keys] = ()) -> Iterator[Problem]:
        """A value that the rules still give without a complaint must be among the recovered ones, unless `odd`."""
        troubled = {problem.field for problem in scan.problems}
        for keys in (keys for keys, field in self.known.items() if field.type and keys not in odd):
            offered = Counter(map(to_json, column(guess.data, keys)))
            for path, value in located(scan.data, keys):
                if path not in troubled and value != "":
                    offered[text := to_json(value)] -= 1
                    if offered[text] < 0:
                        yield Problem("companion", path, f"the rules give {text:.60}, and the companion does not")
                        break

    def changed(self, scan: Result, guess: Guess) -> set[Keys]:
        fields = (pair for pair in fields_of(self._model.fields) if pair[0] in self.known)
        return {keys for keys, f in fields if own_part(scan.data, keys, f) != own_part(guess.data, keys, f)}

    def result(self, scan: Result, guess: Guess, fills: Mapping[Keys, float], odd: Sequence[Keys]) -> Result:
        """The guess as the written wrapper's result. Fields that the companion lacks come from the rules, unless
        they rest on something that has changed."""
        data, lost = _in_shape(self._model.fields, guess.data), []
        changed = self.changed(scan, guess)
        patterns = {field.pattern for keys, field in fields_of(self._model.fields) if keys in changed}
        troubled = [problem.field or "" for problem in scan.problems]
        empty = usual_gaps(fills, scan.data)
        for keys, field in fields_of(self._model.fields):
            if keys in self.known or (keys[:-1] and keys[:-1] not in self.known) or not column(data, keys[:-1]):
                continue
            inner = [field, *(one for _, one in fields_of(field.fields))]
            paths = tuple(f"{above}.{field.key}".lstrip(".") for above, _ in located(scan.data, keys[:-1]))
            is_stale = keys[:-1] in changed or keys in empty or any(_is_under(path, paths) for path in troubled)
            if is_stale or any(patterns.intersection(grounds(self._program.linked, one.pattern)) for one in inner):
                lost.append(Problem("companion", dotted(keys), "the companion cannot recover this field"))
                continue
            for record, original in zip(column(data, keys[:-1]), column(scan.data, keys[:-1]), strict=True):
                record[field.key] = copy.deepcopy(original[field.key])
        doubts = [*guess.doubts, *self.disagreements(scan, guess, odd), *lost]
        unread = {problem.field for problem in guess.unread}
        broken = [*guess.unread, *(p for p in violations(self._model.fields, data) if p.field not in unread)]
        status: Status = "error" if doubts else "failure" if broken else "success"
        problems = (*doubts, *broken)[:MAX_PROBLEMS]
        result = Result(self._model, data, status, problems, scan.source, guess.raw._replay, {})
        result.recovered, result.evidence = True, guess.raw.evidence
        return result


def usual_gaps(fills: Mapping[Keys, float], data: Data) -> list[Keys]:
    """The fields that the samples mostly had, and that this data has nowhere."""
    empty = (keys for keys, fill in fills.items() if fill and not has_any(data, keys))
    return [keys for keys in empty if is_surprising_gap(fills[keys], len(column(data, keys[:-1])), _UNUSUAL)]


def _is_under(path: str, tops: Sequence[str]) -> bool:
    return any(path == top or path.startswith((f"{top}.", f"{top}[")) for top in tops)


def _in_shape(fields: Sequence[Field], record: Data) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for field in fields:
        value = record.get(field.key, [] if field.repeats else None)
        if field.fields and value is not None:
            value = [_in_shape(field.fields, one) for one in value] if field.repeats else _in_shape(field.fields, value)
        data[field.key] = value
    return data
