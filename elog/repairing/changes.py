"""How two versions of a learned wrapper differ, for a person to read."""

from collections.abc import Iterator

from elog.ocer.learned import Learned, LearnedField, keyed
from elog.phrases import counted


def changes(old: Learned, new: Learned) -> Iterator[str]:
    yield f"revision {old.revision} -> {new.revision}, with {counted(len(new.samples), 'sample')}"
    unchanged = []
    for (key, before), (_, after) in zip(keyed(old.fields), keyed(new.fields), strict=True):
        removed, added = _rules(before), _rules(after)
        if removed == added:
            unchanged.append(key)
            continue
        yield f"  {key}"
        yield from (f"    {' ' if rule in added else '-'} {rule}" for rule in removed)
        yield from (f"    + {rule}" for rule in added if rule not in removed)
    if unchanged:
        yield f"  unchanged: {', '.join(unchanged)}"
    for direction, rules in new.transducers.items():
        earlier, later = set(map(str, old.transducers.get(direction, ()))), set(map(str, rules))
        if earlier != later:
            new_rules = counted(len(later - earlier), "rule")
            yield f"  {direction} transducer: {new_rules} added, {len(earlier - later)} removed"


def tally(pages: int, old_samples: int) -> str:
    return f"verified on {counted(pages, 'page')}" + f" and {counted(old_samples, 'old sample')}" * bool(old_samples)


def _rules(field: LearnedField) -> list[str]:
    if field.view != "structural":
        return [f"the {field.view} transducer"]
    where = "" if field.link == "within" else f" ({field.link})"
    return [rule.body + f" [{rule.pick}]" * bool(rule.pick) + where for rule in field.rules]
