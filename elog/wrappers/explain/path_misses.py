"""Where a path runs out, and what nearly matched."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from elog.engine.dom.objects import Element, Value, WebObject
from elog.engine.dom.paths import CssPath, Path, compile_path
from elog.engine.regexes import PathError
from elog.engine.syntax.printer import quote
from elog.wrappers.explain.explanation import MAX_SAMPLES, Line, LiteralFailure, describe, listed, quoted
from elog.wrappers.explain.path_edits import Cut, ElementNames, attribute_in, branches, cuts, like, repairs
from elog.wrappers.explain.text_search import markup_out_of_reach

_MAX_SCOPES = 1_000
_MAX_REPAIRS = 24
_MAX_TAGS = 12
_MAX_POSITION = 30
_POSITION = re.compile(r"\s*\d+\s*|\)*\[\d+\]|:nth-[\w-]+\(\d+\)")
Wanted = Callable[[WebObject], bool]


def spelled(path: Path) -> str:
    return f"css({quote(path.source)})" if isinstance(path, CssPath) else quote(path.source)


def examine_path(path: Path, scopes: Sequence[object]) -> LiteralFailure:
    if walks := _walks(path, scopes, None):
        return _verdict(walks)
    is_value = not _with_nodes(scopes)
    return LiteralFailure(
        "selects nothing", remarks=[f"{describe(scopes[0])} is a value, and holds no elements"] * is_value
    )


def where_path_loses(path: Path, scopes: Sequence[object], wanted: Wanted) -> LiteralFailure | None:
    """The piece after which nothing that the path selects is, or holds, the wanted object."""
    walks = _walks(path, scopes, wanted)
    return _verdict(walks) if walks and not any(walk.arrives for walk in walks) else None


def _with_nodes(scopes: Sequence[object]) -> list[WebObject]:
    return [scope for scope in scopes[:_MAX_SCOPES] if isinstance(scope, WebObject) and not isinstance(scope, Value)]


def _walks(path: Path, scopes: Sequence[object], wanted: Wanted | None) -> list["_Walk"]:
    objects = _with_nodes(scopes)
    try:
        return [_Walk(branch, objects, wanted) for branch in branches(path) if objects]
    except PathError:  # a `|` that was no union of paths
        return []


def _verdict(walks: list["_Walk"]) -> LiteralFailure:
    verdicts = [walk.verdict() for walk in walks]
    best = max(verdicts, key=lambda verdict: bool(verdict.fixes))
    if len(walks) > 1:
        parts = zip(walks, verdicts, strict=True)
        best.details = [Line("note", walk.path.source, "", tuple(verdict.details)) for walk, verdict in parts]
    return best


class _Walk:
    def __init__(self, path: Path, scopes: list[WebObject], wanted: Wanted | None) -> None:
        self.path, self._scopes, self._wanted, self._cuts = path, scopes, wanted, cuts(path)
        found = [self._select(cut.prefix, scopes, may_be_scope=cut.may_be_scope) for cut in self._cuts]
        self._found = [list(filter(wanted, items)) for items in found] if wanted else found
        # From the end, since an early step need not hold what a later axis reaches.
        self._passed = next((n for n in range(len(found), 0, -1) if self._found[n - 1]), 0)
        self.arrives = self._passed == len(self._cuts)

    def _select(self, source: str, scopes: Sequence[WebObject], *, may_be_scope: bool = False) -> list[WebObject]:
        try:
            path = like(self.path, source)
            found = [item for scope in scopes for item in path.select(scope)]
            if may_be_scope:
                itself = compile_path(Path, path.xpath().replace("descendant::", "self::", 1), path.namespaces)
                found += [item for scope in scopes if scope.element() is not None for item in itself.select(scope)]
        except PathError:
            return []
        return list(dict.fromkeys(found))

    def verdict(self) -> LiteralFailure:
        details = [
            Line("passed", cut.label, f"{len(found):,}")
            for cut, found in zip(self._cuts[: self._passed], self._found, strict=False)
        ]
        if self.arrives:
            return LiteralFailure(f"selects {len(self._found[-1]):,}", details=details)
        cut, *later = self._cuts[self._passed :]
        details += [Line("failed", cut.label, "0"), *(Line("skipped", other.label) for other in later)]
        complaint = f"{'loses it' if self._wanted else 'selects nothing'} at `{cut.label}`"
        candidates = ElementNames(self._candidates(cut))
        any_tag = ElementNames(self._with_any_tag(cut))
        whole_step = [other for other in self._cuts if other.tag == cut.tag][-1]
        stand_ins = any_tag if whole_step is cut else ElementNames(self._with_any_tag(whole_step))
        fixes = list(islice(self._fixes(cut, candidates, stand_ins), 1))
        remarks = (
            [] if fixes or (self._wanted and cut.kind == "element") else list(self._remarks(cut, candidates, any_tag))
        )
        return LiteralFailure(complaint, fixes, remarks, details if len(details) > 1 else [])

    def _candidates(self, cut: Cut) -> list[WebObject]:
        """What a piece had to choose from."""
        source, scopes = self.path.source, self._scopes[:MAX_SAMPLES]
        omits_tag = cut.start == cut.joint[1] and cut.kind == "test" if isinstance(self.path, CssPath) else False
        if omits_tag:
            return self._kept(self._select(source[: cut.start] + "*", scopes))
        if cut.kind == "attribute" and source[slice(*cut.joint)] == "//":
            return self._kept(self._select(source[: cut.joint[1]] + "*", scopes))
        return self._found[self._passed - 1] if self._passed else scopes

    def _with_any_tag(self, cut: Cut) -> list[WebObject]:
        if cut.tag is None:
            return []
        source = cut.prefix[: cut.tag[0]] + "*" + cut.prefix[cut.tag[1] :]
        return self._kept(self._select(source, self._scopes[:MAX_SAMPLES]))

    def _kept(self, found: list[WebObject]) -> list[WebObject]:
        return list(filter(self._wanted, found)) if self._wanted else found

    def _fixes(self, cut: Cut, candidates: ElementNames, any_tag: ElementNames) -> Iterator[str]:
        scopes, source = self._scopes[:MAX_SAMPLES], self.path.source
        if not isinstance(self.path, CssPath) and re.fullmatch(r"[\w-]+(\.[A-Za-z_][\w-]*)+", source):
            selector = compile_path(CssPath, source)
            if any(self._kept(selector.select(scope)) for scope in scopes):
                yield f"did you mean {spelled(selector)}? (a plain string is XPath)"
        if _POSITION.fullmatch(source[cut.start : cut.end]):
            return
        for other, reason in islice(repairs(self.path, cut, candidates, any_tag), _MAX_REPAIRS):
            if self._kept(self._select(other, scopes)):
                yield f"did you mean {spelled(like(self.path, other))}?" + (f" ({reason})" if reason else "")

    def _last_position(self, cut: Cut) -> Iterator[str]:
        def reaches(position: int) -> bool:
            piece = re.sub(r"\d+", str(position), cut.prefix[cut.start :], count=1)
            return bool(self._select(cut.prefix[: cut.start] + piece, self._scopes[:MAX_SAMPLES]))

        if last := next(filter(reaches, range(_MAX_POSITION, 0, -1)), None):
            yield f"the positions there go from 1 to {last}{' and on' * (last == _MAX_POSITION)}"

    def _remarks(self, cut: Cut, candidates: ElementNames, any_tag: ElementNames) -> Iterator[str]:
        piece = self.path.source[cut.start : cut.end]
        if _POSITION.fullmatch(piece):
            yield from () if self._wanted else self._last_position(cut)
            return
        if not self._wanted:
            yield from markup_out_of_reach(self._scopes[0].doc, piece, is_tag=cut.kind == "element")
        attribute = attribute_in(piece, self.path) if cut.kind == "test" else None
        if cut.kind == "element":
            if 0 < len(tags := any_tag.tags()) <= _MAX_TAGS:
                yield f"the elements there are {', '.join(f'<{tag}>' for tag in tags)}"
            elif not self._passed and not isinstance(self._scopes[0], Element):
                yield f"it starts from {describe(self._scopes[0])}"
        elif attribute == "class" and candidates.classes():
            yield f"the classes there are {listed(candidates.classes(), 8)}"
        elif attribute and candidates.values(attribute):
            yield f"`{attribute}` there is {listed(map(quoted, candidates.values(attribute)))}"
        elif attribute or cut.kind == "attribute":
            names = listed(candidates.attribute_names(), 8)
            yield f"the attributes there are {names}" if names else "the elements there have no attributes"
        elif cut.kind == "test" and re.search("[\"']", piece) and candidates.captions():
            yield f"the texts there are {listed(map(quoted, candidates.captions()), 6)}"
