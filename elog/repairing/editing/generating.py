"""Asks the generator of robust rules for a field, under the parents that the written rules find."""

from collections.abc import Iterator, Sequence
from typing import Any

from elog.ambient import Context, entered
from elog.columns import Data, Keys, listed
from elog.companions.retyping import LEARNED_TYPES, read_as
from elog.dom.objects import Element, SiblingRun, text_of
from elog.finding.outline import TEXT, TOP
from elog.finding.search import Region
from elog.finding.spots import ValueLocation, object_at
from elog.learning.aligning import spots_of, values_of
from elog.learning.records import Setting
from elog.learning.structure import Structure
from elog.model import Field
from elog.ocer.learned import LearnedField
from elog.repairing.editing.bench import LabelledPage, Parent, Version

_MAX_SPOTS = 8
_MAX_SPELLING = 200


class Generator:
    def __init__(self, version: Version, keys: Keys, exhibits: Sequence[LabelledPage]) -> None:
        self._program, field = version.wrapper._extractor.program, version.bench.fields[keys]
        parents = [parent for exhibit in exhibits for parent in version.parents(keys, exhibit)]
        self._shape = self._as_learned(field, [parent.labels for parent in parents])
        self._settings = [
            Setting(self._labels([field], parent.labels, parent.exhibit), {"within": _region(parent)})
            for parent in parents
            if not field.refers_to
        ]

    def learned(self) -> LearnedField:
        """With the fields in it. It has no rules if none were found."""
        with entered(Context()):
            return Structure([self._shape], self._settings).fields[0]

    def spots(self) -> list[tuple[Region, int]]:
        """Where the first few values stand."""
        found: list[tuple[Region, int]] = []
        with entered(Context()):
            for setting in self._settings:
                region = setting.regions["within"]
                for value in values_of(self._shape, setting.labels or {})[:2]:
                    found += [(region, spot.node) for spot in spots_of(region, value)[:3]]
                if len(found) >= _MAX_SPOTS:
                    break
        return found

    def _as_learned(self, field: Field, labels: Sequence[Data]) -> LearnedField:
        values = [value for own in labels for value in listed(own.get(field.key))]
        inner = tuple(self._as_learned(one, values) for one in field.fields if not one.refers_to)
        kind = None if field.fields else field.type if self._is_plain(field) else "text"
        return LearnedField(field.key, field.pattern, field.repeats, kind, inner)

    def _is_plain(self, field: Field) -> bool:
        """Whether the generator reads a value as the model does."""
        has_own_way = field.options or self._program.directives.locale or field.type in self._program.model.custom_types
        return field.type == "text" or (field.type in LEARNED_TYPES and not has_own_way)

    def _labels(self, fields: Sequence[Field], labels: Data, exhibit: LabelledPage) -> Data:
        found: dict[str, Any] = {}
        for field in (field for field in fields if field.key in labels and not field.refers_to):
            values = listed(labels[field.key])
            if field.fields:
                values = [self._labels(field.fields, record, exhibit) for record in values]
            elif not self._is_plain(field):
                values = [self._spelling(field, value, exhibit) for value in values]
            found[field.key] = values if field.repeats else next(iter(values), None)
        return found

    def _spelling(self, field: Field, value: Any, exhibit: LabelledPage) -> str:
        """The text on the page that the field's type reads as this value."""
        page = exhibit.page
        if field not in page.cache and not self._program.model.inferred:
            with entered(Context(locale=self._program.directives.locale, document=page.doc)):
                items = [object_at(page, spot) for spot in _short_spots(exhibit, whole=field.type == "html")]
                page.cache[field] = [(read_as(self._program, field, item), item) for item in items]
        matches = (text_of(item) for read, item in page.cache.get(field, ()) if read == value)
        return min(matches, key=len, default=text_of(value))


def _short_spots(exhibit: LabelledPage, *, whole: bool) -> Iterator[ValueLocation]:
    page = exhibit.page
    for node in range(1, len(page)):
        if page.tag[node] != TEXT and page.ink_size(node) and (whole or page.ink_size(node) < _MAX_SPELLING):
            yield ValueLocation(node)
        yield from (ValueLocation(node, name) for name in ("content", "href", "src") if name in page.attributes[node])


def _region(parent: Parent) -> Region:
    """A parent that is no part of the tree, such as a JSON value, counts as the page."""
    page, instance = parent.exhibit.page, parent.instance
    if not isinstance(instance, Element | SiblingRun) or (first := page.number.get(instance.node)) is None:
        return Region.within(page, TOP)
    if isinstance(instance, SiblingRun):
        return Region(page, page.parent[first], range(first, page.end[page.number.get(instance.last, first)]))
    return Region.within(page, first)
