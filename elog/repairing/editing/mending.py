"""Searches for a version that is right on every page, one field at a time from the top down."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from elog.columns import Keys, column, dotted, fields_of, listed, located_in
from elog.compiler.ir import ROOT
from elog.dom.objects import text_of
from elog.errors import ExtractionError
from elog.finding.outline import squash
from elog.ocer.learned import Learned, walk
from elog.ocer.program import field_rules
from elog.repairing.editing.bench import LabelledPage, Version
from elog.repairing.editing.edits import Edits
from elog.repairing.editing.generating import Generator
from elog.repairing.editing.splicing import at_end, beside, instead_of, spliced
from elog.repairing.outcome import Refusal

_MAX_TRIES = 400
"""Of each group of edits."""
_MAX_RIVALS = 4


def mend(version: Version) -> Version:
    """Each step leaves the first wrong field further down the model. Raises Refusal where no edit does that."""
    while version.wrong:
        keys, fault = version.wrong[0], version.fault(version.wrong[0])
        _check_labelled(version, keys)
        enclosing = (_relearned(version, keys[:size], keys) for size in range(len(keys), 0, -1))
        if not (better := _edited(version, keys) or next(filter(None, enclosing), None)):
            raise Refusal(f"no edit was found that makes `{dotted(keys)}` right on every page; {fault}")
        version = better
    return version


def _check_labelled(version: Version, keys: Keys) -> None:
    """An edit that no label vouches for might give any value at all."""
    changed = (exhibit for exhibit in version.bench.exhibits if exhibit.is_changed)
    parents = [parent for exhibit in changed for parent in version.parents(keys, exhibit)]
    if not parents:
        raise Refusal(
            f"`{dotted(keys)}` is broken, and nothing says what it should be: label it; {version.fault(keys)}"
        )
    lacking = (parent for parent in parents if not listed(parent.labels[keys[-1]]))
    if version.bench.fields[keys].required and (parent := next(lacking, None)):
        raise Refusal(
            f"the model requires `{dotted(keys)}`, and {parent.exhibit.sample.name} lacks it; a repair keeps the "
            "model as it is, so make the field optional yourself"
        )


def _edited(version: Version, keys: Keys) -> Version | None:
    """The best of the smallest edits. A record's count may be right by chance, so its values must be in it too."""
    best: tuple[tuple[int, int], Version] | None = None
    for texts in Edits(version, keys).groups():
        for rival in islice(_right_ones(version, keys, texts), _MAX_RIVALS):
            rank = _strays(rival, keys), len(rival.wrong)
            best = (rank, rival) if best is None or rank < best[0] else best
            if rank == (0, 0):
                break
        if best and not best[0][0]:
            break
    return best[1] if best else None


def _right_ones(version: Version, keys: Keys, texts: Iterable[str]) -> Iterator[Version]:
    seen = {version.text}
    for text in islice(texts, _MAX_TRIES):
        if text not in seen and (rival := version.bench.version(text)) and _is_right_down_to(rival, keys):
            yield rival
        seen.add(text)


def _is_right_down_to(version: Version, keys: Keys) -> bool:
    order = list(version.bench.fields)
    return not any(map(version.fault, reversed(order[: order.index(keys) + 1])))


def _strays(version: Version, keys: Keys) -> int:
    """How many labelled texts lie outside the records that should hold them."""
    texts = [inner for inner, field in fields_of(version.bench.fields[keys].fields) if field.type == "text"]
    count = 0
    for exhibit in (exhibit for exhibit in version.bench.exhibits if exhibit.is_changed and texts):
        if isinstance(run := version.run(exhibit), ExtractionError):
            continue
        for parent in version.parents(keys, exhibit):
            places = located_in(parent.data, keys[-1], parent.path)
            for labels, (path, _) in zip(listed(parent.labels[keys[-1]]), places, strict=False):
                held = squash(text_of(run.records.instances[path]))
                wanted = (squash(str(value)) for inner in texts for value in column(labels, inner))
                count += sum(text not in held and text in exhibit.page.ink for text in wanted)
    return count


def _relearned(version: Version, top: Keys, keys: Keys) -> Version | None:
    """The last resort, as for records that have lost their container: the rules that `elog learn` would give for
    the field `top` and all in it. Each field that can keeps its own rules."""
    everything = version.bench.exhibits
    changed = [exhibit for exhibit in everything if exhibit.is_changed]
    for exhibits, keeps_old in [(changed, True)] * (changed != everything) + [(everything, False)]:
        texts = _learned_rules(version, top, exhibits)
        if (best := _with_rules(version, texts, keeps_old)) and _is_right_down_to(best, keys):
            for pattern in list(texts)[::-1]:
                fewer = {name: text for name, text in texts.items() if name != pattern}
                if (rival := _with_rules(version, fewer, keeps_old)) and set(rival.wrong) <= set(best.wrong):
                    best, texts = rival, fewer
            if not (keeps_old and any(wrong[: len(top)] == top for wrong in best.wrong)):
                return best
    return None


def _learned_rules(version: Version, top: Keys, exhibits: Sequence[LabelledPage]) -> dict[str, str]:
    """By pattern, each with its helpers."""
    arities = version.wrapper._extractor.program.arities
    learned = Generator(version, top, exhibits).learned()
    parent = version.bench.fields[top[:-1]].pattern if top[:-1] else ROOT
    texts: dict[str, list[str]] = {
        field.pattern: [] for field in walk([learned]) if field.rules or field.link == "self"
    }
    owners = sorted((field.pattern for field in walk([learned])), key=len, reverse=True)
    for rule in field_rules(Learned(()), [replace(learned, anchor=None)], parent, parent):
        head = rule.partition("(")[0]
        owner = next(name for name in owners if head == name or head.startswith(f"{name}_"))
        texts.get(owner, []).append(rule)
    return {name: "\n".join(_with_arities(rules, arities)) for name, rules in texts.items()}


def _with_arities(rules: Sequence[str], arities: Mapping[str, int]) -> Iterator[str]:
    """The learner writes every pattern with its parent, and the author may have left that out."""
    for rule in rules:
        for name in (name for name, arity in arities.items() if arity == 1):
            rule = rule.replace(f" {name}(_, ", f" {name}(")
            rule = f"{name}({rule.removeprefix(f'{name}(S, ')}" if rule.startswith(f"{name}(S, ") else rule
        yield rule


def _with_rules(version: Version, texts: Mapping[str, str], keeps_old: bool) -> Version | None:
    splices = []
    for pattern, text in texts.items():
        if not (own := version.rules_of(pattern)):
            splices.append(at_end(version.text, text))
        else:
            splices += [beside(own[-1], text)] if keeps_old else instead_of(own, text)
    return version.bench.version(spliced(version.text, splices))
