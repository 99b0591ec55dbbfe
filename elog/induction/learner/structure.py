"""Learns the structural view of all fields, from the page down to the innermost records."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from elog.induction.learner.embedded import json_records
from elog.induction.learner.fields import Solution, solve, widen
from elog.induction.learner.labels import locations_of, values_of
from elog.induction.learner.records import Framing, Listing, Setting, frame
from elog.induction.rules.occurrences import Wanted, items
from elog.induction.rules.outline import grouped
from elog.induction.rules.readings import Example, spread
from elog.induction.rules.search import Region
from elog.text import squash
from elog.wrappers.ocer.learned import LearnedField, Link, walk

_LINK_COSTS: dict[Link, float] = {"within": 0, "after": 3, "shared": 3.5, "before": 4, "page": 5}
_JSON_COST = 5.0


class Structure:
    """`solutions` and `examples` keep, by pattern, what the other views and cross-validation start from."""

    def __init__(self, fields: Sequence[LearnedField], settings: Sequence[Setting]) -> None:
        self.solutions: dict[str, Solution] = {}
        self.examples: dict[str, list[Example]] = {}
        self.fields = self._fields(fields, settings)

    def _fields(self, fields: Sequence[LearnedField], settings: Sequence[Setting]) -> tuple[LearnedField, ...]:
        return tuple(self._field(field, settings) for field in fields)

    def _field(self, field: LearnedField, settings: Sequence[Setting]) -> LearnedField:
        known = [setting for setting in settings if setting.labels is not None and field.key in setting.labels]
        filled = [bool(values_of(field, setting.labels or {})) for setting in known]
        field = replace(field, fill=round(sum(filled) / len(filled), 3) if filled else 0.0)
        if not field.fill:
            return replace(field, fields=self._fields(field.fields, ()))
        if field.type:
            return self._solved(field, self._values(field, known, [s for s in settings if s.labels is None]))
        if field.repeated:
            return self._records(field, known)
        absent = dict.fromkeys(inner.key for inner in field.fields)
        inside = [replace(s, labels=s.labels and (s.labels.get(field.key, {}) or absent)) for s in settings]
        return replace(field, link="self", fields=self._fields(field.fields, inside))

    def _solved(self, field: LearnedField, solution: Solution) -> LearnedField:
        self.solutions[field.pattern] = solution
        return replace(field, link=solution.link, rules=solution.rules, spares=solution.spares)

    def _values(self, field: LearnedField, known: list[Setting], unlabelled: list[Setting]) -> Solution:
        best, name = Solution(), field.key
        for link in _likely_links(field, known):
            if best.is_exact and best.loss < _LINK_COSTS[link] + 2 + 3 * (best.link == "within"):
                break
            examples = list(_examples(field, known, link))
            others = [setting.regions[link] for setting in unlabelled if link in ("within", "after", "before")]
            single = not field.repeated and link not in ("before", "shared")
            found = solve(examples, name, single=single, unlabelled=others)
            if field.repeated and known[0].partial and link == "within":
                found = widen(found, examples, name)
            cost = found.loss + _LINK_COSTS[link] + 3 * _leaves_one_over(found, [*known, *unlabelled], link)
            if cost < best.loss:
                best = replace(found, loss=cost, link=link)
                self.examples[field.pattern] = examples
        return best

    def _records(self, field: LearnedField, known: list[Setting]) -> LearnedField:
        options: list[tuple[Link, Framing]] = []
        for link in (link for link in _likely_links(field, known) if link in ("within", "after", "before")):
            if options and options[0][1].solution.is_exact:
                break
            found = frame(field, _listings(field, known, link))
            if found:
                options.append((link, found))
        if not any(framing.solution.is_exact and not framing.solution.cuts_data for _, framing in options):
            in_json = self._in_json(field, known)
            if in_json:
                return in_json
        if not options:
            return self._columns(field, known)
        best, framing = min(options, key=lambda option: option[1].solution.loss + _LINK_COSTS[option[0]])
        field = self._solved(field, replace(framing.solution, link=best))
        inner = self._fields(field.fields, framing.settings)
        anchors = (one for one in inner if framing.anchor and one.pattern == framing.anchor.pattern)
        sure = (one.pattern for one in anchors if one.link == "within" and self.solutions[one.pattern].is_exact)
        return replace(field, fields=inner, anchor=next(sure, None))

    def _in_json(self, field: LearnedField, known: list[Setting]) -> LearnedField | None:
        listings = _listings(field, known, "within")
        parents = [(one.region.page, one.region.page.object(one.region.scope), one.records) for one in listings]
        found = json_records(field, parents, partial=any(one.partial for one in listings))
        for one in walk([found] if found else []):
            if one.rules:
                self.solutions[one.pattern] = Solution(one.rules, _JSON_COST, is_exact=True)
        return found

    def _columns(self, field: LearnedField, known: list[Setting]) -> LearnedField:
        """Records within one text: each field is a list of its own, and the first one marks where a record starts."""
        listings = _listings(field, known, "within")
        start = next(listing for listing in listings if listing.records)
        first = min(field.fields, key=lambda inner: _first_offset(inner, start))
        inner = []
        for one in field.fields:
            examples = [Example(ls.region, tuple(v for r in ls.records for v in values_of(one, r))) for ls in listings]
            filled = [bool(values_of(one, record)) for listing in listings for record in listing.records]
            solution = solve(examples, one.key, single=False) if one.type and any(filled) else Solution()
            one = replace(one, fill=round(sum(filled) / len(filled), 3), fields=self._fields(one.fields, ()))
            if one.pattern == first.pattern:
                field = self._solved(field, solution)
                inner.append(replace(one, link="self") if one.type else one)
            else:
                inner.append(self._solved(one, replace(solution, link="after" if solution.rules else "within")))
        return replace(field, fields=tuple(inner))


def _leaves_one_over(found: Solution, settings: Sequence[Setting], link: Link) -> bool:
    """Where neighbours have equal values, a field may be linked to the wrong side, which leaves one over."""
    nodes = next(iter(found.carriers.values()), None)
    if link not in ("after", "before") or not nodes:
        return False
    page, node = nodes[0]
    regions = [setting.regions[link] for setting in settings if setting.regions[link].page is page]
    claimed = range(min(region.nodes.start for region in regions), max(region.nodes.stop for region in regions))
    reach = (node - 1 - next(r for r in regions if node in r.nodes).nodes.start) + len(claimed) // len(regions)
    if link == "after":
        edge = range(max(0, claimed.start - reach), claimed.start)
    else:
        edge = range(claimed.stop, claimed.stop + reach)
    return any(other < len(page) and page.tag_path[other] == page.tag_path[node] for other in edge)


def _first_offset(field: LearnedField, listing: Listing) -> tuple[bool, int]:
    values = [values_of(field, record) for record in listing.records]
    offset = listing.region.page.visible_text.find(squash(str(values[0][0].value))) if values[0] else -1
    return offset < 0 or not all(values) or field.repeated, offset


def _listings(field: LearnedField, known: Sequence[Setting], link: Link) -> list[Listing]:
    listings = []
    for setting in known:
        records = [r for r in items((setting.labels or {})[field.key]) if values_of(field, {field.key: r})]
        if records or not setting.partial:
            listings.append(Listing(setting.regions[link], records, setting.partial))
    return listings


def _likely_links(field: LearnedField, known: Sequence[Setting]) -> list[Link]:
    """Those under which most of the values are in their regions, the plainest first."""
    shares: dict[Link, float] = {}
    for link in (link for link in _LINK_COSTS if link in known[0].regions):
        examples = [example for example in _examples(field, known, link) if example.values]
        found = [any(locations_of(e.region, value) for value in e.values[-2:]) for e in spread(examples, 30)]
        shares[link] = sum(found) / len(found) if found else 0.0
    return [link for link, share in shares.items() if share >= max(shares.values()) - 0.2 and share] or ["within"]


def _examples(field: LearnedField, known: Sequence[Setting], link: Link) -> Iterator[Example]:
    """None at all where the labels rule the link out."""
    pairs = [(s.regions[link], tuple(values_of(field, s.labels or {}))) for s in known]
    if link == "page":
        by_region = grouped((region, tuple(value.key for value in values)) for region, values in pairs)
        if all(len(set(keys)) == 1 for keys in by_region.values()):
            yield from (Example(region, values) for region, values in dict(pairs).items())
    elif link == "shared":
        yield from _changes(pairs) if not field.repeated and field.type else ()
    else:
        yield from (Example(region, values) for region, values in pairs)


def _changes(pairs: list[tuple[Region, tuple[Wanted, ...]]]) -> list[Example]:
    """A shared value is written above the first record that has it, and not again above the rest."""
    examples, last = [], None
    for region, values in pairs:
        state = region.page, region.scope, [value.key for value in values]
        examples.append(Example(region, values if state != last else ()))
        last = state
    return examples if any(values and not e.values for e, (_, values) in zip(examples, pairs, strict=True)) else []
